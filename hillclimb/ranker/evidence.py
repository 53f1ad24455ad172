"""What every kind of ranker proposal stores and shows: counts of right and wrong, and quoted items."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from hillclimb.ranker.fields import values_of
from hillclimb.text.escape import code, one_line
from hillclimb.text.redaction import redact, redact_value
from hillclimb.text.words import RULE_WORDS
from hillclimb.types import Item, Keyword

Count = Annotated[int, Meta(ge=0, le=10**8)]

_WIDTH, _VALUE_WIDTH = 120, 60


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
    fields: tuple[tuple[str, str], ...] = ()  # names and values

    @property
    def values(self) -> list[str]:
        return [f"{name}: {value or '(empty)'}" for name, value in self.fields]

    @property
    def line(self) -> str:
        return " - ".join(filter(None, (self.title, self.excerpt, ", ".join(self.values))))


def quote(item: Item, phrases: Sequence[str] = (), fields: Sequence[str] = ()) -> Example:
    """Quote an item briefly, around the words that matter, with its values for these fields."""
    title = _around(item.title, phrases, _WIDTH - 30 if item.text else _WIDTH)
    values = tuple((name, _around(_value(item, name), phrases, _VALUE_WIDTH)) for name in fields)
    return Example(item.id, title, _around(item.text, phrases, _WIDTH), item.human, values)


def quote_for(item: Item, keyword: Keyword | None, fields: Sequence[str] = ()) -> Example:
    """Show what the keyword tests, or with no keyword these fields."""
    return quote(item, keyword.phrases, keyword.fields) if keyword else quote(item, (), fields)


def in_brief(example: Example) -> str:
    """Its id and its words, as plain text."""
    return f"{one_line(example.id, 60)}: {one_line(example.line)}"


def _value(item: Item, name: str) -> str:
    """A field's name can show that its value is a secret."""
    return ", ".join(redact_value({name: value})[name] for value in values_of(item.fields, name))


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
    said = [code(words, 300)] if words or not example.fields else []
    return " ".join([code(example.id, 60), *said, *map(code, example.values)])
