"""What every kind of ranker proposal stores and shows: counts of right and wrong, and quoted items."""

import re
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from hillclimb.text.escape import code, one_line
from hillclimb.text.redaction import redact
from hillclimb.text.words import lines_of_words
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
    line = " ".join(redact(text).split())  # before the cut, which could leave half a secret
    for phrase in phrases:
        pattern = r"[\W_]*".join(re.escape(word) for words in lines_of_words(phrase) for word in words)
        found = re.search(rf"\b{pattern}", line, re.IGNORECASE) or re.search(pattern, line, re.IGNORECASE)
        if found and found.end() >= width:
            start = max(0, found.start() - width // 3)
            return one_line("…" + line[max(start, line.find(" ", start, found.start()) + 1) :], width)
        if found:
            break
    return one_line(line, width)


def quoted(example: Example) -> str:
    words = ": ".join(part for part in (example.title, example.excerpt) if part)
    return f"{code(example.id, 60)} {code(words, 240)}"
