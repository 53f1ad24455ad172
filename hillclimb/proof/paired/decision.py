"""Run the sequential test that fits the suite and the claim, and say what it found."""

from collections.abc import Sequence
from math import ceil

from hillclimb.proof.paired import evidence, plan, scores
from hillclimb.proof.paired.evidence import anytime_p_value, p_value
from hillclimb.proof.paired.scorecard import check_names, check_results, failing_tasks
from hillclimb.proof.paired.scores import Conclusion, Ending, EvalPlan, Measure, Pair, Slot, Why
from hillclimb.proof.stats import ALPHA
from hillclimb.types import Grade

BATCHES_A_ROUND = 20
CLEAR_HARM = 0.005  # a tenth of the usual level, because harm is looked for after every batch
HOPELESS = 0.5  # reruns seldom rescue a p-value above this, divided by the rounds done

FULL_ROUNDS = 2  # after these, only tasks whose runs differed are rerun
CONFIRMING_PAIRS = 5  # a task that fails this often in a row has regressed
PATIENCE = 4  # rounds before a change that is not ahead is given up


def decide(test_plan: EvalPlan, measure: Measure) -> Conclusion:
    """Ask `measure` for pairs until the answer is clear. The same pairs always give the same conclusion."""
    ending = _examine(test_plan, measure)
    why, pairs = ending.why, ending.pairs
    checks = check_results(pairs, is_small=plan.is_small(test_plan))
    if scores.too_many_broken(pairs):
        why = "too-many-broken"
    elif why not in ("harm", "task-regressed") and any(check.is_worse for check in checks):
        why = "check-worse"

    grade: Grade | None = None
    if why in ("gain", "no-loss"):
        grade = "proven" if test_plan.alpha > 0 and ending.p_value <= test_plan.alpha else "replayed"
    elif why in ("gain-on-these-tasks", "no-loss-on-these-tasks"):
        grade = "replayed"
    return Conclusion(
        why=why,
        grade=grade,
        pairs=tuple(pairs),
        estimate=scores.estimate(scores.complete(pairs)),
        p_value=ending.p_value if pairs else None,
        checks=checks,
        regressed=ending.regressed,
        tasks_needed=plan.tasks_needed(test_plan, pairs) if why == "undecided" or grade == "replayed" else None,
    )


def _examine(test_plan: EvalPlan, measure: Measure) -> Ending:
    if not plan.can_succeed(test_plan):
        return Ending("cannot-succeed", (), 1.0)
    if not plan.is_small(test_plan):
        return _examine_large(test_plan, measure)
    return _examine_small_for_loss(test_plan, measure) if test_plan.max_loss else _examine_small(test_plan, measure)


def _examine_large(test_plan: EvalPlan, measure: Measure) -> Ending:
    """The test for 30 tasks or more. Its unit is the task, so reruns cannot turn a few lucky tasks into proof."""
    slots, checkpoints, size = plan.schedule(test_plan), plan.checkpoints(test_plan), plan.round_size(test_plan)
    pairs: list[Pair] = []
    best = 1.0  # the smallest p-value so far, corrected for the peeking
    for checkpoint, share in checkpoints.items():
        while len(pairs) < checkpoint:
            wanted = max(test_plan.batch, min(ceil(size / BATCHES_A_ROUND), checkpoint - len(pairs)))
            pairs += measure(slots[len(pairs) : len(pairs) + wanted])
            if why := _reason_to_quit(test_plan, pairs):
                return Ending(why, pairs, best)
        latest = p_value(
            scores.over_margin(scores.task_gains(scores.against_gain(pairs[:checkpoint])), test_plan.max_loss)
        )
        best = min(best, latest / share)
        if any(check.is_worse for check in check_results(pairs, is_small=False, alpha=CLEAR_HARM)):
            return Ending("check-worse", pairs, best)
        if len(pairs) < size and len(check_names(pairs)) > 1:
            continue
        if best <= (test_plan.alpha or ALPHA) and _is_enough(test_plan, pairs):
            break
        if checkpoint >= size and not _is_worth_rerunning(test_plan, pairs[:checkpoint], latest, best):
            break
    if best <= ALPHA and _is_enough(test_plan, pairs):
        return Ending("no-loss" if test_plan.max_loss else "gain", pairs, best)
    return Ending("undecided", pairs, best)


def _is_enough(test_plan: EvalPlan, pairs: Sequence[Pair]) -> bool:
    return test_plan.max_loss > 0 or scores.reaches(test_plan.min_gain, pairs)


def _reason_to_quit(test_plan: EvalPlan, pairs: Sequence[Pair]) -> Why | None:
    """Quitting can only lower the chance of a false accept, so it spends no alpha."""
    if scores.too_many_broken(pairs, scores.BROKEN_GRACE):
        return "too-many-broken"
    readings = scores.against_harm(pairs)
    loss = scores.estimate(readings)
    if loss is None:
        return None
    if loss.low > 0 and p_value(scores.task_gains(readings)) <= CLEAR_HARM:
        return "harm"
    # Waiting for a third of the tasks keeps an unlucky start from sinking a real gain.
    if not test_plan.max_loss and -loss.low < test_plan.min_gain and 3 * len(pairs) >= plan.round_size(test_plan):
        return "no-gain"
    return None


