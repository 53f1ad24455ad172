"""Mines keywords that lead catch-all items to the buckets that people chose, from nothing but the items."""

from collections.abc import Sequence

from hillclimb.harness.phrases import Matching
from hillclimb.ranker.cases import Exploring, Mined
from hillclimb.ranker.mining.candidates import MIN_RIGHT, terms_of
from hillclimb.ranker.mining.certain import beats_chance, count_tried, flawless, take_certain
from hillclimb.ranker.mining.corpus import Corpus, thinned
from hillclimb.ranker.mining.refusals import broad_words, refusals_of, unproven_phrases
from hillclimb.ranker.mining.selection import Selection
from hillclimb.ranker.mining.vocabulary import vocabulary
from hillclimb.ranker.mining.vouching import reasons_of, take_vouched
from hillclimb.types import Keyword

__all__ = ["mine"]


def mine(
    exploring: Exploring, matching: Matching, *, floor: float, max_keywords: int, barred: Sequence[Keyword] = ()
) -> Mined:
    """Keywords for new last rules, of at most `max_keywords` phrases in all, and none much like a `barred` one."""
    corpus = Corpus(exploring.cases, matching)
    if not corpus.wanting:
        return Mined((), (), tried=1)
    selection = Selection(corpus, max_keywords, barred)
    return _mine_everything(selection) if exploring.is_everything else _mine_for_test(selection, floor)


def _mine_everything(selection: Selection) -> Mined:
    corpus = selection.corpus
    reasons = reasons_of(corpus)
    take_vouched(selection, reasons, min_precision=1)

    terms = terms_of(corpus, vocabulary(corpus.cases, min_cases=2, literal=corpus.is_literal), min_cases=2)
    tried, candidates = count_tried(corpus, terms), flawless(corpus, terms)
    take_certain(selection, candidates, tried)

    # Grouping keywords into rules changes which of two gets the credit for a case that both match.
    picks, left = [], corpus.everything
    for pick, candidate in selection.in_rule_order():
        if pick.vouched or beats_chance(corpus, candidate, left, tried):
            picks.append(pick)
            left &= ~candidate.hits

    unproven = unproven_phrases(
        selection, [c for c in candidates if not beats_chance(corpus, c, corpus.everything, tried)]
    )
    return Mined(tuple(picks), refusals_of(corpus, reasons, broad_words(corpus, terms, 1), unproven, 1), tried)


def _mine_for_test(selection: Selection, floor: float) -> Mined:
    from hillclimb.ranker.mining.cover import take_promising  # imports NumPy

    corpus = selection.corpus
    reasons = reasons_of(corpus)
    take_vouched(selection, reasons, min_precision=floor)

    wanted = [case for case in corpus.cases if case.want is not None]
    sample = thinned(wanted, max_cases=15_000, max_characters=2_000_000)
    terms = terms_of(corpus, vocabulary(sample, min_cases=MIN_RIGHT, literal=corpus.is_literal), min_cases=MIN_RIGHT)
    tried = take_promising(selection, terms, floor)

    picks = tuple(pick for pick, _ in selection.in_rule_order())
    return Mined(picks, refusals_of(corpus, reasons, broad_words(corpus, terms, floor), (), floor), max(tried, 1))
