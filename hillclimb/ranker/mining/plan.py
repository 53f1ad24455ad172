"""Chooses the keywords to show the held-out side, weighing what they clear against what a failure would forfeit."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from hillclimb.ranker.mining.candidates import Candidates, Readability, RidgeScores
from hillclimb.ranker.mining.corpus import MIN_RIGHT, Candidate, Term
from hillclimb.ranker.mining.index import Floats, Mask, TermIndex, largest
from hillclimb.ranker.mining.precision import Calibration, Forecast, Soundness, is_drifting
from hillclimb.ranker.mining.selection import Selection

_FEW_CASES = 3000  # with fewer, one rehearsal is too noisy, and three are cheap
_PRINTED_COST = 1.5  # a form's heading is the last resort

# Error rates, as multiples of the rate that the floor allows.
_SEEN_ERRORS = 2.5  # the most that a keyword may show on the cases left to it
_SEARCHED_ERRORS = 4.5  # on all cases, for one that leans on earlier keywords to take its wrong cases away


class CoverStrategy(NamedTuple):
    """What a cover looks for in its next keyword."""

    break_even: float  # the errors at which one stops being worth having, as a multiple of what the floor allows
    broadest_first: bool  # otherwise the surest


class CoverStep(NamedTuple):
    candidate: Candidate
    phrases: int  # spent so far
    forecast: Forecast  # for all the keywords so far


class Cover:
    """A greedy cover of the cases, by what each keyword is expected to do on new ones."""

    def __init__(self, start: Selection, index: TermIndex, floor: float, spare: float, *, drifting: bool) -> None:
        self._start, self._index, self._floor = start, index, floor
        self._open = np.array([bit == "1" for bit in reversed(f"{start.open:0{index.size}b}")])

        style, ridge, min_precision = Readability(index), RidgeScores(index), 1 - _SEARCHED_ERRORS * (1 - floor)
        self._found = found = Candidates(index, style, ridge, np.ones(index.size, bool), min_precision)
        self._costs = style.handicap[found.firsts] + found.is_pair * style.handicap[found.seconds]
        self._costs[index.is_printed[found.firsts]] *= _PRINTED_COST
        self._soundness = Soundness(index, found, floor, spare, drifting=drifting)

        few = index.size < _FEW_CASES
        left_out = (0, 1, 2) if few and not drifting else (2,)
        rehearsals = [Candidates(index, style, ridge, index.thirds != third, min_precision) for third in left_out]
        self._calibration = Calibration(rehearsals, spare=0 if drifting else spare, sparse=few and not index.is_wordy)
        self._scores = found.scores(self._open)

    def grow(self, strategy: CoverStrategy, room: int, scale: float, *, may_lean: bool) -> Iterator[CoverStep]:
        """Keyword after keyword, up to `room` phrases. Each case stands for `scale` exploring cases.

        Unless they `may_lean` on the earlier ones, each must also be precise by itself.
        """
        found, selection, left, scores = self._found, copy(self._start), self._open.copy(), self._scores.copy()
        selection.room, forecast = room, Forecast()
        precision = self._calibration.precision(found, scores)
        untried = self._is_precise(*scores[:2]) | may_lean
        while True:
            right, moved = scores[:2]
            worth = self._worth(strategy, moved, precision)
            eligible = np.flatnonzero(untried & self._is_precise(right, moved) & (worth > 0))
            for best in eligible[largest(worth[eligible])]:
                untried[best] = False
                if self._soundness.holds(best, left) and selection.admits(candidate := found[best]):
                    break
            else:
                return
            selection.take(candidate)
            forecast = forecast.adding(moved[best] * scale, precision[best], self._index.shares[found.buckets[best]])
            yield CoverStep(candidate, room - selection.room, forecast)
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

    def _worth(self, strategy: CoverStrategy, moved: Floats, precision: Floats) -> Floats:
        margin = strategy.break_even * (1 - self._floor) - (1 - precision)
        if strategy.broadest_first:
            return np.asarray(margin * moved / self._costs)
        return np.asarray(margin * moved / (moved + 2) / self._costs**0.2)  # size and cost settle only close calls


# The surest come first where precision is what runs out, and the broadest where phrases are.
_STRATEGIES = (
    CoverStrategy(3.0, broadest_first=False),
    *(CoverStrategy(errors, broadest_first=True) for errors in (2.0, 3.2, 5.0)),
)
# Under drift, a keyword that leans on the others' precision is the first to fail when its bucket grows rare.
_WARY = (CoverStrategy(1.0, broadest_first=True),)

_PLENTY = 30  # good phrases; with fewer in view, a few proposals have room for all
_PATIENCE = 0.65  # what a right move left to the next proposal is worth, against one in this
# A failure also stalls the passes after the next, until new cases arrive, so the chance of passing counts with a power.
# A loop's first proposal has the whole climb to lose, and nothing spare to fall back on.
_CAUTION, _MIN_CHANCE = 2.5, 0.25
_FIRST_CAUTION, _MIN_FIRST_CHANCE = 5.0, 0.5


def promising(start: Selection, terms: Sequence[Term], floor: float, *, spare: float, scale: float) -> list[Candidate]:
    """The keywords to add to `start`. Each case of its corpus stands for `scale` exploring cases."""
    if not terms or not start.corpus.wanting:
        return []
    index = TermIndex(start.corpus, terms)
    drifting = is_drifting(index)
    cover = Cover(start, index, floor, spare, drifting=drifting)
    first, *others = _WARY if drifting else _STRATEGIES
    plans = [list(cover.grow(first, 2 * start.room, scale, may_lean=False))]
    # `for` may be right on all that other keywords leave, but it is no keyword to merge while there is room for better.
    is_scarce = bool(plans[0]) and plans[0][-1].phrases >= max(2 * start.room - 1, _PLENTY)
    plans += [list(cover.grow(strategy, 2 * start.room, scale, may_lean=is_scarce)) for strategy in others]
    openings = (opening for plan in plans for opening in _openings(plan, start.room, floor, max(spare, 0)))
    _, steps = max(openings, key=lambda opening: opening[0], default=(0, []))
    return without_redundant([step.candidate for step in steps])


def without_redundant(candidates: list[Candidate]) -> list[Candidate]:
    """A broader keyword takes the place of a narrower one before it, if no other bucket's keyword loses by that."""
    kept: list[Candidate] = []
    for candidate in candidates:
        bucket, hits = candidate.keyword.bucket, candidate.hits
        narrower = [n for n, it in enumerate(kept) if it.keyword.bucket == bucket and it.hits & hits == it.hits]
        if narrower and not any(it.keyword.bucket != bucket and it.hits & hits for it in kept[narrower[0] :]):
            kept = [it for n, it in enumerate(kept) if n not in narrower]
        kept.append(candidate)
    return kept


def _openings(plan: list[CoverStep], room: int, floor: float, spare: float) -> Iterator[tuple[float, list[CoverStep]]]:
    """Each start of the plan that would do as a proposal, and its worth with the next proposal in view."""
    caution, min_chance = (_CAUTION, _MIN_CHANCE) if spare else (_FIRST_CAUTION, _MIN_FIRST_CHANCE)
    affordable = [step for step in plan if step.forecast.surplus(floor) + spare >= 0]
    for count, (_, phrases, forecast) in enumerate(plan, 1):
        if phrases <= room and (chance := forecast.chance(floor, spare)) >= min_chance:
            in_two = max((step.forecast.right for step in affordable if step.phrases <= phrases + room), default=0)
            yield chance**caution * (forecast.right + _PATIENCE * max(in_two - forecast.right, 0)), plan[:count]
