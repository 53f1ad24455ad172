"""Learns how much of a keyword's apparent precision survives on other cases.

The best of thousands of candidates owe part of their record to luck, and how much depends on the data: little where
words decide the bucket, nearly all where they do not. So the search is rehearsed on part of the cases, and a logistic
regression learns from the rest what a record is worth.
"""

from collections.abc import Sequence

import numpy as np

from hillclimb.ranker.mining.candidates import Candidates
from hillclimb.ranker.mining.table import Floats

# The weights before any evidence, in the order of `_features`. A record counts, at about half its face value.
_PRIOR = np.array([0.0, 0.5, 0.2, -0.2, 0.0, -0.1, 0.0, 0.4, 0.2, -0.5, 0.0])
_PRIOR_STRENGTH = 5.0
_NEWTON_STEPS = 8
_LONG_RECORD = 30

_MAX_TRUST = 0.5
_MAX_TRUST_ON_FEW = 0.8  # few cases leave a rehearsal still less to learn from
_SPARE_FOR_MAX_TRUST = 10


class Calibration:
    def __init__(self, rehearsals: Sequence[Candidates], *, spare: float, few: bool) -> None:
        """Each rehearsal is judged on the cases that it was not found among."""
        features = np.vstack([_features(found, *found.scores(found.among)) for found in rehearsals])
        right, moved = np.hstack([found.scores(~found.among) * _independence(found) for found in rehearsals])
        self._weights = _fit(features, right, moved)
        # Earlier passes took the keywords that held up on every part of the cases, so a rehearsal on what they left
        # is too gloomy. The better those did on held-out cases, the nearer to face value a record is taken.
        self._trust = (_MAX_TRUST_ON_FEW if few else _MAX_TRUST) * min(max(spare / _SPARE_FOR_MAX_TRUST, 0), 1)

    def precision(self, found: Candidates, right: Floats, moved: Floats) -> Floats:
        """The precision to expect of each on new cases."""
        rehearsed = _sigmoid(_features(found, right, moved) @ self._weights)
        return np.asarray(rehearsed + self._trust * np.maximum((right + 0.5) / (moved + 1) - rehearsed, 0))


def _features(found: Candidates, right: Floats, moved: Floats) -> Floats:
    wrong = moved - right
    odds, length = np.log((right + 0.5) / (wrong + 0.5)), moved / (moved + _LONG_RECORD)
    rarity, errors = 4 / np.sqrt(right + 1), 10 * wrong / np.maximum(moved, 1)
    return np.column_stack([np.ones(len(right)), odds, odds * length, rarity, errors, found.traits])


def _independence(found: Candidates) -> Floats:
    """Weights that keep a hundred variants of one keyword from counting as a hundred witnesses."""
    hits = found.hits.where(~found.among[found.hits.columns])
    sharing = np.bincount(hits.columns)[hits.columns]
    return np.bincount(hits.rows, sharing**-0.5, hits.height) / np.maximum(hits.lengths, 1)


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
