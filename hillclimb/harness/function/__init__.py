"""A ranker written as a Python function of one item."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hillclimb.errors import InputError
from hillclimb.harness.function.buckets import returned_buckets
from hillclimb.harness.function.run import Answer, run_function
from hillclimb.harness.phrases import SUBSTRINGS, Matching
from hillclimb.harness.ranker_file import NotUnderstoodError, Placed
from hillclimb.types import Item, Keyword, Verdict

if TYPE_CHECKING:
    from hillclimb.harness.function.edit import Editor
    from hillclimb.harness.function.prune import Pruner


class FunctionRanker:
    """Only `sort`, `searched` and `hits` run the code. `checkout` yields a folder with the rest of the repository."""

    def __init__(
        self,
        path: str,
        source: bytes,
        catch_all: str,
        *,
        function: str,
        checkout: Callable[[], AbstractContextManager[Path]],
        timeout: float,
    ) -> None:
        self._path, self._source, self._catch_all = path, source, catch_all
        self._function, self._checkout, self._timeout = function, checkout, timeout

    @property
    def matching(self) -> Matching:
        return SUBSTRINGS

    def buckets(self) -> set[str]:
        return returned_buckets(self._source, self._function) - {self._catch_all}

    def sort(self, items: Sequence[Item]) -> list[Verdict]:
        return [
            Verdict(bucket, None if bucket == self._catch_all else note or self._function)
            for bucket, note, _ in self._run(self._source, items)
        ]

    def searched(self, items: Sequence[Item]) -> list[tuple[str, str]]:
        try:
            answers = self._run(self._editor.instrument(), items)
        except InputError as error:
            self.sort(items)  # if the fault is the ranker's own, this names its true line
            raise NotUnderstoodError(f"{self._path} fails once a branch is added: {error.problem}") from None
        return [("", self._seen(item, answer)) for item, answer in zip(items, answers, strict=True)]

    def add(self, keywords: Sequence[Keyword], comment: str, *, first: bool = False) -> bytes:
        return self._editor.add(keywords, comment, first=first) if keywords else self._source

    def keywords(self) -> list[Placed]:
        try:
            return self._pruner(self._source).placed
        except NotUnderstoodError:
            return []

    def hits(self, items: Sequence[Item]) -> list[list[int]]:
        phrases = [placed.keyword.phrases[0] for placed in self.keywords()]
        # The function may lower-case a keyword before it looks for it.
        return [
            [n for n, phrase in enumerate(phrases) if phrase in text or phrase.lower() in text]
            for _, text in self.searched(items)
        ]

    def remove(self, positions: Collection[int]) -> bytes:
        source, placed = self._source, self.keywords()
        for position in sorted(positions, reverse=True):
            source = self._pruner(source).remove(position, placed[position].keyword)
        return source

    def narrow(self, position: int, phrase: str) -> bytes:
        raise NotUnderstoodError("a Python ranker has no `unless`")

    def _pruner(self, source: bytes) -> "Pruner":
        from hillclimb.harness.function.prune import Pruner  # LibCST is slow to import

        return Pruner(self._path, source, self._function, self._catch_all)

    @cached_property
    def _editor(self) -> "Editor":
        from hillclimb.harness.function.edit import Editor  # LibCST is slow to import

        return Editor(self._path, self._source, self._function, self._catch_all)

    def _run(self, source: bytes, items: Sequence[Item]) -> list[Answer]:
        with self._checkout() as folder:
            return run_function(folder, self._path, source, self._function, items, self._timeout)

    def _seen(self, item: Item, answer: Answer) -> str:
        if "last" not in answer.probed:
            # No last branch can move an item that reached the catch-all by another way.
            return "" if answer.bucket == self._catch_all else answer.probed.get("first") or ""
        if (text := answer.probed["last"]) is None:
            raise NotUnderstoodError(f"what {self._path} searches for keywords is not a string for item `{item.id}`")
        return text
