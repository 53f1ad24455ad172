"""Chooses keywords for a held-out test: a greedy cover, by what each is expected to do on new cases."""

from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np

from hillclimb.proof.stats import at_most, by_luck
from hillclimb.ranker.mining.calibration import Calibration, scores
from hillclimb.ranker.mining.candidates import MIN_RIGHT, Term, candidates_of
from hillclimb.ranker.mining.corpus import Candidate
from hillclimb.ranker.mining.drift import is_drifting
from hillclimb.ranker.mining.forecast import Forecast
from hillclimb.ranker.mining.selection import Selection

_REHEARSAL_SHARE = 2 / 3
_SHORTLIST = 400  # only so many of the best are counted again after each pick
_MAX_FLUKES = 0.5  # how many of all the terms may be expected to do as well as a keyword by luck alone
_MAX_DECAY = 0.05  # a keyword is fading if, at the floor, its newer cases would be this bad less often than this

# Error rates, as multiples of the rate that the floor allows.
_SEEN_ERRORS = 1.3  # the most that a keyword may show on the exploring cases
_REHEARSED_ERRORS = 2.0  # wider, so that the calibration sees both sides of that limit
_BREAK_EVENS = (4.0, 2.5, 1.5, 0.8)  # where a keyword stops being worth having, from bold to wary


def promising(start: Selection, terms: Sequence[Term], floor: float, *, spare: float, scale: float) -> list[Candidate]:
    """The keywords to add to `start` that best trade right moves against the risk of failing the test.

    Each case of its corpus stands for `scale` exploring cases.
    """
    cover = _Cover(start, terms, floor)
    best: list[Candidate] = []
    best_value = 0.0
    # A keyword that leans on the others' precision is the first to fail when its bucket grows rare.
    for break_even in _BREAK_EVENS[-1:] if is_drifting(start.corpus.cases) else _BREAK_EVENS:
        for picks, forecast in cover.grow(break_even * (1 - floor), scale):
            if (value := forecast.value(floor, spare)) > best_value:
                best, best_value = picks, value
    return best


class _Cover:
    def __init__(self, start: Selection, terms: Sequence[Term], floor: float) -> None:
        corpus = start.corpus
        self._start = start
        self._floor = floor
        self._min_precision = 1 - _SEEN_ERRORS * (1 - floor)
        self._max_luck = _MAX_FLUKES / max(len(terms), 1)

        oldest = int(len(corpus.cases) * _REHEARSAL_SHARE)
        self._older = (1 << oldest) - 1
        rehearsed = candidates_of(corpus, terms, oldest=oldest, min_precision=1 - _REHEARSED_ERRORS * (1 - floor))
        self._calibration = Calibration(corpus, rehearsed, self._older)

        found = candidates_of(corpus, terms, oldest=len(corpus.cases), min_precision=self._min_precision)
        self._candidates = [candidate for candidate in found if start.admits(candidate)]
        self._traits = self._calibration.traits(self._candidates)
        self._costs = np.array([len(candidate.keyword.phrases) for candidate in self._candidates])
        self._scores = scores(corpus, self._candidates, start.open)

    def grow(self, break_even: float, scale: float) -> Iterator[tuple[list[Candidate], Forecast]]:
        """Ever longer lists, each adding the keyword worth most per phrase. One that errs at `break_even` has none."""
        selection, forecast = copy(self._start), Forecast()
        picks: list[Candidate] = []
        live = everyone = np.arange(len(self._candidates))
        right, moved = self._scores
        while True:
            precision = self._calibration.precision(self._traits[live], right, moved)
            worth = moved * (break_even - (1 - precision)) / self._costs[live]
            eligible = np.flatnonzero((worth > 0) & (right >= MIN_RIGHT) & (right >= self._min_precision * moved))
            ranking = eligible[np.argsort(-worth[eligible], kind="stable")]
            best = next((n for n in ranking if self._is_sound(selection, self._candidates[live[n]])), None)
            if best is not None:
                picks = [*picks, self._candidates[live[best]]]
                forecast = forecast.adding(moved[best] * scale, precision[best])
                yield picks, forecast
                selection.take(picks[-1])
                live = live[np.sort(ranking[:_SHORTLIST])]
            elif live is not everyone and selection.room:  # the shortlist has run dry
                live = everyone
            else:
                return
            right, moved = scores(selection.corpus, [self._candidates[n] for n in live], selection.open)

    def _is_sound(self, selection: Selection, candidate: Candidate) -> bool:
        """Whether it is still in use and right on the newer cases, and beats chance on those left open."""
        if not selection.admits(candidate):
            return False
        corpus, left = selection.corpus, selection.open
        right, moved = corpus.score(candidate, left & ~self._older)
        if not right or at_most(right, moved, self._floor) < _MAX_DECAY:
            return False
        wanted = (corpus.wanting[candidate.keyword.bucket] & left).bit_count()
        return by_luck(*corpus.score(candidate, left), wanted, left.bit_count()) <= self._max_luck
