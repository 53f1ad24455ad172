"""What is settled before any run: the trials, when to test, the error that each test may spend, and the power."""

from collections.abc import Sequence
from math import ceil, log, log1p, sqrt
from statistics import NormalDist

from msgspec.structs import replace

from hillclimb.proof.paired import scores
from hillclimb.proof.paired.evidence import anytime_p_value, p_value
from hillclimb.proof.paired.scores import SMALL_SUITE, EvalPlan, Outlook, Pair, Slot
from hillclimb.proof.stats import ALPHA

# The alpha of each look at the same tasks. Most goes to the first, which is all that a small eval has the power for.
LOOKS: tuple[float, ...] = (0.043, 0.001, 0.001, 0.001, 0.001, 0.001)

MOST_ROUNDS = 4  # by then the spread between tasks outweighs what is left of the rerun noise
MOST_SMALL_ROUNDS = 16

# Tests within the first round catch only large gains, so they split a small share of alpha.
FIRST_CHECKPOINT = 10  # pairs
EARLY_SHARE = 0.04

# Later tests see mostly the same data, so their shares may sum to more than 1 (Pocock's boundary). These are for
# one to eight tests, at an alpha of 0.04 or more, where they overlap least: normal differences that are all rerun
# noise. At 0.001 the same shares spend up to 30% too much, for which LOOKS leaves room.
LATE_ROUNDS = (1, 1.25, 1.5, 1.75, 2, 2.5, 3)
LATE_SHARES = (0.5, 0.46, 0.41, 0.37, 0.325, 0.3, 0.265, 0.235)
LAST_WEIGHT = 2  # the last test has the most data, and no second chance

TYPICAL_NOISE = 0.1  # the share of tasks that flip between two runs of one agent on Terminal-Bench
POWER = 0.8
LEAST_GAIN = 0.01  # worth sizing an eval for
BETTING_Z = 2.7  # about where the betting test passes


def is_small(test_plan: EvalPlan) -> bool:
    return case_count(test_plan) < fewest_tasks(test_plan)


def case_count(test_plan: EvalPlan) -> int:
    return len({test_plan.cases.get(task, task) for task in test_plan.tasks})


def for_proof(test_plan: EvalPlan) -> EvalPlan | None:
    """The test within this one on the tasks that count toward `proven`, unless they are too few."""
    if test_plan.provable is None:
        return None if is_small(test_plan) else test_plan
    rounds, rest = divmod(most_pairs(test_plan), max(1, len(test_plan.tasks)))
    pairs = rounds * test_plan.provable + min(rest, test_plan.provable)
    inner = replace(test_plan, tasks=test_plan.tasks[: test_plan.provable], max_runs=2 * pairs, provable=None)
    return None if is_small(inner) or not pairs else inner


def for_saving(test_plan: EvalPlan) -> EvalPlan:
    """The test that a cheaper change loses nothing. It asks for no trial beyond this one's schedule."""
    runs = 2 * most_pairs(test_plan)
    return replace(test_plan, max_runs=runs, max_loss=test_plan.saving_loss, saving_loss=0, alpha=0, provable=None)


def fewest_tasks(test_plan: EvalPlan) -> int:
    """How many tasks it takes to speak for others. Even ties must be many to rule out a rare loss."""
    if not test_plan.max_loss:
        return SMALL_SUITE
    # The last test's share of alpha is about a half, or more.
    return max(SMALL_SUITE, ceil(log(ALPHA / 2) / log1p(-test_plan.max_loss)))


