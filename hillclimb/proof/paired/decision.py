"""Run the sequential test that fits the suite and the claim, and say what it found."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillclimb.proof.paired import across_tasks, cost, plan, scores, these_tasks
from hillclimb.proof.paired.scorecard import check_results
from hillclimb.proof.paired.scores import Conclusion, Ending, EvalPlan, Measure, Pair, Slot, Why
from hillclimb.types import Grade

GAINS: tuple[Why, ...] = ("gain", "steady-gain", "gain-on-these-tasks")
SAVINGS: tuple[Why, ...] = ("saving", "saving-on-these-tasks")
_NO_LOSSES: tuple[Why, ...] = ("no-loss", "no-loss-on-these-tasks")
_NO_GAINS: tuple[Why, ...] = ("no-gain", "undecided", "could-be-rewording")


def decide(test_plan: EvalPlan, measure: Measure) -> Conclusion:
    """Ask `measure` for pairs until the answer is clear. The same pairs always give the same conclusion."""
    ending = _examine(test_plan, measure)
    if test_plan.saving_loss and ending.why in _NO_GAINS and cost.is_saving(test_plan, ending.pairs):
        ending = _examine_saving(test_plan, measure, ending)
        test_plan = test_plan if ending.why in _NO_GAINS else plan.for_saving(test_plan)
    why, pairs, is_small = ending.why, ending.pairs, plan.is_small(test_plan)
    checks = check_results(pairs if is_small else test_plan.as_cases(pairs), is_small=is_small)
    if scores.too_many_broken(pairs):
        why = "too-many-broken"
    elif why not in ("harm", "task-regressed") and any(check.is_worse for check in checks):
        why = "check-worse"
    elif why in (*GAINS, *SAVINGS, *_NO_LOSSES, "undecided", "could-be-rewording"):
        why = cost.objection(test_plan, pairs, is_final=True) or why

    grade: Grade | None = None
    if why in (*GAINS, *SAVINGS, *_NO_LOSSES):
        grade = "proven" if ending.proves else "replayed"
    is_open = why in ("undecided", "could-be-rewording", "saving-may-lose") or grade == "replayed"
    return Conclusion(
        why=why,
        grade=grade,
        pairs=tuple(pairs),
        estimate=scores.estimate(scores.complete(pairs if is_small else test_plan.as_cases(pairs))),
        p_value=ending.p_value if pairs else None,
        checks=checks,
        regressed=ending.regressed,
        tasks_needed=plan.tasks_needed(test_plan, pairs) if is_open else None,
        cost=cost.ratio(test_plan, pairs),
    )


def _examine(test_plan: EvalPlan, measure: Measure) -> Ending:
    if not plan.can_succeed(test_plan):
        return Ending("cannot-succeed", (), 1.0)
    if not plan.is_small(test_plan):
        return across_tasks.examine(test_plan, measure)
    return (these_tasks.examine_for_loss if test_plan.max_loss else these_tasks.examine_for_gain)(test_plan, measure)


def _examine_saving(test_plan: EvalPlan, measure: Measure, no_gain: Ending) -> Ending:
    """Go on to rule out a loss, starting with the pairs that are already paid for."""
    known = {Slot(pair.task, pair.round): pair for pair in no_gain.pairs}

    def measure_new(slots: Sequence[Slot]) -> list[Pair]:
        new = [slot for slot in slots if slot not in known]
        known.update(zip(new, measure(new) if new else (), strict=True))
        return [known[slot] for slot in slots]

    ending = _examine(plan.for_saving(test_plan), measure_new)
    pairs, why = list(known.values()), ending.why
    if why in (*_NO_LOSSES, "undecided", "cannot-succeed") and not cost.is_saving(test_plan, pairs):
        return replace(no_gain, pairs=pairs)
    if why in _NO_LOSSES:
        why = SAVINGS[_NO_LOSSES.index(why)]
    return replace(ending, why="saving-may-lose" if why in ("undecided", "cannot-succeed") else why, pairs=pairs)


def fixed_p_value(test_plan: EvalPlan, pairs: Sequence[Pair]) -> float:
    """The evidence in pairs that came round by round, with no task picked for its results.

    For a gain, or for no loss of `max_loss`, where the number of pairs was fixed beforehand.
    """
    if plan.is_small(test_plan) and len(pairs) > len(test_plan.tasks):
        return these_tasks.whole_rounds_p_value(test_plan, pairs)
    return across_tasks.fixed_p_value(test_plan, pairs, test_plan.max_loss)
