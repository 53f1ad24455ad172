"""Rules out the keywords whose record, however good, is no promise about later cases."""

import numpy as np

from hillclimb.proof.stats import ALPHA, at_most, by_luck
from hillclimb.ranker.mining.candidates import Candidates
from hillclimb.ranker.mining.index import Index
from hillclimb.ranker.mining.table import Mask

# How many of all the terms may be expected to do as well as a keyword by luck alone. Fewer, until a held-out test has
# shown that words tell anything here.
_MAX_FLUKES = 30.0
_MAX_FIRST_FLUKES = 1.0
_PAIRS_PER_TERM = 20
_MIN_NEWLY_RIGHT = 2


class Soundness:
    def __init__(self, index: Index, candidates: Candidates, floor: float, spare: float, *, drifting: bool) -> None:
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
