"""Failed runs for which no comparison suggests a cause."""

from collections.abc import Iterator, Sequence

from hillclimb.agent.findings.calls import action, calls, last_words
from hillclimb.agent.findings.finding import Occurrence, RawFinding, grouped
from hillclimb.agent.runs.run import Run

_UNEXPLAINED = "the agent fell short, for a reason that only reading the trace will show"
_MOST_WEIGHT = 3  # however many there are, they give less to act on than a cause seen in a few tasks


def detect(runs: Sequence[Run], causes: Sequence[RawFinding]) -> Iterator[RawFinding]:
    explained = {seen.run.id for cause in causes for seen in cause.occurrences}
    passed = {run.task: run for run in runs if run.outcome == "pass" and run.task is not None}
    ordinary = {run.status for run in runs if run.outcome == "pass"}
    rest = (run for run in runs if run.outcome == "fail" and run.id not in explained)
    for status, group in grouped((run.status or "", run) for run in rest).items():
        telling = bool(status) and status not in ordinary
        compared = any(run.task in passed for run in group)
        yield RawFinding(
            kind="failed",
            about=(status,),
            what="the trace ends with the status" if telling else _UNEXPLAINED,
            quote=status if telling else "",
            severity=min(1, _MOST_WEIGHT / len({run.task or run.id for run in group})) if causes else 1,
            occurrences=[
                Occurrence(run, _parting(run, passed.get(run.task or "")) or last_words(run)) for run in group
            ],
            advice="Compare with a passing run from the cited step on; the difference may be chance." * compared,
        )


def _parting(run: Run, passed: Run | None) -> int | None:
    """The first step at which the run acts otherwise than one that passed."""
    if passed is None:
        return None
    theirs = (action(step) for _, step in calls(passed))
    return next((number for number, step in calls(run) if action(step) != next(theirs, None)), None)
