"""Chooses keywords for a held-out test: a greedy cover, by what each is expected to do on new cases."""

from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np

from hillclimb.ranker.mining.calibration import Calibration
from hillclimb.ranker.mining.candidates import Candidates
from hillclimb.ranker.mining.corpus import Candidate
from hillclimb.ranker.mining.drift import is_drifting
from hillclimb.ranker.mining.forecast import Forecast
from hillclimb.ranker.mining.index import Index
from hillclimb.ranker.mining.selection import Selection
from hillclimb.ranker.mining.soundness import Soundness
from hillclimb.ranker.mining.style import Style
from hillclimb.ranker.mining.table import largest
from hillclimb.ranker.mining.terms import MIN_RIGHT, Term

_FEW_CASES = 3000  # with fewer, one rehearsal is too noisy, and three are cheap

# Error rates, as multiples of the rate that the floor allows.
_SEEN_ERRORS = 2.5  # the most that a keyword may show on the cases left to it
_SEARCHED_ERRORS = 3.0  # wider, since an earlier keyword may take its wrong cases away
_BREAK_EVENS = (5.0, 3.0, 2.0, 1.4, 1.0)  # where a keyword stops being worth having, from bold to wary


def promising(start: Selection, terms: Sequence[Term], floor: float, *, spare: float, scale: float) -> list[Candidate]:
    """The keywords to add to `start` that best trade right moves against the risk of failing the test.

    Each case of its corpus stands for `scale` exploring cases.
    """
    if not terms or not start.corpus.wanting:
        return []
    index = Index(start.corpus, terms)
    drifting = is_drifting(index)
    cover = _Cover(start, index, floor, spare, drifting=drifting)
    best: list[Candidate] = []
    best_value = 0.0
    # A keyword that leans on the others' precision is the first to fail when its bucket grows rare.
    for break_even in _BREAK_EVENS[-1:] if drifting else _BREAK_EVENS:
        for picks, forecast in cover.grow(break_even * (1 - floor), scale):
            if (value := forecast.value(floor, spare)) > best_value:
                best, best_value = picks, value
    return best


class _Cover:
    def __init__(self, start: Selection, index: Index, floor: float, spare: float, *, drifting: bool) -> None:
        self._start, self._floor = start, floor
        self._open = np.array([bit == "1" for bit in reversed(f"{start.open:0{index.size}b}")])

        style, min_precision = Style(index), 1 - _SEARCHED_ERRORS * (1 - floor)
        self._found = found = Candidates(index, style, np.ones(index.size, bool), min_precision)
        self._costs = style.handicap[found.firsts] + found.is_pair * style.handicap[found.seconds]
        self._soundness = Soundness(index, found, floor, spare, drifting=drifting)

        few = index.size < _FEW_CASES
        left_out = (0, 1, 2) if few and not drifting else (2,)
        rehearsals = [Candidates(index, style, index.thirds != third, min_precision) for third in left_out]
        self._calibration = Calibration(rehearsals, spare=0 if drifting else spare, few=few)

    def grow(self, break_even: float, scale: float) -> Iterator[tuple[list[Candidate], Forecast]]:
        """Ever longer lists, each adding the keyword worth most per phrase. One that errs at `break_even` has none."""
        found, selection, left = self._found, copy(self._start), self._open.copy()
        picks: list[Candidate] = []
        forecast = Forecast()
        right, moved = found.scores(left)
        untried = np.ones(len(right), bool)
        while True:
            precision = self._calibration.precision(found, right, moved)
            worth = moved * (break_even - (1 - precision)) / self._costs
            is_precise = (right >= MIN_RIGHT) & (moved - right <= _SEEN_ERRORS * (1 - self._floor) * moved)
            eligible = np.flatnonzero(untried & is_precise & (worth > 0) & (1 + found.is_pair <= selection.room))
            for best in eligible[largest(worth[eligible])]:
                untried[best] = False
                if self._soundness.holds(best, left) and selection.admits(candidate := found[best]):
                    break
            else:
                return
            picks, forecast = [*picks, candidate], forecast.adding(moved[best] * scale, precision[best])
            yield picks, forecast

            selection.take(candidate)
            before = left.copy()
            left[found.hits.row(best)] = False
            right, moved = (right, moved) - found.scores(before & ~left)
