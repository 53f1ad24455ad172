"""The keywords taken so far, and what they leave open."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from hillclimb.ranker.cases import Pick
from hillclimb.ranker.mining.corpus import Candidate, Corpus, Field
from hillclimb.types import Keyword


class Selection:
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
        rules: dict[tuple[str, Field], list[tuple[Pick, Candidate]]] = defaultdict(list)
        for pick, candidate in self._taken:
            rules[pick.keyword.bucket, pick.keyword.field].append((pick, candidate))
        return chain.from_iterable(rules.values())
