"""Pair phrases, alone or two together, with the buckets that they point to, and describe each such keyword."""

import numpy as np

from hillclimb.ranker.mining.corpus import MIN_RIGHT, Candidate
from hillclimb.ranker.mining.index import Floats, Ints, Mask, TermIndex, largest
from hillclimb.text.words import WORDS, is_unspaced
from hillclimb.types import Keyword

_ROOT_LETTERS = 5  # words that begin alike this far count as the same
_MAX_FUNCTION_LETTERS = 4
_MIN_FUNCTION_SHARE = 0.02
_MAX_FUNCTION_INFORMATION = 0.08  # as a share of all there is to know about a case's bucket

# A keyword with a blemish must be worth this much more than a plain one, to be taken instead.
_STRAY_END = 1.25
_STRAY_START = 1.1
_LONE_CHARACTER = 1.2  # in a script without spaces it is usually a piece of a word
_STEM = 1.04
_EXTRA_WORD = 1.02

_MAX_CASES = 2700  # the work grows with the cube of this
_MAX_TERMS = 4000
_TITLE_WEIGHT = 1.6
_RARITY_POWER = 0.3
_RIDGE = 1.0
_SHARPNESSES = (1, 2, 3, 4, 6, 9, 13, 20)

_MAX_CANDIDATES = 6000
_ANCHORS = 20
_PARTNERS = 80
_MAX_ERRORS_KEPT = 0.6
_MIN_PAIR_RIGHT = 6
_MIN_ODDS_RATIO = 1.3
_MIN_NARROWING = 1.7  # standard errors by which a pair must be more precise than the better of its phrases


class Readability:
    """Judges how a phrase reads to a reviewer, with no list of words.

    Each array has a value for each term.
    """

    def __init__(self, index: TermIndex) -> None:
        function_words = _function_words(index)
        phrases = [term.phrase.lower().split(" ") for term in index.terms]
        is_stem = np.array([words[-1].endswith("*") for words in phrases])
        stray_start = np.array([_edge(words[0], 0) in function_words for words in phrases])
        stray_end = np.array([_edge(words[-1].rstrip("*"), -1) in function_words for words in phrases])
        self.extra_words = np.array([len(words) - 1 for words in phrases])
        self.is_ragged = stray_end | (stray_start & (self.extra_words < 2))  # `failure in`, `i run`
        self.is_empty = stray_start & stray_end  # `when i`
        self.handicap = _STRAY_END**stray_end * _STRAY_START**stray_start * _EXTRA_WORD**self.extra_words
        self.handicap *= _STEM**is_stem * _LONE_CHARACTER ** np.array([len(term.phrase) == 1 for term in index.terms])

        self._roots = [{word.rstrip("*")[:_ROOT_LETTERS] for word in words} for words in phrases]
        names = (set(WORDS.haystack(bucket).split()) - function_words for bucket in index.buckets)
        self._name_roots = [{word[:_ROOT_LETTERS] for word in name} for name in names]

    def echoes(self, terms: Ints, buckets: Ints) -> Mask:
        """For each term, whether it has a word of its bucket's name."""
        pairs = zip(terms.tolist(), buckets.tolist(), strict=True)
        return np.array([not self._roots[term].isdisjoint(self._name_roots[bucket]) for term, bucket in pairs], bool)


def _edge(word: str, end: int) -> str:
    """In a script without spaces, a function word is one character at the end of a phrase."""
    return word[end] if not word.isascii() and is_unspaced(word[end]) else word


def _function_words(index: TermIndex) -> set[str]:
    """The words that are short and common, and say next to nothing about the bucket in any field."""
    known = index.shares > 0
    entropy = -index.shares[known] @ np.log(index.shares[known])
    common: set[str] = set()
    telling: set[str] = set()
    for number in np.flatnonzero(index.cases_of.lengths >= _MIN_FUNCTION_SHARE * index.size).tolist():
        term = index.terms[number]
        if len(term.phrase) <= _MAX_FUNCTION_LETTERS and not set(term.phrase) & set(" *"):
            mix = np.bincount(index.wants[index.cases_of.row(number)], minlength=len(known)) / len(term.numbers)
            information = mix[mix > 0] @ np.log(mix[mix > 0] / index.shares[mix > 0])
            (telling if information > _MAX_FUNCTION_INFORMATION * entropy else common).add(term.phrase.lower())
    return common - telling


class RidgeScores:
    """How likely each case is to belong in each bucket, from all of its words and the other cases' verdicts.

    A keyword that was right ten times by luck matches cases that otherwise look like any others. One that means its
    bucket matches cases that look like that bucket's anyway. The record alone cannot tell the two apart.

    Kernel ridge regression, which tells without refitting what it would say of a case left out.
    """

    def __init__(self, index: TermIndex) -> None:
        self._index = index
        self._likeness = _likeness(index) if index.size <= _MAX_CASES else None

    def among(self, cases: Mask) -> Floats | None:
        """For each of those cases and each bucket, the chance that it belongs there. None if there are too many."""
        if self._likeness is None or not cases.any():
            return None
        wants = self._index.wants[cases]
        truth = np.eye(len(self._index.shares))[wants]
        inverse = np.linalg.inv(self._likeness[np.ix_(cases, cases)] + _RIDGE * np.eye(len(wants)))
        scores = truth - inverse @ truth / np.diag(inverse)[:, None]
        tried = (_softmax(sharpness * scores) for sharpness in _SHARPNESSES)
        chances = np.zeros((len(cases), truth.shape[1]))
        chances[cases] = max(tried, key=lambda guess: np.log(guess[np.arange(len(wants)), wants]).sum())
        return chances


def _likeness(index: TermIndex) -> Floats:
    """For each two cases, the cosine of their terms, plus a constant that stands for the buckets' shares."""
    uses = index.cases_of.lengths
    is_whole = np.array([not term.phrase.endswith("*") for term in index.terms])
    terms = largest(uses * is_whole * (1.0 + 2 * index.in_title), _MAX_TERMS)
    weights = np.log(index.size / uses[terms]) ** _RARITY_POWER * np.where(index.in_title[terms], _TITLE_WEIGHT, 1)
    hits = index.cases_of.take(terms)
    vectors = np.zeros((index.size, len(terms)), np.float32)
    vectors[hits.columns, hits.rows] = weights[hits.rows]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    return np.asarray(vectors @ vectors.T + 0.1)


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


class Candidates:
    """The broadest keywords that reach `min_precision` on the cases `among`, judged by those alone.

    Each is two terms and a bucket. A keyword of one phrase has the same term twice.
    """

    def __init__(
        self, index: TermIndex, style: Readability, ridge: RidgeScores, among: Mask, min_precision: float
    ) -> None:
        self._index, self.among = index, among
        search = _Search(index, style, among, min_precision)
        found = np.hstack([search.leading_to(bucket) for bucket in range(len(index.buckets))])
        firsts, seconds, _, right, moved = found
        merit = (right - min_precision * moved) / (1 + (firsts != seconds))
        self.firsts, self.seconds, self.buckets = found[:3, np.sort(largest(merit, _MAX_CANDIDATES))]
        self.is_pair = self.firsts != self.seconds
        self.hits = index.cases_of_both(self.firsts, self.seconds)
        self._matching = self.hits.transposed(index.size)
        self._chances = ridge.among(among)
        self.has_ridge_score = self._chances is not None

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
        """Four rows: each one's right moves among those cases, its moves, and their summed ridge scores and lengths."""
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
    def __init__(self, index: TermIndex, style: Readability, among: Mask, min_precision: float) -> None:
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
