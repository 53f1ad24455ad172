"""The branch `hillclimb-ledger`: one file an event, so that copies merge by union."""

import os
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import get_args

import msgspec

from hillclimb.errors import AbortError
from hillclimb.ledger import order
from hillclimb.ledger.events import Known
from hillclimb.ledger.history import History
from hillclimb.services.git import write
from hillclimb.services.git.files import Tree, read_blobs
from hillclimb.services.git.remote import Remote
from hillclimb.services.git.repo import Repo
from hillclimb.services.git.write import TreeEntry

BRANCH = "hillclimb-ledger"
REF = f"refs/heads/{BRANCH}"
_TRACKING = f"refs/remotes/origin/{BRANCH}"
_ATTEMPTS = 40
_FAILURES = 3
_FIRST_BATCH = 32
_KINDS = {kind.__struct_config__.tag for kind in get_args(Known)}


class _Header(msgspec.Struct):
    v: int
    kind: str


_decode_header = msgspec.json.Decoder(_Header).decode
_decode_event: Callable[[bytes], Known] = msgspec.json.Decoder(Known).decode


class Ledger:
    def __init__(
        self,
        repo: Repo,
        remote: Remote | None = None,
        *,
        dry_run: bool = False,
        renamed: Mapping[str, str] | None = None,
    ) -> None:
        """With a remote, every read fetches and every write pushes. In a dry run, writes stay in memory."""
        self.repo, self._remote, self._dry_run, self.renamed = repo, remote, dry_run, renamed or {}
        self._events: dict[str, Known | None] = {}
        self._entries: dict[str, TreeEntry] = {}
        self._paths: dict[str, list[str]] = {}  # by commit
        self._tips: dict[str, str] = {}
        self._history: History | None = None
        self._last = ""  # the place of its last event
        self._load()

    @property
    def history(self) -> History:
        """Read on first use."""
        if self._history is None:
            self._read_tips()
            events = {path: event for path, event in self._events.items() if event}
            places = {path: order.place_of(path, event) for path, event in events.items()}
            places |= order.recovered(self.repo, set(self._tips.values()), events)
            self._last = max(places.values(), default="")
            self._history = History(events[path] for path in sorted(events, key=lambda path: (places[path], path)))
        self._history.renamed = self.renamed
        return self._history

    def latest(self, *kinds: type[Known]) -> Iterator[History]:
        """Ever more of the latest events of these kinds, for a reader that can stop early. No other file is read."""
        marks, tips = [f"-{kind.__struct_config__.tag}-" for kind in kinds], set(self._tips.values())
        months = {
            it
            for tip in tips
            for it in self.repo.ask("ls-tree", "--name-only", "--full-tree", tip, "events/").splitlines()
        }
        events: list[Known] = []
        for month in sorted(months, reverse=True):
            entries = {path: it for tip in tips for path, it in Tree(self.repo, tip, under=month).entries.items()}
            paths = sorted({path for mark in marks for path in entries if mark in path and path.endswith(".json")})
            while paths:
                size = max(_FIRST_BATCH, 4 * len(events))
                paths, batch = paths[:-size], paths[-size:]
                blobs = read_blobs(self.repo, [entries[path].oid for path in batch])
                events[:0] = filter(None, map(_decode, batch, blobs))
                yield History(events, self.renamed)

    @property
    def shared_ids(self) -> set[str]:
        """The events that the remote's copy holds."""
        self._read_tips()
        events = (self._events.get(path) for path in self._paths.get(self._tips.get(_TRACKING, ""), ()))
        return {event.id for event in events if event}

    def append(self, *events: Known) -> None:
        if events:
            self.append_if(lambda _: events)

    def append_if(self, decide: Callable[[History], Sequence[Known]]) -> None:
        """Append what `decide` returns, provided that nobody has written since the history that it was shown."""
        failures = 0
        for attempt in range(_ATTEMPTS):
            if not (events := decide(self.history)):
                return
            try:
                if self._write(events):
                    return
                self._load()
            except AbortError:
                # A push fails in the same way whether it lost a race, was refused, or landed unconfirmed.
                time.sleep(random.uniform(0, 0.05 * (attempt + 1)))
                failures += not self._load()
                if failures >= _FAILURES:
                    raise
            if self._remote and {event.id for event in events} <= self.shared_ids:
                return
        raise AbortError(f"Other writers kept changing {BRANCH}. Run again.")

    def _write(self, events: Sequence[Known]) -> bool:
        by_path = {order.path_of(it): it for it in order.stamped(events, self.history, self._last)}
        if self._dry_run:
            self._events |= by_path
            self._history = None
            return True
        files = {path: msgspec.json.encode(event) + b"\n" for path, event in by_path.items()}
        kinds = ", ".join(dict.fromkeys(str(event.__struct_config__.tag) for event in events))
        commit = write.commit(self.repo, self._parents(), self._entries, files, f"Log {kinds}\n")
        if self._remote:
            self._remote.push(BRANCH, commit, expected=self._tips.get(_TRACKING))
            self._tips[_TRACKING] = commit
        if self.repo.move_ref(REF, commit, expected=self._tips.get(REF)):
            self._tips[REF] = commit
        elif not self._remote:
            return False
        # Its files are known, so it need not be read back.
        self._entries |= Tree(self.repo, commit, under=os.path.commonpath(list(files))).entries
        self._paths[commit] = list(self._entries)
        self._events |= by_path
        self._history = self.history.plus(by_path.values())
        self._last = max(it.order for it in by_path.values())
        return True

    def _parents(self) -> list[str]:
        tips = sorted(set(self._tips.values()))
        return self.repo.ask("merge-base", "--independent", *tips).split() if len(tips) > 1 else tips

    def _load(self) -> bool:
        """Whether anything had changed."""
        tips = self.repo.refs(REF, *([] if self._remote else [_TRACKING]))
        if self._remote and (tip := self._remote.branches(BRANCH).get(BRANCH)):
            self._remote.fetch(tip)
            tips[_TRACKING] = tip
        changed, self._tips = tips != self._tips, tips
        if changed:
            self._history = None
        return changed

    def _read_tips(self) -> None:
        for commit in set(self._tips.values()) - set(self._paths):
            entries = Tree(self.repo, commit).entries
            new = [path for path in entries if path not in self._events and path.endswith(".json")]
            for path, data in zip(new, read_blobs(self.repo, [entries[path].oid for path in new]), strict=True):
                self._events[path] = _decode(path, data)
            self._paths[commit] = list(entries)
            self._entries |= entries


def _decode(path: str, data: bytes) -> Known | None:
    try:
        return _decode_event(data) if _decode_header(data).kind in _KINDS else None
    except ValueError as error:
        raise AbortError(f"{BRANCH}:{path} is damaged ({error}). Restore it from the branch's history.") from None
