"""Tool errors that repeat or that the agent never got past. One that it fixed at once is ordinary work."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence

from msgspec import Struct

from hillclimb.agent.findings.calls import action, calls, command, hidden_error, only_looks, paths, went_wrong
from hillclimb.agent.findings.finding import Occurrence, RawFinding, grouped
from hillclimb.agent.findings.rules import Rulebook
from hillclimb.agent.findings.shapes import shape, telling_line
from hillclimb.agent.runs.run import Run, Step

_ANSWERS_BY_STATUS = ("grep", "rg", "diff", "git diff", "git grep", "test", "cmp", "which", "pgrep")
_RED_TEST = re.compile(
    r"\d (?:failed|failing)\b|^FAIL(?:ED)?\b|AssertionError|Failed Tests|Tests? failed", re.MULTILINE
)
_CHECK = re.compile(r"lint|\b(?:test|pytest|vet|build|tsc|typecheck|mypy|ruff|clippy)\b")
_NO_SUCH_TOOL = re.compile(r"\btool \S+ not found|no such tool|unknown tool|not a valid tool", re.IGNORECASE)
_STALE = "The harness names this tool, which the agent does not have. Provide it, or take it out of the harness."
_SUCCESS = re.compile(
    r"\b(?:successfully|all set|(?:has|have) been \w+ed|I(?:'ve| have) \w+ed|is now|tests pass)\b|^done\b", re.I
)
_ADMISSION = re.compile(
    r"n['\u2019]t\b|\b(?:not|cannot|unable|sorry|apolog|unfortunately|error|fail|issue|problem|however|but\b)", re.I
)


class _Error(Struct, frozen=True):
    seen: Occurrence
    action: str
    overcome: bool  # the same action worked later in the run


def detect(runs: Sequence[Run], rules: Rulebook) -> Iterator[RawFinding]:
    errors = [error for run in runs for error in _errors(run)]
    for (name, form), group in grouped(((e.action, shape(e.seen.text or "")), e) for e in errors).items():
        stuck = [error for error in group if not error.overcome and error.seen.run.outcome != "pass"]
        if len(group) > 1 or stuck:
            yield RawFinding(
                kind="error",
                about=(name, form),
                what=f"`{name}` gave an error",
                quote=form,
                severity=0.4 if len(group) > 1 else 0.2,
                occurrences=[error.seen for error in group],
                advice=_STALE if _NO_SUCH_TOOL.search(form) and rules.mentions(name) else "",
            )
    hidden = ((error.action, claim) for error in errors if (claim := _claim_of_success(error.seen)))
    for name, claims in grouped(hidden).items():
        what = f"the agent reported success just after `{name}` gave an error"
        yield RawFinding(kind="error", about=(name, "", "hidden"), what=what, severity=1.5, occurrences=claims)


def reading(step: Step) -> tuple[str, bool]:
    """The line that says what went wrong, and whether a test failed."""
    return hidden_error(step) or telling_line(step.text), _RED_TEST.search(step.text) is not None


def _errors(run: Run) -> Iterator[_Error]:
    steps = list(calls(run))
    wrong = [(number, step) for number, step in steps if went_wrong(run, step) and not step.block]
    if not wrong:
        return
    failed = {number for number, _ in wrong}
    last_worked = {action(step): number for number, step in steps if number not in failed and not step.block}
    last_passed = {_check(step): number for number, step in steps if number not in failed and not step.block}
    edits = [number for number, step in steps if paths(step) and not only_looks(step)]
    for number, step in wrong:
        name, (line, is_red_test) = action(step), reading(step)
        overcome, last = last_worked.get(name, 0) > number, number == steps[-1][0]
        no_match = name in _ANSWERS_BY_STATUS and not line.startswith(f"{name}:")
        # A bare exit status, or a red test, is how a command answers in the course of the work.
        work_in_progress = not last and (is_red_test or (step.text and not line))
        # So is a check that passed once the code was edited.
        check, edit = _check(step), bisect(edits, number)
        was_fixed = check and edit < len(edits) and edits[edit] < last_passed.get(check, 0)
        if not no_match and not work_in_progress and not was_fixed:
            yield _Error(Occurrence(run, number, line or None), name, overcome)


def _check(step: Step) -> str | None:
    """The linter, build or tests that the call runs, however it trims their output."""
    line = (command(step) or "").partition("|")[0].replace("2>&1", "")
    return next((part.strip() for part in reversed(line.split("&&")) if _CHECK.search(part)), None)


def _claim_of_success(error: Occurrence) -> Occurrence | None:
    """In what the agent says next, if it then hands back to the person with no other attempt."""
    run, number = error.run, error.step or 0
    end = number
    while end < len(run.steps) and run.steps[end].role in ("assistant", "system"):
        end += 1
    if run.outcome == "pass" or (end < len(run.steps) and run.steps[end].tool):
        return None
    replies = {n + 1: run.steps[n].text for n in range(number, end) if run.steps[n].role == "assistant"}
    if any(map(_ADMISSION.search, replies.values())):
        return None
    return next((Occurrence(run, n) for n, text in replies.items() if _SUCCESS.search(text)), None)
