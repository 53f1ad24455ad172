"""From an eval's recorded runs to an outcome and a grade. Pure arithmetic, so that anyone can redo it."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillclimb.agent.eval.wording import COST_UNKNOWN, margin, movement, points, times
from hillclimb.agent.results import EvalCriteria, Measured
from hillclimb.errors import AbortError
from hillclimb.loop import Decision
from hillclimb.proof import paired
from hillclimb.proof.paired import scores
from hillclimb.proof.paired.decision import SAVINGS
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
    """A change that passed has its test's own bound, beside which a second interval would only confuse."""
    if conclusion.estimate is None:
        return "No pair of runs finished."
    tasks = count(len({pair.task for pair in conclusion.pairs}), "task")
    broken = f", {broken_runs(conclusion):,} of them broken" if broken_runs(conclusion) else ""
    moved = movement(conclusion.estimate, with_interval=not conclusion.grade)
    said = f"The score went {moved} on {tasks}, in {2 * len(conclusion.pairs):,} runs{broken}."
    if cost := conclusion.cost:
        said += f" A run takes {times(cost)} (90% interval {cost.low:.2f} to {cost.high:.2f})."
    return said


def broken_runs(conclusion: Conclusion) -> int:
    return sum((pair.before is None) + (pair.after is None) for pair in conclusion.pairs)


def shown(conclusion: Conclusion, test_plan: EvalPlan, claim: Claim) -> str:
    """The summary, and what it shows if the change passed."""
    if not conclusion.grade:
        return summary(conclusion)
    test = "For these tasks only, the test" if conclusion.why.endswith("on-these-tasks") else "The test"
    if conclusion.why in SAVINGS or claim == "no-loss":
        return f"{summary(conclusion)} {test} shows that {margin(test_plan.max_loss or test_plan.saving_loss)}."
    least = paired.least_gain(test_plan, conclusion)
    gain = f"a gain of at least {100 * least:.1f} points" if least else "a gain, perhaps a very small one"
    return f"{test} shows {gain}. {summary(conclusion)}" + " What the change removes does harm." * (claim == "harm")


def decide(conclusion: Conclusion, criteria: EvalCriteria, claim: Claim = "gain") -> Decision:
    """A change that was tested for a gain may earn the claim `saving`."""
    return replace(_decide(conclusion, criteria, claim), claim="saving" if conclusion.why in SAVINGS else claim)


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
        case "too-costly":
            return Decision(
                "rejected", f"{result} That is over `max_cost_ratio`, {criteria.test_plan.max_cost_ratio:g}."
            )
        case "too-many-broken":
            return Decision("aborted", f"{result} Too many runs broke for the rest to count.")
        case "cost-unknown":
            return Decision("aborted", COST_UNKNOWN)
        case "saving-may-lose":
            doubt = _doubt(conclusion, criteria.test_plan.saving_loss)
            return Decision("inconclusive", f"{result} {doubt} {tasks_advice(conclusion, criteria)}")
    if claim == "no-loss":
        return Decision(
            "inconclusive",
            f"{result} {_doubt(conclusion, criteria.test_plan.max_loss)} {tasks_advice(conclusion, criteria)}",
        )
    if not any(p.before and p.after and p.after.score > p.before.score for p in conclusion.pairs):
        return Decision("rejected", f"{result} Not one run did better with the change.")
    undecided = f"{result} That could be noise. {tasks_advice(conclusion, criteria)}"
    if conclusion.why == "could-be-rewording":
        undecided = f"{result} {_rewording(conclusion, criteria.test_plan)}"
    is_ahead = conclusion.estimate and conclusion.estimate.after >= conclusion.estimate.before
    # A gain may be tried on trust, but nothing is called harmful on a guess.
    if criteria.allows_unproven and claim == "gain" and is_ahead:
        return Decision("proposed", undecided, "unproven")
    return Decision("inconclusive", undecided)


def _rewording(conclusion: Conclusion, test_plan: EvalPlan) -> str:
    gains = scores.task_gains(scores.complete(test_plan.as_cases(conclusion.pairs)))
    better = count(sum(gain > 0 for gain in gains), "case" if test_plan.cases else "task")
    return (
        f"Reruns repeat their results, so the only evidence is that {better} did better, and any rewording might do "
        "as much. It takes four, with none worse. Add different tasks that need the change."
    ) + " Like tasks count as one case; if they really differ, give each a `family` of its own." * bool(test_plan.cases)


def _doubt(conclusion: Conclusion, max_loss: float) -> str:
    if conclusion.regressed:
        return f"Tasks that used to pass may now be failing: {', '.join(conclusion.regressed[:5])}."
    return f"That is not enough to show that {margin(max_loss)}."


def tasks_advice(conclusion: Conclusion, criteria: EvalCriteria) -> str:
    if not conclusion.tasks_needed:
        return "No practical number of tasks would show a gain this small."
    needed = f"About {count(conclusion.tasks_needed, 'task')} would be enough to tell"
    plan = criteria.test_plan
    cases = f", which count as {count(paired.case_count(plan), 'case')}" if plan and plan.cases else ""
    return f"{needed}, with `max_runs: {4 * conclusion.tasks_needed}`; the eval has {criteria.suite:,}{cases}."
