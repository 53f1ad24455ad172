"""Learns how much of a keyword's apparent precision survives on later cases.

The best of thousands of candidates owe part of their record to luck, and how much depends on the data: little where
words decide the bucket, nearly all where they do not. So the search is rehearsed on the older cases, and a logistic
regression learns from the newer ones what a record is worth.
"""

from collections.abc import Sequence
from math import log

import numpy as np
from numpy.typing import NDArray

from hillclimb.ranker.mining.corpus import Candidate, Corpus

Floats = NDArray[np.float64]

_PRIOR = np.array([-0.5, 0.5, 0.0, 0.0, 0.0, 0.0])  # the weights before any evidence: a record is worth little
_PRIOR_STRENGTH = 1.0
_NEWTON_STEPS = 25


class Calibration:
    def __init__(self, corpus: Corpus, rehearsed: Sequence[Candidate], older: int) -> None:
        """`rehearsed` are candidates that were found on the set `older` alone."""
        self._corpus = corpus
        self._weights = _PRIOR
        if rehearsed:
            right, moved = np.array([corpus.score(candidate, corpus.everything & ~older) for candidate in rehearsed]).T
            self._weights = _fit(self._features(rehearsed, older), right, moved)

    def precision(self, candidates: Sequence[Candidate], among: int) -> Floats:
        """The precision to expect of each on new cases, given its record on the cases `among`."""
        return _sigmoid(self._features(candidates, among) @ self._weights)

    def _features(self, candidates: Sequence[Candidate], among: int) -> Floats:
        right, moved = np.array([self._corpus.score(candidate, among) for candidate in candidates]).T
        shares = {bucket: self._corpus.share(bucket) for bucket in self._corpus.wanting}
        odds = np.log((right + 0.5) / (moved - right + 0.5))
        return np.column_stack(
            [
                np.ones(len(candidates)),
                odds,
                np.log1p(right) - 2,
                [len(candidate.keyword.phrases) - 1 for candidate in candidates],
                [candidate.keyword.field is not None for candidate in candidates],
                [log(shares[candidate.keyword.bucket] / max(shares.values())) for candidate in candidates],
            ]
        )


def _fit(features: Floats, right: Floats, moved: Floats) -> Floats:
    """Binomial regression by Newton's method, drawn toward the prior."""
    weights = np.zeros_like(_PRIOR)
    for _ in range(_NEWTON_STEPS):
        expected = _sigmoid(features @ weights)
        slope = features.T @ (right - moved * expected) - _PRIOR_STRENGTH * (weights - _PRIOR)
        curvature = (features.T * moved * expected * (1 - expected)) @ features
        weights += np.linalg.solve(curvature + _PRIOR_STRENGTH * np.eye(len(weights)), slope)
    return weights


def _sigmoid(values: Floats) -> Floats:
    return (1 + np.tanh(values / 2)) / 2
