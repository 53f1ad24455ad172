"""Tells whether the mix of buckets changes over time, in which case the next cases may be unlike any so far."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt

from hillclimb.ranker.cases import Case

_PERIODS = 6
_DEVIATIONS = 3


def is_drifting(cases: Sequence[Case]) -> bool:
    """Pearson's test of whether equal periods hold the same mix, by its normal approximation."""
    totals = Counter(case.want for case in cases)
    counts = Counter((case.want, number * _PERIODS // len(cases)) for number, case in enumerate(cases))
    statistic = sum(
        (counts[want, period] - total / _PERIODS) ** 2 / (total / _PERIODS)
        for want, total in totals.items()
        for period in range(_PERIODS)
    )
    freedom = (len(totals) - 1) * (_PERIODS - 1)
    return statistic > freedom + _DEVIATIONS * sqrt(2 * freedom)
