"""How alike two pieces of prose are, by their words."""

import re

from hillclimb.harness.phrases import WORDS


def words(text: str) -> list[str]:
    return WORDS.haystack(text).split()


def word_set(text: str) -> set[str]:
    return set(words(text))


def likeness(one: str, other: str) -> float:
    a, b = word_set(one), word_set(other)
    return len(a & b) / max(1, len(a | b))


def sentences(text: str) -> list[str]:
    """Sentences and list entries, with wrapped lines joined."""
    parts = re.split(r"(?<=[.!?。])\s+|\n\s*\n|\n(?=\s*(?:[-*#]|\d+\.))", text)
    return [" ".join(part.split()) for part in parts if words(part)]


def copied(text: str, source: str, length: int) -> str | None:
    """A run of that many words which both have."""
    ours, theirs = words(text), f" {' '.join(words(source))} "
    runs = (" ".join(ours[start : start + length]) for start in range(len(ours) - length + 1))
    return next((run for run in runs if f" {run} " in theirs), None)
