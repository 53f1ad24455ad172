"""Tool errors, by their cause where the record shows one, and otherwise by their message."""

import re
from bisect import bisect
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from hillclimb.agent.findings import missing, toolchain, unpreventable
from hillclimb.agent.findings.calls import action, calls, command, hidden_error, only_looks, paths, went_wrong
from hillclimb.agent.findings.finding import Occurrence, Place, RawFinding, grouped
from hillclimb.agent.findings.rules import Rulebook
from hillclimb.agent.findings.shapes import shape, telling_line
from hillclimb.agent.runs.run import Run, Step

_ANSWERS_BY_STATUS = ("grep", "rg", "diff", "git diff", "git grep", "test", "cmp", "which", "pgrep")
_RED_TEST = re.compile(
    r"\d (?:failed|failing)\b|^FAIL(?:ED)?\b|AssertionError|Failed Tests|Tests? failed", re.MULTILINE
)
_DIAGNOSTIC = re.compile(r"^\S+\.\w+[:(]\d+", re.MULTILINE)  # a place in a source file
_START = 200  # characters of an error that a stored copy is sure to keep
_CANNOT_START = re.compile(r"not found|no such|no module|no rule|missing script|unknown (?:flag|option|command)", re.I)
_CONFLICT = re.compile(r"^(?:CONFLICT \(|Automatic merge failed|error: could not apply )", re.MULTILINE)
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
    is_last: bool  # of the run's calls
    job: str | None  # the check that ran and found fault
    is_routine: bool  # the agent went on working, as it does after a red test


def detect(runs: Sequence[Run], rules: Rulebook, explained: Collection[Place]) -> Iterator[RawFinding]:
    errors = list(_errors(runs))
    left = [error for error in errors if error.seen.place not in explained]
    yield from toolchain.findings((e.job, e.is_last and e.seen.run.outcome != "pass", e.seen) for e in left if e.job)
    left = [error for error in left if not error.job]
    causes = [_conflicts(left), *missing.detect([error.seen for error in left], runs, rules)]
    yield from causes
    taken = {seen.place for cause in causes for seen in cause.occurrences}
    yield from _by_message([error for error in left if error.seen.place not in taken], rules)
    hidden = ((e.action, claim) for e in errors if not e.is_routine and (claim := _claim_of_success(e.seen)))
    for name, claims in grouped(hidden).items():
        what = f"the agent reported success just after `{name}` gave an error"
        yield RawFinding(kind="error", about=(name, "", "hidden"), what=what, severity=1.5, occurrences=claims)


def reading(step: Step) -> tuple[str, bool, bool]:
    """The line that says what went wrong, whether a test failed, and whether git met a conflict."""
    line = hidden_error(step) or telling_line(step.text)
    return line, _RED_TEST.search(step.text) is not None, _CONFLICT.search(step.text) is not None


def _conflicts(errors: Sequence[_Error]) -> RawFinding:
    met = [error.seen for error in errors if command(error.seen.call) and _CONFLICT.search(error.seen.call.text)]
    what = "a merge or a rebase met a conflict"
    return RawFinding(kind="error", about=("", "", "conflict"), what=what, severity=0.1, occurrences=met, minor=True)


def _by_message(errors: Sequence[_Error], rules: Rulebook) -> Iterator[RawFinding]:
    for (name, form), group in grouped(((e.action, shape(e.seen.text or "")), e) for e in errors).items():
        stuck = [error for error in group if not error.overcome and error.seen.run.outcome != "pass"]
        if len(group) == 1 and not stuck:
            continue
        occurrences, quote = [error.seen for error in group], form
        says_nothing = not stuck and not any(map(str.isalpha, form))
        minor = says_nothing or unpreventable.is_most_of(occurrences)
        if len({seen.text for seen in occurrences}) == 1 and all(command(seen.call) for seen in occurrences):
            # The summary has the whole message, so the citations can show the commands.
            quote, occurrences = occurrences[0].text or "", [replace(seen, text=None) for seen in occurrences]
        yield RawFinding(
            kind="error",
            about=(name, form),
            what=f"`{name}` gave an error",
            quote=quote,
            severity=0.4 if len(group) > 1 else 0.2,
            occurrences=occurrences,
            advice=_STALE if _NO_SUCH_TOOL.search(form) and rules.mentions(name) else "",
            minor=minor,
        )


def _errors(runs: Sequence[Run]) -> Iterator[_Error]:
    judged = [(run, [(n, step, went_wrong(run, step)) for n, step in calls(run)]) for run in runs]
    can_pass = {
        check for _, steps in judged for _, step, wrong in steps if not wrong for check in toolchain.checks(step)
    }
    for run, steps in judged:
        if any(wrong for _, _, wrong in steps):
            yield from _errors_in(run, steps, can_pass)


def _errors_in(
    run: Run, steps: Sequence[tuple[int, Step, bool]], can_pass: set[toolchain.Check | None]
) -> Iterator[_Error]:
    worked = [(number, step) for number, step, wrong in steps if not wrong]
    last_worked = {action(step): number for number, step in worked}
    last_passed = {check: number for number, step in worked for check in toolchain.checks(step)}
    last_ran = {command(step): number for number, step in worked}
    edits = [number for number, step, _ in steps if not only_looks(step) and paths(step)]
    for number, step, wrong in steps:
        if not wrong or step.block:
            continue
        name, (line, is_red_test, _) = action(step), reading(step)
        if name in _ANSWERS_BY_STATUS and not line.startswith(f"{name}:"):
            continue
        is_last, is_bare = number == steps[-1][0], bool(step.text) and not line
        parts, given = toolchain.checks(step), command(step)
        check = next(filter(None, reversed(parts)), None)
        passed = last_passed.get(check, 0) if check else last_ran.get(given, 0) if given else 0
        was_fixed = bisect(edits, number) < bisect(edits, passed - 1)
        # A check that could not start is no verdict on the code, and the harness may be why.
        has_run = bool(parts and parts[-1]) and (is_bare or check in can_pass) and not _CANNOT_START.search(line)
        job = None
        if is_red_test:
            job = toolchain.TESTS
        elif check and (was_fixed or has_run or _DIAGNOSTIC.search(f"{line}\n{step.text[:_START]}")):
            job = next((it[0] for it in parts if it and it[0] != toolchain.TESTS), toolchain.TESTS)
        elif was_fixed and given and toolchain.may_check(given) and not _CANNOT_START.search(line):
            job = toolchain.OTHER
        elif is_bare and not is_last:  # a bare exit status is how a command answers in the course of the work
            continue
        is_routine = (was_fixed and job is not None) or (not is_last and (is_red_test or is_bare))
        yield _Error(
            Occurrence(run, number, line or None), name, last_worked.get(name, 0) > number, is_last, job, is_routine
        )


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
