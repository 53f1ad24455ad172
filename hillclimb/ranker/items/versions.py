"""The ids that each version of some trace files brought, without reading again what an earlier version had.

One state file that grows holds all its past in every version. So each is cut down to the entries that are new, and
only those are decoded and go through `select`.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Raw

from hillclimb.errors import InputError
from hillclimb.ranker.items import shapes
from hillclimb.ranker.items.shapes import Select
from hillclimb.traces import documents, fields
from hillclimb.traces.fields import FieldError

_children = msgspec.json.Decoder(dict[str, Raw] | list[Raw]).decode
_MANY = 16  # entries, for a container to be the one that grows
_DEEPEST = 8
_PROBE = 256  # bytes


class Shortener:
    """Takes the versions of one file in order, and leaves out of each the entries that an earlier one had."""

    def __init__(self) -> None:
        self._seen: set[object] = set()
        self._entries = b""  # the last version's container, less its closing bracket
        self._lines = b""  # or all of that version, if it was JSON Lines
        self.has_cut = False

    def shorten(self, data: bytes) -> bytes:
        if self._lines and data.startswith(self._lines):
            known, self._lines, self.has_cut = len(self._lines), data if data.endswith(b"\n") else b"", True
            return data[known:]
        if short := self._appended(data):
            self.has_cut = True
            return short
        try:
            return msgspec.json.encode(self._without_seen(Raw(data), 0))
        except (ValueError, RecursionError):
            return self._new_lines(data)

    def _appended(self, data: bytes) -> bytes | None:
        """The usual case, which costs one comparison: entries were added at the end, and no other changed."""
        known = self._entries
        start = data.find(known[:_PROBE]) if known else -1
        if start < 0 or not data.startswith(known, start):
            return None
        rest = data[start + len(known) :].lstrip()
        if not rest.startswith(b","):
            return None
        tail = known[:1] + rest[1:]
        try:
            _, end = json.JSONDecoder().raw_decode(text := tail.decode())
        except (ValueError, RecursionError):
            return None
        closed = len(data) - len(text[end:].encode())
        self._entries = data[start : closed - 1].rstrip()
        return data[:start] + tail

    def _without_seen(self, value: Raw, depth: int) -> Any:
        children: Any = _children(value)
        pairs: Iterable[tuple[Any, Raw]] = children.items() if isinstance(children, dict) else enumerate(children)
        if len(children) < _MANY:
            key, largest = max(pairs, key=lambda pair: len(pair[1]), default=(0, Raw()))
            if depth < _DEEPEST and bytes(memoryview(largest)[:1]) in (b"[", b"{"):
                children[key] = self._without_seen(largest, depth + 1)
            return children
        self._entries = bytes(value).strip()[:-1].rstrip()
        if isinstance(children, dict):
            fresh = self._fresh(list(zip(children, map(bytes, children.values()), strict=True)))
            return {key: Raw(entry) for key, entry in fresh}
        return list(map(Raw, self._fresh(list(map(bytes, children)))))

    def _new_lines(self, data: bytes) -> bytes:
        lines = data.split(b"\n")
        try:
            _children(lines[0])
        except (ValueError, RecursionError):  # not JSON Lines either
            return data
        self._lines = data if data.endswith(b"\n") else b""
        return b"\n".join(self._fresh(lines))

    def _fresh(self, entries: list[Any]) -> list[Any]:
        fresh = [entry for entry in entries if entry not in self._seen]
        self._seen.update(fresh)
        self.has_cut |= len(fresh) < len(entries)
        return fresh


def ids_in(files: Iterable[tuple[str, bytes]], select: Select | None) -> list[set[str] | None]:
    """For each file. None for one that cannot be read as today's traces are."""
    found: list[set[str] | None] = []
    for group in _groups(files):
        try:
            found += _ids(group, select)
        except (InputError, FieldError):
            found += [None] if len(group) == 1 else [ids_in([file], select)[0] for file in group]
    return found


def _groups(files: Iterable[tuple[str, bytes]]) -> Iterator[list[tuple[str, bytes]]]:
    """As many as one jq process should take."""
    group, size = [], 0
    for file in files:
        group.append(file)
        if (size := size + len(file[1])) > 16 << 20:
            yield group
            group, size = [], 0
    if group:
        yield group


def _ids(files: Sequence[tuple[str, bytes]], select: Select | None) -> list[set[str]]:
    parsed = [(str(n), documents.parse(path, data, may_be_empty=True)) for n, (path, data) in enumerate(files)]
    found: list[set[str]] = [set() for _ in files]
    for batch in shapes.batches(parsed, select):
        for item in batch.items:
            if type(item) is not dict or (id := fields.name(item, "id")) is None:
                raise FieldError("the item has no `id`", shapes.SELECT_FIX)
            found[int(batch.path)].add(id)
    return found
