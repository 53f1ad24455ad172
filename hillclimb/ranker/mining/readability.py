"""Judge how a phrase reads to a reviewer, with no list of words."""

import numpy as np

from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.index import Ints, Mask, TermIndex
from hillclimb.text.words import WORDS, is_unspaced

_ROOT_LETTERS = 5  # words that begin alike this far count as the same


class Readability:
    """Each array has a value for each term."""

    def __init__(self, index: TermIndex) -> None:
        function_words = _function_words(index)
        phrases = [term.phrase.lower().split(" ") for term in index.terms]
        is_stem = np.array([words[-1].endswith("*") for words in phrases])
        stray_start = np.array([_edge(words[0], 0) in function_words for words in phrases])
        stray_end = np.array([_edge(words[-1].rstrip("*"), -1) in function_words for words in phrases])
        self.extra_words = np.array([len(words) - 1 for words in phrases])
        self.is_ragged = stray_end | (stray_start & (self.extra_words < 2))  # `failure in`, `i run`
        self.is_empty = stray_start & stray_end  # `when i`
        is_lone = np.array([len(term.phrase) == 1 for term in index.terms])  # usually a piece of a word
        blemishes = stray_end + stray_start / 2 + is_lone
        self.handicap = tuning.BLEMISH**blemishes * tuning.EXTRA ** (self.extra_words + is_stem)
        self.handicap *= np.array([1, tuning.ONE_END, tuning.TWO_ENDS])[index.ends]
        for number in np.flatnonzero(index.is_condition).tolist():
            phrases[number] = WORDS.haystack(" ".join(index.terms[number].where[0].values)).split()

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
    for number in np.flatnonzero(index.cases_of.lengths >= tuning.MIN_FUNCTION_SHARE * index.size).tolist():
        term = index.terms[number]
        if term.is_text and len(term.phrase) <= tuning.MAX_FUNCTION_LETTERS and not set(term.phrase) & set(" *"):
            cases = index.cases_of.row(number)
            judged = cases[index.is_judged[cases]]
            mix = np.bincount(index.wants[judged], minlength=len(known)) / max(1, len(judged))
            information = mix[mix > 0] @ np.log(mix[mix > 0] / index.shares[mix > 0])
            (telling if information > tuning.MAX_FUNCTION_INFORMATION * entropy else common).add(term.phrase.lower())
    return common - telling
