"""What all the languages have in common: texts, and series of entries that hold texts and other series."""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from hillclimb import splice
from hillclimb.ranker.formats.tables.quoting import Quoting
from hillclimb.splice import Span


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Insertions at one place keep their order. One within a stretch that is replaced is lost with it."""
    parts, position = [], 0
    for start, end, new in sorted(splices, key=lambda it: (it.start, it.end > it.start, -it.end)):
        if start >= position:
            parts += [text[position:start], new]
            position = end
    return "".join(parts) + text[position:]


@dataclass(eq=False)
class Text:
    """A string. Python may write one as several pieces in a row."""

    value: str
    span: Span
    pieces: Sequence[tuple[Span, Quoting]]  # what is between the quotes
    role: Literal["pattern", "label"] | None = None  # where the code around it leaves no doubt
    separator: str | None = None  # what the code splits it at

    def write(self, value: str) -> str:
        """Any other text, in the same quotes where they will do."""
        return self.pieces[-1][1].literal(value)


class Part(NamedTuple):
    """A text or series in an entry. Where the entry has only its name, `span` is the name's."""

    span: Span
    node: "Text | Series"


@dataclass(eq=False)
class Entry:
    """An element of a list, a key with its value, one side of an `or`, or an `if` with its body."""

    span: Span
    parts: Sequence[Part]


@dataclass(eq=False)
class Series:
    span: Span
    entries: Sequence[Entry]
    layout: Literal["commas", "tuple", "lines", "or", "branches", "fixed"]
    is_keyed: bool = False  # each entry begins with a key that cannot come twice
    empty: str | None = None  # how it is written with no entry, if it can be
    is_one_line: bool = False  # it may not be wrapped


@dataclass(eq=False)
class Document:
    text: str
    roots: Sequence[Part]
    comments: Sequence[Span]
    quoting: Quoting  # for a text that has no neighbour to copy
    encode: Callable[[str], bytes]
    has_comments: bool = True  # that begin with #
    has_braces: bool = False  # and `||` and `else if`, in the place of `or` and `elif`
    holders: dict[Text | Series, list[tuple[Series, Entry]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for node in walk(self.roots):
            if isinstance(node, Series):
                for entry in node.entries:
                    for part in entry.parts:
                        self.holders.setdefault(part.node, []).append((node, entry))

    @cached_property
    def newline(self) -> str:
        return splice.newline_of(self.text)

    def line(self, position: int) -> int:
        return bisect(self._line_ends, position) + 1

    @cached_property
    def _line_ends(self) -> list[int]:
        return [found.end() for found in splice.NEWLINE.finditer(self.text)]

    def margin(self, position: int) -> str:
        """White space as wide as what stands before this on its line."""
        return "".join(c if c == "\t" else " " for c in self.text[splice.start_of_line(self.text, position) : position])

    def begins_line(self, position: int) -> bool:
        return not self.text[splice.start_of_line(self.text, position) : position].strip()

    def copy(self, span: Span, changes: Iterable[Splice] = ()) -> str:
        """A stretch with these changes, and without its comments, which speak of the original."""
        start, end = span
        cuts = [
            Splice(len(self.text[:first].rstrip()), last)
            for first, last in self.comments
            if start < first < last <= end
        ]
        moved = (Splice(max(0, it.start - start), it.end - start, it.text) for it in (*changes, *cuts))
        return spliced(self.text[start:end], moved)

    def around(self, node: Text | Series) -> Iterator[tuple[Series, Entry]]:
        """The entries that hold it, innermost first."""
        seen = {node}
        while (holders := self.holders.get(node)) and (node := holders[0][0]) not in seen:
            seen.add(node)
            yield holders[0]


def walk(parts: Iterable[Part]) -> Iterator[Text | Series]:
    """Every text and series within these, once, outer ones first."""
    stack, seen = [part.node for part in parts][::-1], set()
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            yield node
            if isinstance(node, Series):
                stack += [part.node for entry in node.entries for part in entry.parts][::-1]
