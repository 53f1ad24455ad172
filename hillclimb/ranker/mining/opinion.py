"""A second opinion on each case, from all of its words and the other cases' verdicts.

A keyword that was right ten times by luck matches cases that otherwise look like any others. One that means its bucket
matches cases that look like that bucket's anyway. The record alone cannot tell the two apart.
"""

import numpy as np

from hillclimb.ranker.mining.index import Index
from hillclimb.ranker.mining.table import Floats, Mask, largest

_MAX_CASES = 2700  # the work grows with the cube of this
_MAX_TERMS = 4000
_TITLE_WEIGHT = 1.6
_RARITY_POWER = 0.3
_RIDGE = 1.0
_SHARPNESSES = (1, 2, 3, 4, 6, 9, 13, 20)


class Opinions:
    """Kernel ridge regression, which tells without refitting what it would say of a case left out."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._likeness = _likeness(index) if index.size <= _MAX_CASES else None

    def among(self, cases: Mask) -> Floats | None:
        """For each of those cases and each bucket, the chance that it belongs there. None if there are too many."""
        if self._likeness is None or not cases.any():
            return None
        wants = self._index.wants[cases]
        truth = np.eye(len(self._index.shares))[wants]
        inverse = np.linalg.inv(self._likeness[np.ix_(cases, cases)] + _RIDGE * np.eye(len(wants)))
        scores = truth - inverse @ truth / np.diag(inverse)[:, None]
        tried = (_softmax(sharpness * scores) for sharpness in _SHARPNESSES)
        chances = np.zeros((len(cases), truth.shape[1]))
        chances[cases] = max(tried, key=lambda guess: np.log(guess[np.arange(len(wants)), wants]).sum())
        return chances


def _likeness(index: Index) -> Floats:
    """For each two cases, the cosine of their terms, plus a constant that stands for the buckets' shares."""
    uses = index.cases_of.lengths
    is_whole = np.array([not term.phrase.endswith("*") for term in index.terms])
    terms = largest(uses * is_whole * (1.0 + 2 * index.in_title), _MAX_TERMS)
    weights = np.log(index.size / uses[terms]) ** _RARITY_POWER * np.where(index.in_title[terms], _TITLE_WEIGHT, 1)
    hits = index.cases_of.take(terms)
    vectors = np.zeros((index.size, len(terms)), np.float32)
    vectors[hits.columns, hits.rows] = weights[hits.rows]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    return np.asarray(vectors @ vectors.T + 0.1)


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
