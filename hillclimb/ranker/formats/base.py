"""What a pass needs from a ranker, whichever form it is written in."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

from hillclimb.ranker.fields import meets, values_of
from hillclimb.text.words import SUBSTRINGS, Matching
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
    """One version of a ranker. This is enough for `rank`, `findings` and `try --patch`."""

    runs_code: ClassVar[bool]  # then a replay is checked for being repeatable, and for peeking at the answers

    @property
    def editor(self) -> "KeywordEditor": ...

    @property
    def warnings(self) -> Sequence[str]:
        """What it has noticed while sorting."""

    def buckets(self) -> set[str]:
        """The buckets that its rules visibly lead to."""

    def sort(self, items: Sequence[Item]) -> list[Verdict]: ...


class KeywordEditor(Protocol):
    """Reads and edits the keywords of one version of a ranker. An edit returns the whole new file."""

    can_narrow: ClassVar[bool]
    can_test_fields: ClassVar[bool]  # otherwise it is given no keyword that has `fields`

    @property
    def matching(self) -> Matching:
        """How a keyword added to it would match."""

    def searched(self, items: Sequence[Item]) -> list[tuple[str, str]]:
        """For each item, the title and text that a new last rule would search."""

    def add(self, keywords: Sequence[Keyword], comment: str, *, first: bool = False) -> bytes:
        """The file with these keywords added under a one-line comment. May raise NotUnderstoodError.

        They take effect after every existing rule, or with `first` before them, and among themselves in order.
        """

    def keywords(self) -> list[Placed]:
        """Those that it visibly has, in the order in which they are written."""

    def hits(self, items: Sequence[Item]) -> list[list[int]]:
        """For each item, the positions in `keywords` of all that match it, in order. May raise NotUnderstoodError."""

    def remove(self, positions: Collection[int]) -> bytes:
        """The file without these keywords, nor any rule that they leave empty. May raise NotUnderstoodError."""

    def narrow(self, position: int, phrase: str) -> bytes:
        """The file in which that keyword skips items with this phrase. May raise NotUnderstoodError."""


class ProbingEditor(ABC):
    """A KeywordEditor that runs the classifier to learn its keywords, and so knows only roughly how they match."""

    @property
    @abstractmethod
    def obstacle(self) -> str | None:
        """Why no keyword at all can be added."""

    @abstractmethod
    def moves(self, keywords: Sequence[Keyword], items: Sequence[Item], *, first: bool) -> list[set[int] | None]:
        """For each keyword, the items with it that are in its bucket once it is added. None if it cannot be added."""

    @abstractmethod
    def without(self, keywords: Sequence[tuple[Keyword, int]]) -> bytes:
        """As `remove`, for keywords on these lines. It runs no code, so a job that holds a token may check with it."""


def obstacle_of(ranker: Ranker) -> str | None:
    return editor.obstacle if isinstance(editor := ranker.editor, ProbingEditor) else None


def fields_of(ranker: Ranker, named: Sequence[str]) -> tuple[str, ...]:
    """Of the fields that a loop names, those that a keyword in this ranker can test."""
    return tuple(dict.fromkeys(named)) if named and ranker.editor.can_test_fields else ()


def rule_key(keyword: Keyword) -> Hashable:
    """The same for keywords that can stand in one rule: as entries of its `any`, or as values of its one field."""
    if keyword.phrases:
        return keyword.bucket, keyword.field, keyword.where
    return (keyword.bucket, keyword.fields) if len(keyword.where) == 1 and keyword.where[0].values else keyword


def searched(ranker: Ranker, items: Sequence[Item]) -> list[tuple[str, str]]:
    """What the ranker searches in each item, or a fair guess where its code does not show it."""
    texts = ranker.editor.searched(items)
    return [
        (title, text) if title or text else ("", f"{item.title} {item.text}".lower())
        for item, (title, text) in zip(items, texts, strict=True)
    ]


def text_in(field: str | None, title: str, text: str, fields: Mapping[str, Any]) -> str:
    """What a rule with this `in` searches."""
    if field is None:
        return f"{title}\n{text}"
    return title if field == "title" else text if field == "text" else "\n".join(values_of(fields, field))


def matches(
    keyword: Keyword, title: str, text: str, matching: Matching, fields: Mapping[str, Any] | None = None
) -> bool:
    if not all(meets(values_of(fields or {}, it.field), it) for it in keyword.where):
        return False
    haystack = matching.only_for(keyword.phrases).haystack(text_in(keyword.field, title, text, fields or {}))
    if matching is SUBSTRINGS:  # the function may have lower-cased either side
        return all(phrase.lower() in haystack.lower() for phrase in keyword.phrases)
    return all(matching.needle(phrase) in haystack for phrase in keyword.phrases)
