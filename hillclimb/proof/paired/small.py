"""The test for under 30 tasks: is the gain on these very tasks beyond rerun noise, with none of them broken by it?"""

from collections.abc import Sequence

from hillclimb.proof.paired import plan, scores
from hillclimb.proof.paired.evidence import anytime_p_value
from hillclimb.proof.paired.scorecard import check_results, failing_tasks
from hillclimb.proof.paired.trials import Bar, Ending, Measure, Pair, Slot, Why
from hillclimb.proof.stats import ALPHA

FULL_ROUNDS = 2  # after these, only tasks whose runs differed are rerun
CONFIRMING_PAIRS = 5  # a task that fails this often in a row has regressed
PATIENCE = 4  # rounds before a change that is not ahead is given up


def examine(bar: Bar, measure: Measure) -> Ending:
    unasked = plan.schedule(bar)
    pairs: list[Pair] = []
    while wanted := _next_round(unasked, pairs):
        while wanted:
            batch = _fill(wanted, unasked, bar.batch)
            pairs += measure(batch)
            wanted, unasked = ([slot for slot in slots if slot not in batch] for slots in (wanted, unasked))
            if scores.too_many_broken(pairs, scores.BROKEN_GRACE):
                return _ending("too-many-broken", pairs)
        if why := _answer(bar, pairs):
            return _ending(why, pairs)
    return _ending("task-regressed" if regressed(pairs, FULL_ROUNDS) else "undecided", pairs)


def _next_round(unasked: Sequence[Slot], pairs: Sequence[Pair]) -> list[Slot]:
    first = {pair.task: pair.before for pair in reversed(pairs)}
    moving = {pair.task for pair in pairs if not first[pair.task] == pair.before == pair.after}
    useful = [slot for slot in unasked if slot.round < FULL_ROUNDS or slot.task in moving]
    return [slot for slot in useful if slot.round == useful[0].round]


def _fill(wanted: Sequence[Slot], unasked: Sequence[Slot], size: int) -> list[Slot]:
    """One batch, topped up if need be with later rounds of the same tasks, then with any others."""
    tasks = {slot.task for slot in wanted}
    return sorted(unasked, key=lambda slot: (slot not in wanted, slot.task not in tasks))[:size]


def objection(bar: Bar, pairs: Sequence[Pair]) -> Why | None:
    """What a finished round holds against the change, whatever its claim."""
    if scores.too_many_broken(pairs) and len(pairs) >= FULL_ROUNDS * len(bar.tasks):
        return "too-many-broken"
    losses = scores.against_harm(pairs)
    if anytime_p_value(scores.pair_gains(losses)) <= ALPHA and scores.mean(scores.task_gains(losses)) > 0:
        return "harm"
    if regressed(pairs, CONFIRMING_PAIRS):
        return "task-regressed"
    if any(check.is_worse for check in check_results(pairs, is_small=True)):
        return "check-worse"
    return None


def _answer(bar: Bar, pairs: Sequence[Pair]) -> Why | None:
    """What a finished round settles, if anything."""
    if why := objection(bar, pairs):
        return why
    if failing_tasks(pairs):
        return None
    if scores.reaches(bar.min_gain, pairs):
        return "gain-on-these-tasks" if _p_value(pairs) <= ALPHA else None
    return "undecided" if pairs[-1].round + 1 >= PATIENCE else None


def _p_value(pairs: Sequence[Pair]) -> float:
    return anytime_p_value(scores.pair_gains(scores.against_gain(pairs)))


def regressed(pairs: Sequence[Pair], times: int) -> tuple[str, ...]:
    return tuple(task for task, count in failing_tasks(pairs).items() if count >= times)


def _ending(why: Why, pairs: Sequence[Pair]) -> Ending:
    return Ending(why, pairs, _p_value(pairs), regressed(pairs, FULL_ROUNDS))
