"""A guard, and whether it stops a call, given what happened before it."""

import posixpath
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Literal, NamedTuple

from hillclimb.agent import tools
from hillclimb.agent.guards import MARK
from hillclimb.agent.guards.match import Match, ToolCall, is_under
from hillclimb.text.shell import Command

_EDITS_IN_PLACE = re.compile(r"\b(?:g?sed|perl)\s.*-\w*i|\btee\s", re.DOTALL)
_REDIRECT = re.compile(r">(?![&>]|\s*/dev/|\s*/tmp/[\w.-]+(?:\s|$))")
_IN_PLACE = re.compile(r"-[0-9Eanprsuwlz]*i|--in-place")
_SCRIPT = re.compile(r"-[0-9Eanprlz]*[ef]|--expression")  # the option before one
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
    edited = (path.replace("\\", "/") for path in tools.edited_files(call.tool, call.given))
    placed = [(0, Event("edited", path)) for path in edited]
    if call.line and _may_edit(call.line):
        commands = call.commands
        placed += [(n, Event("edited", path)) for n in range(len(commands)) for path in _edited_by(commands, n)]
    placed += [
        (place, Event("ran", first))
        for first in firsts
        for place in call.running(first)
        if not _only_asks(call.commands[place])
    ]
    return [
        event
        for place, event in sorted(placed)
        if (before is None or place < before) and not (event.kind == "edited" and _ASIDE.match(event.what))
    ]


def despite_error(happened: Iterable[Event], result: str) -> list[Event]:
    """Of a call that gave an error. A command line that ran may have edited a file before it failed."""
    return [event for event in happened if event.kind == "edited" and result.startswith("Exit code")]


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


def _only_asks(command: Command) -> bool:
    return "--help" in command.own or "--version" in command.own


def _may_edit(line: str) -> bool:
    """To skip parsing most lines."""
    return bool((_REDIRECT.search(line) and any(it in line for it in _WRITERS)) or _EDITS_IN_PLACE.search(line))


def _edited_by(commands: Sequence[Command], place: int) -> list[str]:
    """Text that the agent wrote itself. Other programs' output is a log, or the work of a formatter."""
    command, files = commands[place], list[str]()
    operands = [word for word in command.own[1:] if word and not word.startswith("-")]
    if command.program in ("sed", "gsed", "perl") and any(map(_IN_PLACE.match, command.own)):
        scripts = [word for option, word in pairwise(command.own) if _SCRIPT.fullmatch(option)] or operands[:1]
        files = [word for word in operands if word not in scripts] or ["."]  # `xargs` gives it the files
    elif command.program in _WRITERS:
        files = list(command.writes)
    elif command.program == "tee":
        source = commands[place - 1] if place and commands[place - 1].is_piped else None
        files = operands if source is None or source.program in _WRITERS else []
    return [posixpath.join(command.folder, file) for file in files]


def _is_elsewhere(command: Command | None, edited: str) -> bool:
    """Whether the command runs in a folder, such as another work tree, that does not hold the edited file."""
    folder = command.folder if command else ""
    return folder.startswith("/") and edited.startswith("/") and not edited.startswith(f"{folder.rstrip('/')}/")