def _is_worth_rerunning(test_plan: EvalPlan, pairs: Sequence[Pair], latest: float, best: float) -> bool:
    rounds = len(pairs) / plan.round_size(test_plan)
    readings = scores.against_gain(pairs)
    is_deterministic = rounds > 1 and len(set(readings)) == len(scores.by_task(readings))
    if not is_deterministic:
        return latest <= HOPELESS / rounds
    # The p-value will not move, but the last test's larger share may yet earn the next grade.
    next_level = test_plan.alpha if best <= ALPHA else ALPHA
    return latest / plan.last_share(test_plan) <= next_level and _is_enough(test_plan, pairs)


def _examine_small(test_plan: EvalPlan, measure: Measure) -> Ending:
    """The test for under 30 tasks: is the gain on these very tasks beyond rerun noise, with none of them broken by
    it?
    """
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
    first = {pair.task: pair.before for pair in reversed(pairs)}
    moving = {pair.task for pair in pairs if not first[pair.task] == pair.before == pair.after}
    useful = [slot for slot in unasked if slot.round < FULL_ROUNDS or slot.task in moving]
    return [slot for slot in useful if slot.round == useful[0].round]


def _fill(wanted: Sequence[Slot], unasked: Sequence[Slot], size: int) -> list[Slot]:
    """One batch, topped up if need be with later rounds of the same tasks, then with any others."""
    tasks = {slot.task for slot in wanted}
    return sorted(unasked, key=lambda slot: (slot not in wanted, slot.task not in tasks))[:size]


def objection(test_plan: EvalPlan, pairs: Sequence[Pair]) -> Why | None:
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
    return None


def _answer(test_plan: EvalPlan, pairs: Sequence[Pair]) -> Why | None:
    """What a finished round settles, if anything."""
    if why := objection(test_plan, pairs):
        return why
    if failing_tasks(pairs):
        return None
    if scores.reaches(test_plan.min_gain, pairs):
        return "gain-on-these-tasks" if _p_value(pairs) <= ALPHA else None
    return "undecided" if pairs[-1].round + 1 >= PATIENCE else None


def _p_value(pairs: Sequence[Pair]) -> float:
    return anytime_p_value(scores.pair_gains(scores.against_gain(pairs)))


def regressed(pairs: Sequence[Pair], times: int) -> tuple[str, ...]:
    return tuple(task for task, count in failing_tasks(pairs).items() if count >= times)


def _ending(why: Why, pairs: Sequence[Pair]) -> Ending:
    return Ending(why, pairs, _p_value(pairs), regressed(pairs, FULL_ROUNDS))


def _examine_small_for_loss(test_plan: EvalPlan, measure: Measure) -> Ending:
    """The test for no loss where the tasks are too few to speak for others: is the loss on these very ones in
    bounds?

    A tie counts in favour here, so rerunning only the tasks that moved would bias the test. It takes whole rounds.
    """
    slots, size = plan.schedule(test_plan), len(test_plan.tasks)
    pairs: list[Pair] = []
    for end in range(size, len(slots) + 1, size):
        while len(pairs) < end:
            pairs += measure(slots[len(pairs) : len(pairs) + test_plan.batch])
            if scores.too_many_broken(pairs, scores.BROKEN_GRACE):
                return _ending_for_loss("too-many-broken", test_plan, pairs)
        if why := objection(test_plan, pairs):
            return _ending_for_loss(why, test_plan, pairs)
        if not failing_tasks(pairs) and on_these_tasks(test_plan, pairs) <= ALPHA:
            return _ending_for_loss("no-loss-on-these-tasks", test_plan, pairs)
    return _ending_for_loss("undecided", test_plan, pairs)


def _ending_for_loss(why: Why, test_plan: EvalPlan, pairs: Sequence[Pair]) -> Ending:
    return Ending(why, pairs, on_these_tasks(test_plan, pairs), regressed(pairs, FULL_ROUNDS))


def fixed_p_value(test_plan: EvalPlan, pairs: Sequence[Pair]) -> float:
    """The evidence in pairs that came round by round, with no task picked for its results.

    For a gain, or for no loss of `max_loss`, where the number of pairs was fixed beforehand.
    """
    if plan.is_small(test_plan) and len(pairs) > len(test_plan.tasks):
        return on_these_tasks(test_plan, pairs)
    return evidence.p_value(scores.over_margin(scores.task_gains(scores.against_gain(pairs)), test_plan.max_loss))


def on_these_tasks(test_plan: EvalPlan, pairs: Sequence[Pair]) -> float:
    """Counts whole rounds only, and stays valid however many were taken."""
    size = len(test_plan.tasks)
    rounds = (scores.against_gain(pairs[end - size : end]) for end in range(size, len(pairs) + 1, size))
    return evidence.rounds_p_value(scores.over_margin(scores.pair_gains(each), test_plan.max_loss) for each in rounds)
