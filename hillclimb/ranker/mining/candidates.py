"""Pair phrases and conditions, alone or two together, with the buckets that they point to."""

from collections.abc import Iterator

import numpy as np

from hillclimb.proof.stats import by_luck
from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.corpus import Candidate
from hillclimb.ranker.mining.index import Floats, Ints, Mask, TermIndex, largest
from hillclimb.ranker.mining.readability import Readability
from hillclimb.ranker.mining.ridge import ridge_scores
from hillclimb.types import Keyword


class Candidates:
    """The keywords that are right on most of their judged cases. Each array has a value for each.

    Each is two terms and a bucket. A keyword of one phrase has the same term twice.
    """

    def __init__(self, index: TermIndex, min_right: int) -> None:
        self.index, style = index, Readability(index)
        search = _Search(index, style, min_right)
        found = np.hstack([search.leading_to(bucket) for bucket in range(len(index.buckets))])
        firsts, seconds, _, right, moved = found
        merit = (right - tuning.MIN_PRECISION * moved) / (1 + (firsts != seconds))
        self._firsts, self._seconds, self.buckets = found[:3, np.sort(largest(merit, tuning.MAX_CANDIDATES))]
        self.is_pair = self._firsts != self._seconds
        # A condition is always the second term.
        has_condition, self.ends = index.is_condition[self._seconds], index.ends[self._seconds]
        self.tests_field = has_condition | ~index.is_text[self._firsts]
        self.has_two_phrases = self.is_pair & ~has_condition
        self.is_bare_range = (self.ends > 0) & ~index.is_text[self._firsts]
        self.is_fitted = has_condition & (self.is_pair | self.is_bare_range)
        # How many like it were tried. A phrase need not answer for the fields, nor a value for the ranges.
        kinds = (index.is_text.sum(), np.sum(index.ends == 0), len(index.terms))
        self.rivals = np.choose(self.tests_field + np.sign(self.ends), kinds) * tuning.PAIR_ANCHORS**self.is_pair

        # A phrase is counted and weighed by the words alone, so that a field which says nothing costs it nothing.
        self.hits = counted = index.cases_of_both(self._firsts, self._seconds)
        if index.is_retold.any():
            counted = counted.where(self.tests_field[counted.rows] | ~index.is_retold[counted.columns])
        self._matching = counted.transposed(index.size)
        evidence = (False, True)[: 1 + self.tests_field.any()] if self.hits.height else ()
        chances = [scores for it in evidence if (scores := ridge_scores(index, with_fields=it)) is not None]
        self._chances = np.array(chances) if chances else None
        self.has_ridge_score = self._chances is not None
        self.echoes = style.echoes(self._firsts, self.buckets) | style.echoes(self._seconds, self.buckets)
        self.cost = style.handicap[self._firsts] + self.is_pair * style.handicap[self._seconds]

    def scores_on(self, cases: Ints) -> Floats:
        """Four rows: each one's right moves among those cases, its judged moves, its moves, and their ridge scores."""
        matches = self._matching.take(cases)
        moved, movers = cases[matches.rows], matches.columns
        buckets = self.buckets[movers]
        support = np.zeros(len(moved))
        if self._chances is not None:
            support = self._chances[self.tests_field[movers].astype(np.intp), moved, buckets]
        summed = (self.index.wants[moved] == buckets, self.index.is_judged[moved], None, support)
        return np.array([np.bincount(movers, values, self.hits.height) for values in summed], float)

    def __getitem__(self, number: int) -> Candidate:
        index = self.index
        first, second = index.terms[self._firsts[number]], index.terms[self._seconds[number]]
        terms = (first,) if first is second else (first, second)
        phrases, where = tuple(it.phrase for it in terms if it.phrase), tuple(c for it in terms for c in it.where)
        keyword = Keyword(index.buckets[self.buckets[number]], phrases, first.field, where)
        return Candidate(keyword, index.corpus.set_of(self.hits.row(number).tolist()))


