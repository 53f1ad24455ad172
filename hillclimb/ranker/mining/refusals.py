"""Name the tempting keywords that were not taken, so that a reviewer need not wonder."""

from collections.abc import Iterable, Iterator, Sequence

from hillclimb.proof.stats import ALPHA
from hillclimb.ranker.mining.cases import Refusal
from hillclimb.ranker.mining.corpus import Candidate, Corpus, Term
from hillclimb.ranker.mining.selection import Selection
from hillclimb.text.words import is_unspaced

_MAX_REFUSALS = 8
_MAX_UNPROVEN = 3
_WORDS_WEIGHED = 2000
_MIN_LIFT = 0.4  # of the way from the precision of a blind guess to none wrong


def refusals_of(
    corpus: Corpus,
    reasons: Sequence[Candidate],
    broad: Sequence[Candidate],
    unproven: Sequence[Candidate],
    min_precision: float,
) -> tuple[Refusal, ...]:
    """Every reason that is under `min_precision`, then as many of the others as there is room for."""
    refused = _too_broad(corpus, reasons, min_precision)
    given = {(reason.keyword.bucket, reason.hits) for reason in reasons}
    by_chance = [Refusal(keyword, "could-be-chance", hits.bit_count(), 0) for keyword, hits in unproven]
    words = _too_broad(corpus, [word for word in broad if (word.keyword.bucket, word.hits) not in given], min_precision)
    room = max(0, _MAX_REFUSALS - len(refused))
    return (*refused, *[*words[: max(0, room - len(by_chance))], *by_chance][:room])


def broad_words(corpus: Corpus, terms: Sequence[Term], min_precision: float) -> list[Candidate]:
    """Whole words and values under `min_precision` that say most about a bucket, most telling first."""
    words = [term for term in terms if term.field is None and not term.is_printed and _is_tempting(term)]
    ranked = []
    for term in sorted(words, key=lambda term: -len(term.numbers))[:_WORDS_WEIGHED]:
        wants = [corpus.cases[number].want for number in term.numbers]
        # Only a bucket with half of the word's cases is tempting, and so it holds the median.
        bucket = sorted(want or "" for want in wants)[len(wants) // 2]
        right, moved = wants.count(bucket), len(wants)
        if bucket and right >= max(2, moved / 2) and right / moved < min_precision:
            lift = (right / moved - corpus.share(bucket)) / (1 - corpus.share(bucket))
            if lift >= _MIN_LIFT:
                ranked.append((right * lift**2, term.leading_to(bucket, corpus)))
    best = [word for _, word in sorted(ranked, key=lambda entry: -entry[0])[: 4 * _MAX_REFUSALS]]
    return list(_distinct(word for word in best if corpus.luck(word, corpus.everything) <= ALPHA))[:_MAX_REFUSALS]


def unproven_phrases(selection: Selection, flawless: Sequence[Candidate]) -> list[Candidate]:
    """The broadest phrases that make no wrong move and would have closed cases still open."""
    left = [c for c in flawless if c.hits & selection.open and not selection.is_barred(c)]
    return list(_distinct(sorted(left, key=lambda c: -c.hits.bit_count())[: 10 * _MAX_UNPROVEN]))[:_MAX_UNPROVEN]


def _is_tempting(term: Term) -> bool:
    if term.where:
        return not (term.phrase or term.is_range) and len(term.where) == 1
    return _is_content_word(term.phrase)


def _is_content_word(phrase: str) -> bool:
    """Length is the one sign of a function word that needs no list of them."""
    return " " not in phrase and "*" not in phrase and len(phrase) >= (2 if is_unspaced(phrase[0]) else 4)


def _too_broad(corpus: Corpus, candidates: Iterable[Candidate], min_precision: float) -> list[Refusal]:
    refusals = []
    for candidate in candidates:
        right, moved = corpus.score(candidate, corpus.everything)
        if right < moved and right / moved < min_precision:
            newest_wrong = (candidate.hits & ~corpus.wanting[candidate.keyword.bucket]).bit_length() - 1
            refusals.append(
                Refusal(candidate.keyword, "too-broad", right, moved - right, corpus.cases[newest_wrong].id)
            )
    return refusals


def _distinct(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Leaves out each that mostly matches the same cases as an earlier one."""
    earlier: list[int] = []
    for candidate in candidates:
        if all(2 * (candidate.hits & hits).bit_count() <= (candidate.hits | hits).bit_count() for hits in earlier):
            earlier.append(candidate.hits)
            yield candidate
