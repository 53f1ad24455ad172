"""Tells whether the cases change over time, in which case the next ones may be unlike any so far."""

import numpy as np

from hillclimb.ranker.mining.index import Index
from hillclimb.ranker.mining.table import Floats, Ints

_PERIODS = 6
_DEVIATIONS = 3
_MIN_USES = 2 * _PERIODS
_MAX_UNEVENNESS = 1.1  # over what independent words would show by chance, since they come in clumps


def is_drifting(index: Index) -> bool:
    """Whether equal periods differ in their mix of buckets, or in their words."""
    periods = np.arange(index.size) * _PERIODS // index.size
    buckets = np.array([np.bincount(index.wants[periods == n], minlength=len(index.shares)) for n in range(_PERIODS)])
    buckets = buckets[:, index.shares > 0]
    freedom = (buckets.shape[1] - 1) * (_PERIODS - 1)
    if _pearson(buckets).sum() > freedom + _DEVIATIONS * np.sqrt(2 * freedom):
        return True
    # A new source of items shows in the words first, and still does once rules have evened out the buckets.
    common = index.cases_of.lengths >= _MIN_USES
    uses = np.array([index.counts(periods == n)[common] for n in range(_PERIODS)])
    freedom = uses.shape[1] * (_PERIODS - 1)
    return bool(freedom and _pearson(uses).sum() > _MAX_UNEVENNESS * freedom + np.sqrt(2 * freedom))


def _pearson(counts: Ints) -> Floats:
    """For each column, Pearson's statistic for its being spread over the rows as the others are."""
    expected = np.outer(counts.sum(axis=1) + 1e-9, counts.sum(axis=0)) / counts.sum()
    return np.asarray(((counts - expected) ** 2 / expected).sum(axis=0))
