"""How likely each case is to belong in each bucket, from all of its words and the other cases' verdicts.

A keyword that was right ten times by luck matches cases that otherwise look like any others. One that means its
bucket matches cases that look like that bucket's anyway. Its record alone cannot tell the two apart.
"""

import numpy as np

from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.index import Floats, Mask, TermIndex, largest

_SHARPNESSES = (1, 2, 3, 4, 6, 9, 13, 20)  # the one that best fits the verdicts is used


def ridge_scores(index: TermIndex, *, with_fields: bool = False) -> Floats | None:
    """A row for each case and a column for each bucket, or None if there are too many cases.

    Kernel ridge regression, which tells without refitting what it would say of a judged case left out.
    """
    if index.size > tuning.MAX_RIDGE_CASES:
        return None
    vectors = _vectors(index, index.ends < 2 if with_fields else index.is_text)
    judged = index.is_judged & (with_fields | ~index.is_retold)
    likeness = vectors @ vectors[judged].T + 0.1  # the constant stands for the buckets' shares
    wants = index.wants[judged]
    truth = np.eye(len(index.shares))[wants]
    inverse = np.linalg.inv(likeness[judged] + np.eye(len(wants), dtype=np.float32))
    weights = inverse @ truth
    scores = likeness @ weights
    scores[judged] = truth - weights / np.diag(inverse)[:, None]
    tried = (_softmax(sharpness * scores) for sharpness in _SHARPNESSES)
    return max(tried, key=lambda guess: np.log(guess[judged, wants]).sum())


def _vectors(index: TermIndex, among: Mask) -> Floats:
    """Each case's terms, weighted by rarity and scaled to length one."""
    uses = index.cases_of.lengths
    is_whole = np.array([not term.phrase.endswith("*") for term in index.terms])
    terms = largest(uses * is_whole * (1.0 + 2 * index.in_title))
    terms = terms[among[terms]][: tuning.MAX_RIDGE_TERMS]
    weights = np.log(index.size / uses[terms]) ** tuning.RARITY_POWER * np.where(
        index.in_title[terms], tuning.TITLE_WEIGHT, 1
    )
    # A number is in half of its field's ranges, and together they count as one word.
    is_range = index.ends[terms] > 0
    subjects = index.subjects[terms[is_range]]
    weights[is_range] /= np.sqrt(np.bincount(subjects)[subjects] / 2)
    hits = index.cases_of.take(terms)
    vectors = np.zeros((index.size, len(terms)), np.float32)
    vectors[hits.columns, hits.rows] = weights[hits.rows]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    return np.asarray(vectors)


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
