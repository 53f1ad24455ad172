"""Where most cases have no verdict: the keywords that the few verdicts point to."""

import re
from math import inf

import numpy as np

from hillclimb.proof.split import stable_hash
from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.candidates import Candidates
from hillclimb.ranker.mining.cases import Barred, ExploringItems, Lead, Leads
from hillclimb.ranker.mining.corpus import Corpus, terms_of, thinned
from hillclimb.ranker.mining.field_terms import with_field_terms
from hillclimb.ranker.mining.index import Floats, Mask, TermIndex
from hillclimb.ranker.mining.order import Choice, Open, by_precision
from hillclimb.ranker.mining.phrases import vocabulary
from hillclimb.ranker.mining.selection import Selection, reasons_of
from hillclimb.text.words import Matching, is_unspaced
from hillclimb.types import Keyword


def find_leads(
    exploring: ExploringItems, matching: Matching, *, floor: float, max_keywords: int, barred: Barred, trust: float
) -> Leads:
    """`trust` is how far the verdicts so far have told of the unjudged cases: people may record only some kinds."""
    unjudged = sorted((case for case in exploring.cases if not case.is_judged), key=lambda case: stable_hash(case.id))
    judged = thinned([case for case in exploring.cases if case.is_judged], *tuning.MAX_SOURCES)
    read = thinned(unjudged, *tuning.MAX_UNJUDGED)
    corpus = Corpus([*judged, *read], matching)
    wanted = [case for case in judged if case.want is not None]
    least = min(1 + len(wanted) // 100, tuning.MIN_RIGHT)
    terms = terms_of(corpus, vocabulary(wanted, min_uses=least, literal=corpus.is_literal), min_cases=tuning.MIN_RIGHT)
    # A few verdicts fit some stretch of any numbers.
    terms = with_field_terms(corpus, terms, min_cases=tuning.MIN_RIGHT, two_sided=False)
    if not (terms and read):
        return Leads()
    selection = Selection(corpus, max_keywords, barred)
    known = (1 << len(judged)) - 1
    # A person's reason needs no more verdicts to be worth a test.
    for reason in reasons_of(corpus):
        right, moved = corpus.score(reason, known & selection.open)
        if selection.admits(reason) and reason.hits & ~known and right >= max(1, floor * moved):
            selection.take(reason, vouched=True)
    left, scale = Open(Candidates(TermIndex(corpus, terms), least), selection, has_content), len(unjudged) / len(read)

    def weigh(*, ready: bool) -> tuple[Floats, Floats, Mask]:
        estimate, unknown = left.estimate(tuning.LEAD_WEIGHT), (left.moved - left.judged) * scale
        moved = np.maximum(left.judged + unknown, 1)
        precision = (left.right + trust * estimate * unknown) / moved
        allowed = (left.right >= 1) & (unknown > 0) & (left.right >= floor * (left.judged - 1))
        if ready:
            allowed &= (left.judged >= tuning.READY_VERDICTS) & (precision >= tuning.READY_PRECISION * floor)
        return precision, moved, allowed

    ready = list(left.best(lambda: weigh(ready=True), tuning.LEAD_COST, inf))
    pending = list(left.best(lambda: weigh(ready=False), tuning.LEAD_COST, inf))
    picks = [*(pick for pick, _ in selection.taken), *(it.pick for it in by_precision(ready))]
    is_time = selection.taken or _reach(ready) >= tuning.READY_REACH * _reach(pending[:5])
    return Leads(
        tuple(picks) if is_time and trust >= tuning.READY_TRUST else (),
        tuple(
            Lead(keyword, tuple(corpus.cases[n].id for n in corpus.numbers_in(hits & ~known)))
            for (keyword, hits), _, _ in (*pending, *ready)
        ),
    )


def has_content(keyword: Keyword) -> bool:
    """A few verdicts cannot tell a function word from a telling one. Length is the one other sign."""
    named = set(re.findall(r"[^\W_]+", keyword.bucket.casefold()))

    def tells(word: str) -> bool:
        has_sign = not (word[0].isalpha() and word[-1].isalpha())
        return len(word) >= tuning.LEAD_LETTERS or has_sign or is_unspaced(word[0]) or word.casefold() in named

    return all(any(map(tells, phrase.rstrip("*").split())) for phrase in keyword.phrases)


def _reach(choices: list[Choice]) -> float:
    return sum(choice.precision * choice.moved for choice in choices)
