"""Tell whether the cases change over time, in which case the next ones may be unlike any so far."""

from collections.abc import Sequence

import numpy as np

from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.candidates import Candidates
from hillclimb.ranker.mining.index import Floats, Ints, Mask, TermIndex


def is_drifting(index: TermIndex, verdicts: Sequence[str]) -> bool:
    """Whether equal periods differ in their mix of buckets, or in their words."""
    names, numbers = np.unique(verdicts or [""], return_inverse=True)
    buckets = np.array(
        [np.bincount(part, minlength=len(names)) for part in np.array_split(numbers, tuning.DRIFT_PERIODS)]
    )
    freedom = (buckets.shape[1] - 1) * (tuning.DRIFT_PERIODS - 1)
    # With many buckets, an excess that chance seldom gives can still be too small to matter.
    excess = max(tuning.DRIFT_DEVIATIONS * np.sqrt(2 * freedom), tuning.DRIFT_EXCESS * freedom)
    if freedom and _pearson(buckets).sum() > freedom + excess:
        return True
    # A new source of items shows in the words first.
    told = ~index.is_retold
    periods = (np.cumsum(told) - 1) * tuning.DRIFT_PERIODS // told.sum()
    uses = np.array([index.counts(told & (periods == n)) for n in range(tuning.DRIFT_PERIODS)])
    uses = uses[:, (uses.sum(axis=0) >= tuning.DRIFT_MIN_USES) & index.is_text]
    freedom = uses.shape[1] * (tuning.DRIFT_PERIODS - 1)
    return bool(freedom and _pearson(uses).sum() > tuning.DRIFT_UNEVENNESS * freedom + np.sqrt(2 * freedom))


def lasting(candidates: Candidates) -> Mask:
    """Keywords that were right in each third of the time, name their bucket, or match items that recur.

    Any other, or one with two phrases, may be precise only because one source, for a while, sent items of one bucket.
    """
    cases = candidates.index.corpus.cases
    thirds = np.array([candidates.scores_on(third)[0] for third in np.array_split(np.arange(len(cases)), 3)])
    recurring = candidates.scores_on(np.flatnonzero([case.recurs for case in cases]))[0]
    # That the items in a range recur speaks for their words, and not for the range.
    recurs = (2 * recurring > thirds.sum(axis=0)) & ~candidates.is_bare_range
    is_steady = thirds.all(axis=0) | candidates.echoes | recurs
    return np.asarray(is_steady & ~candidates.has_two_phrases)


def _pearson(counts: Ints) -> Floats:
    """For each column, Pearson's statistic for its being spread over the rows as the others are."""
    expected = np.outer(counts.sum(axis=1) + 1e-9, counts.sum(axis=0)) / counts.sum()
    return np.asarray(((counts - expected) ** 2 / expected).sum(axis=0))
