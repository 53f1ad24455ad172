"""Estimate what keywords will do on cases that did not help choose them."""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from hillclimb.proof.stats import ALPHA, at_most, by_luck
from hillclimb.ranker.mining.candidates import Candidates
from hillclimb.ranker.mining.index import Floats, Ints, Mask, TermIndex

# How many of all the terms may be expected to do as well as a keyword by luck alone. Fewer, until a held-out test has
# shown that words tell anything here.
_MAX_FLUKES = 30.0
_MAX_FIRST_FLUKES = 1.0
_PAIRS_PER_TERM = 20
_MIN_NEWLY_RIGHT = 2

_PERIODS = 6
_DEVIATIONS = 3
_MIN_USES = 2 * _PERIODS
_MAX_UNEVENNESS = 1.1  # over what independent words would show by chance, since they come in clumps

_HELD_OUT_PER_EXPLORING = 0.5
_CALIBRATION_ERROR = 0.018  # how far off an expected precision may be, however many cases it rests on
_SCATTER = 1.3  # over a binomial's variance, since each keyword's own precision is uncertain too
_LUCKY_MOVES = 1.5  # a keyword is also chosen for happening to match many
_MAX_ERRORS = 2.4  # times the rate that the floor allows, however much is spare

_NORMAL = NormalDist()
_Z = _NORMAL.inv_cdf(1 - ALPHA)

# What each of `_features` adds to the log odds of a short record, before any evidence.
_PRIOR = {
    "constant": 0.3,
    "its own log odds": -0.5,
    "the ridge score": 0.5,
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
_USUAL_RIDGE_SCORE = 2.0  # in log odds, among candidates; having no ridge score counts as this
_FOCUS = 4  # the fit matters for the candidates that might be taken, so their precision weighs with this power
_MORE_CASES = 0.3  # the real search has half as many cases again as a rehearsal, and so does a little better

# Earlier passes took the keywords that held up on every part of the cases, so a rehearsal on what they left is too
# gloomy, most of all on few, short items. This share of the correction is waived, once so many moves are spare.
_TRUST, _SPARSE_TRUST = (0.3, 25), (0.7, 5)


class Calibration:
    """Learns how much of a keyword's apparent precision survives on other cases.

    The best of thousands of candidates owe part of their record to luck, and how much depends on the data: little
    where words decide the bucket, nearly all where they do not. So the search is rehearsed on part of the cases, and
    a logistic regression learns from the rest how to correct a record. The longer the record, the less it is
    corrected.
    """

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
    ridge_score = (_odds(np.clip(support, 0, moved), moved) - _USUAL_RIDGE_SCORE) * found.has_ridge_score
    columns = [
        np.ones(len(right)),
        _odds(right, moved),
        ridge_score,
        length / np.maximum(moved, 1),
        found.traits[chosen],
    ]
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


class Soundness:
    """Rules out the keywords whose record, however good, is no promise about later cases."""

    def __init__(self, index: TermIndex, candidates: Candidates, floor: float, spare: float, *, drifting: bool) -> None:
        self._index, self._candidates, self._floor, self._drifting = index, candidates, floor, drifting
        self._max_flukes = _MAX_FLUKES if spare > 0 else _MAX_FIRST_FLUKES

    def holds(self, number: int, left: Mask) -> bool:
        """Whether that candidate is in use, is not clearly under the floor on the cases `left`, and beats chance."""
        index, hits = self._index, self._candidates.hits.row(number)
        wanted = left & (index.wants == self._candidates.buckets[number])
        right, moved = (np.bincount(index.thirds[hits[cases[hits]]], minlength=3).tolist() for cases in (wanted, left))
        rivals = len(index.terms) * (_PAIRS_PER_TERM if self._candidates.is_pair[number] else 1)
        return (
            right[-1] > 0
            and (not self._drifting or self._lasts(number, right, moved))
            and at_most(right[-1], moved[-1], self._floor) >= ALPHA
            and at_most(sum(right), sum(moved), self._floor) >= ALPHA
            and min(by_luck(sum(right), sum(moved), int(wanted.sum()), int(left.sum())), self._luck_alone(number))
            <= self._max_flukes / rivals
        )

    def _luck_alone(self, number: int) -> float:
        """Once one bucket is all that is left, any word is right there. Only a record on all cases tells."""
        index, hits = self._index, self._candidates.hits.row(number)
        wanted = index.wants == self._candidates.buckets[number]
        right = int(wanted[hits].sum())
        return by_luck(right, len(hits), int(wanted.sum()), index.size) if right >= self._floor * len(hits) else 1

    def _lasts(self, number: int, right: list[int], moved: list[int]) -> bool:
        """Whether it is about its bucket, and not about a source of items that for a while sent only that bucket.

        A form's words mark a source, a second phrase often narrows a keyword to one, and a word that was not in use
        from the start may be one's name. A word of the bucket's own name is above that last suspicion.
        """
        found = self._candidates
        if found.is_pair[number] or self._index.is_printed[found.firsts[number]]:
            return False
        # It must meet the floor even if its bucket becomes half as common.
        if sum(right) / 2 < self._floor * (sum(moved) - sum(right) / 2):
            return False
        is_established = all(right) or (found.echoes[number] > 0 and right[-2] > 0)
        return is_established and right[-1] >= max(_MIN_NEWLY_RIGHT, self._floor * moved[-1])


def is_drifting(index: TermIndex) -> bool:
    """Tells whether the cases change over time, in which case the next ones may be unlike any so far.

    Whether equal periods differ in their mix of buckets, or in their words.
    """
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


class Forecast(NamedTuple):
    """Expected counts on the held-out side."""

    right: float = 0.0
    moved: float = 0.0
    blind: float = 0.0  # the right moves that as many blind ones would make

    def adding(self, moved: float, precision: float, share: float) -> "Forecast":
        """With a keyword that moves so many exploring cases, to a bucket that has this share of them."""
        moved = (moved - _LUCKY_MOVES) * _HELD_OUT_PER_EXPLORING
        return Forecast(self.right + moved * precision, self.moved + moved, self.blind + moved * share)

    def surplus(self, floor: float) -> float:
        return self.right - floor * self.moved

    def chance(self, floor: float, spare: float) -> float:
        """The chance that it meets the floor pooled with `spare`, is not clearly under it, and beats blind moves."""
        wrong = self.moved - self.right
        if wrong > _MAX_ERRORS * (1 - floor) * self.moved:
            return 0.0
        spread = sqrt(_SCATTER * wrong * self.right / self.moved + (self.moved * _CALIBRATION_ERROR) ** 2) + 1e-9
        tolerated = _Z * sqrt(self.moved * floor * (1 - floor))
        is_precise = _NORMAL.cdf((self.surplus(floor) + min(spare, tolerated)) / spread)

        share = self.blind / self.moved
        needed = self.blind + _Z * sqrt(self.blind * (1 - share)) + 0.5
        is_no_fluke = _NORMAL.cdf((self.right - needed) / sqrt(self.right * (1 - share) ** 2 + wrong * share**2 + 1e-9))
        return is_precise * is_no_fluke
