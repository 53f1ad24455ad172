"""The traces that imports have written. They are the only state, so a fresh clone knows where to go on from."""

import re
from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from hillclimb.errors import InputError
from hillclimb.traces import documents, shapes
from hillclimb.types import digest

_NAME = re.compile(r"import-([0-9]+)-[0-9a-f]{8}[^/]*$")


class Entry(Struct, frozen=True, omit_defaults=True):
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
    url: str | None = None


class Cursor(Struct, frozen=True):
    """Every issue last updated before `updated_at` has been read, under the settings that `scope` hashes."""

    scope: str
    updated_at: str


class _Trace(Struct):
    items: list[Entry]
    cursor: Cursor | None = None


class Archive:
    def __init__(self, files: Iterable[tuple[str, bytes]]) -> None:
        self.entries: dict[str, Entry] = {}  # the latest of each id
        self.scopes: dict[str, str | None] = {}  # by id, the settings that it was read under
        self.cursor: Cursor | None = None
        self._serial = 0
        for serial, path, data in sorted((_serial(path), path, data) for path, data in files):
            for document in documents.parse(path, data):
                try:
                    trace = msgspec.convert(document.value, _Trace)
                except msgspec.ValidationError as error:
                    fix = "Restore the file, or rename it to keep it as a trace of your own."
                    raise InputError(path, f"this is not as `import` wrote it ({error})", fix) from None
                self._remember(trace.items, trace.cursor)
            self._serial = serial

    @property
    def latest_run(self) -> str | None:
        return max((entry.run for entry in self.entries.values() if entry.run), default=None)

    def add(self, entries: Sequence[Entry], cursor: Cursor | None) -> tuple[str, bytes]:
        """The name and content of the next file, with one item a line so that it diffs well."""
        self._remember(entries, cursor)
        self._serial += 1
        # A file that names no run counts as one of its own, which a cursor alone is not.
        about = {shapes.MARKER: 1, "run": None if entries else self.latest_run, "cursor": cursor}
        header = msgspec.json.encode({key: value for key, value in about.items() if value}).removesuffix(b"}")
        data = header + b',"items":[' + b",".join(b"\n" + msgspec.json.encode(it) for it in entries) + b"\n]}\n"
        # Among sightings of one date the last path wins, hence the serial. The hash keeps two clones' files apart.
        return f"import-{self._serial:04}-{digest(data.decode())[:8]}", data

    def _remember(self, entries: Sequence[Entry], cursor: Cursor | None) -> None:
        self.entries.update((entry.id, entry) for entry in entries)
        self.scopes.update((entry.id, cursor.scope if cursor else None) for entry in entries)
        self.cursor = cursor or self.cursor


def is_imported(path: str) -> bool:
    return _serial(path) > 0


def _serial(path: str) -> int:
    return int(found[1]) if (found := _NAME.search(path)) else 0
