"""The test for 30 tasks or more. Its unit is the task, so reruns cannot turn a few lucky tasks into proof."""

from collections.abc import Sequence
from math import ceil

from hillclimb.proof.paired import plan, scores
from hillclimb.proof.paired.evidence import p_value
from hillclimb.proof.paired.scorecard import check_names, check_results
from hillclimb.proof.paired.trials import Bar, Ending, Measure, Pair, Why
from hillclimb.proof.stats import ALPHA

BATCHES_A_ROUND = 20
CLEAR_HARM = 0.005  # a tenth of the usual level, because harm is looked for after every batch
HOPELESS = 0.5  # reruns seldom rescue a p-value above this, divided by the rounds done


def examine(bar: Bar, measure: Measure) -> Ending:
    slots, checkpoints, size = plan.schedule(bar), plan.checkpoints(bar), plan.round_size(bar)
    pairs: list[Pair] = []
    best = 1.0  # the smallest p-value so far, corrected for the peeking
    for checkpoint, share in checkpoints.items():
        while len(pairs) < checkpoint:
            wanted = max(bar.batch, min(ceil(size / BATCHES_A_ROUND), checkpoint - len(pairs)))
            pairs += measure(slots[len(pairs) : len(pairs) + wanted])
            if why := _reason_to_quit(bar, pairs):
                return Ending(why, pairs, best)
        latest = p_value(scores.over_margin(scores.task_gains(scores.against_gain(pairs[:checkpoint])), bar.max_loss))
        best = min(best, latest / share)
        if any(check.is_worse for check in check_results(pairs, is_small=False, alpha=CLEAR_HARM)):
            return Ending("check-worse", pairs, best)
        if len(pairs) < size and len(check_names(pairs)) > 1:
            continue
        if best <= (bar.alpha or ALPHA) and _is_enough(bar, pairs):
            break
        if checkpoint >= size and not _is_worth_rerunning(bar, pairs[:checkpoint], latest, best):
            break
    if best <= ALPHA and _is_enough(bar, pairs):
        return Ending("no-loss" if bar.max_loss else "gain", pairs, best)
    return Ending("undecided", pairs, best)


def _is_enough(bar: Bar, pairs: Sequence[Pair]) -> bool:
    return bar.max_loss > 0 or scores.reaches(bar.min_gain, pairs)


def _reason_to_quit(bar: Bar, pairs: Sequence[Pair]) -> Why | None:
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
    if not bar.max_loss and -loss.low < bar.min_gain and 3 * len(pairs) >= plan.round_size(bar):
        return "no-gain"
    return None


def _is_worth_rerunning(bar: Bar, pairs: Sequence[Pair], latest: float, best: float) -> bool:
    rounds = len(pairs) / plan.round_size(bar)
    readings = scores.against_gain(pairs)
    is_deterministic = rounds > 1 and len(set(readings)) == len(scores.by_task(readings))
    if not is_deterministic:
        return latest <= HOPELESS / rounds
    # The p-value will not move, but the last test's larger share may yet earn the next grade.
    next_level = bar.alpha if best <= ALPHA else ALPHA
    return latest / plan.last_share(bar) <= next_level and _is_enough(bar, pairs)
