"""The branch `hillclimb-ledger`: one file an event, so that copies merge by union."""

import random
import time
from collections.abc import Callable, Sequence
from typing import get_args

import msgspec

from hillclimb.errors import AbortError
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
_KINDS = {kind.__struct_config__.tag for kind in get_args(Known)}


class _Header(msgspec.Struct):
    v: int
    kind: str


_decode_header = msgspec.json.Decoder(_Header).decode
_decode_event: Callable[[bytes], Known] = msgspec.json.Decoder(Known).decode


class Ledger:
    def __init__(self, repo: Repo, remote: Remote | None = None, *, dry_run: bool = False) -> None:
        """With a remote, every read fetches and every write pushes. In a dry run, writes stay in memory."""
        self.repo, self._remote, self._dry_run = repo, remote, dry_run
        self._events: dict[str, Known | None] = {}
        self._entries: dict[str, TreeEntry] = {}
        self._paths: dict[str, list[str]] = {}  # by commit
        self._tips: dict[str, str] = {}
        self.history = History(())
        self._load()

    @property
    def shared_ids(self) -> set[str]:
        """The events that the remote's copy holds."""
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
        by_path = {_path(event): event for event in events}
        if self._dry_run:
            self._events |= by_path
            self.history = self.history.plus(events)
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
        self._read(commit)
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
        for commit in set(tips.values()) - set(self._paths):
            self._read(commit)
        return changed

    def _read(self, commit: str) -> None:
        entries = Tree(self.repo, commit).entries
        self._paths[commit] = list(entries)
        self._entries |= entries
        new = [path for path in entries if path not in self._events and path.endswith(".json")]
        for path, data in zip(new, read_blobs(self.repo, [entries[path].oid for path in new]), strict=True):
            self._events[path] = _decode(path, data)
        self.history = History(event for event in self._events.values() if event)


def _path(event: Known) -> str:
    moment = event.at.translate(str.maketrans("", "", "-:."))
    return f"events/{event.at[:7]}/{moment}-{event.__struct_config__.tag}-{event.id}.json"


def _decode(path: str, data: bytes) -> Known | None:
    try:
        return _decode_event(data) if _decode_header(data).kind in _KINDS else None
    except ValueError as error:
        raise AbortError(f"{BRANCH}:{path} is damaged ({error}). Restore it from the branch's history.") from None
