"""What an eval of a given size can detect, by the normal approximation."""

from collections.abc import Sequence
from math import ceil, sqrt
from statistics import NormalDist

from hillclimb.proof.paired import plan, scores
from hillclimb.proof.paired.evidence import anytime_p_value, p_value
from hillclimb.proof.paired.trials import Bar, Outlook, Pair
from hillclimb.proof.stats import ALPHA

TYPICAL_NOISE = 0.1  # the share of tasks that flip between two runs of one agent on Terminal-Bench
POWER = 0.8
LEAST_GAIN = 0.01  # worth sizing an eval for
BETTING_Z = 2.7  # about where the betting test passes


def outlook(bar: Bar, noise: float | None = None) -> Outlook:
    """`noise` is the share of tasks that flip between reruns. The gain assumes that tasks pass or fail outright."""
    if not can_succeed(bar):
        return Outlook(most_runs=0, can_succeed=False, detectable_gain=None)
    noise = TYPICAL_NOISE if noise is None else noise
    pairs, size = plan.most_pairs(bar), plan.round_size(bar)
    if bar.max_loss:
        return Outlook(most_runs=2 * pairs, can_succeed=True, detectable_gain=None)
    if plan.is_small(bar):
        units, z, least = pairs, BETTING_Z + NormalDist().inv_cdf(POWER), 1 / size
    else:
        units, z, least = size, _z(bar, ALPHA), 0.0
    # A gain g made of whole tasks adds g(1 - g) to the variance. Solve g = z * standard error for g.
    k, rerun_variance = z * z / units, noise / pairs
    gain = (k + sqrt(k * k + 4 * (1 + k) * z * z * rerun_variance)) / (2 * (1 + k))
    gain = max(gain, least, bar.min_gain)
    return Outlook(most_runs=2 * pairs, can_succeed=True, detectable_gain=round(gain, 3) if gain <= 1 else None)


def can_succeed(bar: Bar) -> bool:
    """Whether a change that wins every pair would pass; or, for no loss, one that ties every pair."""
    size, best = plan.round_size(bar), scores.over_margin([0.0 if bar.max_loss else 1.0], bar.max_loss)
    if plan.is_small(bar):
        return size == len(bar.tasks) and anytime_p_value(best * plan.most_pairs(bar)) <= ALPHA
    return p_value(best * size) <= ALPHA * plan.last_share(bar)


def tasks_needed(bar: Bar, pairs: Sequence[Pair]) -> int:
    """How many tasks like these would prove the gain that was seen (over the margin), or `min_gain` if that is more."""
    gains = scores.task_gains(scores.complete(pairs))
    seen = scores.mean(gains)
    gain = max(seen + bar.max_loss, bar.min_gain, LEAST_GAIN)
    variance = scores.mean([(each - seen) * (each - seen) for each in gains])
    z = _z(bar, bar.alpha or plan.LOOKS[0])
    # However steady the gain, it must also outweigh the one worst loss that the test adds.
    needed = max(z * z * variance / (gain * gain), z * z / (2 * gain))
    return max(ceil(needed), plan.fewest_tasks(bar), plan.round_size(bar) + 1)


def _z(bar: Bar, alpha: float) -> float:
    """How many standard errors a gain must measure to be found as often as POWER says."""
    return NormalDist().inv_cdf(POWER) - NormalDist().inv_cdf(alpha * plan.last_share(bar))
