"""What a pass needs from a ranker, whichever form it is written in."""

from collections.abc import Sequence
from typing import Protocol

from hillclimb.harness.phrases import Matching
from hillclimb.types import Item, Keyword, Verdict


class NotUnderstoodError(Exception):
    """The ranker runs, but hillclimb cannot write this edit into it. The message says why."""


class RankerFile(Protocol):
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
