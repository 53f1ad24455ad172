"""From an eval's recorded runs to an outcome and a grade. Pure arithmetic, so that anyone can redo it."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillclimb.agent.eval.wording import margin, movement, points
from hillclimb.agent.results import EvalCriteria, Measured
from hillclimb.errors import AbortError
from hillclimb.loop import Decision
from hillclimb.proof import paired
from hillclimb.proof.paired.scores import Conclusion, EvalPlan, Pair, Slot
from hillclimb.text import count
from hillclimb.types import Claim


def conclude(measured: Measured, test_plan: EvalPlan) -> Conclusion:
    """Take the test again on recorded pairs, which must be exactly those that it asks for."""
    recorded = {Slot(pair.task, pair.round): pair for pair in measured.pairs}

    def lookup(slots: Sequence[Slot]) -> list[Pair]:
        if missing := [slot for slot in slots if slot not in recorded]:
            raise AbortError(f"The results lack a trial of task {missing[0].task} that the test calls for.")
        return [recorded[slot] for slot in slots]

    conclusion = paired.decide(test_plan, lookup)
    if conclusion.pairs != measured.pairs:
        raise AbortError("The results hold trials that the test does not call for.")
    return conclusion


def summary(conclusion: Conclusion) -> str:
    if conclusion.estimate is None:
        return "No pair of runs finished."
    tasks = count(len({pair.task for pair in conclusion.pairs}), "task")
    broken = f", {broken_runs(conclusion):,} of them broken" if broken_runs(conclusion) else ""
    return f"The score went {movement(conclusion.estimate)} on {tasks}, in {2 * len(conclusion.pairs):,} runs{broken}."


def broken_runs(conclusion: Conclusion) -> int:
    return sum((pair.before is None) + (pair.after is None) for pair in conclusion.pairs)


def shown(conclusion: Conclusion, test_plan: EvalPlan, claim: Claim) -> str:
    """The summary, and what it shows if the change passed."""
    if not conclusion.grade or claim == "gain":
        return summary(conclusion)
    if claim == "harm":
        return f"{summary(conclusion)} What the change removes does harm."
    # The interval is about other tasks, so it can be wider than the margin that reruns of these rule out.
    test = "For these tasks only, the test" if paired.is_small(test_plan) else "The test"
    return f"{summary(conclusion)} {test} shows that {margin(test_plan.max_loss)}."


def decide(conclusion: Conclusion, criteria: EvalCriteria, claim: Claim = "gain") -> Decision:
    return replace(_decide(conclusion, criteria, claim), claim=claim)


def _decide(conclusion: Conclusion, criteria: EvalCriteria, claim: Claim) -> Decision:
    assert criteria.test_plan
    result = shown(conclusion, criteria.test_plan, claim)
    if conclusion.grade:
        return Decision("proposed", result, conclusion.grade)
    match conclusion.why:
        case "harm":
            return Decision("rejected", f"{result} The change does harm.")
        case "no-gain":
            return Decision(
                "rejected",
                f"{result} The test shows that any gain is under the required "
                f"{points(criteria.test_plan.min_gain)} points (`min_gain`).",
            )
        case "check-worse":
            worse = "; ".join(f"`{c.name}` fell {movement(c.estimate)}" for c in conclusion.checks if c.is_worse)
            return Decision("rejected", f"{result} But a check got worse: {worse}.")
        case "task-regressed":
            return Decision(
                "rejected",
                f"{result} But tasks that used to pass now keep failing: {', '.join(conclusion.regressed[:5])}.",
            )
        case "too-many-broken":
            return Decision("aborted", f"{result} Too many runs broke for the rest to count.")
    if claim == "no-loss":
        return Decision(
            "inconclusive", f"{result} {_doubt(conclusion, criteria.test_plan)} {tasks_advice(conclusion, criteria)}"
        )
    if not any(p.before and p.after and p.after.score > p.before.score for p in conclusion.pairs):
        return Decision("rejected", f"{result} Not one run did better with the change.")
    undecided = f"{result} That could be noise. {tasks_advice(conclusion, criteria)}"
    is_ahead = conclusion.estimate and conclusion.estimate.after >= conclusion.estimate.before
    # A gain may be tried on trust, but nothing is called harmful on a guess.
    if criteria.allows_unproven and claim == "gain" and is_ahead:
        return Decision("proposed", undecided, "unproven")
    return Decision("inconclusive", undecided)


def _doubt(conclusion: Conclusion, test_plan: EvalPlan) -> str:
    if conclusion.regressed:
        return f"Tasks that used to pass may now be failing: {', '.join(conclusion.regressed[:5])}."
    return f"That is not enough to show that {margin(test_plan.max_loss)}."


def tasks_advice(conclusion: Conclusion, criteria: EvalCriteria) -> str:
    if not conclusion.tasks_needed:
        return "No practical number of tasks would show a gain this small."
    needed = f"About {count(conclusion.tasks_needed, 'task')} would be enough to tell"
    return f"{needed}, with `max_runs: {4 * conclusion.tasks_needed}`; the eval has {criteria.suite:,}."
