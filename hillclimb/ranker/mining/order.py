"""Put candidates in order: again and again, the one that is worth most on the cases that are still open."""

from collections.abc import Callable, Iterator
from copy import copy
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from hillclimb.proof.stats import at_least
from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.candidates import Candidates
from hillclimb.ranker.mining.cases import Pick
from hillclimb.ranker.mining.corpus import Candidate
from hillclimb.ranker.mining.drift import lasting
from hillclimb.ranker.mining.index import Floats, Mask
from hillclimb.ranker.mining.selection import Selection
from hillclimb.ranker.mining.spelling import as_offered
from hillclimb.types import Keyword


class Choice(NamedTuple):
    candidate: Candidate  # with only the cases that it takes
    precision: float  # estimated
    moved: float

    @property
    def pick(self) -> Pick:
        return Pick(self.candidate.keyword, expected=round(float(self.precision), 3))


class Open:
    """Each candidate's counts on the cases that no keyword has taken."""

    def __init__(
        self,
        candidates: Candidates,
        selection: Selection,
        suits: Callable[[Keyword], bool] = bool,
        *,
        trusts_past: bool = False,
    ) -> None:
        """With `trusts_past`, one that stood out on all the cases is no fluke, however few of them are left to it."""
        self._suits = suits
        self.candidates, self.selection, index = candidates, copy(selection), candidates.index
        self._cases = np.zeros(index.size, bool)
        self._cases[index.corpus.numbers_in(selection.open)] = True
        self._scores = candidates.scores_on(np.flatnonzero(self._cases))
        self._unused = np.ones(len(candidates.buckets), bool)
        self.right, self.judged, self.moved, self._support = self._scores  # views, which stay up to date
        self._records = [self._scores, self._scores.copy()] if trusts_past else [self._scores]
        self.shares = np.where(
            candidates.tests_field, *(it[candidates.buckets] for it in (index.shares, index.text_shares))
        )

    def estimate(self, ridge_weight: float) -> Floats:
        """Precision, drawn toward what is expected of a keyword before its own verdicts are known."""
        has_ridge = self.candidates.has_ridge_score
        expected = self._support / np.maximum(self.moved, 1) if has_ridge else self.shares
        weight = (ridge_weight if has_ridge else tuning.SHARE_WEIGHT) * (
            1 - tuning.NAME_DISCOUNT * self.candidates.echoes
        )
        return np.asarray((self.right + weight * expected) / (self.judged + weight))

    def best(self, weigh: Callable[[], tuple[Floats, Floats, Mask]], cost: float, flukes: float) -> Iterator[Choice]:
        """Takes one after another. `weigh` gives each one's precision and moves, and which may be taken."""
        while self.selection.room > 0:
            precision, moved, allowed = weigh()
            worth = np.where(allowed & self._unused, (precision - cost) * moved / self.candidates.cost, 0)
            while worth.size and worth[number := int(worth.argmax())] > 0:
                worth[number], self._unused[number] = 0, False
                if self._flukes(number) <= flukes and (candidate := self._admitted(number)):
                    choice = Choice(
                        candidate._replace(hits=candidate.hits & self.selection.open), precision[number], moved[number]
                    )
                    self._take(number, candidate)
                    yield choice
                    break
            else:
                return

    def _flukes(self, number: int) -> float:
        tried = int(self.candidates.rivals[number])
        share = self.shares[number]
        return tried * min(at_least(int(it[0, number]), int(it[1, number]), share) for it in self._records)

    def _admitted(self, number: int) -> Candidate | None:
        candidate = self.candidates[number]
        offered = as_offered(self.selection.corpus, candidate) if self.selection.admits(candidate) else None
        return offered if offered and self._suits(offered.keyword) else None

    def _take(self, number: int, candidate: Candidate) -> None:
        self.selection.take(candidate)
        cases = self.candidates.hits.row(number)
        cases = cases[self._cases[cases]]
        self._cases[cases] = False
        self._scores -= self.candidates.scores_on(cases)


def surest_first(
    candidates: Candidates, selection: Selection, *, room: int, floor: float, spare: float, drifts: bool
) -> list[Pick]:
    """The broadest list whose first `room` phrases are expected to meet the floor, or failing that the strictest."""
    # Under drift, a keyword that leans on the others' precision is the first to fail.
    least = 1 - (1 - floor) * (tuning.DRIFT_ERRORS if drifts else tuning.MAX_ERRORS) - 1e-9
    start = Open(candidates, selection)
    eligible = lasting(candidates) if drifts else np.ones(len(candidates.buckets), bool)
    stands_alone = eligible & (start.right >= least * start.moved)

    weight = tuning.WORDY_RIDGE_WEIGHT if candidates.index.is_wordy else tuning.RIDGE_WEIGHT

    fewest = np.where(candidates.is_bare_range, tuning.MIN_RANGE_RIGHT, tuning.MIN_RIGHT if drifts else tuning.MIN_LEFT)

    def holds(left: Open) -> Mask:
        # A range's ends were placed to suit these cases, which is worth about one wrong move each.
        is_sound = ~candidates.is_bare_range | (left.right >= floor * (left.moved + candidates.ends))
        return np.asarray((left.right >= fewest) & (left.right >= least * left.moved) & is_sound)

    def taken(cost: float, among: Mask) -> tuple[list[Choice], Open]:
        left = Open(candidates, selection, trusts_past=not drifts)
        best = left.best(
            lambda: (left.estimate(weight), left.moved, among & holds(left)), cost * floor, tuning.MAX_FLUKES
        )
        return list(best), left

    # Rules on fields read well as a list in which each takes from what the earlier ones leave.
    if not drifts:
        stands_alone |= candidates.tests_field
    if candidates.is_fitted.any():
        # A range can fit a few payees' usual prices by accident. It must hold on the cases that plainer keywords leave.
        _, left = taken(tuning.WRONG_MOVE_COSTS[-1], stands_alone & ~candidates.is_fitted)
        adds = ~candidates.is_fitted | holds(left)
        eligible, stands_alone = eligible & adds, stands_alone & adds

    def listed(cost: float, among: Mask) -> tuple[list[Choice], list[Choice]]:
        choices, _ = taken(cost, among)
        cut = sum(size <= room for size in accumulate(it.candidate.keyword.size for it in choices))
        return choices[:cut], choices[cut:]

    for cost in tuning.WRONG_MOVE_COSTS:
        first, reserve = listed(cost, stands_alone)
        # A word that is precise only after others have taken its wrong cases reads badly, but it saves room.
        if reserve and not drifts:
            first, reserve = listed(cost, eligible)
        slack = 0 if drifts else min(spare, tuning.MAX_SLACK * (1 - floor) * sum(choice.moved for choice in first))
        if slack + sum((choice.precision - floor) * choice.moved for choice in first) >= 0:
            break
    leaning = [choice for choice in first if _leans(choice, selection)]
    return [choice.pick for choice in (*by_precision([it for it in first if it not in leaning]), *leaning, *reserve)]


def _leans(choice: Choice, selection: Selection) -> bool:
    """Whether it tests a field, and needs earlier keywords to take some of its wrong cases."""
    corpus, (keyword, taken) = selection.corpus, choice.candidate
    if not keyword.fields:
        return False
    ((_, hits),) = corpus.match([keyword])
    wrong = hits & selection.open & ~corpus.wanting[keyword.bucket]
    return bool(wrong & ~taken)


def by_precision(choices: list[Choice]) -> list[Choice]:
    return sorted(choices, key=lambda choice: -choice.precision)
