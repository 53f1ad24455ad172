"""Hold each merged lesson against the runs that came after its merge."""

from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import Literal

from msgspec import Struct

from hillclimb.agent.eval.wording import interval, points
from hillclimb.agent.findings.checks import check_results
from hillclimb.agent.lessons import origins, withholding
from hillclimb.agent.lessons.origins import Lesson
from hillclimb.agent.lessons.withholding import Comparison, Verdict
from hillclimb.agent.runs.run import Run
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.base import Base
from hillclimb.ledger.history import History
from hillclimb.proof import receipt as receipts
from hillclimb.proof.stats import ALPHA
from hillclimb.services.git.files import Tree
from hillclimb.services.git.history import Arrival, arrivals
from hillclimb.text import count
from hillclimb.types import Standing

_OUTCOME = "the outcome"
_CHECKS_SHARE = 0.2  # of the error rate, where there are outcomes too
_STATES: dict[Verdict, Literal["probation", "confirmed", "refuted", "dormant"]] = {
    "helps": "confirmed",
    "harms": "refuted",
    "nothing": "dormant",
    "undecided": "probation",
}


class Withholding(Struct, frozen=True):
    """One lesson's two arms."""

    deciding: str  # the outcome or check that came to a decision first, or else the main one
    comparisons: dict[str, Comparison]

    @property
    def result(self) -> Comparison:
        return self.comparisons[self.deciding]


