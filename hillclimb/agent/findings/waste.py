"""Work that changed nothing: the same call again, and edits that were undone."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from hillclimb.agent.findings.calls import (
    action,
    argument,
    calls,
    command,
    named_as_look_up,
    only_looks,
    patch,
    paths,
    went_wrong,
    words,
)
from hillclimb.agent.findings.finding import Occurrence, Place, RawFinding, grouped, mostly_failed
from hillclimb.agent.runs.run import Run, Step

_WAITING = frozenset({"wait", "sleep", "poll", "watch", "stdin", "output", "screenshot", "snapshot"})
_CAPTIONS = ("description", "justification")  # said about a command, and no part of it
_UNFINISHED = re.compile(r"\b(?:running|pending|queued|in[ _]progress|waiting|processing|not ready|starting)\b", re.I)
_SLEEPS = re.compile(r"\bsleep \d")
_STUCK = 3  # repeats in a run
_DISCARDS = re.compile(r"git (?:checkout|restore)\b(?!.*--staged)([^;&|\n]*)")


def detect(runs: Sequence[Run], explained: Collection[Place]) -> Iterator[RawFinding]:
    repeats = (
        (action(step), Occurrence(run, number))
        for run in runs
        for number, step in _repeats(run)
        if (run.id, number) not in explained
    )
    for name, occurrences in grouped(repeats).items():
        what = f"the agent repeated a call to `{name}` with nothing changed, and got the same result"
        is_stuck = len(occurrences) >= _STUCK * len({seen.run.id for seen in occurrences})
        minor = not is_stuck and not mostly_failed(occurrences)
        yield RawFinding(
            kind="waste", about=("repeat", name), what=what, severity=0.3, occurrences=occurrences, minor=minor
        )
    undone = [Occurrence(run, number) for run in runs for number in _undoings(run) if (run.id, number) not in explained]
    yield RawFinding(
        kind="waste",
        about=("undo",),
        what="the agent undid its own edit",
        severity=0.4,
        occurrences=undone,
        minor=not mostly_failed(undone),
    )


def _repeats(run: Run) -> Iterator[tuple[int, Step]]:
    known: dict[tuple[str | None, ...], list[Any]] = {}  # calls by result, since anything last could have changed
    for number, step in enumerate(run.steps, 1):
        if step.role == "user" or (step.tool and _waits(step)):
            known.clear()
        elif step.tool and not step.block and not step.is_cancelled:
            result = (step.agent, step.tool, step.text)
            if _arguments(step) in known.get(result, ()):
                # What went unrecorded cannot be known to be the same, and asking after unfinished work is polling.
                if step.text and step.input is not None and (went_wrong(run, step) or not _polls(step)):
                    yield number, step
            elif not only_looks(step) and not (went_wrong(run, step) and command(step) is None):
                known.clear()
            known.setdefault(result, []).append(_arguments(step))


def _arguments(step: Step) -> Any:
    given = step.input
    if isinstance(given, dict) and command(step):
        given = {name: value for name, value in given.items() if name not in _CAPTIONS}
    return given


def _waits(step: Step) -> bool:
    return not _WAITING.isdisjoint(words(step.tool or "")) or bool(_SLEEPS.search(command(step) or ""))


def unfinished(step: Step) -> str:
    """The word with which its result says that the work goes on, if any."""
    return found[0] if (found := _UNFINISHED.search(step.text, 0, 400)) else ""


def _polls(step: Step) -> bool:
    return "status" in words(step.tool or "") or bool(unfinished(step))


def _undoings(run: Run) -> Iterator[int]:
    edits: set[tuple[str, str, str]] = set()
    written: dict[str, list[str]] = {}
    edited: set[str] = set()
    for number, step in calls(run):
        if went_wrong(run, step) or (not command(step) and named_as_look_up(step.tool or "")):
            continue
        if (discard := _DISCARDS.match(command(step) or "")) and (gone := edited & _names(discard[1].split())):
            edited -= gone
            yield number
        elif argument(step, "command") == "undo_edit":
            yield number
        elif named := paths(step):
            path = "\n".join(named)
            if (edit := _edit(step)) and edit[0] != edit[1]:
                edited |= _names(named)
                if (reverse := (path, edit[1], edit[0])) in edits:
                    yield number
                edits.discard(reverse)
                edits.add((path, *edit))
            elif (content := argument(step, "content", "file_text")) is not None:
                edited |= _names(named)
                versions = written.setdefault(path, [])
                if content in versions and content != versions[-1]:
                    yield number
                versions.append(content)


def _names(files: Sequence[str]) -> set[str]:
    """Without their folders, since an editor takes absolute paths and git relative ones."""
    return {file.rpartition("/")[2] for file in files}


def _edit(step: Step) -> tuple[str, str] | None:
    """The text taken out and the text put in."""
    if text := patch(step):
        old, new = ("\n".join(line[1:] for line in text.splitlines() if line.startswith(sign)) for sign in "-+")
        return old, new
    before = argument(step, "old_string", "old_str", "oldString", "old_text")
    after = argument(step, "new_string", "new_str", "newString", "new_text")
    return None if before is None else (before, after or "")
