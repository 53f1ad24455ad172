"""What has happened so far in the session that the hook was called from.

Claude Code writes its transcript late, and a subagent's calls to another file. So the hook also keeps a journal of the
calls that it saw, each with the transcript's length at the time, which is what puts the two in one order.
"""

import heapq
import json
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hillclimb.agent.guards.guard import Event, events
from hillclimb.agent.guards.match import ToolCall

_KEPT_SECONDS = 7 * 24 * 3600


class _Seen(NamedTuple):
    offset: int  # in the transcript
    id: str
    events: list[Event]


class LiveSession:
    def __init__(self, folder: Path, session_id: str, transcript: str, firsts: Sequence[str]) -> None:
        """`folder` is for journals, and `firsts` are the commands that some guard asks for."""
        self._file = folder / f"{zlib.crc32(f'{session_id} {transcript}'.encode(errors='replace')):08x}.jsonl"
        self._transcript, self._firsts = Path(transcript), firsts

    def note(self, call_id: str, happened: Sequence[Event]) -> None:
        """Raises OSError, since a stop that cannot be remembered would never let a second attempt through."""
        if not self._file.exists():
            self._file.parent.mkdir(parents=True, exist_ok=True)
            for old in self._file.parent.iterdir():
                with suppress(OSError):  # another session may be clearing up too
                    if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                        old.unlink()
        size = self._transcript.stat().st_size if self._transcript.is_file() else 0
        with self._file.open("ab") as journal:
            journal.write(b"\n" + json.dumps([size, call_id, happened]).encode())

    def attempts(self) -> Iterator[Event]:
        """The journal alone, newest first."""
        return (event for seen in self._journal for event in reversed(seen.events))

    def earlier(self, call_id: str) -> Iterator[Event]:
        """What came before that call, newest first. A call that failed or was refused did nothing."""
        known = {call_id, *(seen.id for seen in self._journal)}
        written = (seen for seen in self._written() if seen.id not in known)
        for seen in heapq.merge(written, self._journal, key=lambda seen: -seen.offset):
            if seen.events and (seen.events[0].kind == "stopped" or not self._failed(seen)):
                yield from reversed(seen.events)

    @cached_property
    def _journal(self) -> list[_Seen]:
        found = []
        for line in reversed(self._file.read_bytes().splitlines() if self._file.exists() else []):
            with suppress(ValueError, TypeError):  # a line that a kill cut short
                size, call_id, happened = json.loads(line)
                found.append(_Seen(size, call_id, [Event(*event) for event in happened]))
        return found

    @cached_property
    def _data(self) -> bytes:
        return self._transcript.read_bytes() if self._transcript.is_file() else b""

    def _written(self) -> Iterator[_Seen]:
        """From the end, decoding only the lines that hold a call."""
        start = len(self._data)
        while (found := self._data.rfind(b'"tool_use"', 0, start)) >= 0:
            start, blocks = self._line_at(found)
            for block in reversed(blocks):
                if block.get("type") == "tool_use":
                    call = ToolCall(str(block.get("name")), block.get("input"))
                    yield _Seen(start, str(block.get("id")), events(call, self._firsts))

    def _failed(self, seen: _Seen) -> bool:
        """Not if its result is yet to be written."""
        at, wanted = seen.offset, json.dumps(seen.id).encode()
        while seen.id and (at := self._data.find(wanted, at + 1)) >= 0:
            for block in self._line_at(at)[1]:
                if block.get("tool_use_id") == seen.id:
                    return bool(block.get("is_error"))
        return False

    def _line_at(self, offset: int) -> tuple[int, list[dict[str, Any]]]:
        """Where the line starts, and its message's blocks. The last line may be half written."""
        start, end = self._data.rfind(b"\n", 0, offset) + 1, self._data.find(b"\n", offset)
        try:
            content = json.loads(self._data[start : end if end >= 0 else None])["message"]["content"]
            return start, [block for block in content if isinstance(block, dict)]
        except (ValueError, LookupError, TypeError):
            return start, []
