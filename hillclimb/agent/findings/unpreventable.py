"""Tell errors that share a message, and that no line in the harness would prevent."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from hillclimb.agent.findings.calls import argument, command, paths, went_wrong
from hillclimb.agent.findings.finding import Occurrence

_BAD_ARGUMENTS = "<tool_use_error>InputValidationError"  # Claude Code's check of a call against the tool's schema
_AT_ONCE = 3  # calls
_EXCEPTION = re.compile(r"[\w.]+(?:Error|Exception): ")
_HOST = re.compile(r"https?://([^/?#]+)")


def is_most_of(errors: Sequence[Occurrence]) -> bool:
    return 2 * sum(map(_tool_corrected, errors)) >= len(errors) or _are_scattered(errors)


def _tool_corrected(seen: Occurrence) -> bool:
    """Whether a tool refused, and the agent at once got on with the same file or used the tool that it was told to."""
    step, run = seen.call, seen.run
    if command(step):
        return False
    later = (it for it in islice(run.steps, seen.step, None) if it.tool and it.agent == step.agent)
    worked = (it for it in islice((it for it in later if not it.is_cancelled), _AT_ONCE) if not went_wrong(run, it))
    if named := paths(step):
        return any(path.startswith(named[0]) for it in worked for path in paths(it))
    if step.text.startswith(_BAD_ARGUMENTS):
        return any(it.tool == step.tool for it in worked)
    return any(it.tool != step.tool and f"use {it.tool}".lower() in step.text.lower() for it in worked)


def _are_scattered(errors: Sequence[Occurrence]) -> bool:
    """Whether they are exceptions in scripts, or failed fetches, of which no one subject makes up most."""
    subjects = Counter(map(_subject, errors))
    return None not in subjects and 2 * max(subjects.values()) <= len(errors)


def _subject(seen: Occurrence) -> str | None:
    if command(seen.call):
        return seen.text if _EXCEPTION.match(seen.text or "") else None
    host = _HOST.match(argument(seen.call, "url") or "")
    return host[1] if host else None
