"""The test for 30 cases or more. Its unit is the case, so neither reruns nor like tasks can turn luck into proof."""

from collections.abc import Sequence
from math import ceil

from hillclimb.proof.paired import cost, plan, scores
from hillclimb.proof.paired.evidence import is_steady, p_value
from hillclimb.proof.paired.scorecard import FAILING_DROP, check_names, check_results
from hillclimb.proof.paired.scores import Ending, EvalPlan, Measure, Pair, Why
from hillclimb.proof.stats import ALPHA

BATCHES_A_ROUND = 20
CLEAR_HARM = 0.005  # a tenth of the usual level, because harm is looked for after every batch
HOPELESS = 0.5  # reruns seldom rescue a p-value above this, divided by the rounds done
STEADY_PAIRS = 80  # a loss on one run in 20 stays unseen this long under 2% of the time


def examine(test_plan: EvalPlan, measure: Measure) -> Ending:
    slots, size, proof = plan.schedule(test_plan), plan.round_size(test_plan), plan.for_proof(test_plan)
    pairs: list[Pair] = []
    best, proves, steady = 1.0, False, False
    for checkpoint in plan.checkpoints(test_plan):
        while len(pairs) < checkpoint:
            wanted = max(test_plan.batch, min(ceil(size / BATCHES_A_ROUND), checkpoint - len(pairs)))
            pairs += measure(slots[len(pairs) : len(pairs) + wanted])
            if why := _reason_to_quit(test_plan, pairs):
                return Ending(why, pairs, best)
        seen = pairs[:checkpoint]
        best = sequential_p_value(test_plan, seen, test_plan.max_loss)
        proves = bool(proof and sequential_p_value(proof, within(proof, seen), proof.max_loss) <= test_plan.alpha)
        proves = proves and test_plan.alpha > 0
        if any(check.is_worse for check in check_results(test_plan.as_cases(pairs), is_small=False, alpha=CLEAR_HARM)):
            return Ending("check-worse", pairs, best)
        if len(pairs) < size and len(check_names(pairs)) > 1:
            continue
        if best <= ALPHA and checkpoint < size and _says_too_little(test_plan, seen):
            continue
        if best <= ALPHA and (proves or not test_plan.alpha) and _is_enough(test_plan, pairs):
            break
        if checkpoint < size:
            continue
        if test_plan.method > 1:
            if is_steady(scores.task_gains(scores.against_harm(test_plan.as_cases(seen)))):
                return Ending("harm", pairs, best)
            steady = not test_plan.max_loss and _is_steady(test_plan, seen)
        if steady and checkpoint < min(STEADY_PAIRS, len(slots)):
            continue
        open_test = proof if proof and (best <= ALPHA or steady) else test_plan
        if not _is_worth_rerunning(open_test, within(open_test, seen), has_passed=best <= ALPHA, is_steady=steady):
            break
    if best <= ALPHA and _is_enough(test_plan, pairs):
        return Ending("no-loss" if test_plan.max_loss else "gain", pairs, best, proves=proves)
    return Ending("steady-gain" if steady and _is_enough(test_plan, pairs) else "undecided", pairs, best)


def gains(test_plan: EvalPlan, pairs: Sequence[Pair]) -> list[float]:
    """One for each case, with broken runs counted against the change."""
    return scores.task_gains(scores.against_gain(test_plan.as_cases(pairs)))


def within(test_plan: EvalPlan, pairs: Sequence[Pair]) -> list[Pair]:
    tasks = set(test_plan.tasks)
    return [pair for pair in pairs if pair.task in tasks]


def fixed_p_value(test_plan: EvalPlan, pairs: Sequence[Pair], margin: float) -> float:
    """For a mean gain above `-margin`, where the number of pairs was fixed beforehand."""
    return p_value(scores.over_margin(gains(test_plan, pairs), margin))


def sequential_p_value(test_plan: EvalPlan, pairs: Sequence[Pair], margin: float) -> float:
    """The smallest at any checkpoint so far, corrected for the peeking."""
    reached = ((end, share) for end, share in plan.checkpoints(test_plan).items() if end <= len(pairs))
    return min([1.0, *(fixed_p_value(test_plan, pairs[:end], margin) / share for end, share in reached)])


def _says_too_little(test_plan: EvalPlan, pairs: Sequence[Pair]) -> bool:
    """Stopping early is not worth a lower bound that is under a tenth of the measured gain."""
    tenth = max(0, scores.mean(gains(test_plan, pairs))) / 10
    return test_plan.method > 1 and not test_plan.max_loss and sequential_p_value(test_plan, pairs, -tenth) > ALPHA


def _is_steady(test_plan: EvalPlan, pairs: Sequence[Pair]) -> bool:
    """One run that fell far is a sign of the rare loss that this test cannot weigh."""
    worst = min(scores.pair_gains(scores.against_gain(pairs)), default=0)
    return worst > -FAILING_DROP and is_steady(gains(test_plan, pairs))


def _is_enough(test_plan: EvalPlan, pairs: Sequence[Pair]) -> bool:
    if test_plan.max_loss:
        return True
    # A gain that is all on the tasks that chose the change may be what they were chosen for.
    proof = plan.for_proof(test_plan) or test_plan
    is_borne_out = round(scores.mean(gains(proof, within(proof, pairs))), 9) >= 0
    return is_borne_out and scores.reaches(test_plan.min_gain, test_plan.as_cases(pairs))


def _reason_to_quit(test_plan: EvalPlan, pairs: Sequence[Pair]) -> Why | None:
    """Quitting can only lower the chance of a false accept, so it spends no alpha."""
    if scores.too_many_broken(pairs, scores.BROKEN_GRACE):
        return "too-many-broken"
    readings = scores.against_harm(test_plan.as_cases(pairs))
    loss = scores.estimate(readings)
    if loss is None:
        return None
    if loss.low > 0 and p_value(scores.task_gains(readings)) <= CLEAR_HARM:
        return "harm"
    # Waiting for a third of the tasks keeps an unlucky start from sinking a real gain.
    if not test_plan.max_loss and -loss.low < test_plan.min_gain and 3 * len(pairs) >= plan.round_size(test_plan):
        return "no-gain"
    return cost.objection(test_plan, pairs, is_final=False)


def _is_worth_rerunning(test_plan: EvalPlan, pairs: Sequence[Pair], *, has_passed: bool, is_steady: bool) -> bool:
    rounds, latest = len(pairs) / plan.round_size(test_plan), fixed_p_value(test_plan, pairs, test_plan.max_loss)
    readings = scores.against_gain(pairs)
    is_deterministic = rounds > 1 and len(set(readings)) == len(scores.by_task(readings))
    if not (is_deterministic or is_steady):
        return latest <= HOPELESS / rounds
    # The p-value will hardly move, but the last test's larger share may yet earn the next grade.
    next_level = test_plan.alpha if has_passed or is_steady else ALPHA
    return latest / plan.last_share(test_plan) <= next_level and _is_enough(test_plan, pairs)
