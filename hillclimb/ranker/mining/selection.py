"""The keywords taken so far, people's own reasons first, and the tempting ones that were not taken."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from hillclimb.proof.stats import ALPHA
from hillclimb.ranker.mining.cases import Pick, Refusal
from hillclimb.ranker.mining.corpus import Candidate, Corpus, Term
from hillclimb.ranker.reasons import vouched_phrase
from hillclimb.text.words import is_unspaced
from hillclimb.types import Keyword

_MAX_SUFFIX = 4
_CASES_READ = 50

_MAX_REFUSALS = 8
_MAX_UNPROVEN = 3
_WORDS_WEIGHED = 2000
_MIN_LIFT = 0.4  # of the way from the precision of a blind guess to none wrong


class Selection:
    """The keywords taken so far, and what they leave open."""

    def __init__(self, corpus: Corpus, max_keywords: int, barred: Sequence[Keyword]) -> None:
        self.corpus = corpus
        self._barred = barred
        self.room = max_keywords
        self.open = corpus.everything
        self._taken: tuple[tuple[Pick, Candidate], ...] = ()
        self._declined: dict[str, int] = defaultdict(int)
        for keyword, hits in corpus.match(barred):
            self._declined[keyword.bucket] |= hits

    def continued_on(self, sample: Corpus) -> "Selection":
        """A selection among other cases, with the same room left and the same keywords' cases gone."""
        continued = Selection(sample, self.room, self._barred)
        for _, hits in sample.match([pick.keyword for pick, _ in self._taken]):
            continued.open &= ~hits
        return continued

    def is_barred(self, candidate: Candidate) -> bool:
        """Whether most of its moves, or of those still left to it, are ones that a person declined."""
        declined = self._declined[candidate.keyword.bucket]
        return bool(declined) and any(
            2 * (moved & declined).bit_count() > moved.bit_count()
            for moved in (candidate.hits, candidate.hits & self.open)
        )

    def admits(self, candidate: Candidate) -> bool:
        fits = len(candidate.keyword.phrases) <= self.room
        return fits and bool(candidate.hits & self.open) and not self.is_barred(candidate)

    def take(self, candidate: Candidate, *, vouched: bool = False) -> None:
        keyword = candidate.keyword
        self._taken += ((Pick(keyword, vouched), candidate),)
        self.room -= len(keyword.phrases)
        self.open &= ~candidate.hits

    def in_rule_order(self) -> Iterator[tuple[Pick, Candidate]]:
        """A keyword joins its bucket's earlier rule, unless it would then take a case from a rule in between."""
        rules: list[list[tuple[Pick, Candidate]]] = []
        for taken in self._taken:
            keyword, hits = taken[1]
            for rule in reversed(rules):
                leader = rule[0][1].keyword
                if (leader.bucket, leader.field) == (keyword.bucket, keyword.field):
                    rule.append(taken)
                    break
                if leader.bucket != keyword.bucket and any(hits & other.hits for _, other in rule):
                    rules.append([taken])
                    break
            else:
                rules.append([taken])
        return chain.from_iterable(rules)


def reasons_of(corpus: Corpus) -> list[Candidate]:
    """The keywords that people vouched for, those with most right moves first."""
    keywords: dict[tuple[str, str], Keyword] = {}
    for case in corpus.cases:
        phrase = case.because and vouched_phrase(case.because, case.title, case.text, corpus.matching)
        if phrase and case.want is not None:
            keywords.setdefault((case.want, corpus.matching.needle(phrase)), Keyword(case.want, (phrase,)))
    return sorted(corpus.match(list(keywords.values())), key=lambda c: -corpus.score(c, corpus.everything)[0])


def take_vouched(selection: Selection, reasons: list[Candidate], min_precision: float) -> None:
    corpus = selection.corpus
    for candidate in reasons:
        scores = (corpus.score(candidate, among) for among in (corpus.everything, selection.open))
        if selection.admits(candidate) and all(right / moved >= min_precision for right, moved in scores):
            selection.take(candidate, vouched=True)


def respelled(corpus: Corpus, candidate: Candidate) -> Candidate:
    """Spells a keyword as its items do, where that changes nothing about what it matches.

    `com` and `py` puzzle a reviewer, where `.com` and `.py` do not.
    """
    if corpus.is_literal:
        return candidate
    texts: list[str] = []
    hits = candidate.hits
    while hits and len(texts) < _CASES_READ:
        case = corpus.cases[newest := hits.bit_length() - 1]
        texts.append(f"{case.title}\n{case.text}")
        hits ^= 1 << newest

    def is_suffix(phrase: str) -> bool:
        if len(phrase) > _MAX_SUFFIX or not phrase.isalpha():
            return False
        return 2 * sum(bool(re.search(rf"\w\.{phrase}\b", text, re.IGNORECASE)) for text in texts) > len(texts)

    phrases = tuple(f".{phrase}" if is_suffix(phrase) else phrase for phrase in candidate.keyword.phrases)
    return Candidate(replace(candidate.keyword, phrases=phrases), candidate.hits)


def refusals_of(
    corpus: Corpus,
    reasons: Sequence[Candidate],
    broad: Sequence[Candidate],
    unproven: Sequence[Candidate],
    min_precision: float,
) -> tuple[Refusal, ...]:
    """Names the tempting keywords that were not taken, so that a reviewer need not wonder.

    Every reason that is under `min_precision`, then as many of the others as there is room for.
    """
    refused = _too_broad(corpus, reasons, min_precision)
    given = {(reason.keyword.bucket, reason.hits) for reason in reasons}
    by_chance = [Refusal(keyword, "could-be-chance", hits.bit_count(), 0) for keyword, hits in unproven]
    words = _too_broad(corpus, [word for word in broad if (word.keyword.bucket, word.hits) not in given], min_precision)
    room = max(0, _MAX_REFUSALS - len(refused))
    return (*refused, *[*words[: max(0, room - len(by_chance))], *by_chance][:room])


def broad_words(corpus: Corpus, terms: Sequence[Term], min_precision: float) -> list[Candidate]:
    """Whole words under `min_precision` that say most about a bucket, most telling first."""
    words = [term for term in terms if term.field is None and not term.is_printed and _is_content_word(term.phrase)]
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
