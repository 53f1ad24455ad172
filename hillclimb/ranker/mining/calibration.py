"""Learns how much of a keyword's apparent precision survives on other cases.

The best of thousands of candidates owe part of their record to luck, and how much depends on the data: little where
words decide the bucket, nearly all where they do not. So the search is rehearsed on part of the cases, and a logistic
regression learns from the rest how to correct a record. The longer the record, the less it is corrected.
"""

from collections.abc import Sequence

import numpy as np

from hillclimb.ranker.mining.candidates import Candidates
from hillclimb.ranker.mining.table import Floats, Ints

# What each of `_features` adds to the log odds of a short record, before any evidence.
_PRIOR = {
    "constant": 0.3,
    "its own log odds": -0.5,
    "the second opinion": 0.5,
    "long items": -0.2,
    "a pair": -0.2,
    "in the title": 0.1,
    "names its bucket": 0.8,
    "a blemish": -0.7,
    "a common bucket": -0.2,
}
_PRIOR_STRENGTH = 10.0
_NEWTON_STEPS = 10
_LONG_RECORD = 30  # moves, at which a record gets half of the correction
_USUAL_OPINION = 2.0  # in log odds, among candidates; having no opinion counts as this
_FOCUS = 4  # the fit matters for the candidates that might be taken, so their precision weighs with this power
_MORE_CASES = 0.3  # the real search has half as many cases again as a rehearsal, and so does a little better

# Earlier passes took the keywords that held up on every part of the cases, so a rehearsal on what they left is too
# gloomy, most of all on few, short items. This share of the correction is waived, once so many moves are spare.
_TRUST, _SPARSE_TRUST = (0.3, 25), (0.7, 5)


class Calibration:
    def __init__(self, rehearsals: Sequence[Candidates], *, spare: float, sparse: bool) -> None:
        """Each rehearsal is judged on the cases that it was not found among."""
        records = [found.scores(found.among) for found in rehearsals]
        features = np.vstack([_features(found, record) for found, record in zip(rehearsals, records, strict=True)])
        right, moved = np.hstack(records)[:2]
        promise = ((right + 0.5) / (moved + 4)) ** _FOCUS
        outcomes = np.hstack([found.scores(~found.among)[:2] * _independence(found) for found in rehearsals])
        weights = _fit(features, _odds(right, moved), *(outcomes * promise * len(promise) / (promise.sum() or 1)))
        weights[0] += _MORE_CASES
        most, enough = _SPARSE_TRUST if sparse else _TRUST
        self._weights = weights * (1 - most * min(max(spare / enough, 0), 1))

    def precision(self, found: Candidates, scores: Floats, chosen: Ints | slice = slice(None)) -> Floats:
        """The precision to expect on new cases, of each candidate or of those chosen."""
        return _sigmoid(_odds(*scores[:2, chosen]) + _features(found, scores, chosen) @ self._weights)


def _odds(right: Floats, moved: Floats) -> Floats:
    return np.asarray(np.log((right + 0.5) / (moved - right + 0.5)))


def _features(found: Candidates, scores: Floats, chosen: Ints | slice = slice(None)) -> Floats:
    right, moved, support, length = scores[:, chosen]
    opinion = (_odds(np.clip(support, 0, moved), moved) - _USUAL_OPINION) * found.has_opinion
    columns = [np.ones(len(right)), _odds(right, moved), opinion, length / np.maximum(moved, 1), found.traits[chosen]]
    return np.asarray(np.column_stack(columns) * (_LONG_RECORD / (moved + _LONG_RECORD))[:, None])


def _independence(found: Candidates) -> Floats:
    """Weights that keep a hundred variants of one keyword from counting as a hundred witnesses."""
    hits = found.hits.where(~found.among[found.hits.columns])
    sharing = np.bincount(hits.columns)[hits.columns]
    return np.bincount(hits.rows, sharing**-0.5, hits.height) / np.maximum(hits.lengths, 1)


def _fit(features: Floats, odds: Floats, right: Floats, moved: Floats) -> Floats:
    """Binomial regression by Newton's method, drawn toward the prior."""
    prior = np.array(list(_PRIOR.values()))
    weights = prior.copy()
    for _ in range(_NEWTON_STEPS):
        expected = _sigmoid(odds + features @ weights)
        slope = features.T @ (right - moved * expected) - _PRIOR_STRENGTH * (weights - prior)
        curvature = (features.T * moved * expected * (1 - expected)) @ features
        step = np.linalg.solve(curvature + _PRIOR_STRENGTH * np.eye(len(prior)), slope)
        weights += step / max(1, np.abs(step).max())  # a full step can overshoot from far off
    return weights


def _sigmoid(values: Floats) -> Floats:
    return np.asarray((1 + np.tanh(values / 2)) / 2)
