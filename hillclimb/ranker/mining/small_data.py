"""Chooses keywords where no held-out test will follow: each must make no wrong move, and beat chance by itself."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from hillclimb.proof.stats import ALPHA, by_luck
from hillclimb.ranker.mining.corpus import Candidate, Corpus, Term
from hillclimb.ranker.mining.selection import Selection
from hillclimb.ranker.mining.spelling import as_offered


def count_tried(corpus: Corpus, terms: Sequence[Term]) -> int:
    """Tarone's correction: the least `k` such that at most `k` pairs of term and bucket could pass at `ALPHA / k`.

    A term too rare to pass even with every move right cannot pass by luck either, nor can one that matches more
    cases than the bucket has. The count is honest only if `terms` were found without looking at any verdict.
    """
    breadths = Counter(len(term.numbers) for term in terms)
    sizes = Counter(cases.bit_count() for cases in corpus.wanting.values())
    best_luck = sorted(
        (by_luck(moved, moved, wanted, len(corpus.cases)), breadths[moved] * sizes[wanted])
        for moved in breadths
        for wanted in sizes
        if moved <= wanted
    )
    lucks = [luck for luck, _ in best_luck]
    pairs = [0, *accumulate(count for _, count in best_luck)]
    tried = 1
    while pairs[bisect_right(lucks, ALPHA / tried)] > tried:
        tried += 1
    return tried


def flawless(corpus: Corpus, terms: Sequence[Term]) -> list[Candidate]:
    """The terms whose cases all belong in one bucket."""
    wants = [case.want for case in corpus.cases]
    buckets = ((term, wants[term.numbers[0]]) for term in terms if not term.is_printed)
    offered = (
        as_offered(corpus, term.leading_to(bucket, corpus))
        for term, bucket in buckets
        if bucket is not None and all(wants[number] == bucket for number in term.numbers)
    )
    return list(filter(None, offered))


def beats_chance(corpus: Corpus, candidate: Candidate, among: int, tried: int) -> bool:
    return corpus.luck(candidate, among) * tried <= ALPHA


def take_certain(selection: Selection, candidates: Sequence[Candidate], tried: int) -> None:
    """Takes the broadest that still beats chance on the cases left open, for as long as there is one."""
    corpus = selection.corpus
    while candidates := [
        c for c in candidates if selection.admits(c) and beats_chance(corpus, c, selection.open, tried)
    ]:
        selection.take(max(candidates, key=lambda candidate: (candidate.hits & selection.open).bit_count()))
