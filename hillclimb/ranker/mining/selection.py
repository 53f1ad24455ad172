"""The keywords taken so far, people's own reasons first, and those that may not be taken."""

from collections import defaultdict

from hillclimb.ranker.fields import normal
from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.cases import Barred, Pick
from hillclimb.ranker.mining.corpus import Candidate, Corpus
from hillclimb.ranker.mining.field_terms import can_be_written
from hillclimb.ranker.reasons import vouched_phrase, vouched_value
from hillclimb.types import Condition, Keyword


class Selection:
    """The keywords taken so far, and what they leave open. A shallow copy can go its own way."""

    def __init__(self, corpus: Corpus, room: int, barred: Barred) -> None:
        self.corpus, self._barred = corpus, barred
        self.room = room  # in phrases and conditions
        self.open = corpus.everything
        self.taken: tuple[tuple[Pick, Candidate], ...] = ()
        self._refused = self._moves_of(barred.keywords)
        self._failed = corpus.match(barred.failed)
        self._unseen = corpus.match(barred.unseen)
        self._halves = [(self._moves_of(keywords), len(keywords) // 2) for keywords in barred.halves]

    def continued_on(self, sample: Corpus) -> "Selection":
        """A selection among other cases, with the same room left and the same keywords' cases gone."""
        continued = Selection(sample, self.room, self._barred)
        for _, hits in sample.match([pick.keyword for pick, _ in self.taken]):
            continued.open &= ~hits
        return continued

    def is_barred(self, candidate: Candidate) -> bool:
        if any(_is_alike(candidate, other) for other in self._failed):
            return True
        if any(self._is_small_part(candidate, other) for other in self._unseen):
            return True
        return self._repeats(candidate, self._refused) or any(
            self._repeats(candidate, moves) and sum(self._repeats(taken, moves) for _, taken in self.taken) >= most
            for moves, most in self._halves
        )

    def admits(self, candidate: Candidate) -> bool:
        fits = candidate.keyword.size <= self.room
        return fits and bool(candidate.hits & self.open) and not self.is_barred(candidate)

    def take(self, candidate: Candidate, *, vouched: bool = False) -> None:
        keyword = candidate.keyword
        self.taken += ((Pick(keyword, vouched), candidate),)
        self.room -= keyword.size
        self.open &= ~candidate.hits

    def _moves_of(self, keywords: tuple[Keyword, ...]) -> dict[str, int]:
        moves: dict[str, int] = defaultdict(int)
        for keyword, hits in self.corpus.match(keywords):
            moves[keyword.bucket] |= hits
        return moves

    def _is_small_part(self, candidate: Candidate, whole: Candidate) -> bool:
        is_small = candidate.hits.bit_count() < tuning.SMALL_PART * whole.hits.bit_count()
        return is_small and self._repeats(candidate, {whole.keyword.bucket: whole.hits})

    def _repeats(self, candidate: Candidate, moves: dict[str, int]) -> bool:
        """Whether most of its moves, or of those still left to it, are among these."""
        made = moves.get(candidate.keyword.bucket, 0)
        return bool(made) and any(
            2 * (moved & made).bit_count() > moved.bit_count() for moved in (candidate.hits, candidate.hits & self.open)
        )


def _is_alike(one: Candidate, other: Candidate) -> bool:
    both, either = one.hits & other.hits, one.hits | other.hits
    return one.keyword.bucket == other.keyword.bucket and both.bit_count() > tuning.ALIKE * either.bit_count()


def reasons_of(corpus: Corpus) -> list[Candidate]:
    """The keywords that people vouched for, those with most right moves first."""
    keywords: dict[tuple[str, str | Condition], Keyword] = {}
    for case in corpus.cases:
        phrase = case.because and vouched_phrase(case.because, case.title, case.text, corpus.matching)
        if phrase and case.want is not None:
            keywords.setdefault((case.want, corpus.matching.needle(phrase)), Keyword(case.want, (phrase,)))
        elif case.because and case.want is not None and corpus.fields:
            value = vouched_value(case.because, case.fields or {})
            if value and can_be_written(value.field, value.values[0]):
                keywords.setdefault((case.want, normal(value)), Keyword(case.want, (), where=(value,)))
    return sorted(corpus.match(list(keywords.values())), key=lambda c: -corpus.score(c, corpus.everything)[0])


def take_vouched(selection: Selection, reasons: list[Candidate], min_precision: float) -> None:
    corpus = selection.corpus
    for candidate in reasons:
        scores = (corpus.score(candidate, among) for among in (corpus.everything, selection.open))
        if selection.admits(candidate) and all(right / moved >= min_precision for right, moved in scores):
            selection.take(candidate, vouched=True)
