"""Failures that a pipe, `||` or `;` kept from a command line's exit status, so that only its output shows them."""

import re
from functools import lru_cache

from hillclimb.text import shell

_ENDS = 1500  # characters: a failure is told first or last, and a stored copy keeps both ends
_QUIET = ("echo", "printf", "true", "cd", "sleep", "export", "set", "exit")
# These print text that was written earlier, in which a failure is not their own.
_SHOWS = re.compile(
    r"(?:cat|head|tail|sed|awk|nl|[ef]?grep|rg|less|jq|find|diff|curl|sqlite3|journalctl)\b"
    r"|(?:git|gh|docker|kubectl)\b.*?\s(?:show|log|logs|diff|blame|grep|view|api|checks|list|cat-file)\b"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HINT = re.compile("err|fail|fatal|unknown|not |no such|no match|denied|cannot|invalid|traceback|panic|\\*\\*\\*|exit")
_COMPLAINT = re.compile(r"(?i:no such file|not found|denied|cannot|invalid|unrecognized|illegal option|unknown)")
_REFUSES_TO_RUN = re.compile(
    r"fatal: |[Uu]nknown (?:flag|shorthand flag|option|command)\b"
    r"|(?:\(eval\)|(?:\S*/)?(?:ba|z|da)?sh):.{0,200}(?:not found|[Nn]o such file|no matches)"
)
_FAILS = re.compile(
    r"(?:\[[^\]]+\] )?(?:(?:[Ee]rror|ERROR)(?:\[\w+\])?:|ERROR task failed|(?:--- )?FAIL(?:ED)?\b|panic: )"
    r"|[\w.]+(?:Error|Exception): |npm (?:ERR!|error)|ELIFECYCLE|ERR_PNPM|make(?:\[\d+\])?: \*\*\*"
    r"|(?:=+ |Tests:? +|Test Files +)?[1-9]\d* (?:failed|failing)\b|\S+[:(]\d+[:,\d)]*:? (?:- )?error\b"
    r"|-*(?i:exit(?: code| status)?)[:=] ?[1-9]"
)
_PASSES = re.compile(r"(?:=+ |Tests:? +)?\d+ pass(?:ed|ing)\b(?!.*failed)|(?:PASS|OK)$|-*(?i:exit(?: code)?)[:=] ?0")


@lru_cache(maxsize=1024)
def masked_failure(command: str, output: str) -> str | None:
    """The line that shows it."""
    if not any(mark in command for mark in "|;\n"):
        return None
    ends = output if len(output) <= 2 * _ENDS else f"{output[:_ENDS]}\n{output[-_ENDS:].partition(chr(10))[2]}"
    if not _HINT.search(ends.lower()):
        return None
    masked, shows = _stages(command)
    if not masked:
        return None
    lines = [line for line in map(str.strip, _COLOUR.sub("", ends).splitlines()) if line]
    programs = tuple(f"{program}: " for program in masked)
    for line in lines[:1] + lines[-1:] if shows else lines:
        if _REFUSES_TO_RUN.match(line) or (line.startswith(programs) and _COMPLAINT.search(line)):
            return line
    if shows:
        return None
    failure = next((line for line in lines if _FAILS.match(line)), None)
    # Tests that pass may log errors on the way.
    verdicts = (line for line in reversed(lines) if _FAILS.match(line) or _PASSES.match(line))
    return failure if failure and not _PASSES.match(next(verdicts)) else None


def _stages(line: str) -> tuple[list[str], bool]:
    """The programs whose status is lost, and whether any pipeline starts by printing stored text."""
    commands = [it for it in shell.commands(line) if not it.is_inner]
    masked, is_lost = [], False
    for it in reversed(commands):
        is_lost |= it.then in ("||", ";")  # for all that came before, which `&&` alone would pass on
        if (is_lost or (it.is_piped and "pipefail" not in line)) and it.program not in _QUIET:
            masked.append(it.program)
    starts = (it for place, it in enumerate(commands) if not (place and commands[place - 1].is_piped))
    return masked, any(_SHOWS.match(" ".join(it.own)) for it in starts)
