"""Pairs phrases, alone or two together, with the buckets that they point to."""

import numpy as np

from hillclimb.ranker.mining.corpus import Candidate
from hillclimb.ranker.mining.index import Index
from hillclimb.ranker.mining.opinion import Opinions
from hillclimb.ranker.mining.style import Style
from hillclimb.ranker.mining.table import Floats, Ints, Mask, largest
from hillclimb.ranker.mining.terms import MIN_RIGHT
from hillclimb.types import Keyword

_MAX_CANDIDATES = 6000
_ANCHORS = 20
_PARTNERS = 80
_MAX_ERRORS_KEPT = 0.6
_MIN_PAIR_RIGHT = 6
_MIN_ODDS_RATIO = 1.3
_MIN_NARROWING = 1.7  # standard errors by which a pair must be more precise than the better of its phrases


class Candidates:
    """The broadest keywords that reach `min_precision` on the cases `among`, judged by those alone.

    Each is two terms and a bucket. A keyword of one phrase has the same term twice.
    """

    def __init__(self, index: Index, style: Style, opinions: Opinions, among: Mask, min_precision: float) -> None:
        self._index, self.among = index, among
        search = _Search(index, style, among, min_precision)
        found = np.hstack([search.leading_to(bucket) for bucket in range(len(index.buckets))])
        firsts, seconds, _, right, moved = found
        merit = (right - min_precision * moved) / (1 + (firsts != seconds))
        self.firsts, self.seconds, self.buckets = found[:3, np.sort(largest(merit, _MAX_CANDIDATES))]
        self.is_pair = self.firsts != self.seconds
        self.hits = index.cases_of_both(self.firsts, self.seconds)
        self._matching = self.hits.transposed(index.size)
        self._chances = opinions.among(among)
        self.has_opinion = self._chances is not None

        terms = np.array([self.firsts, self.seconds])
        self.echoes = np.mean([style.echoes(row, self.buckets) for row in terms], axis=0)
        # What is known of each besides its record: its form, and how common its bucket is.
        self.traits = np.column_stack(
            [
                self.is_pair,
                index.in_title[self.firsts],
                self.echoes,
                np.log(style.handicap[terms]).mean(axis=0),
                np.log(index.shares[self.buckets] / index.shares[:-1].max()),
            ]
        )

    def scores(self, among: Mask) -> Floats:
        return self.scores_on(np.flatnonzero(among))

    def scores_on(self, cases: Ints) -> Floats:
        """Four rows: each one's right moves among those cases, its moves, and their summed opinions and lengths."""
        matches = self._matching.take(cases)
        moved, movers = cases[matches.rows], matches.columns
        buckets = self.buckets[movers]
        support = np.zeros(len(moved)) if self._chances is None else self._chances[moved, buckets]
        summed = (self._index.wants[moved] == buckets, None, support, self._index.lengths[moved])
        return np.array([np.bincount(movers, values, self.hits.height) for values in summed], float)

    def __getitem__(self, number: int) -> Candidate:
        index = self._index
        first, second = index.terms[self.firsts[number]], index.terms[self.seconds[number]]
        phrases = (first.phrase,) if first is second else (first.phrase, second.phrase)
        keyword = Keyword(index.buckets[self.buckets[number]], phrases, first.field)
        return Candidate(keyword, index.corpus.set_of(self.hits.row(number).tolist()))


class _Search:
    def __init__(self, index: Index, style: Style, among: Mask, min_precision: float) -> None:
        self._index, self._style, self._among, self._min_precision = index, style, among, min_precision
        self._moved = index.counts(among)
        # A long text holds so many pairs and turns of phrase that the precise ones are mostly accidents.
        is_brief = index.in_title | (not index.is_wordy)
        self._may_pair = is_brief & ~style.is_empty & ~index.is_printed
        self._may_stand = ~style.is_empty & (is_brief | ~style.is_ragged)

    def leading_to(self, bucket: int) -> Ints:
        """A column for each keyword: its two terms, the bucket, its right moves and all its moves."""
        wanted = self._among & (self._index.wants == bucket)
        right, share = self._index.counts(wanted), wanted.sum() / max(self._among.sum(), 1)
        leads = np.flatnonzero(right >= MIN_RIGHT)
        precision = right[leads] / self._moved[leads]
        alone = leads[(precision >= self._min_precision) & (precision > share) & self._may_stand[leads]]
        # A form's own words are debris, unless they show that the author chose the form for this very bucket.
        alone = alone[~self._index.is_printed[alone] | self._style.echoes(alone, np.full(len(alone), bucket))]
        found = np.array([alone, alone, right[alone], self._moved[alone]])
        if not self._index.corpus.is_literal:
            # A word that says little by itself would narrow by accident, and puzzle a reviewer.
            telling = precision >= _MIN_ODDS_RATIO * share / (1 - share + _MIN_ODDS_RATIO * share)
            broad = leads[telling & (precision < 1) & (right[leads] >= _MIN_PAIR_RIGHT) & self._may_pair[leads]]
            found = np.hstack([found, self._pairs(broad, right, wanted, share)])
        return np.vstack([found[:2], np.full(found.shape[1], bucket), found[2:]])

    def _pairs(self, broad: Ints, right: Ints, wanted: Mask, share: float) -> Ints:
        """Each of a bucket's most telling terms, narrowed by a second so that it errs much less often."""
        index = self._index
        lift = np.maximum(right[broad] / self._moved[broad] - share, 0)
        partners = broad[largest(right[broad] * lift**0.3, _PARTNERS)]
        precision = right[partners] / self._moved[partners]
        order = largest(right[partners] * (precision - share))
        partners, precision = partners[order], precision[order]

        hits = index.cases_of.take(partners)
        hits = hits.where(wanted[hits.columns])
        has = np.zeros((len(partners), np.count_nonzero(wanted)), np.float32)
        has[hits.rows, np.cumsum(wanted)[hits.columns] - 1] = 1
        together = np.triu(has[:_ANCHORS] @ has.T, 1).astype(np.intp)
        same_field = index.in_title[partners[:_ANCHORS], None] == index.in_title[partners]
        a, b = np.nonzero((together >= _MIN_PAIR_RIGHT) & same_field)

        both, moved = together[a, b], index.count_both(partners[a], partners[b], self._among)
        alone = np.maximum(precision[a], precision[b])
        is_precise = both >= np.maximum(self._min_precision, 1 - _MAX_ERRORS_KEPT * (1 - alone)) * moved
        is_narrower = both - alone * moved >= _MIN_NARROWING * np.sqrt(moved * alone * (1 - alone))
        return np.array([partners[a], partners[b], both, moved])[:, is_precise & is_narrower]
