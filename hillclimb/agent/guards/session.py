"""What has happened so far in the session that the hook was called from.

Claude Code writes its transcript late, and a subagent's calls to another file. So the hook also keeps a journal of the
calls that it saw, each with the transcript's length at the time, which is what puts the two in one order.
"""

import heapq
import json
import re
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

from hillclimb.agent.guards.guard import Event, despite_error, events
from hillclimb.agent.guards.match import ToolCall

_KEPT_SECONDS = 7 * 24 * 3600
_READS = re.compile(rb'"tool_use", ?"id": ?"[^"]*", ?"name": ?"(?:Read|Grep|Glob)"')


class _Seen(NamedTuple):
    offset: int  # in the transcript
    id: str
    agent: str  # a subagent's id
    events: list[Event]


class LiveSession:
    """As one call sees it."""

    def __init__(self, folder: Path, request: dict[str, Any], firsts: Sequence[str]) -> None:
        """`folder` is for journals, and `firsts` are the commands that some guard asks for."""
        session, transcript, self._call, self._agent = (
            str(request.get(key) or "") for key in ("session_id", "transcript_path", "tool_use_id", "agent_id")
        )
        self._file = folder / f"{zlib.crc32(f'{session} {transcript}'.encode(errors='replace')):08x}.jsonl"
        self._path, self._firsts = Path(transcript).expanduser(), set(firsts)
        self._transcripts: dict[str, _Transcript] = {}
        self._read: list[_Seen] = []

    def note(self, happened: Sequence[Event]) -> None:
        """Raises OSError, since a stop that cannot be remembered would never let a second attempt through."""
        # How a call with no id ended cannot be looked up, so whether it passed is left to the transcript.
        if not (kept := [it for it in happened if self._call or it.kind != "ran"]):
            return
        if not self._file.exists():
            self._file.parent.mkdir(parents=True, exist_ok=True)
            for old in self._file.parent.iterdir():
                with suppress(OSError):  # another session may be clearing up too
                    if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                        old.unlink()
        size = self._path.stat().st_size if self._path.is_file() else 0
        with self._file.open("ab") as journal:
            journal.write(b"\n" + json.dumps([size, self._call, self._agent, kept]).encode())

    def attempts(self) -> Iterator[Event]:
        """This agent's, newest first, without reading the transcript."""
        return (event for seen in self._journal if seen.agent == self._agent for event in reversed(seen.events))

    def earlier(self, *, own: bool = False) -> Iterator[Event]:
        """What came before the call, newest first. `own` leaves out the other agents of the session."""
        for place in count():
            if place == len(self._read):  # each guard looks back, and the transcript is decoded once
                self._read += islice(self._history, 1)
            if place == len(self._read):
                return
            if not own or self._read[place].agent == self._agent:
                yield from reversed(self._read[place].events)

    @cached_property
    def _history(self) -> Iterator[_Seen]:
        for seen in heapq.merge(self._written(), self._journal, key=lambda seen: -seen.offset):
            if seen.events and seen.events[0].kind != "stopped" and (result := self._result(seen)).get("is_error"):
                seen.events[:] = despite_error(seen.events, str(result.get("content")))
            if seen.events:
                # Only a command's latest pass matters, so older lines are not parsed for it.
                self._firsts -= {what for kind, what in seen.events if kind == "ran"}
                yield seen

    @cached_property
    def _journal(self) -> list[_Seen]:
        """Less this very call, which is there if the hook is installed twice."""
        found = []
        for line in reversed(self._file.read_bytes().splitlines() if self._file.exists() else []):
            with suppress(ValueError, TypeError):  # a line that a kill cut short
                size, call, agent, happened = json.loads(line)
                if happened and (not call or call != self._call):
                    found.append(_Seen(int(size), call, agent, [Event(*event) for event in happened]))
        return found

    def _written(self) -> Iterator[_Seen]:
        """Every call, even if it adds nothing, so that the merge reads no further back than it has come."""
        known = {self._call, *(seen.id for seen in self._journal)}
        for offset, block in self._transcript("").calls():
            seen = _Seen(offset, str(block.get("id")), "", [])
            if seen.id not in known:
                happened = events(ToolCall(str(block.get("name")), block.get("input")), self._firsts)
                # A call with no result has not run: it is this one, or a later one of its batch.
                if happened and self._result(seen):
                    seen.events.extend(happened)
            yield seen

    def _result(self, seen: _Seen) -> dict[str, Any]:
        return self._transcript(seen.agent).result(seen.id, 0 if seen.agent else seen.offset)

    def _transcript(self, agent: str) -> "_Transcript":
        if agent not in self._transcripts:
            folder = self._path.parent / self._path.stem / "subagents"
            files = (it for it in folder.rglob("agent-*.jsonl") if it.stem == f"agent-{agent}")
            file = next(files, None) if agent else self._path
            self._transcripts[agent] = _Transcript(file.read_bytes() if file and file.is_file() else b"")
        return self._transcripts[agent]


class _Transcript:
    """Searched as bytes, so that only the lines that matter are decoded."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def calls(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Newest first, each with where its line starts. Most that only read are left out."""
        start = len(self._data)
        while (found := self._data.rfind(b'"tool_use"', 0, start)) >= 0:
            if b'"stop_reason"' in self._data[max(0, found - 16) : found] or _READS.match(self._data, found):
                start = found
                continue
            start, blocks = self._line_at(found)
            yield from ((start, block) for block in reversed(blocks) if block.get("type") == "tool_use")

    def result(self, call: str, start: int) -> dict[str, Any]:
        """Empty if it is yet to be written."""
        at, wanted = start, json.dumps(call).encode()
        while call and (at := self._data.find(wanted, at + 1)) >= 0:
            for block in self._line_at(at)[1] if b'"tool_use_id"' in self._data[max(0, at - 16) : at] else ():
                if block.get("tool_use_id") == call:
                    return block
        return {}

    def _line_at(self, offset: int) -> tuple[int, list[dict[str, Any]]]:
        """Where the line starts, and its message's blocks. The last line may be half written."""
        start, end = self._data.rfind(b"\n", 0, offset) + 1, self._data.find(b"\n", offset)
        try:
            content = json.loads(self._data[start : end if end >= 0 else None].decode())["message"]["content"]
            return start, [block for block in content if isinstance(block, dict)]
        except (ValueError, LookupError, TypeError):
            return start, []
