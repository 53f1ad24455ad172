"""A ranker written as a Python function of one item, which runs in a subprocess that holds no secrets."""

import json
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.proof import receipt
from hillclimb.ranker.formats.base import KeywordEditor, NotUnderstoodError, Placed, Ranker
from hillclimb.ranker.formats.python import child
from hillclimb.ranker.formats.python.scan import local_imports, returned_buckets
from hillclimb.services import process
from hillclimb.services.git.files import Files, Tree
from hillclimb.text.escape import one_line
from hillclimb.text.words import SUBSTRINGS, Matching
from hillclimb.types import Item, Keyword, Verdict

if TYPE_CHECKING:
    from hillclimb.ranker.formats.python.edit import Adder, Pruner

_ANSWER_KEYS = ("human", "because")
_SETTINGS = {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1"}
_GRACE = 3.0  # the child times itself out first, because only it can name the line


class FunctionAnswer(NamedTuple):
    bucket: str
    note: str | None
    probed: dict[str, str | None]  # what each probe that was reached saw; None if that was not a string


def run_function(
    folder: Path, path: str, source: bytes, function: str, items: Sequence[Item], timeout: float
) -> list[FunctionAnswer]:
    """One answer for each item, from `source` run as the module at `folder / path`."""
    fields = list(map(_shown, items))
    request = {"path": path, "source": source.hex(), "function": function, "items": fields, "timeout": timeout}
    finished = process.run(
        [sys.executable, "-P", child.__file__],  # -P: hillclimb's own modules must not shadow the user's
        stdin=json.dumps(request, default=str).encode(),
        env=process.clean_environment() | _SETTINGS,
        timeout=timeout + _GRACE,
        cwd=folder,
    )
    answers: list[FunctionAnswer] = []
    place, is_loaded = path, False
    if finished.status is None:
        problem, fix = f"the ranker ran out of time ({timeout:g} s)", child.TIMEOUT_FIX
    else:
        problem, fix = f"the ranker's process ended with status {finished.status}", "Return a bucket; do not exit."
    for line in finished.stdout.split(b"\n")[:-1]:  # a killed child may leave half a line
        match json.loads(line):
            case ["verdict", bucket, note, probed]:
                answers.append(FunctionAnswer(bucket, note, probed))
            case ["loaded", where]:
                place, is_loaded = where, True
            case ["failed", *failure]:
                place, problem, fix = failure
    if is_loaded and len(answers) == len(items):
        return answers
    if is_loaded:
        problem = f"on item `{one_line(items[len(answers)].id, 80)}`, {problem}"
    raise InputError(place, one_line(problem), fix)


def _shown(item: Item) -> dict[str, Any]:
    """A title or text that is null, missing or a number is a string here, as it is to a YAML ranker."""
    fields = {key: value for key, value in item.fields.items() if key not in _ANSWER_KEYS}
    return fields | {"title": item.title, "text": item.text}


def load(config: RankerConfig, files: Files, source: bytes) -> Ranker:
    assert config.function
    # Without the traces and verdicts, the function cannot look its answers up.
    checkout = partial(files.checkout, (*config.traces, ".hillclimb", receipt.FOLDER))
    return FunctionRanker(
        config.path, source, config.catch_all, function=config.function, checkout=checkout, timeout=config.timeout
    )


def dependencies(config: RankerConfig, tree: Tree) -> list[str]:
    return local_imports(config.path, tree.entries, tree.read)


class FunctionRanker:
    """A Ranker that is its own KeywordEditor. Only `sort`, `searched` and `hits` run the code.

    `checkout` yields a folder with the rest of the repository.
    """

    runs_code: ClassVar[bool] = True
    can_narrow: ClassVar[bool] = False
    can_test_fields: ClassVar[bool] = False
    matching: ClassVar[Matching] = SUBSTRINGS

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
    def editor(self) -> KeywordEditor:
        return self

    def buckets(self) -> set[str]:
        return returned_buckets(self._source, self._function) - {self._catch_all}

    def sort(self, items: Sequence[Item]) -> list[Verdict]:
        return [
            Verdict(bucket, None if bucket == self._catch_all else note or self._function)
            for bucket, note, _ in self._run(self._source, items)
        ]

    def searched(self, items: Sequence[Item]) -> list[tuple[str, str]]:
        try:
            answers = self._run(self._adder.instrument(), items)
        except InputError as error:
            self.sort(items)  # if the fault is the ranker's own, this names its true line
            raise NotUnderstoodError(f"{self._path} fails once a branch is added: {error.problem}") from None
        return [("", self._seen(item, answer)) for item, answer in zip(items, answers, strict=True)]

    def add(self, keywords: Sequence[Keyword], comment: str, *, first: bool = False) -> bytes:
        return self._adder.add(keywords, comment, first=first) if keywords else self._source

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
        from hillclimb.ranker.formats.python.edit import Pruner  # LibCST is slow to import

        return Pruner(self._path, source, self._function, self._catch_all)

    @cached_property
    def _adder(self) -> "Adder":
        from hillclimb.ranker.formats.python.edit import Adder  # LibCST is slow to import

        return Adder(self._path, self._source, self._function, self._catch_all)

    def _run(self, source: bytes, items: Sequence[Item]) -> list[FunctionAnswer]:
        with self._checkout() as folder:
            return run_function(folder, self._path, source, self._function, items, self._timeout)

    def _seen(self, item: Item, answer: FunctionAnswer) -> str:
        if "last" not in answer.probed:
            # No last branch can move an item that reached the catch-all by another way.
            return "" if answer.bucket == self._catch_all else answer.probed.get("first") or ""
        if (text := answer.probed["last"]) is None:
            raise NotUnderstoodError(f"what {self._path} searches for keywords is not a string for item `{item.id}`")
        return text