def round_size(test_plan: EvalPlan) -> int:
    """The number of tasks that get run: all of them, or as many as `max_runs` pays for."""
    return min(len(test_plan.tasks), test_plan.max_runs // 2)


def most_pairs(test_plan: EvalPlan) -> int:
    size = len(test_plan.tasks)
    pairs = min(test_plan.max_runs // 2, size * (MOST_SMALL_ROUNDS if is_small(test_plan) else MOST_ROUNDS))
    return (
        pairs - pairs % size if pairs and test_plan.max_loss and is_small(test_plan) else pairs
    )  # that test takes whole rounds


def schedule(test_plan: EvalPlan) -> list[Slot]:
    """Every slot that `decide` might ask for, round by round."""
    size = len(test_plan.tasks)
    return [Slot(test_plan.tasks[index % size], index // size) for index in range(most_pairs(test_plan))]


def checkpoints(test_plan: EvalPlan) -> dict[int, float]:
    """After how many pairs a large suite is tested for a gain, and the share of alpha that each test gets."""
    size, last = round_size(test_plan), most_pairs(test_plan)
    early = [size // part for part in (16, 8, 4, 2) if size // part >= FIRST_CHECKPOINT]
    late = [int(size * rounds) for rounds in LATE_ROUNDS if int(size * rounds) < last]
    share = (1 - EARLY_SHARE) * LATE_SHARES[len(late)]
    shares = {pairs: EARLY_SHARE / len(early) for pairs in early} | dict.fromkeys(late, share)
    return shares | {last: LAST_WEIGHT * share}


def last_share(test_plan: EvalPlan) -> float:
    return checkpoints(test_plan)[most_pairs(test_plan)]


def outlook(test_plan: EvalPlan, noise: float | None = None) -> Outlook:
    """What an eval of a given size can detect, by the normal approximation.

    `noise` is the share of tasks that flip between reruns. The gain assumes that tasks pass or fail outright.
    """
    if not can_succeed(test_plan):
        return Outlook(most_runs=0, can_succeed=False, detectable_gain=None)
    noise = TYPICAL_NOISE if noise is None else noise
    pairs, size = most_pairs(test_plan), round_size(test_plan)
    if test_plan.max_loss:
        return Outlook(most_runs=2 * pairs, can_succeed=True, detectable_gain=None)
    if is_small(test_plan):
        units, z, least = pairs, BETTING_Z + NormalDist().inv_cdf(POWER), 1 / case_count(test_plan)
    else:
        units, z, least = min(size, case_count(test_plan)), _z(test_plan, ALPHA), 0.0
    # A gain g made of whole tasks adds g(1 - g) to the variance. Solve g = z * standard error for g.
    k, rerun_variance = z * z / units, noise / pairs
    gain = (k + sqrt(k * k + 4 * (1 + k) * z * z * rerun_variance)) / (2 * (1 + k))
    gain = max(gain, least, test_plan.min_gain)
    return Outlook(most_runs=2 * pairs, can_succeed=True, detectable_gain=round(gain, 3) if gain <= 1 else None)


def can_succeed(test_plan: EvalPlan) -> bool:
    """Whether a change that wins every pair would pass; or, for no loss, one that ties every pair."""
    size, best = round_size(test_plan), scores.over_margin([0.0 if test_plan.max_loss else 1.0], test_plan.max_loss)
    if is_small(test_plan):
        return size == len(test_plan.tasks) and anytime_p_value(best * most_pairs(test_plan)) <= ALPHA
    return p_value(best * min(size, case_count(test_plan))) <= ALPHA * last_share(test_plan)


def tasks_needed(test_plan: EvalPlan, pairs: Sequence[Pair]) -> int:
    """How many tasks like these would prove the gain that was seen (over the margin), or `min_gain` if that is more."""
    gains = scores.task_gains(scores.complete(test_plan.as_cases(pairs)))
    seen = scores.mean(gains)
    gain = max(seen + test_plan.max_loss, test_plan.min_gain, LEAST_GAIN)
    variance = scores.mean([(each - seen) * (each - seen) for each in gains])
    z = _z(test_plan, test_plan.alpha or LOOKS[0])
    # However steady the gain, it must also outweigh the one worst loss that the test adds.
    needed = max(z * z * variance / (gain * gain), z * z / (2 * gain))
    return max(ceil(needed), fewest_tasks(test_plan), min(round_size(test_plan), case_count(test_plan)) + 1)


def _z(test_plan: EvalPlan, alpha: float) -> float:
    """How many standard errors a gain must measure to be found as often as POWER says."""
    return NormalDist().inv_cdf(POWER) - NormalDist().inv_cdf(alpha * last_share(test_plan))
