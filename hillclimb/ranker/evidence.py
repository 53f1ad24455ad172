"""What every kind of ranker proposal stores and shows: counts of right and wrong, and quoted items."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from hillclimb.text.escape import code, one_line
from hillclimb.text.redaction import redact
from hillclimb.text.words import RULE_WORDS
from hillclimb.types import Item

Count = Annotated[int, Meta(ge=0, le=10**8)]

_WIDTH = 120


class Tally(Struct, frozen=True):
    right: Count = 0
    wrong: Count = 0

    @property
    def moved(self) -> int:
        return self.right + self.wrong

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.right + other.right, self.wrong + other.wrong)


class Example(Struct, frozen=True, omit_defaults=True):
    id: str
    title: str
    excerpt: str
    human: str | None = None


def quote(item: Item, phrases: Sequence[str] = ()) -> Example:
    """Quote an item briefly, around the words that matter."""
    title = _around(item.title, phrases, _WIDTH - 30 if item.text else _WIDTH)
    return Example(item.id, title, _around(item.text, phrases, _WIDTH), item.human)


def in_brief(item: Item, phrases: Sequence[str] = ()) -> str:
    """Its id and its words, as plain text."""
    example = quote(item, phrases)
    return f"{one_line(item.id, 60)}: {one_line(' - '.join(filter(None, (example.title, example.excerpt))))}"


def _around(text: str, phrases: Sequence[str], width: int) -> str:
    """Its start, or where that would hide a phrase, the part around each."""
    line = " ".join(redact(text).split())  # before the cut, which could leave half a secret
    spans = sorted(filter(None, (_find(phrase, line) for phrase in phrases)))
    if not spans or max(end for _, end in spans) < width:
        return one_line(line, width)
    if spans[-1][1] - spans[0][0] < width // 2:
        spans = [(spans[0][0], spans[-1][1])]
    share, parts = width // len(spans), []
    for first, last in spans:
        start = max(0, first - max(0, share - (last - first)) // 3)
        start = max(start, line.find(" ", start, first) + 1) if start else 0
        parts.append(one_line("…" * bool(start) + line[start:], max(share, last - start + 2)))
    return " ".join(parts)


def _find(phrase: str, line: str) -> tuple[int, int] | None:
    """Where a phrase stands as whole words, or else anywhere, which is how a Python ranker matches."""
    words = r"[\W_]*".join(map(re.escape, RULE_WORDS.needle(phrase).split()))
    start = "" if phrase.startswith(".") else r"(?<![^\W_])"
    end = "" if phrase.endswith("*") else r"(?![^\W_]|(?<=\b\w)(?:\+\+|#))"
    # Folding changes some letters, such as `ß` and those of full width.
    for searched in (line, line if line.isascii() else unicodedata.normalize("NFKC", line).casefold()):
        for pattern in (f"{start}{words}{end}", words):
            if found := re.search(pattern, searched, re.IGNORECASE):
                return found.span()
    return None


def quoted(example: Example) -> str:
    words = ": ".join(part for part in (example.title, example.excerpt) if part)
    return f"{code(example.id, 60)} {code(words, 300)}"
