"""Hold each merged lesson against the runs that came after its merge."""

from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import Literal

from hillclimb.agent.findings.checks import check_results
from hillclimb.agent.later import SHALLOW
from hillclimb.agent.lessons import first_method, origins, withholding
from hillclimb.agent.lessons.origins import Lesson
from hillclimb.agent.lessons.withholding import METHOD, Comparison, Method, Observation, Verdict, Withholding
from hillclimb.agent.lessons.wording import describe
from hillclimb.agent.runs.run import Run
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.base import Base
from hillclimb.ledger.history import History
from hillclimb.proof.stats import ALPHA
from hillclimb.types import Standing

_OUTCOME = "the outcome"
_CHECKS_SHARE = 0.2  # of the error rate, where there are outcomes too
_STATES: dict[Verdict, Literal["probation", "confirmed", "refuted", "dormant"]] = {
    "helps": "confirmed",
    "harms": "refuted",
    "nothing": "dormant",
    "undecided": "probation",
}


class LessonAudit:
    def __init__(self, base: Base, space: AgentWorkspace, method: Method = METHOD) -> None:
        self.base, self.space, self.config, self.method = base, space, space.config, method

    @cached_property
    def lessons(self) -> list[Lesson]:
        return origins.trace(self.base, self.config.name, self.space.harness)

    @cached_property
    def trials(self) -> dict[str, Withholding]:
        """By lesson. Only what no eval has tested, and only the lessons file, is ever withheld."""
        untested = (
            it for it in self.lessons if it.receipt.grade == "unproven" and it.entry.path == self.space.covered.lessons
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
        # `dormant` invites a removal, so it never overrides what an eval has shown.
        is_shown = ablated is not None and ablated.state in ("confirmed", "refuted")
        gives_way = ("undecided", "nothing") if is_shown else ("undecided",) if ablated else ()
        if trial and trial.result.verdict not in gives_way:
            state, detail = _STATES[trial.result.verdict], describe(trial)
            worth = None if trial.result.is_skewed else trial.result.worth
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
        runs = self.space.later.after(lesson.receipt.id) or []
        seen = [_observe(lesson, run) for run in runs]
        checks = self._checks if runs else {}
        has_outcomes = any(_score(run) is not None for run in runs) or not checks
        share = _CHECKS_SHARE if has_outcomes else 1
        comparisons = {
            f"the check {name}": self._compare(
                [Observation(it.had_it, passed[run.id], leaked=it.leaked) for run, it in zip(runs, seen, strict=True)],
                ALPHA * share / len(checks),
                is_check=True,
            )
            for name, passed in checks.items()
        }
        if has_outcomes:
            alpha = ALPHA * (1 - share) if checks else ALPHA
            outcome = self._compare(seen, alpha, may_be_dormant=not first_method.may_have_decided(lesson.receipt))
            improves_a_check = any(it.verdict == "helps" and it.last <= outcome.last for it in comparisons.values())
            if outcome.verdict == "nothing" and improves_a_check:
                outcome = self._compare(seen, alpha, may_be_dormant=False)
            comparisons = {_OUTCOME: outcome, **comparisons}
        main = next(iter(comparisons))
        # Beside outcomes, a check can refute a lesson but not confirm it.
        telling = ("harms",) if has_outcomes else ("harms", "helps")
        decided = [
            name
            for name, it in comparisons.items()
            if it.verdict in telling or (name == main and it.verdict != "undecided")
        ]
        return Withholding(min(decided, key=lambda name: comparisons[name].last, default=main), comparisons)

    def _compare(
        self, runs: Sequence[Observation], alpha: float, *, is_check: bool = False, may_be_dormant: bool = True
    ) -> Comparison:
        if self.method == 1:
            return first_method.compare(runs, alpha)
        from hillclimb.agent.lessons import betting  # NumPy is slow to import

        return betting.compare(runs, alpha, is_check=is_check, may_be_dormant=may_be_dormant)

    @cached_property
    def _checks(self) -> dict[str, dict[str, float]]:
        runs = self.space.runs
        results = check_results(runs, self.config.jq_checks, self.config.place("checks"))
        return {name: {run.id: float(ok) for run, ok in zip(runs, oks, strict=True)} for name, oks in results.items()}

    def _observed(self, lesson: Lesson) -> str:
        if (later := self.space.later.after(lesson.receipt.id)) is None:
            return SHALLOW
        names = {run.id for run in later}
        before, after = _scores([run for run in self.space.runs if run.id not in names]), _scores(later)
        if not before or not after:
            return ""
        return (
            f"Runs scored {fmean(before):.0%} before the merge and {fmean(after):.0%} after. "
            "That is not evidence, since other things may have changed too."
        )


def _observe(lesson: Lesson, run: Run) -> Observation:
    had_it = not withholding.is_withheld(lesson.id, run.id)
    return Observation(had_it, _score(run), not run.is_judged, not had_it and _shows(run, lesson.entry.text))


def _shows(run: Run, text: str) -> bool:
    """However its lines are wrapped."""
    longest = max(text.split(), key=len, default="")  # a quick test that spares most steps the slow one
    return any(longest in step.text and text in " ".join(step.text.split()) for step in run.steps)


def _score(run: Run) -> float | None:
    if run.outcome:
        return float(run.outcome == "pass")
    return run.score if run.score is not None and 0 <= run.score <= 1 else None


def _scores(runs: Sequence[Run]) -> list[float]:
    return [score for run in runs if (score := _score(run)) is not None]
