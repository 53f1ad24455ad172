"""Store the imported items that are new or changed, and say what is still missing for a useful pass.

The traces that imports have written are the only state, so a fresh clone knows where to go on from.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from hillclimb.config import PATH
from hillclimb.errors import InputError
from hillclimb.ranker.importing.labels import Labels, fold
from hillclimb.ranker.items import shapes
from hillclimb.ranker.items.traces import Traces, canonical
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.services.git.files import WorkTree
from hillclimb.text import count
from hillclimb.text.redaction import redact, redact_value
from hillclimb.traces import documents
from hillclimb.traces.places import trace_path
from hillclimb.types import digest

_NAME = re.compile(r"import-([0-9]+)-[0-9a-f]{8}[^/]*$")

_FILE_SIZE = 500  # items: little to lose to a kill, and small enough for GitHub to show


class ImportedItem(Struct, frozen=True, omit_defaults=True):
    """One imported item, as a trace holds it."""

    id: str
    title: str = ""
    text: str = ""
    bucket: str | None = None
    human: str | None = None
    because: str | None = None
    at: str | None = None
    run: str | None = None
    labels: tuple[str, ...] = ()
    fields: dict[str, Any] = {}  # any others, which a trace holds beside these

    @classmethod
    def of_record(cls, record: dict[str, Any]) -> "ImportedItem":
        further = {name: value for name, value in record.items() if name not in OWN_FIELDS}
        return msgspec.convert(record | {"fields": further}, cls)

    def record(self) -> dict[str, Any]:
        own: dict[str, Any] = msgspec.to_builtins(self)
        own.pop("fields", None)
        return own | self.fields


OWN_FIELDS = frozenset(ImportedItem.__struct_fields__) - {"fields"}


class Cursor(Struct, frozen=True):
    """Every issue last updated before `updated_at` has been read, under the settings that `scope` hashes."""

    scope: str
    updated_at: str


class _Trace(Struct):
    items: list[dict[str, Any]]
    cursor: Cursor | None = None


class Archive:
    def __init__(self, files: Iterable[tuple[str, bytes]]) -> None:
        self.entries: dict[str, ImportedItem] = {}  # the latest of each id
        self.scopes: dict[str, str | None] = {}  # by id, the settings that it was read under
        self.cursor: Cursor | None = None
        self._serial = 0
        for serial, path, data in sorted((_serial(path), path, data) for path, data in files):
            for document in documents.parse(path, data):
                try:
                    trace = msgspec.convert(document.value, _Trace)
                    entries = list(map(ImportedItem.of_record, trace.items))
                except msgspec.ValidationError as error:
                    fix = "Restore the file, or rename it to keep it as a trace of your own."
                    raise InputError(path, f"this is not as `import` wrote it ({error})", fix) from None
                self._remember(entries, trace.cursor)
            self._serial = serial

    @property
    def latest_run(self) -> str | None:
        return max((entry.run for entry in self.entries.values() if entry.run), default=None)

    def add(self, entries: Sequence[ImportedItem], cursor: Cursor | None) -> tuple[str, bytes]:
        """The name and content of the next file, with one item a line so that it diffs well."""
        self._remember(entries, cursor)
        self._serial += 1
        # A file that names no run counts as one of its own, which a cursor alone is not.
        about = {shapes.MARKER: 1, "run": None if entries else self.latest_run, "cursor": cursor}
        header = msgspec.json.encode({key: value for key, value in about.items() if value}).removesuffix(b"}")
        lines = [b"\n" + msgspec.json.encode(entry.record()) for entry in entries]
        data = header + b',"items":[' + b",".join(lines) + b"\n]}\n"
        # Among sightings of one date the last path wins, hence the serial. The hash keeps two clones' files apart.
        return f"import-{self._serial:04}-{digest(data.decode())[:8]}", data

    def _remember(self, entries: Sequence[ImportedItem], cursor: Cursor | None) -> None:
        self.entries.update((entry.id, entry) for entry in entries)
        self.scopes.update((entry.id, cursor.scope if cursor else None) for entry in entries)
        self.cursor = cursor or self.cursor


def is_imported(path: str) -> bool:
    return _serial(path) > 0


def _serial(path: str) -> int:
    return int(found[1]) if (found := _NAME.search(path)) else 0


class Summary(Struct):
    new: int = 0
    changed: int = 0
    unchanged: int = 0
    pull_requests: int = 0  # skipped
    verdicts: Counter[str] = field(default_factory=Counter)  # on the new and changed items, by bucket
    unmapped: Counter[str] = field(default_factory=Counter)  # their labels that stand for no bucket
    removed: Counter[str] = field(default_factory=Counter)  # by redaction
    files: list[str] = []


class Intake:
    def __init__(self, space: RankerWorkspace, files: WorkTree, *, dry_run: bool) -> None:
        self.config, self._files, self._dry_run = space.config, files, dry_run
        trace_path(self.config, "import")  # refuse before any request is spent
        self.known = {item.id: item for item in space.traces.items}
        self.archive = Archive(files.read_all([path for path in space.trace_paths if is_imported(path)]))
        self.summary = Summary()
        self.stored: list[ImportedItem] = []
        self.waiting: list[ImportedItem] = []
        self.labels = Labels(self.config)

    def take(self, entry: ImportedItem) -> None:
        removed: Counter[str] = Counter()
        entry = self._completed(_redacted(entry, removed))
        summary = self.summary
        if entry == self.archive.entries.get(entry.id):
            summary.unchanged += 1
            return
        if entry.id in self.known or entry.id in self.archive.entries:
            summary.changed += 1
        else:
            summary.new += 1
        if human := entry.human:  # `Bug` and `bug` are one bucket once the traces are read
            summary.verdicts[human if human in summary.verdicts else canonical(human, summary.verdicts)] += 1
        summary.unmapped.update(name for name in entry.labels if name not in self.labels)
        summary.removed.update(removed)
        self.waiting.append(entry)

    @property
    def is_full(self) -> bool:
        return len(self.waiting) >= _FILE_SIZE

    def store(self, cursor: Cursor | None = None) -> None:
        """Write the waiting entries as one file. With the cursor in it, neither can be saved without the other."""
        name, data = self.archive.add(self.waiting, cursor)
        path = trace_path(self.config, name)
        if not self._dry_run:
            self._files.create(path, data)
        self.stored += self.waiting
        self.waiting = []  # only now, or an interrupt could leave a later cursor to be stored without them
        self.summary.files.append(path)

    def _completed(self, entry: ImportedItem) -> ImportedItem:
        known, earlier = self.known.get(entry.id), self.archive.entries.get(entry.id)
        # The latest date wins among an item's sightings, so a correction must not be dated before what it corrects.
        at = max(filter(None, (entry.at, earlier.at if earlier else None)), default=None)
        bucket = entry.bucket or (known and known.bucket) or self.config.catch_all
        fields = (earlier.fields if earlier else {}) | entry.fields  # an export that lacks a column erases nothing
        # A day's items make a run, as if the loop had been sorting them daily.
        return replace(entry, bucket=bucket, at=at, run=at and at[:10], fields=fields)


def _redacted(entry: ImportedItem, removed: Counter[str]) -> ImportedItem:
    return replace(
        entry,
        title=redact(entry.title, removed),
        text=redact(entry.text, removed),
        because=entry.because and redact(entry.because, removed),
        labels=tuple(redact(name, removed) for name in entry.labels),
        fields=redact_value(entry.fields, removed),
    )


def advice(intake: Intake, before: Traces) -> list[str]:
    """Worked out from the entries and not from the files, so that a dry run says the same."""
    return [*_on_readiness(intake, before), *_on_labels(intake)] if intake.stored else []


def _on_readiness(intake: Intake, before: Traces) -> Iterator[str]:
    config, stored = intake.config, intake.stored
    where = f"under `{config.name}` in {PATH}"
    judged = {id: item.human is not None for id, item in intake.known.items()}
    judged |= {entry.id: entry.human is not None or judged.get(entry.id, False) for entry in stored}
    overrides = {item.id for item in before.items if item.overridden}
    overrides |= {entry.id for entry in stored if entry.human and fold(entry.human) != fold(entry.bucket or "")}
    days = {entry.run for entry in stored if entry.run} - {item.fields.get("run") for item in before.items}
    runs = before.runs + (len(days) if any(entry.run for entry in stored) else bool(intake.summary.new))

    if runs < config.ready.runs:
        yield (
            f"The traces hold {count(runs, 'run')}, and a pass needs {config.ready.runs}. "
            f"To start now, set `ready: {{runs: {runs}}}` {where}."
        )
    if len(overrides) < config.ready.overrides:
        yield (
            f"A pass needs {count(config.ready.overrides, 'item')} that a person sorted differently from the loop, "
            f"and has {len(overrides):,}. Label more and import again, or run `hillclimb override`."
        )
    if unjudged := len(judged) - sum(judged.values()):
        yield (
            f"{unjudged:,} of {count(len(judged), 'item')} {'has' if unjudged == 1 else 'have'} no verdict. "
            "A pass names the few that it needs you to judge."
        )


def _on_labels(intake: Intake) -> Iterator[str]:
    """Why there may be fewer verdicts than a person expects."""
    stored = intake.stored
    if unvouched := sum(not entry.human and bool(intake.labels.buckets(entry.labels)) for entry in stored):
        yield (
            f"On {count(unvouched, 'issue')} the label does not count as a verdict, because a bot set it or the issue "
            "was opened with it, as from a template. Judge them with `hillclimb review`."
        )
    if len(stored) == len(intake.archive.entries):  # a later import is too small to tell a rare label from a slip
        seen = {fold(name) for entry in stored for name in (*entry.labels, entry.bucket or "")}
        if unseen := [name for names in intake.config.labels.values() for name in names if fold(name) not in seen]:
            yield f"No item is labelled {' or '.join(f'`{name}`' for name in unseen)}. Check `labels` in {PATH}."
