"""What has to come before a command, in its own line or earlier in the session."""

from collections.abc import Iterator, Sequence

from hillclimb.agent.findings.calls import named_as_look_up
from hillclimb.agent.fixes import names
from hillclimb.agent.fixes.project import Project
from hillclimb.agent.fixes.recorded import Seen
from hillclimb.agent.fixes.repairs.commands import forms, heads, options, own_work
from hillclimb.agent.fixes.repairs.repair import Repair
from hillclimb.agent.guards.match import Match
from hillclimb.text.shell import Command

_CLEARS_THE_WAY = ("git", "gh", "rm", "mv", "kill", "pkill", "killall", "chmod", "chown")  # for that one time


def repairs(
    command: Command, failed: Seen, worked: Seen, between: Sequence[Seen], project: Project
) -> Iterator[Repair]:
    """`command` is in the call that failed and, word for word, in the one that worked."""
    before = _before(command, worked.call.commands)
    if before and all(it.words != before.words for it in failed.call.commands):
        for written, pattern in _setups([before], project):
            for reach, form in enumerate(forms(command.own)):
                start = " ".join(command.words[: command.starts[-1]])
                bad, both = Match(run=(form,), unless=(pattern,)), f"{written} && {f'{start} {form}'.strip()}"
                until = (pattern,) if before.program == "cd" else ()  # the shell stays there
                advice, swap = f"Use `{both}`.", None if start else (form, both)
                yield Repair(
                    bad,
                    Match(run=(pattern,)),
                    f"`{form}` alone",
                    advice,
                    swap,
                    _is_doubtful(before),
                    reach=reach,
                    until=until,
                )
    for setup in (it for seen in between if seen.worked for it in own_work(seen.call.commands)):
        if (
            setup.program not in _CLEARS_THE_WAY
            and setup.program != "source"
            and not named_as_look_up(heads(setup.own)[0])
        ):
            for written, _ in _setups([setup], project):
                for reach, form in enumerate(forms(command.own)):
                    advice, match, until = f"Run `{written}` first.", Match(run=(form,)), (heads(setup.own)[0],)
                    yield Repair(
                        match, match, f"`{form}` alone", advice, None, _is_doubtful(setup), reach=reach, until=until
                    )


def other_ways(match: Match, seen: Seen, project: Project) -> set[str]:
    """Patterns for what a matching call has that may be why it worked."""
    commands = seen.call.commands
    own = [commands[place] for place in match.places(seen.call)]
    found = {pattern for _, pattern in _setups([it for it in commands if it.then == "&&" and it not in own], project)}
    found |= {f"{it.own[0]} {option}" for it in own for option in options(it.own) if option.startswith("--")}
    return {pattern for pattern in found if names.are_plain(pattern.split())}


def _before(command: Command, line: Sequence[Command]) -> Command | None:
    place = line.index(command)
    return line[place - 1] if place and line[place - 1].then == "&&" else None


def _setups(commands: Sequence[Command], project: Project) -> Iterator[tuple[str, str]]:
    """Each as a note would write it, and as a pattern. A folder is named from the repository's root."""
    for command in commands:
        if command.program != "cd":
            yield " ".join(command.words), " ".join(command.words)
            continue
        parts = command.own[-1].rstrip("/").split("/")
        ends = ("/".join(parts[start:]) for start in range(len(parts)))
        if folder := next((it for it in ends if it in project.paths), None):
            yield f"cd {folder}", f"cd *{folder}*"


def _is_doubtful(setup: Command) -> bool:
    sets = setup.program == "export"
    return sets or setup.program in _CLEARS_THE_WAY or names.overrides_a_check(setup.words)
