"""A classifier that its owner wrote, as a function or any program. It runs in a process that holds no secrets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.proof import receipt
from hillclimb.services import process
from hillclimb.services.git.files import Files
from hillclimb.text.escape import one_line
from hillclimb.types import Item, Verdict

if TYPE_CHECKING:
    from hillclimb.ranker.formats.tables.editor import TableEditor
    from hillclimb.ranker.formats.tables.probe import Run

_ANSWER_KEYS = ("human", "because")
_SETTINGS = {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1"}

Changed = Mapping[str, bytes | None]  # files as they would be, by path; None for one that would be gone
Recorded = Callable[[], Sequence[Item]]


class Answer(NamedTuple):
    bucket: str | None  # None for no match
    note: str | None = None
    more: Sequence[str] = ()  # the rest of a list, which may be further labels


class UnreadableAnswerError(InputError):
    """`choices` are what `returns` could be set to."""

    def __init__(self, place: str, problem: str, fix: str, choices: Sequence[str]) -> None:
        super().__init__(place, problem, fix)
        self.choices = choices


def shown(item: Item) -> dict[str, Any]:
    """A title or text that is null, missing or a number is a string here, as it is to a YAML ranker."""
    fields = {key: value for key, value in item.fields.items() if key not in _ANSWER_KEYS}
    return fields | {"title": item.title, "text": item.text}


def environment() -> dict[str, str]:
    return process.clean_environment() | _SETTINGS


def several_labels(items: Sequence[Item], answers: Sequence[Answer], buckets: set[str]) -> list[str]:
    """A warning, if what follows an item's bucket is another bucket, and not a note."""
    known = buckets | {it.bucket for it in answers} | {name for item in items for name in (item.bucket, item.human)}
    found = [
        (item, it) for item, it in zip(items, answers, strict=True) if it.more and it.more[0] in known - {it.bucket}
    ]
    if not found:
        return []
    item, answer = found[0]
    labels = one_line(", ".join([answer.bucket or "", *answer.more]), 80)
    return [
        f"The ranker gives several labels to {len(found):,} of {len(items):,} items, such as {labels} to "
        f"`{one_line(item.id, 60)}`. hillclimb takes the first as the item's bucket, and judges no other."
    ]


class OwnRanker:
    """`call` answers for some items, in a folder that has the repository's files."""

    runs_code: ClassVar[bool] = True

    def __init__(
        self,
        config: RankerConfig,
        files: Files,
        changed: Changed,
        recorded: Recorded,
        *,
        call: Callable[[Path, Sequence[Item]], list[Answer]],
        buckets: Callable[[], set[str]] = set,
    ) -> None:
        self._config, self._files, self._changed, self._recorded = config, files, changed, recorded
        self._call, self._buckets = call, buckets
        # Without the traces and verdicts, it cannot look its answers up.
        self._hidden = (*config.traces, ".hillclimb", receipt.FOLDER)
        self.warnings: list[str] = []

    @cached_property
    def editor(self) -> "TableEditor":
        from hillclimb.ranker.formats.tables.editor import TableEditor  # sorting needs none of its parsers

        path = self._config.path
        source = self._changed[path] if path in self._changed else self._files.read(path) if path else None
        return TableEditor(self._config, source or b"", self._recorded, self._runs)

    def buckets(self) -> set[str]:
        return self._buckets() - {self._config.catch_all}

    def sort(self, items: Sequence[Item]) -> list[Verdict]:
        with (self._files.copy if self._changed else self._files.checkout)(self._hidden) as folder:
            _write(folder, self._changed)
            answers = self._call(folder, items)
        if any(it.more for it in answers):
            self.warnings = several_labels(items, answers, self.buckets()) or self.warnings
        catch_all, name = self._config.catch_all, self._config.function or self._config.run
        return [
            Verdict(catch_all) if it.bucket in (None, catch_all) else Verdict(it.bucket or "", it.note or name)
            for it in answers
        ]

    @contextmanager
    def _runs(self) -> Iterator["Run"]:
        with self._files.copy(self._hidden) as folder:
            _write(folder, self._changed)

            def run(source: bytes, items: Sequence[Item]) -> list[str]:
                _write(folder, {self._config.path: source})
                return [answer.bucket or self._config.catch_all for answer in self._call(folder, items)]

            yield run


def _write(folder: Path, changed: Changed) -> None:
    for path, data in changed.items():
        if not (file := folder / path).resolve().is_relative_to(folder.resolve()):
            raise InputError(path, "this is reached through a link, which is not followed", "Commit the file itself.")
        if data is None:
            file.unlink(missing_ok=True)
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