class _Search:
    def __init__(self, index: TermIndex, style: Readability, min_right: int) -> None:
        self._index, self._style, self._among, self._min_right = index, style, index.is_judged, min_right
        self._moved = index.counts(index.is_judged)
        # A long text holds so many pairs and turns of phrase that the precise ones are mostly accidents.
        is_brief = index.in_title | ~index.is_text | (not index.is_wordy)
        self._may_pair = is_brief & ~style.is_empty & ~index.is_printed
        self._may_stand = ~style.is_empty & (is_brief | ~style.is_ragged)

    def leading_to(self, bucket: int) -> Ints:
        """A column for each keyword: its two terms, the bucket, its right moves and all its moves."""
        wanted = self._among & (self._index.wants == bucket)
        right, share = self._index.counts(wanted), wanted.sum() / max(self._among.sum(), 1)
        leads = np.flatnonzero(right >= self._min_right)
        precision = right[leads] / self._moved[leads]
        alone = leads[(precision >= tuning.MIN_PRECISION) & (precision > share) & self._may_stand[leads]]
        # A form's own words are debris, unless they show that the author chose the form for this very bucket.
        alone = alone[~self._index.is_printed[alone] | self._style.echoes(alone, np.full(len(alone), bucket))]
        found = np.array([alone, alone, right[alone], self._moved[alone]])
        if not self._index.corpus.is_literal:
            telling = precision > share
            broad = leads[telling & (precision < 1) & (right[leads] >= tuning.MIN_PAIR_RIGHT) & self._may_pair[leads]]
            phrases = broad[self._index.is_text[broad]]
            found = np.hstack([found, self._pairs(phrases, right, wanted, share), *self._joined(broad, right, wanted)])
        return np.vstack([found[:2], np.full(found.shape[1], bucket), found[2:]])

    def _joined(self, broad: Ints, right: Ints, wanted: Mask) -> Iterator[Ints]:
        """A bucket's commonest phrases and values, each narrowed by a condition on another field."""
        index = self._index
        conditions = np.flatnonzero(index.is_condition & (right >= tuning.MIN_PAIR_RIGHT))
        if not conditions.size:
            return
        # A value need not answer for the many ranges that are tried beside it.
        tried = np.bincount(index.ends[index.is_condition], minlength=3).cumsum()
        broad = broad[index.ends[broad] == 0]
        for anchor in broad[largest(right[broad] ** 2 / self._moved[broad], tuning.PAIR_ANCHORS)].tolist():
            others = conditions[index.subjects[conditions] != index.subjects[anchor]]
            both = index.count_both(np.array([anchor]), others, wanted)
            others, both = others[both >= tuning.MIN_PAIR_RIGHT], both[both >= tuning.MIN_PAIR_RIGHT]
            moved = index.count_both(np.array([anchor]), others, self._among)
            alone = np.maximum(right[anchor] / self._moved[anchor], right[others] / self._moved[others])
            merit = (
                (both - tuning.JOINED_COST * moved) / self._style.handicap[others] * _is_narrower(both, moved, alone)
            )
            best = [
                n
                for n in largest(merit, tuning.FIELD_PARTNERS).tolist()
                if merit[n] > 0
                and by_luck(both[n], moved[n], right[anchor], self._moved[anchor]) * tried[index.ends[others[n]]]
                <= tuning.NARROWING_FLUKES
            ]
            yield np.array([np.full(len(others), anchor), others, both, moved])[:, best]

    def _pairs(self, broad: Ints, right: Ints, wanted: Mask, share: float) -> Ints:
        """Each of a bucket's most telling terms, narrowed by a second so that it errs much less often."""
        index = self._index
        lift = np.maximum(right[broad] / self._moved[broad] - share, 0)
        partners = broad[largest(right[broad] * lift**0.3, tuning.PAIR_PARTNERS)]
        precision = right[partners] / self._moved[partners]
        order = largest(right[partners] * (precision - share))
        partners, precision = partners[order], precision[order]

        hits = index.cases_of.take(partners)
        hits = hits.where(wanted[hits.columns])
        has = np.zeros((len(partners), np.count_nonzero(wanted)), np.float32)
        has[hits.rows, np.cumsum(wanted)[hits.columns] - 1] = 1
        together = np.triu(has[: tuning.PAIR_ANCHORS] @ has.T, 1).astype(np.intp)
        same_field = index.in_title[partners[: tuning.PAIR_ANCHORS], None] == index.in_title[partners]
        a, b = np.nonzero((together >= tuning.MIN_PAIR_RIGHT) & same_field)

        both, moved = together[a, b], index.count_both(partners[a], partners[b], self._among)
        alone = np.maximum(precision[a], precision[b])
        is_precise = both >= tuning.MIN_PRECISION * moved
        return np.array([partners[a], partners[b], both, moved])[:, is_precise & _is_narrower(both, moved, alone)]


def _is_narrower(right: Ints, moved: Ints, alone: Floats) -> Mask:
    return np.asarray(right - alone * moved >= tuning.MIN_NARROWING * np.sqrt(moved * alone * (1 - alone)))
