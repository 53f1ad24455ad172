"""A person reports that the agent's work fails. The cause is what became of that check after the last edit."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from hillclimb.agent import tools
from hillclimb.agent.findings import toolchain
from hillclimb.agent.findings.calls import command, went_wrong
from hillclimb.agent.findings.failure_words import BUILD, CI, failure_in
from hillclimb.agent.findings.finding import Occurrence, RawFinding, grouped
from hillclimb.agent.runs.run import Run, Step
from hillclimb.text import shell

Cause = Literal["not run", "passed", "left failing", "unknown"]

_CAUSES: dict[Cause, tuple[str, str]] = {
    "not run": (
        "a person reported that {} failed, which the agent had not run since its last edit",
        "Have the harness demand these checks before the agent hands back, or enforce them in a guard.",
    ),
    "passed": (
        "a person reported that {} failed, though the agent's own last check had passed",
        "The agent may check less than people or CI do. Have the harness name the full command.",
    ),
    "left failing": (
        "a person reported that {} failed, as the agent's own last check had",
        "Have the harness say to fix a failing check, or to report it, before the agent hands back.",
    ),
    "unknown": ("a person reported a failure after the agent's work", ""),
}
_CLAIM = re.compile(
    r"^\W*(?:all )?(?:done|fixed)\b|\bI(?:'ve| have)? (?:fixed|implemented)\b|\btests pass|\bshould work", re.I
)
_PROSE = (".md", ".mdx", ".rst", ".txt")  # an edit to these leaves a check's result standing
_ONLY_FORMATS = re.compile(r"^(?!.*(?:lint|check|vet)).*(?:fmt|format|prettier)")
# Tests build what they test, and any check may be the one that CI runs.
_STAND_FOR = {BUILD: {BUILD, toolchain.TESTS}, CI: set(toolchain.JOBS)}
_RUNS_ALL = re.compile(r"(?:^|[\s/])(?:check|verify|validate|pre-?commit|tox|nox|(?<!npm )ci)(?:\.\w+)?(?:\s|$)")
_RECENT = 2  # turns of the agent: a failure that no check shows is put down only to fresh work


class Report(NamedTuple):
    seen: Occurrence
    cause: Cause
    job: str | None = None  # the check, if the cause is known


def reported(reply: Occurrence) -> Report | None:
    if not (failure := failure_in(reply.text or "")):
        return None
    before = reply.run.steps[: (reply.step or 0) - 1]
    edited = next((place for place in reversed(range(len(before))) if _edits_code(before[place])), None)
    if failure.job and edited is not None:
        cause = _cause(reply.run, before[edited + 1 :], failure.job)
        return Report(reply, cause, None if cause == "unknown" else failure.job)
    return Report(reply, "unknown") if _has_just_worked(before) else None


def findings(reports: Sequence[Report], needed: int | None) -> Iterator[RawFinding]:
    """With `needed`, a cause is minor unless it is known and that many runs show it."""
    for cause, group in grouped((report.cause, report) for report in reports).items():
        what, advice = _CAUSES[cause]
        *jobs, last = (job or "" for job, _ in Counter(report.job for report in group).most_common())
        yield RawFinding(
            kind="correction",
            about=("a person reported a failure", cause),
            what=what.format(f"{', '.join(jobs)} or {last}" if jobs else last),
            quote=None,
            severity=1.3,
            occurrences=[report.seen for report in group],
            advice=advice,
            minor=needed is not None and (cause == "unknown" or len({it.seen.run.id for it in group}) < needed),
        )


def _edited(step: Step) -> list[str]:
    return tools.edited_files(step.tool, step.input) if step.tool and not (step.error or step.block) else []


def _edits_code(step: Step) -> bool:
    return any(not path.lower().endswith(_PROSE) for path in _edited(step))


def _delegates(step: Step) -> bool:
    return step.prompt is not None and not {"task", "agent"}.isdisjoint(tools.words(step.tool or ""))


def _has_just_worked(steps: Sequence[Step]) -> bool:
    turns, is_answered = 0, False
    for step in reversed(steps):
        is_last_word = step.role == "assistant" and not (turns or is_answered)
        if _edited(step) or _delegates(step) or (is_last_word and _CLAIM.search(step.text)):
            return True
        if step.role == "user" and step.agent is None:
            turns, is_answered = turns + is_answered, False
        is_answered |= step.role in ("assistant", "tool")
        if turns == _RECENT:
            break
    return False


def _cause(run: Run, since_edit: Sequence[Step], job: str) -> Cause:
    wanted = _STAND_FOR.get(job, {job})
    for step in reversed(since_edit):
        if not (step.block or step.is_cancelled) and wanted & _jobs(step):
            return "left failing" if went_wrong(run, step) else "passed"
    is_unrecorded = any(map(_delegates, since_edit)) and not any(step.agent for step in since_edit)
    return "unknown" if is_unrecorded else "not run"


def _jobs(step: Step) -> set[str]:
    """Of every command in the call, including those after a pipe or on another line."""
    jobs: set[str] = set()
    for line in (" ".join(it.own).strip() for it in shell.commands(command(step) or "")):
        if line and toolchain.may_check(line) and not _ONLY_FORMATS.match(line):
            named = {check[0] for check in toolchain.checks(Step("tool", tool=step.tool, input=line)) if check}
            jobs |= named or (set(toolchain.JOBS) if _RUNS_ALL.search(line) else set())
    return jobs
