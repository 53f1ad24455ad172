"""The branch `hillclimb-ledger`: one file an event, so that copies merge by union."""

from collections.abc import Callable, Sequence
from typing import get_args

import msgspec

from hillclimb.errors import AbortError
from hillclimb.ledger.events import Known
from hillclimb.ledger.history import History
from hillclimb.services import commits
from hillclimb.services.files import Entry, Tree, read_blobs
from hillclimb.services.git import Repo

BRANCH = "hillclimb-ledger"
REF = f"refs/heads/{BRANCH}"
_ATTEMPTS = 20
_KINDS = {kind.__struct_config__.tag for kind in get_args(Known)}


class _Header(msgspec.Struct):
    v: int
    kind: str


_decode_header = msgspec.json.Decoder(_Header).decode
_decode_event: Callable[[bytes], Known] = msgspec.json.Decoder(Known).decode


class Ledger:
    def __init__(self, repo: Repo, *, dry_run: bool = False) -> None:
        """In a dry run, events are appended in memory only."""
        self.repo, self._dry_run = repo, dry_run
        self._events: dict[str, Known | None] = {}
        self._tips: dict[str, str] = {}
        self._entries: dict[str, Entry] = {}
        self.history = History(())
        self._load()

    def append(self, *events: Known) -> None:
        if events:
            self.append_if(lambda _: events)

    def append_if(self, decide: Callable[[History], Sequence[Known]]) -> bool:
        """Append what `decide` returns, provided that nobody has written since the history that it was shown."""
        for _ in range(_ATTEMPTS):
            self._load()
            events = decide(self.history)
            if not events:
                return False
            if self._dry_run:
                self._events |= {_path(event): event for event in events}
                self.history = self.history.plus(events)
                return True
            if self._write(events):
                self._load()
                return True
        raise AbortError(f"Other writers kept changing {BRANCH}. Run again.")

    def _write(self, events: Sequence[Known]) -> bool:
        files = {_path(event): msgspec.json.encode(event) + b"\n" for event in events}
        kinds = ", ".join(dict.fromkeys(str(event.__struct_config__.tag) for event in events))
        commit = commits.commit(self.repo, self._parents(), self._entries, files, f"Log {kinds}\n")
        return self.repo.move_ref(REF, commit, expected=self._tips.get(REF))

    def _parents(self) -> list[str]:
        tips = sorted(set(self._tips.values()))
        return self.repo.ask("merge-base", "--independent", *tips).split() if len(tips) > 1 else tips

    def _load(self) -> None:
        tips = self.repo.refs(REF, f"refs/remotes/origin/{BRANCH}")
        if tips == self._tips:
            return
        self._tips = tips
        for commit in set(tips.values()):
            self._entries |= Tree(self.repo, commit).entries
        new = [path for path in self._entries if path not in self._events and path.endswith(".json")]
        for path, data in zip(new, read_blobs(self.repo, [self._entries[path].oid for path in new]), strict=True):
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
