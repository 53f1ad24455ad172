"""The cases, prepared for counting. A set of cases is an integer whose bit `n` stands for case `n`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce
from operator import and_
from typing import Literal, NamedTuple

from hillclimb.harness.phrases import Finder, Matching, Substrings
from hillclimb.proof.stats import by_luck
from hillclimb.ranker.cases import Case
from hillclimb.types import Keyword

Field = Literal["title", "text"] | None


class Candidate(NamedTuple):
    """A keyword, and the set of cases that it matches."""

    keyword: Keyword
    hits: int


class Corpus:
    def __init__(self, cases: Sequence[Case], matching: Matching) -> None:
        self.cases = cases
        self.matching = matching
        self.is_literal = isinstance(matching, Substrings)  # no stems, fields or conjunctions
        self.everything = (1 << len(cases)) - 1
        self._haystacks: dict[Field, list[str]] = {}

    @cached_property
    def wanting(self) -> dict[str, int]:
        """For each bucket, the set of cases that belong in it."""
        numbers = defaultdict(list)
        for number, case in enumerate(self.cases):
            if case.want is not None:
                numbers[case.want].append(number)
        return {bucket: self.set_of(numbers[bucket]) for bucket in sorted(numbers)}

    def set_of(self, numbers: Iterable[int]) -> int:
        bits = bytearray(len(self.cases) // 8 + 1)
        for number in numbers:
            bits[number >> 3] |= 1 << (number & 7)
        return int.from_bytes(bits, "little")

    def search_for(self, phrases: Iterable[str]) -> Callable[[Iterable[str]], dict[str, list[int]]]:
        """A function that gives, for each phrase, the numbers of the haystacks that have it, in order."""
        needles = {phrase: self.matching.needle(phrase) for phrase in phrases}
        finder = Finder(filter(None, needles.values()))

        def search(haystacks: Iterable[str]) -> dict[str, list[int]]:
            found: list[list[int]] = [[] for _ in finder.numbers]
            for number, haystack in enumerate(haystacks if found else ()):
                for needle in finder.find(haystack):
                    found[needle].append(number)
            return {phrase: found[finder.numbers[needle]] if needle else [] for phrase, needle in needles.items()}

        return search

    def match(self, keywords: Sequence[Keyword]) -> list[Candidate]:
        found = {
            field: self.search_for(p for k in keywords if k.field == field for p in k.phrases)(self.haystacks(field))
            for field in {keyword.field for keyword in keywords}
        }
        return [
            Candidate(k, reduce(and_, (self.set_of(found[k.field][p]) for p in k.phrases), self.everything))
            for k in keywords
        ]

    def score(self, candidate: Candidate, among: int) -> tuple[int, int]:
        """How many of the cases `among` it would move rightly, and how many it would move."""
        moved = candidate.hits & among
        return (moved & self.wanting[candidate.keyword.bucket]).bit_count(), moved.bit_count()

    def luck(self, candidate: Candidate, among: int) -> float:
        """The chance of a score as good, were its moves drawn blindly from all cases."""
        wanted = self.wanting[candidate.keyword.bucket].bit_count()
        return by_luck(*self.score(candidate, among), wanted, len(self.cases))

    def share(self, bucket: str) -> float:
        return self.wanting[bucket].bit_count() / len(self.cases)

    def haystacks(self, field: Field) -> list[str]:
        if field not in self._haystacks:
            texts = (getattr(case, field) if field else self._whole(case) for case in self.cases)
            self._haystacks[field] = list(map(self.matching.haystack, texts))
        return self._haystacks[field]

    @staticmethod
    def _whole(case: Case) -> str:
        return f"{case.title}\n{case.text}" if case.title else case.text


def thinned(cases: Sequence[Case], *, max_cases: int, max_characters: int) -> Sequence[Case]:
    """The cases, or an evenly spread sample of them that is about within both limits."""
    characters = sum(len(case.title) + len(case.text) for case in cases)
    size = max(1, min(max_cases, len(cases) * max_characters // max(characters, 1)))
    return cases if size >= len(cases) else [cases[n * len(cases) // size] for n in range(size)]
