"""A guard, and whether it stops a call, given what happened before it."""

import posixpath
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple

from hillclimb.agent import tools
from hillclimb.agent.guards import MARK
from hillclimb.agent.guards.match import Match, ToolCall, is_under
from hillclimb.text.shell import Command

_MAY_EDIT = re.compile(r"\b(?:sed|perl)\s.*-\w*i|\b(?:cat|echo|printf)\b[^|;&\n]*>\s*(?!&|/dev/)")
_IN_PLACE = re.compile(r"-[a-z]?i|--in-place")
_WRITERS = ("cat", "echo", "printf")
# An agent's scratch files, plans and memory are no part of the work.
_ASIDE = re.compile(r"/dev/|(?:/private)?/tmp/[^/]*$|.*/\.claude/(?:plans|projects|todos)/|(?:.*/)?\.git/|\$")


@dataclass(frozen=True)
class Guard:
    name: str
    match: Match
    say: str
    first: tuple[str, ...] = ()  # commands that must have passed since the last edit
    ignore: tuple[str, ...] = ()  # files whose edits do not count


class Event(NamedTuple):
    kind: Literal["edited", "ran", "stopped", "repeated"]
    what: str  # a path, a command of some guard's `first`, or an attempt


class Objection(NamedTuple):
    guard: Guard
    missing: tuple[str, ...]  # of its `first`
    attempt: str  # the same when the agent tries again on purpose


def events(call: ToolCall, firsts: Iterable[str], *, before: int | None = None) -> list[Event]:
    """What the call does that a guard with `first` needs to know, in order. `before` is one of its commands."""
    placed = [(0, Event("edited", path)) for path in tools.edited_files(call.tool, call.given)]
    if call.line and _MAY_EDIT.search(call.line):
        placed += [(n, Event("edited", path)) for n, it in enumerate(call.commands) for path in _edited_by(it)]
    placed += [(place, Event("ran", first)) for first in firsts for place in call.running(first)]
    return [
        event
        for place, event in sorted(placed)
        if (before is None or place < before) and not (event.kind == "edited" and _ASIDE.match(event.what))
    ]


def objection(guard: Guard, call: ToolCall, earlier: Iterable[Event]) -> Objection | None:
    """`earlier` is newest first, and is read no further than needed."""
    if not (places := guard.match.places(call)):
        return None
    command = call.commands[places[0]] if guard.match.run else None
    if not guard.first:
        attempt = str(command.words if command else call.line or call.files or "")
        return Objection(guard, (), f"{guard.name} {zlib.crc32(attempt.encode(errors='replace'))}")
    missing = list(guard.first)
    own = events(call, guard.first, before=places[0])
    for kind, what in chain(reversed(own), earlier):
        if kind == "ran" and what in missing:
            missing.remove(what)
        if not missing:
            break
        if kind == "edited" and not is_under(what, guard.ignore) and not _is_elsewhere(command, what):
            return Objection(guard, tuple(missing), guard.name)
    return None


def is_deliberate(objected: Objection, earlier: Iterable[Event]) -> bool:
    """Whether the agent was told, and tries again. After an edit, or a repeat that went through, it is told anew."""
    for kind, what in earlier:
        if kind == "edited" and objected.guard.first and not is_under(what, objected.guard.ignore):
            break
        if kind in ("stopped", "repeated") and what == objected.attempt:
            return kind == "stopped"
    return False


def reason(objections: Sequence[Objection]) -> str:
    """What the agent is told."""
    lines = []
    for guard, missing, _ in objections:
        skipped = f" Not passed since the last edit: {', '.join(f'`{it}`' for it in missing)}." if missing else ""
        lines.append(f"{MARK} `{guard.name}`. {guard.say}{skipped}")
    return "\n".join([*lines, "If this call is right as it is, make it again and it will go through."])


def _edited_by(command: Command) -> list[str]:
    """Text that the agent wrote itself. Other programs' output is a log, or the work of a formatter."""
    is_in_place = command.program in ("sed", "perl") and any(map(_IN_PLACE.match, command.own))
    files = command.own[-1:] if is_in_place else command.writes if command.program in _WRITERS else ()
    return [posixpath.join(command.folder, file) for file in files]


def _is_elsewhere(command: Command | None, edited: str) -> bool:
    """Whether the command runs in a folder, such as another work tree, that does not hold the edited file."""
    folder = command.folder if command else ""
    return folder.startswith("/") and edited.startswith("/") and not edited.startswith(f"{folder}/")
