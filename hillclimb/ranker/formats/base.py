"""What a pass needs from a ranker, whichever form it is written in."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from hillclimb.text.words import Matching
from hillclimb.types import Item, Keyword, Verdict


class NotUnderstoodError(Exception):
    """The ranker runs, but hillclimb cannot write this edit into it. The message says why."""


class Placed(NamedTuple):
    """A keyword where it stands in a ranker."""

    keyword: Keyword
    line: int
    rule: int  # the same for all the keywords of one rule or branch
    comment: str  # the line above that rule, if it is a comment
    has_unless: bool = False


class Ranker(Protocol):
    """One version of a ranker."""

    @property
    def matching(self) -> Matching:
        """How a keyword added to it would match."""

    def buckets(self) -> set[str]:
        """The buckets that its rules visibly lead to."""

    def sort(self, items: Sequence[Item]) -> list[Verdict]: ...

    def searched(self, items: Sequence[Item]) -> list[tuple[str, str]]:
        """For each item, the title and text that a new last rule would search. May raise NotUnderstoodError."""

    def add(self, keywords: Sequence[Keyword], comment: str, *, first: bool = False) -> bytes:
        """The file with these keywords added under a one-line comment. May raise NotUnderstoodError.

        They take effect after every existing rule, or with `first` before them, and among themselves in order.
        """

    def keywords(self) -> list[Placed]:
        """Those that it visibly has, in the order in which they are tried. Runs no code."""

    def hits(self, items: Sequence[Item]) -> list[list[int]]:
        """For each item, the positions in `keywords` of all that match it, in order. May raise NotUnderstoodError."""

    def remove(self, positions: Collection[int]) -> bytes:
        """The file without these keywords, nor any rule that they leave empty. May raise NotUnderstoodError."""

    def narrow(self, position: int, phrase: str) -> bytes:
        """The file in which that keyword skips items with this phrase. May raise NotUnderstoodError."""
