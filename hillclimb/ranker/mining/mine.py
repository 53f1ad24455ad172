"""Mines keywords that lead catch-all items to the buckets that people chose, from nothing but the items."""

from collections.abc import Sequence

from hillclimb.proof.stats import ALPHA, at_most
from hillclimb.ranker.mining.cases import ExploringItems, Mined
from hillclimb.ranker.mining.corpus import MIN_RIGHT, Corpus, terms_of, thinned
from hillclimb.ranker.mining.phrases import vocabulary
from hillclimb.ranker.mining.selection import (
    Selection,
    broad_words,
    reasons_of,
    refusals_of,
    respelled,
    take_vouched,
    unproven_phrases,
)
from hillclimb.ranker.mining.small_data import beats_chance, count_tried, credited, flawless, take_certain
from hillclimb.text.words import Matching
from hillclimb.types import Keyword

_CASES_PER_USE = 700  # a phrase rarer than this is seldom worth a keyword, and most phrases are
_HIGHEST_FLOOR = 0.99  # no record promises more, so a higher floor is aimed at as if it were this


def mine(
    exploring: ExploringItems,
    matching: Matching,
    *,
    floor: float,
    max_keywords: int,
    barred: Sequence[Keyword] = (),
    spare: float = 0.0,
) -> Mined:
    """Keywords for new last rules, of at most `max_keywords` phrases in all, and none much like a `barred` one.

    `spare` is how far the loop's merged changes were above the floor on held-out cases, in right moves.
    """
    corpus = Corpus(exploring.cases, matching)
    if not corpus.wanting:
        return Mined((), (), tried=1)
    selection = Selection(corpus, max_keywords, barred)
    return _mine_everything(selection) if exploring.is_everything else _mine_for_test(selection, floor, spare)


def _mine_everything(selection: Selection) -> Mined:
    corpus = selection.corpus
    reasons = reasons_of(corpus)
    take_vouched(selection, reasons, min_precision=1)

    terms = terms_of(corpus, vocabulary(corpus.cases, min_uses=2, literal=corpus.is_literal), min_cases=2)
    tried, candidates = count_tried(corpus, terms), flawless(corpus, terms)
    take_certain(selection, candidates, tried)

    unproven = [candidate for candidate in candidates if not beats_chance(corpus, candidate, corpus.everything, tried)]
    refusals = refusals_of(corpus, reasons, broad_words(corpus, terms, 1), unproven_phrases(selection, unproven), 1)
    return Mined(tuple(credited(selection, tried)), refusals, tried)


def _mine_for_test(selection: Selection, floor: float, spare: float) -> Mined:
    from hillclimb.ranker.mining.plan import promising  # imports NumPy, which small data can do without

    corpus = selection.corpus
    reasons = reasons_of(corpus)
    take_vouched(selection, reasons, min_precision=floor)

    # The search reads a sample of large data; what it finds is counted again on all of it.
    cases = thinned(corpus.cases, max_cases=20_000, max_characters=4_000_000)
    sample = corpus if cases is corpus.cases else Corpus(cases, corpus.matching)
    sources = thinned([case for case in cases if case.want is not None], max_cases=8_000, max_characters=1_500_000)
    least = min(max(MIN_RIGHT, len(sources) // _CASES_PER_USE), 2 * MIN_RIGHT)
    terms = terms_of(sample, vocabulary(sources, min_uses=least, literal=corpus.is_literal), min_cases=least)
    scale = len(corpus.cases) / len(cases)
    found = promising(selection.continued_on(sample), terms, min(floor, _HIGHEST_FLOOR), spare=spare, scale=scale)
    broad = broad_words(sample, terms, floor)
    if sample is not corpus:
        recounted = corpus.match([candidate.keyword for candidate in (*found, *broad)])
        found, broad = recounted[: len(found)], recounted[len(found) :]

    for candidate in found:
        if selection.admits(candidate) and at_most(*corpus.score(candidate, selection.open), floor) >= ALPHA:
            selection.take(respelled(corpus, candidate))
    picks = tuple(pick for pick, _ in selection.in_rule_order())
    return Mined(picks, refusals_of(corpus, reasons, broad, (), floor), tried=max(1, len(terms) * len(corpus.wanting)))
