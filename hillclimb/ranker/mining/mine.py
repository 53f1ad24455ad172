"""Mines keywords that lead catch-all items to the buckets that people chose, from nothing but the items."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.cases import Barred, Case, ExploringItems, Mined
from hillclimb.ranker.mining.corpus import Candidate, Corpus, Term, terms_of, thinned
from hillclimb.ranker.mining.field_terms import joined_terms, with_field_terms
from hillclimb.ranker.mining.phrases import vocabulary
from hillclimb.ranker.mining.refusals import broad_words, refusals_of, unproven_phrases
from hillclimb.ranker.mining.selection import Selection, reasons_of, take_vouched
from hillclimb.ranker.mining.small_data import beats_chance, count_tried, flawless, take_certain
from hillclimb.text.words import Matching


def mine(
    exploring: ExploringItems, matching: Matching, *, floor: float, max_keywords: int, barred: Barred, spare: float = 0
) -> Mined:
    """Keywords for new last rules, which hold with every unjudged case counted as wrong.

    Where a test will follow, there are more than `max_keywords`, for it to choose from. `spare` is how far the loop's
    merged changes were above the floor on held-out cases, in right moves.
    """
    skips_unjudged = exploring.is_everything and not exploring.unjudged_stay
    skipped = [case for case in exploring.cases if skips_unjudged and not case.is_judged]
    counted = (
        case if case.is_judged else replace(case, is_judged=True)
        for case in exploring.cases
        if case.is_judged or not skipped
    )
    corpus = Corpus(list(counted), matching)
    if not corpus.wanting:
        return Mined((), (), tried=1)
    if exploring.is_everything:
        mined = _mine_everything(Selection(corpus, max_keywords, barred), skipped)
    else:
        mined = _mine_for_test(
            Selection(corpus, tuning.LIST_LENGTH * max_keywords, barred), exploring.verdicts, max_keywords, floor, spare
        )
    # A refusal says what a keyword would have moved, and no keyword moves the contrast.
    return replace(mined, refusals=()) if exploring.has_contrast else mined


def _mine_everything(selection: Selection, unjudged: Sequence[Case]) -> Mined:
    """Only a person's reason may match one of the `unjudged` cases."""
    corpus = selection.corpus
    reasons = reasons_of(corpus)
    take_vouched(selection, reasons, min_precision=1)

    terms = terms_of(corpus, vocabulary(corpus.cases, min_uses=2, literal=corpus.is_literal), min_cases=2)
    terms = with_field_terms(corpus, terms, min_cases=2)
    # Ranges and joined terms are so many that they would drown the others. They go second, with half the error rate.
    plain = [term for term in terms if not term.is_range]
    fitted = [*(term for term in terms if term.is_range), *joined_terms(corpus, plain)]
    parts = 2 if fitted else 1
    tried, tried_fitted = (parts * count_tried(corpus, family) for family in (plain, fitted))
    unproven = _take_flawless(selection, plain, tried, unjudged)
    if fitted:
        _take_flawless(selection, fitted, tried_fitted, unjudged)

    refusals = refusals_of(corpus, reasons, broad_words(corpus, terms, 1), unproven_phrases(selection, unproven), 1)
    return Mined(tuple(pick for pick, _ in selection.taken), refusals, tried, tried_fitted=tried_fitted * bool(fitted))


def _take_flawless(
    selection: Selection, terms: Sequence[Term], tried: int, unjudged: Sequence[Case]
) -> list[Candidate]:
    """Returns those that make no wrong move, but could be luck."""
    corpus, candidates = selection.corpus, flawless(selection.corpus, terms)
    certain = [candidate for candidate in candidates if beats_chance(corpus, candidate, corpus.everything, tried)]
    elsewhere = Corpus(unjudged, corpus.matching).match([candidate.keyword for candidate in certain])
    take_certain(selection, [it for it, other in zip(certain, elsewhere, strict=True) if not other.hits], tried)
    return [candidate for candidate in candidates if candidate not in certain]


def _mine_for_test(
    selection: Selection, verdicts: Sequence[str], max_keywords: int, floor: float, spare: float
) -> Mined:
    # These import NumPy, which small data can do without.
    from hillclimb.ranker.mining.candidates import Candidates
    from hillclimb.ranker.mining.drift import is_drifting
    from hillclimb.ranker.mining.index import TermIndex
    from hillclimb.ranker.mining.order import surest_first

    corpus = selection.corpus
    reasons = reasons_of(corpus)
    take_vouched(selection, reasons, min_precision=floor)
    picks = [pick for pick, _ in selection.taken]

    # The search reads a sample of large data; the test counts all of it.
    cases = thinned(corpus.cases, *tuning.MAX_SAMPLE)
    sample = corpus if cases is corpus.cases else Corpus(cases, corpus.matching)
    sources = thinned([case for case in cases if case.want is not None], *tuning.MAX_SOURCES)
    least = min(max(tuning.MIN_RIGHT, len(sources) // tuning.CASES_PER_USE), 2 * tuning.MIN_RIGHT)
    terms = terms_of(sample, vocabulary(sources, min_uses=least, literal=corpus.is_literal), min_cases=least)
    terms = with_field_terms(sample, terms, min_cases=least)
    drifts = False
    if terms:
        candidates = Candidates(TermIndex(sample, terms), tuning.MIN_RIGHT)
        room, drifts = max_keywords - len(picks), is_drifting(candidates.index, verdicts)
        listed = surest_first(
            candidates, selection.continued_on(sample), room=room, floor=floor, spare=spare, drifts=drifts
        )
        picks += [pick for pick in listed if pick.keyword.size <= max_keywords]
    broad = broad_words(sample, terms, floor)
    if sample is not corpus:
        broad = corpus.match([candidate.keyword for candidate in broad])
    refusals = refusals_of(corpus, reasons, broad, (), floor)
    return Mined(tuple(picks), refusals, tried=max(1, len(terms) * len(corpus.wanting)), drifts=drifts)
