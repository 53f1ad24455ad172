"""Learns how much of a keyword's apparent precision survives on later cases.

The best of thousands of candidates owe part of their record to luck, and how much depends on the data: little where
words decide the bucket, nearly all where they do not. So the search is rehearsed on the older cases, and a logistic
regression learns from the newer ones what a record is worth.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hillclimb.ranker.mining.corpus import Candidate, Corpus

Floats = NDArray[np.float64]

# The weights before any evidence, in the order of `_features`: a record counts, at half its face value.
_PRIOR = np.array([0.0, 0.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0])
_PRIOR_STRENGTH = 1.0
_NEWTON_STEPS = 15


class Calibration:
    def __init__(self, corpus: Corpus, rehearsed: Sequence[Candidate], older: int) -> None:
        """`rehearsed` are candidates that were found on the set `older` alone."""
        self._corpus = corpus
        self._weights = _PRIOR
        if rehearsed:
            features = _features(self.traits(rehearsed), *scores(corpus, rehearsed, older))
            right, moved = scores(corpus, rehearsed, corpus.everything & ~older) * _independence(rehearsed, older)
            self._weights = _fit(features, right, moved)

    def traits(self, candidates: Sequence[Candidate]) -> Floats:
        """What is known of each besides its record: its form, and how common its bucket is."""
        shares = {bucket: self._corpus.share(bucket) for bucket in self._corpus.wanting}
        largest = max(shares.values(), default=1)
        forms = [(len(k.phrases) > 1, " " in k.phrases[0], k.field is not None) for k, _ in candidates]
        return np.column_stack(
            [np.reshape(forms, (-1, 3)), np.log([shares[k.bucket] / largest for k, _ in candidates])]
        )

    def precision(self, traits: Floats, right: Floats, moved: Floats) -> Floats:
        """The precision to expect of each on new cases."""
        return _sigmoid(_features(traits, right, moved) @ self._weights)


def scores(corpus: Corpus, candidates: Sequence[Candidate], among: int) -> Floats:
    """Two rows: each candidate's right moves among those cases, and all its moves."""
    return np.array([corpus.score(candidate, among) for candidate in candidates], dtype=np.float64).reshape(-1, 2).T


def _features(traits: Floats, right: Floats, moved: Floats) -> Floats:
    wrong = moved - right
    odds, rarity, errors = np.log((right + 0.5) / (wrong + 0.5)), 4 / np.sqrt(right + 1), 10 * wrong / (moved + 1e-9)
    return np.column_stack([np.ones(len(right)), odds, rarity, errors, traits])


def _independence(candidates: Sequence[Candidate], among: int) -> Floats:
    """Weights that keep a hundred variants of one keyword from counting as a hundred witnesses.

    The more two candidates overlap, the likelier they are to end at the same case.
    """
    last_cases = [(candidate.hits & among).bit_length() for candidate in candidates]
    sharing = Counter(last_cases)
    return np.array([sharing[case] ** -0.5 for case in last_cases])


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
    return np.asarray((1 + np.tanh(values / 2)) / 2)
