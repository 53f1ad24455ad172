"""Pairs phrases with the buckets that they point to."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

from hillclimb.proof.stats import at_least
from hillclimb.ranker.mining.corpus import Candidate, Corpus, Field
from hillclimb.types import Keyword

MIN_RIGHT = 3
_ANCHORS = 20
_PARTNERS = 80
_MIN_ODDS_RATIO = 1.3
_MAX_NARROWING_LUCK = 0.03  # that a blind subset of the better phrase's cases is as precise as the conjunction


class Term(NamedTuple):
    """A phrase in a field, and the cases that have it: as a list of their numbers, and as a set."""

    phrase: str
    field: Field
    numbers: list[int]
    hits: int

    def leading_to(self, bucket: str) -> Candidate:
        return Candidate(Keyword(bucket, (self.phrase,), self.field), self.hits)


class _Lead(NamedTuple):
    """How well a term points to one bucket."""

    term: Term
    right: int
    precision: float


def terms_of(corpus: Corpus, phrases: Sequence[str], *, min_cases: int) -> list[Term]:
    """The terms that match `min_cases` or more. Of those that match the very same cases only the first is kept."""
    has_both = not corpus.is_literal and any(case.title and case.text for case in corpus.cases)
    fields: list[Field] = [None, "title"] if has_both else [None]
    terms: dict[int, Term] = {}
    for field in fields:
        for phrase, numbers in corpus.occurrences(phrases, field).items():
            if len(numbers) >= min_cases:
                hits = corpus.set_of(numbers)
                terms.setdefault(hits, Term(phrase, field, numbers, hits))
    return list(terms.values())


def candidates_of(corpus: Corpus, terms: Sequence[Term], *, oldest: int, min_precision: float) -> list[Candidate]:
    """Phrases, then conjunctions, that reach `min_precision` on the `oldest` so many cases, judged by those alone."""
    leads = _leads(corpus, terms, oldest)
    found = [
        lead.term.leading_to(bucket) for bucket in leads for lead in leads[bucket] if lead.precision >= min_precision
    ]
    if not corpus.is_literal:
        for bucket in leads:
            found += _conjunctions(corpus, bucket, leads[bucket], (1 << oldest) - 1, min_precision)
    return found


def _leads(corpus: Corpus, terms: Sequence[Term], oldest: int) -> dict[str, list[_Lead]]:
    """For each bucket, the terms that are more common in it than outside."""
    wants = [case.want for case in corpus.cases[:oldest]]
    sizes = Counter(wants)
    leads = defaultdict(list)
    for term in terms:
        moved = bisect_left(term.numbers, oldest)
        for bucket, right in Counter(map(wants.__getitem__, term.numbers[:moved])).items():
            if right >= MIN_RIGHT and bucket is not None and right * oldest > moved * sizes[bucket]:
                leads[bucket].append(_Lead(term, right, right / moved))
    return leads


def _conjunctions(
    corpus: Corpus, bucket: str, leads: list[_Lead], among: int, min_precision: float
) -> Iterator[Candidate]:
    """Each of a bucket's most telling terms, narrowed by a second so that it errs at most half as often."""
    wanted, share = corpus.wanting[bucket] & among, corpus.share(bucket)
    # A word that says little by itself would narrow by accident, and puzzle a reviewer.
    telling = _MIN_ODDS_RATIO * share / (1 - share + _MIN_ODDS_RATIO * share)
    broad = [lead for lead in leads if telling <= lead.precision < 1]
    anchors = nlargest(_ANCHORS, broad, key=lambda lead: lead.right * (lead.precision - share))
    partners = nlargest(_PARTNERS, broad, key=lambda lead: lead.right * max(lead.precision - share, 0) ** 0.3)
    seen = set()
    for anchor in anchors:
        first, first_right = anchor.term, anchor.term.hits & wanted
        for partner in partners:
            second = partner.term
            if first.field != second.field or (right := (first_right & second.hits).bit_count()) < MIN_RIGHT:
                continue
            hits = first.hits & second.hits
            moved, alone = (hits & among).bit_count(), max(anchor.precision, partner.precision)
            if right < max(min_precision, (1 + alone) / 2) * moved or hits in seen:
                continue
            if at_least(right, moved, alone) <= _MAX_NARROWING_LUCK:
                seen.add(hits)
                yield Candidate(Keyword(bucket, (first.phrase, second.phrase), first.field), hits)
