"""A greedy cover of the cases, by what each keyword is expected to do on new ones."""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np

from hillclimb.ranker.mining.calibration import Calibration
from hillclimb.ranker.mining.candidates import Candidates
from hillclimb.ranker.mining.corpus import Candidate
from hillclimb.ranker.mining.forecast import Forecast
from hillclimb.ranker.mining.index import Index
from hillclimb.ranker.mining.opinion import Opinions
from hillclimb.ranker.mining.selection import Selection
from hillclimb.ranker.mining.soundness import Soundness
from hillclimb.ranker.mining.style import Style
from hillclimb.ranker.mining.table import Floats, Mask, largest
from hillclimb.ranker.mining.terms import MIN_RIGHT

_FEW_CASES = 3000  # with fewer, one rehearsal is too noisy, and three are cheap
_PRINTED_COST = 1.5  # a form's heading is the last resort

# Error rates, as multiples of the rate that the floor allows.
_SEEN_ERRORS = 2.5  # the most that a keyword may show on the cases left to it
_SEARCHED_ERRORS = 4.5  # on all cases, for one that leans on earlier keywords to take its wrong cases away


class Temper(NamedTuple):
    """What a cover looks for in its next keyword."""

    break_even: float  # the errors at which one stops being worth having, as a multiple of what the floor allows
    broadest_first: bool  # otherwise the surest


class Step(NamedTuple):
    candidate: Candidate
    phrases: int  # spent so far
    forecast: Forecast  # for all the keywords so far


class Cover:
    def __init__(self, start: Selection, index: Index, floor: float, spare: float, *, drifting: bool) -> None:
        self._start, self._index, self._floor = start, index, floor
        self._open = np.array([bit == "1" for bit in reversed(f"{start.open:0{index.size}b}")])

        style, opinions, min_precision = Style(index), Opinions(index), 1 - _SEARCHED_ERRORS * (1 - floor)
        self._found = found = Candidates(index, style, opinions, np.ones(index.size, bool), min_precision)
        self._costs = style.handicap[found.firsts] + found.is_pair * style.handicap[found.seconds]
        self._costs[index.is_printed[found.firsts]] *= _PRINTED_COST
        self._soundness = Soundness(index, found, floor, spare, drifting=drifting)

        few = index.size < _FEW_CASES
        left_out = (0, 1, 2) if few and not drifting else (2,)
        rehearsals = [Candidates(index, style, opinions, index.thirds != third, min_precision) for third in left_out]
        self._calibration = Calibration(rehearsals, spare=0 if drifting else spare, sparse=few and not index.is_wordy)
        self._scores = found.scores(self._open)

    def grow(self, temper: Temper, room: int, scale: float, *, may_lean: bool) -> Iterator[Step]:
        """Keyword after keyword, up to `room` phrases. Each case stands for `scale` exploring cases.

        Unless they `may_lean` on the earlier ones, each must also be precise by itself.
        """
        found, selection, left, scores = self._found, copy(self._start), self._open.copy(), self._scores.copy()
        selection.room, forecast = room, Forecast()
        precision = self._calibration.precision(found, scores)
        untried = self._is_precise(*scores[:2]) | may_lean
        while True:
            right, moved = scores[:2]
            worth = self._worth(temper, moved, precision)
            eligible = np.flatnonzero(untried & self._is_precise(right, moved) & (worth > 0))
            for best in eligible[largest(worth[eligible])]:
                untried[best] = False
                if self._soundness.holds(best, left) and selection.admits(candidate := found[best]):
                    break
            else:
                return
            selection.take(candidate)
            forecast = forecast.adding(moved[best] * scale, precision[best], self._index.shares[found.buckets[best]])
            yield Step(candidate, room - selection.room, forecast)
            if not selection.room:
                return

            taken = found.hits.row(best)
            lost = found.scores_on(taken[left[taken]])
            left[taken] = False
            scores -= lost
            changed = np.flatnonzero(lost[1])
            precision[changed] = self._calibration.precision(found, scores, changed)

    def _is_precise(self, right: Floats, moved: Floats) -> Mask:
        return (right >= MIN_RIGHT) & (moved - right <= _SEEN_ERRORS * (1 - self._floor) * moved)

    def _worth(self, temper: Temper, moved: Floats, precision: Floats) -> Floats:
        margin = temper.break_even * (1 - self._floor) - (1 - precision)
        if temper.broadest_first:
            return np.asarray(margin * moved / self._costs)
        return np.asarray(margin * moved / (moved + 2) / self._costs**0.2)  # size and cost settle only close calls