class LessonAudit:
    def __init__(self, base: Base, space: AgentWorkspace) -> None:
        self.base, self.space, self.config = base, space, space.config
        self._later: dict[str, list[Run] | None] = {}

    @cached_property
    def lessons(self) -> list[Lesson]:
        return origins.trace(self.base, self.config.name, self.space.harness)

    @cached_property
    def trials(self) -> dict[str, Withholding]:
        """By lesson. Only what no eval has tested, and only the lessons file, is ever withheld."""
        untested = (
            it for it in self.lessons if it.receipt.grade == "unproven" and it.entry.path == self.config.lessons
        )
        return {lesson.id: self._trial(lesson) for lesson in untested}

    def with_verdict(self, verdict: Verdict) -> list[Lesson]:
        return [it for it in self.lessons if it.id in self.trials and self.trials[it.id].result.verdict == verdict]

    def withheld_from(self, run_id: str) -> list[Lesson]:
        return [it for it in self.with_verdict("undecided") if withholding.is_withheld(it.id, run_id)]

    def harm_of(self, refuted: Lesson) -> str:
        return f"The lesson at {refuted.entry.place} does harm. {describe(self.trials[refuted.id])}"

    def standings(self, history: History) -> list[Standing]:
        ablated = self._ablated(history)
        return [self._standing(lesson, ablated.get(lesson.entry.text)) for lesson in self.lessons]

    def states(self, history: History) -> dict[str, str]:
        """By an entry's text. Unlike `standings`, this covers what a person wrote, if `ablate` has measured it."""
        return {it.subject: it.state for it in (*self._ablated(history).values(), *self.standings(history))}

    def _ablated(self, history: History) -> dict[str, Standing]:
        return {it.subject: it for event in history.passes(self.config.name) for it in event.standings}

    def _standing(self, lesson: Lesson, ablated: Standing | None) -> Standing:
        trial = self.trials.get(lesson.id)
        if trial and (trial.result.verdict != "undecided" or not ablated):
            state, worth, detail = _STATES[trial.result.verdict], trial.result.worth, describe(trial)
        elif ablated:
            state, worth, detail = ablated.state, ablated.worth, f"At the last `ablate`: {ablated.detail}"
        else:
            remedy = (
                "measure it with `hillclimb ablate`"
                if self.config.eval
                else "with no `eval:`, only entries in the `lessons:` file can be tested"
            )
            state, worth, detail = "probation", None, f"Nothing has tested it since the merge; {remedy}."
        return Standing(
            subject=lesson.entry.text,
            place=lesson.entry.place,
            state=state,
            detail=f"{detail} {self._observed(lesson)}".strip() if state == "probation" else detail,
            proposal=lesson.receipt.id,
            claim=lesson.receipt.claim,
            grade=lesson.receipt.grade,
            worth=worth,
        )

    def _trial(self, lesson: Lesson) -> Withholding:
        runs = self._runs_after(lesson.receipt.id) or []
        had_it = [not withholding.is_withheld(lesson.id, run.id) for run in runs]
        checks = self._checks if runs else {}
        has_outcomes = any(_score(run) is not None for run in runs) or not checks
        share = _CHECKS_SHARE if has_outcomes else 1
        comparisons = {
            f"the check {name}": withholding.compare(
                zip(had_it, (passed[run.id] for run in runs), strict=True), ALPHA * share / len(checks)
            )
            for name, passed in checks.items()
        }
        if has_outcomes:
            alpha = ALPHA * (1 - share) if checks else ALPHA
            comparisons = {
                _OUTCOME: withholding.compare(zip(had_it, map(_score, runs), strict=True), alpha),
                **comparisons,
            }
        main = next(iter(comparisons))
        # Beside outcomes, a check can refute a lesson but not confirm it.
        telling = ("harms",) if has_outcomes else ("harms", "helps")
        decided = [
            name
            for name, it in comparisons.items()
            if it.verdict in telling or (name == main and it.verdict != "undecided")
        ]
        return Withholding(min(decided, key=lambda name: comparisons[name].last, default=main), comparisons)

    @cached_property
    def _checks(self) -> dict[str, dict[str, float]]:
        runs = self.space.runs
        results = check_results(runs, self.config.checks, self.config.place("checks"))
        return {name: {run.id: float(ok) for run, ok in zip(runs, oks, strict=True)} for name, oks in results.items()}

    def _observed(self, lesson: Lesson) -> str:
        if (later := self._runs_after(lesson.receipt.id)) is None:
            return "This shallow clone cannot tell which runs came after the merge: run `git fetch --unshallow`."
        names = {run.id for run in later}
        before, after = _scores([run for run in self.space.runs if run.id not in names]), _scores(later)
        if not before or not after:
            return ""
        return (
            f"Runs scored {fmean(before):.0%} before the merge and {fmean(after):.0%} after. "
            "That is not evidence, since other things may have changed too."
        )

    def _runs_after(self, proposal: str) -> list[Run] | None:
        """In the order of their arrival, which later commits cannot reshuffle. None without the history."""
        if proposal not in self._later:
            self._later[proposal] = self._read_history(proposal)
        return self._later[proposal]

    def _read_history(self, proposal: str) -> list[Run] | None:
        if (merge := self._merges.get(receipts.path(proposal))) is None:
            return None
        repo = self.base.repo
        arrived = arrivals(repo, self.base.commit, self.config.traces, since=merge.commit)
        known = {run.id for run in AgentWorkspace(self.config, Tree(repo, merge.commit)).runs} if arrived else set()
        later = [run for run in self.space.runs if run.path in arrived and run.id not in known]
        return sorted(later, key=lambda run: arrived[run.path].order)

    @cached_property
    def _merges(self) -> dict[str, Arrival]:
        return arrivals(self.base.repo, self.base.commit, [receipts.FOLDER])


def describe(trial: Withholding) -> str:
    result = trial.result
    if not result.means or not result.worth:
        return "Too few runs since the merge. Give each run its lessons from `hillclimb lessons --run ID`."
    (had, lacked), worth = result.means, result.worth
    both = f"{had:.0%} in {count(result.runs[0], 'run')} with it, {lacked:.0%} in {result.runs[1]:,} without"
    gap = f"{points(worth.mean)} points; 90% interval {interval(worth)}"
    return f"It was withheld from runs at random. Measured by {trial.deciding}: {both} ({gap})."


def _score(run: Run) -> float | None:
    if run.outcome:
        return float(run.outcome == "pass")
    return run.score if run.score is not None and 0 <= run.score <= 1 else None


def _scores(runs: Sequence[Run]) -> list[float]:
    return [score for run in runs if (score := _score(run)) is not None]
