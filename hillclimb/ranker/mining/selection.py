"""The keywords taken so far, and what they leave open."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from hillclimb.ranker.cases import Pick
from hillclimb.ranker.mining.corpus import Candidate, Corpus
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
