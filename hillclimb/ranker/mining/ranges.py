"""The ranges worth counting in a field of numbers. Their ends are round, and are chosen without seeing a verdict."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, Decimal
from itertools import pairwise

from hillclimb.ranker.fields import plain
from hillclimb.ranker.mining import tuning
from hillclimb.types import Condition

Measure = tuple[Decimal, int]  # a number, and the case that has it


def ranges_in(name: str, measures: Sequence[Measure], *, two_sided: bool) -> Iterator[tuple[Condition, list[int]]]:
    """Each with its cases. Those with one end come first."""
    ordered = sorted(measures)
    numbers, cases = [number for number, _ in ordered], [case for _, case in ordered]
    lows, highs = _ends(numbers, tuning.RANGE_STEPS)
    finer_lows, finer_highs = _ends(numbers, tuning.THRESHOLD_STEPS)
    for start, low in (lows | finer_lows | lows).items():  # the rounder come first, and keep their place
        yield Condition(name, min=low), cases[start:]
    for stop, high in (highs | finer_highs | highs).items():
        yield Condition(name, max=high), cases[:stop]
    for start, low in lows.items() if two_sided else ():
        for stop, high in highs.items():
            if start < stop and numbers[start] < numbers[stop - 1]:
                yield Condition(name, min=low, max=high), cases[start:stop]


def _ends(numbers: Sequence[Decimal], parts: int) -> tuple[dict[int, str], dict[int, str]]:
    """A lower and an upper end in each of some equal parts of the sorted numbers, by the place where it cuts them."""
    steps = list(pairwise(sorted({*numbers[:: max(tuning.MIN_RIGHT, len(numbers) // parts)], numbers[-1]})))
    return (
        {bisect_left(numbers, end): plain(end) for end in (roundest(low, high) for low, high in steps)},
        {bisect_right(numbers, end): plain(end) for end in (-roundest(-high, -low) for low, high in steps)},
    )


def roundest(low: Decimal, high: Decimal) -> Decimal:
    """The number above `low`, and up to `high`, that has the fewest digits. One that ends in 5 goes before others."""
    if low < 0 <= high:
        return Decimal(0)
    top = max(abs(low), abs(high)).adjusted()
    for exponent in range(top + 1, top - 20, -1):
        for unit in (Decimal(10).scaleb(exponent - 1), Decimal(5).scaleb(exponent - 1)):
            first = (low / unit).to_integral_value(ROUND_CEILING) * unit
            if low < (above := first if first > low else first + unit) <= high:
                return above
    return high


def is_counter(numbers: Sequence[Decimal]) -> bool:
    """Whether numbers that are oldest first only grow, as a build's number does. A range of those is a period."""
    third = len(numbers) // 3
    oldest, newest = sorted(numbers[:third]), sorted(numbers[len(numbers) - third :])
    return third >= tuning.MIN_RIGHT and oldest[third * 9 // 10] < newest[third // 10]
