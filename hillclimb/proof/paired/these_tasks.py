"""The tests for too few cases to speak for others. What they show is about these very tasks."""

from collections import Counter
from collections.abc import Sequence

from hillclimb.proof.paired import cost, evidence, plan, scores
from hillclimb.proof.paired.evidence import anytime_p_value
from hillclimb.proof.paired.scorecard import check_results, failing_tasks
from hillclimb.proof.paired.scores import Ending, EvalPlan, Measure, Pair, Slot, Why, result
from hillclimb.proof.stats import ALPHA

FULL_ROUNDS = 2  # after these, only tasks whose runs differed are rerun
CONFIRMING_PAIRS = 5  # a task that fails this often in a row has regressed
PATIENCE = 4  # rounds before a change that is not ahead is given up
REWORDING = 0.07  # four cases that gain and none that loses are just enough


def examine_for_gain(test_plan: EvalPlan, measure: Measure) -> Ending:
    """Is the gain beyond what rerunning or rewording gives, with no task broken by it?"""
    unasked = plan.schedule(test_plan)
    pairs: list[Pair] = []
    while wanted := _next_round(unasked, pairs):
        while wanted:
            batch = _fill(wanted, unasked, test_plan.batch)
            pairs += measure(batch)
            wanted, unasked = ([slot for slot in slots if slot not in batch] for slots in (wanted, unasked))
            if scores.too_many_broken(pairs, scores.BROKEN_GRACE):
                return _ending("too-many-broken", pairs)
        if why := _answer(test_plan, pairs):
            return _ending(why, pairs)
    return _ending("task-regressed" if regressed(pairs, FULL_ROUNDS) else "undecided", pairs)


def _next_round(unasked: Sequence[Slot], pairs: Sequence[Pair]) -> list[Slot]:
    first = {pair.task: result(pair.before) for pair in reversed(pairs)}
    moving = {pair.task for pair in pairs if not first[pair.task] == result(pair.before) == result(pair.after)}
    useful = [slot for slot in unasked if slot.round < FULL_ROUNDS or slot.task in moving]
    return [slot for slot in useful if slot.round == useful[0].round]


def _fill(wanted: Sequence[Slot], unasked: Sequence[Slot], size: int) -> list[Slot]:
    """One batch, topped up if need be with later rounds of the same tasks, then with any others."""
    tasks = {slot.task for slot in wanted}
    return sorted(unasked, key=lambda slot: (slot not in wanted, slot.task not in tasks))[:size]


def _objection(test_plan: EvalPlan, pairs: Sequence[Pair]) -> Why | None:
    """What a finished round holds against the change, whatever its claim."""
    if scores.too_many_broken(pairs) and len(pairs) >= FULL_ROUNDS * len(test_plan.tasks):
        return "too-many-broken"
    losses = scores.against_harm(pairs)
    if anytime_p_value(scores.pair_gains(losses)) <= ALPHA and scores.mean(scores.task_gains(losses)) > 0:
        return "harm"
    if regressed(pairs, CONFIRMING_PAIRS):
        return "task-regressed"
    if any(check.is_worse for check in check_results(pairs, is_small=True)):
        return "check-worse"
    return cost.objection(test_plan, pairs, is_final=False)


def _answer(test_plan: EvalPlan, pairs: Sequence[Pair]) -> Why | None:
    """What a finished round settles, if anything."""
    if why := _objection(test_plan, pairs):
        return why
    if failing_tasks(pairs):
        return None
    if not scores.reaches(test_plan.min_gain, pairs):
        return "undecided" if pairs[-1].round + 1 >= PATIENCE else None
    if _p_value(pairs) > ALPHA:
        return None
    if test_plan.method == 1 or not could_be_rewording(test_plan, pairs):
        return "gain-on-these-tasks"
    rounds = PATIENCE if _odd_runs(pairs) else FULL_ROUNDS  # a task that varied once may do so again
    return "could-be-rewording" if pairs[-1].round + 1 >= rounds else None


def could_be_rewording(test_plan: EvalPlan, pairs: Sequence[Pair]) -> bool:
    """Where reruns repeat, they add no evidence. Each wording is one draw of every case, so the cases must decide."""
    gains = scores.task_gains(scores.against_gain(test_plan.as_cases(pairs)))
    is_fixed = _odd_runs(pairs) <= 1  # even a model at a temperature of 0 strays now and then
    return is_fixed and sum(gains) > 0 and evidence.p_value(evidence.signs(gains)) > REWORDING


def _odd_runs(pairs: Sequence[Pair]) -> int:
    """How many finished runs differ from the commonest score of their task and version."""
    groups = scores.by_task(scores.complete(pairs)).values()
    sides = [[getattr(it, side) for it in group] for group in groups for side in ("before", "after")]
    return sum(len(side) - max(Counter(side).values()) for side in sides)


def _p_value(pairs: Sequence[Pair]) -> float:
    return anytime_p_value(scores.pair_gains(scores.against_gain(pairs)))


def regressed(pairs: Sequence[Pair], times: int) -> tuple[str, ...]:
    return tuple(task for task, count in failing_tasks(pairs).items() if count >= times)


def _ending(why: Why, pairs: Sequence[Pair]) -> Ending:
    return Ending(why, pairs, _p_value(pairs), regressed(pairs, FULL_ROUNDS))


def examine_for_loss(test_plan: EvalPlan, measure: Measure) -> Ending:
    """Is any loss within `max_loss`?

    A tie counts in favour here, so rerunning only the tasks that moved would bias the test. It takes whole rounds.
    """
    slots, size = plan.schedule(test_plan), len(test_plan.tasks)
    pairs: list[Pair] = []
    for end in range(size, len(slots) + 1, size):
        while len(pairs) < end:
            pairs += measure(slots[len(pairs) : len(pairs) + test_plan.batch])
            if scores.too_many_broken(pairs, scores.BROKEN_GRACE):
                return _ending_for_loss("too-many-broken", test_plan, pairs)
        if why := _objection(test_plan, pairs):
            return _ending_for_loss(why, test_plan, pairs)
        if not failing_tasks(pairs) and whole_rounds_p_value(test_plan, pairs) <= ALPHA:
            return _ending_for_loss("no-loss-on-these-tasks", test_plan, pairs)
    return _ending_for_loss("undecided", test_plan, pairs)


def _ending_for_loss(why: Why, test_plan: EvalPlan, pairs: Sequence[Pair]) -> Ending:
    return Ending(why, pairs, whole_rounds_p_value(test_plan, pairs), regressed(pairs, FULL_ROUNDS))


def whole_rounds_p_value(test_plan: EvalPlan, pairs: Sequence[Pair]) -> float:
    """It stays valid however many rounds were taken."""
    size = len(test_plan.tasks)
    rounds = (scores.against_gain(pairs[end - size : end]) for end in range(size, len(pairs) + 1, size))
    return evidence.rounds_p_value(scores.over_margin(scores.pair_gains(each), test_plan.max_loss) for each in rounds)
