"""A ranker that is only a table of labels and regular expressions, such as an issue labeller's file."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, ClassVar, NamedTuple
from unicodedata import normalize

import regex

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker.formats import own
from hillclimb.ranker.formats.own import Answer, Recorded
from hillclimb.ranker.formats.tables import patterns
from hillclimb.ranker.formats.tables.editor import TableEditor
from hillclimb.ranker.formats.tables.reading import DATA_READERS
from hillclimb.ranker.formats.tables.syntax import Document, Entry, Part, Series, Text
from hillclimb.text.escape import one_line
from hillclimb.types import Item, Verdict

if TYPE_CHECKING:
    from hillclimb.ranker.formats.tables.probe import Run

# The keys of a label's record, as labellers spell them, with the field that each is searched in.
_LABEL_KEYS = ("label", "name")
_SEARCHED = {"title": "title", "body": "text"} | dict.fromkeys(
    ("include", "regex", "regexs", "regexes", "pattern", "patterns", "keywords")
)


class _Pattern(NamedTuple):
    text: Text
    field: str | None = None


class _Label(NamedTuple):
    name: str
    wanted: Sequence[_Pattern]
    unwanted: Sequence[_Pattern] = ()


def read(path: str, source: bytes) -> tuple[Document, list[_Label]] | None:
    """None unless it is such a table. May raise InputError."""
    if (reader := DATA_READERS.get(PurePosixPath(path).suffix.lower())) is None:
        return None
    file = reader(path, source)
    tables = [part.node for part in file.roots if isinstance(part.node, Series)]
    # The labels may stand under a key of their own, beside the labeller's other settings.
    inner = [
        it.node for table in tables for entry in table.entries for it in entry.parts if isinstance(it.node, Series)
    ]
    for table in (*tables, *inner):
        labels = [_label(entry, table) for entry in table.entries]
        is_settings = table in tables and table.is_keyed and any(_is_table(it) for it in inner)
        if labels and None not in labels and not is_settings and any(it and it.wanted for it in labels):
            return file, [label for label in labels if label]
    return None


def _is_table(series: Series) -> bool:
    return any(isinstance(part.node, Series) for entry in series.entries for part in entry.parts) and not (
        _record(series).keys() & _SEARCHED.keys()
    )


def _label(entry: Entry, table: Series) -> _Label | None:
    key, value = (entry.parts[0].node, entry.parts[1:]) if table.is_keyed and entry.parts else (None, entry.parts)
    if value and isinstance(inner := value[0].node, Series) and inner.is_keyed:
        record = _record(inner)
        key = key or next((record[name][0].node for name in _LABEL_KEYS if record.get(name)), None)
        wanted = [it for name, field in _SEARCHED.items() for it in _patterns(record.get(name, ()), field)]
        unwanted = list(_patterns(record.get("exclude", ()), None))
        return _Label(key.value, wanted, unwanted) if isinstance(key, Text) else None
    is_flat = all(isinstance(it.node, Text) for part in value for it in _elements(part))
    return _Label(key.value, list(_patterns(value, None))) if isinstance(key, Text) and is_flat else None


def _record(series: Series) -> dict[str, Sequence[Part]]:
    pairs = (entry.parts for entry in series.entries if series.is_keyed and entry.parts)
    return {parts[0].node.value: parts[1:] for parts in pairs if isinstance(parts[0].node, Text)}


def _elements(part: Part) -> list[Part]:
    return [part] if isinstance(part.node, Text) else [it for entry in part.node.entries for it in entry.parts]


def _patterns(value: Sequence[Part], field: str | None) -> Iterator[_Pattern]:
    yield from (_Pattern(it.node, field) for part in value for it in _elements(part) if isinstance(it.node, Text))


class LabelRanker:
    """The first label that matches is the bucket."""

    runs_code: ClassVar[bool] = False

    def __init__(self, config: RankerConfig, source: bytes, recorded: Recorded) -> None:
        self._config, self._source, self._recorded = config, source, recorded
        if (found := read(config.path, source)) is None:
            raise InputError(config.path, "this is no table of labels and patterns", "Write `LABEL: [PATTERN]` lines.")
        self._file, self._labels = found
        self._compiled = {
            it.text: self._compile(it.text) for label in found[1] for it in (*label.wanted, *label.unwanted)
        }
        self.warnings: list[str] = []

    @cached_property
    def editor(self) -> TableEditor:
        return TableEditor(self._config, self._source, self._recorded, self._runs)

    def buckets(self) -> set[str]:
        return {label.name for label in self._labels} - {self._config.catch_all}

    def sort(self, items: Sequence[Item]) -> list[Verdict]:
        answers = [self._answer(item) for item in items]
        self.warnings = own.several_labels(items, answers, self.buckets()) or self.warnings
        return [Verdict(it.bucket or self._config.catch_all, it.note) for it in answers]

    def _answer(self, item: Item) -> Answer:
        matched = []
        for label in self._labels:
            found = [it.text.value for it in label.wanted if self._matches(it, item)]
            is_enough = len(found) == len(label.wanted) or self._config.match == "any"
            if found and is_enough and not any(self._matches(it, item) for it in label.unwanted):
                matched.append((label.name, found[0]))
        return Answer(*matched[0], [name for name, _ in matched[1:]]) if matched else Answer(None)

    def _matches(self, pattern: _Pattern, item: Item) -> bool:
        texts = {"title": [item.title], "text": [item.text]}.get(pattern.field or "", [item.title, item.text])
        try:
            return any(
                self._compiled[pattern.text].search(normalize("NFC", it), timeout=patterns.SECONDS) for it in texts
            )
        except TimeoutError:
            raise patterns.too_slow(self._place(pattern.text), pattern.text.value, item.id) from None

    def _compile(self, text: Text) -> "regex.Pattern[str]":
        try:
            return patterns.compiled(normalize("NFC", text.value))
        except regex.error as error:
            problem = f"`{one_line(text.value, 80)}` is not a regular expression ({error})"
            raise InputError(
                self._place(text), problem, "Put a backslash before each sign that is meant as itself."
            ) from None

    def _place(self, text: Text) -> str:
        return f"{self._config.path}:{self._file.line(text.span[0])}"

    def _runs(self) -> "AbstractContextManager[Run]":
        def run(source: bytes, items: Sequence[Item]) -> list[str]:
            return [verdict.bucket for verdict in LabelRanker(self._config, source, self._recorded).sort(items)]

        return nullcontext(run)
