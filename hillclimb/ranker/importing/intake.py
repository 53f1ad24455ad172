"""Store the entries that are new or changed, and keep count."""

from collections import Counter

from msgspec import Struct, field
from msgspec.structs import replace

from hillclimb.ranker.workspace import Workspace
from hillclimb.redaction import redact
from hillclimb.services.files import WorkTree
from hillclimb.traces.buckets import canonical
from hillclimb.traces.imports.archive import Archive, Cursor, Entry, is_imported
from hillclimb.traces.imports.labels import Labels
from hillclimb.traces.places import trace_path

_FILE_SIZE = 500  # items: little to lose to a kill, and small enough for GitHub to show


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
    def __init__(self, space: Workspace, files: WorkTree, *, dry_run: bool) -> None:
        self.config, self._files, self._dry_run = space.config, files, dry_run
        trace_path(self.config, "import")  # refuse before any request is spent
        self.known = {item.id: item for item in space.traces.items}
        self.archive = Archive(files.read_all([path for path in space.trace_paths if is_imported(path)]))
        self.summary = Summary()
        self.stored: list[Entry] = []
        self.waiting: list[Entry] = []
        self.labels = Labels(self.config)

    def take(self, entry: Entry) -> None:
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

    def _completed(self, entry: Entry) -> Entry:
        known, earlier = self.known.get(entry.id), self.archive.entries.get(entry.id)
        # The latest date wins among an item's sightings, so a correction must not be dated before what it corrects.
        at = max(filter(None, (entry.at, earlier.at if earlier else None)), default=None)
        bucket = entry.bucket or (known and known.bucket) or self.config.catch_all
        # A day's items make a run, as if the loop had been sorting them daily.
        return replace(entry, bucket=bucket, at=at, run=at and at[:10])


def _redacted(entry: Entry, removed: Counter[str]) -> Entry:
    return replace(
        entry,
        title=redact(entry.title, removed),
        text=redact(entry.text, removed),
        because=entry.because and redact(entry.because, removed),
        labels=tuple(redact(name, removed) for name in entry.labels),
    )
