"""Chooses keywords for a held-out test: a greedy cover by what each is expected to do on new cases."""

from collections.abc import Sequence

import numpy as np

from hillclimb.proof.stats import by_luck
from hillclimb.ranker.mining.calibration import Calibration
from hillclimb.ranker.mining.candidates import MIN_RIGHT, Term, candidates_of
from hillclimb.ranker.mining.corpus import Candidate
from hillclimb.ranker.mining.selection import Selection

_REHEARSAL_SHARE = 2 / 3
_REHEARSAL_SLACK = 0.1
_SHORTLIST = 600
_MAX_LUCK = 0.01
_BREAK_EVEN = 2.0
_WORST = 1.2
_MEAN = 0.7
_OBS = 0.0


def take_promising(selection: Selection, terms: Sequence[Term], floor: float) -> int:
    """Returns how many candidates it weighed."""
    corpus = selection.corpus
    oldest = int(len(corpus.cases) * _REHEARSAL_SHARE)
    rehearsed = candidates_of(corpus, terms, oldest=oldest, min_precision=floor - _REHEARSAL_SLACK)
    calibration = Calibration(corpus, rehearsed, older=(1 << oldest) - 1)
    candidates = candidates_of(corpus, terms, oldest=len(corpus.cases), min_precision=floor - _OBS)
    weighed = len(candidates)
    allowed = 1 - floor
    spare = 0.0
    while candidates := [candidate for candidate in candidates if selection.admits(candidate)]:
        right, moved = np.array([corpus.score(candidate, selection.open) for candidate in candidates]).T
        errors = 1 - calibration.precision(candidates, selection.open)
        worth = moved * (_BREAK_EVEN * allowed - errors) / [len(c.keyword.phrases) for c in candidates]
        saved = moved * (_MEAN * allowed - errors)
        fit = (
            (right >= MIN_RIGHT)
            & (right >= (floor - _OBS) * moved)
            & (errors <= _WORST * allowed)
            & (spare + saved >= 0)
        )
        ranking = np.argsort(-worth, kind="stable")
        best = next((n for n in ranking if fit[n] and _is_telling(selection, candidates[n])), None)
        if best is None:
            break
        selection.take(candidates[best])
        spare += saved[best]
        candidates = [candidates[n] for n in sorted(ranking[:_SHORTLIST])]
    return weighed


def _is_telling(selection: Selection, candidate: Candidate) -> bool:
    """Where nearly every case belongs in one bucket, any word at all is precise."""
    corpus = selection.corpus
    wanted = corpus.wanting[candidate.keyword.bucket].bit_count()
    return by_luck(*corpus.score(candidate, selection.open), wanted, len(corpus.cases)) <= _MAX_LUCK
