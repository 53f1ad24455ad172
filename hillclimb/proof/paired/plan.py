"""What is fixed before any run: the slots, the moments to test for a gain, and the error each may spend."""

from math import ceil, log, log1p

from hillclimb.proof.paired.trials import SMALL_SUITE, Bar, Slot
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


def is_small(bar: Bar) -> bool:
    return len(bar.tasks) < fewest_tasks(bar)


def fewest_tasks(bar: Bar) -> int:
    """How many tasks it takes to speak for others. Even ties must be many to rule out a rare loss."""
    if not bar.max_loss:
        return SMALL_SUITE
    # The last test's share of alpha is about a half, or more.
    return max(SMALL_SUITE, ceil(log(ALPHA / 2) / log1p(-bar.max_loss)))


def round_size(bar: Bar) -> int:
    """The number of tasks that get run: all of them, or as many as `max_runs` pays for."""
    return min(len(bar.tasks), bar.max_runs // 2)


def most_pairs(bar: Bar) -> int:
    size = len(bar.tasks)
    pairs = min(bar.max_runs // 2, size * (MOST_SMALL_ROUNDS if is_small(bar) else MOST_ROUNDS))
    return pairs - pairs % size if pairs and bar.max_loss and is_small(bar) else pairs  # that test takes whole rounds


def schedule(bar: Bar) -> list[Slot]:
    """Every slot that `decide` might ask for, round by round."""
    size = len(bar.tasks)
    return [Slot(bar.tasks[index % size], index // size) for index in range(most_pairs(bar))]


def checkpoints(bar: Bar) -> dict[int, float]:
    """After how many pairs a large suite is tested for a gain, and the share of alpha that each test gets."""
    size, last = round_size(bar), most_pairs(bar)
    early = [size // part for part in (16, 8, 4, 2) if size // part >= FIRST_CHECKPOINT]
    late = [int(size * rounds) for rounds in LATE_ROUNDS if int(size * rounds) < last]
    share = (1 - EARLY_SHARE) * LATE_SHARES[len(late)]
    shares = {pairs: EARLY_SHARE / len(early) for pairs in early} | dict.fromkeys(late, share)
    return shares | {last: LAST_WEIGHT * share}


def last_share(bar: Bar) -> float:
    return checkpoints(bar)[most_pairs(bar)]
