"""From pairs of runs to differences and means, without letting a broken run flatter either side."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import fsum, sqrt
from typing import NamedTuple

from hillclimb.proof.paired.trials import Estimate, Pair

BROKEN_SHARE = 0.2  # of either side's runs
BROKEN_GRACE = 3  # tasks over that share, while later runs may yet dilute them
Z_90 = 1.645


class Reading(NamedTuple):
    """One number from each run of a pair."""

    task: str
    before: float
    after: float


def mean(values: Sequence[float]) -> float:
    return fsum(values) / len(values) if values else 0.0


def complete(pairs: Iterable[Pair]) -> list[Reading]:
    return [Reading(pair.task, pair.before.score, pair.after.score) for pair in pairs if pair.before and pair.after]


def against_gain(pairs: Iterable[Pair]) -> list[Reading]:
    """The scores, with each broken run given the value that least favours the change."""
    return [
        Reading(pair.task, pair.before.score if pair.before else 1.0, pair.after.score if pair.after else 0.0)
        for pair in pairs
        if pair.before or pair.after
    ]


def against_harm(pairs: Iterable[Pair]) -> list[Reading]:
    """The same with the sides swapped, so that a test for gain finds harm."""
    return against_gain(Pair(pair.task, pair.round, pair.after, pair.before) for pair in pairs)


def by_task(readings: Iterable[Reading]) -> dict[str, list[Reading]]:
    groups = defaultdict(list)
    for reading in readings:
        groups[reading.task].append(reading)
    return groups


def pair_gains(readings: Iterable[Reading]) -> list[float]:
    return [reading.after - reading.before for reading in readings]


def task_gains(readings: Iterable[Reading]) -> list[float]:
    return [mean(pair_gains(group)) for group in by_task(readings).values()]


def over_margin(gains: Iterable[float], max_loss: float) -> list[float]:
    """Gains counted from a loss of `max_loss`, and scaled so that the worst is still -1."""
    return [(gain + max_loss) / (1 - max_loss) for gain in gains]


def estimate(readings: Sequence[Reading]) -> Estimate | None:
    """Means over tasks, and Agresti and Min's interval, whose half a win and half a loss keep it from collapsing."""
    groups = by_task(readings).values()
    if not groups:
        return None
    before = mean([mean([reading.before for reading in group]) for group in groups])
    after = mean([mean([reading.after for reading in group]) for group in groups])
    gain = after - before
    squares = fsum((each - gain) * (each - gain) for each in task_gains(readings))
    margin = Z_90 * sqrt(squares + 1) / len(groups)
    return Estimate(before, after, max(-1.0, gain - margin), min(1.0, gain + margin))


def reaches(min_gain: float, pairs: Sequence[Pair]) -> bool:
    """Whether the gain is `min_gain` or more, both as reported and with broken runs counted against it."""
    gain = min(mean(task_gains(complete(pairs))), mean(task_gains(against_gain(pairs))))
    return gain > 0 and round(gain, 9) >= min_gain


def too_many_broken(pairs: Iterable[Pair], grace: int = 0) -> bool:
    """Whether either side broke too often. Each task weighs the same, however often it was rerun."""
    groups = by_task(Reading(pair.task, pair.before is None, pair.after is None) for pair in pairs).values()
    before = fsum(mean([reading.before for reading in group]) for group in groups)
    after = fsum(mean([reading.after for reading in group]) for group in groups)
    return max(before, after) > BROKEN_SHARE * len(groups) + grace
