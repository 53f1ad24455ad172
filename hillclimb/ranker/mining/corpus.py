"""Count which cases have each phrase. A set of cases is an integer whose bit `n` stands for case `n`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property, reduce
from operator import and_, or_
from typing import NamedTuple

from hillclimb.proof.stats import by_luck
from hillclimb.ranker.fields import Values, key_of, meets, number_of
from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.cases import Case
from hillclimb.text.words import Finder, Matching, Substrings
from hillclimb.types import TEXTS, Condition, Keyword

Field = str | None  # as in a Keyword


_WORDS = r"[^\W\d_]{1,20}(?: [^\W\d_]{1,20})?"
_BOLD = r"(?:\*\*|</?(?:b|strong)>)?"
_ANSWER = re.compile(rf"{_BOLD}{_WORDS}{_BOLD}:{_BOLD} +{_BOLD}{_WORDS}{_BOLD}")
_BOX = re.compile(r"^\s*[-*] \[[ xX]\]")
_CHOICE = re.compile(_WORDS)


class Candidate(NamedTuple):
    """A keyword, and the set of cases that it matches."""

    keyword: Keyword
    hits: int


class Corpus:
    """The cases, prepared for counting."""

    def __init__(self, cases: Sequence[Case], matching: Matching) -> None:
        self.cases = cases
        self.matching = matching
        self.is_literal = isinstance(matching, Substrings)  # no stems, fields or conjunctions
        self.everything = (1 << len(cases)) - 1
        self._haystacks: dict[tuple[Field, Matching], list[str]] = {}
        self.fields = tuple(cases[0].fields or ()) if cases and not self.is_literal else ()
        self._by_value: dict[str, dict[str, list[int]]] = {}

    @cached_property
    def retold(self) -> int:
        """The cases that are mere copies to a keyword that tests no field."""
        return self.set_of(number for number, case in enumerate(self.cases) if case.is_retold) if self.fields else 0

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

    def numbers_in(self, cases: int) -> list[int]:
        return [found.start() for found in re.finditer("1", f"{cases:b}"[::-1])]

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

    def cases_with(self, phrases: Sequence[str], field: Field) -> dict[str, list[int]]:
        return self.search_for(phrases)(self.haystacks(field, phrases))

    def narrowed(self, numbers: Iterable[int], phrase: str, field: Field) -> list[int]:
        """Those of these cases that have the phrase."""
        needle = self.matching.needle(phrase)
        texts = ((n, text_of(self.cases[n], field)) for n in numbers)
        return [n for n, text in texts if phrase in text.lower() and needle in self.matching.haystack(text)]

    def column(self, name: str) -> list[Values]:
        """A field that the cases do not carry has no values, not even an empty one."""
        return [(case.fields or {}).get(name, ()) for case in self.cases]

    def cases_by_value(self, name: str) -> dict[str, list[int]]:
        """By each value's key."""
        if name not in self._by_value:
            found = self._by_value[name] = {}
            for number, values in enumerate(self.column(name)):
                for key in dict.fromkeys(map(key_of, values)):
                    found.setdefault(key, []).append(number)
        return self._by_value[name]

    def measures(self, name: str) -> list[tuple[Decimal, int]]:
        """The numbers in a field, each with its case, in the order of the cases."""
        amounts = ((number_of(key), cases) for key, cases in self.cases_by_value(name).items())
        found = ((amount, case) for amount, cases in amounts if amount is not None for case in cases)
        return sorted(found, key=lambda measure: measure[1])

    def meeting(self, condition: Condition) -> int:
        cases = self.cases_by_value(condition.field)
        keys = map(key_of, condition.values) if condition.values else (it for it in cases if meets((it,), condition))
        return self.set_of(number for key in keys for number in cases.get(key, ()))

    def match(self, keywords: Sequence[Keyword]) -> list[Candidate]:
        found = {
            field: self.cases_with([p for k in keywords if k.field == field for p in k.phrases], field)
            for field in {keyword.field for keyword in keywords}
        }

        def hits(keyword: Keyword) -> int:
            having = (self.set_of(found[keyword.field][phrase]) for phrase in keyword.phrases)
            return reduce(and_, (*having, *map(self.meeting, keyword.where)), self.everything)

        return [Candidate(keyword, hits(keyword)) for keyword in keywords]

    def score(self, candidate: Candidate, among: int) -> tuple[int, int]:
        """How many of the cases `among` it would move rightly, and how many it would move."""
        moved = candidate.hits & among
        return (moved & self.wanting[candidate.keyword.bucket]).bit_count(), moved.bit_count()

    def luck(self, candidate: Candidate, among: int) -> float:
        """The chance of a score as good, were its moves drawn blindly from all cases."""
        wanted = self.wanting[candidate.keyword.bucket].bit_count()
        if self.retold and not candidate.keyword.fields:
            among &= ~self.retold
        return by_luck(*self.score(candidate, among), wanted, len(self.cases))

    def share(self, bucket: str) -> float:
        return self.wanting[bucket].bit_count() / len(self.cases)

    def haystacks(self, field: Field, phrases: Iterable[str] = ()) -> list[str]:
        key = field, matching = field, self.matching.only_for(phrases)
        if key not in self._haystacks:
            texts = (text_of(case, field) for case in self.cases)
            self._haystacks[key] = list(map(matching.haystack, texts))
        return self._haystacks[key]


def text_of(case: Case, field: Field) -> str:
    if field is None:
        return f"{case.title}\n{case.text}" if case.title else case.text
    return getattr(case, field) if field in TEXTS else "\n".join((case.fields or {}).get(field, ()))


def thinned(cases: Sequence[Case], max_cases: int, max_characters: int) -> Sequence[Case]:
    """The cases, or an evenly spread sample of them that is about within both limits."""
    characters = sum(len(case.title) + len(case.text) for case in cases)
    size = max(1, min(max_cases, len(cases) * max_characters // max(characters, 1)))
    return cases if size >= len(cases) else [cases[n * len(cases) // size] for n in range(size)]


class Forms(NamedTuple):
    """The lines that many cases repeat, each with the numbers of the cases that have it."""

    printed: dict[str, list[int]]
    answers: dict[str, list[int]]  # such as `Type: Bug`


def _lines_of(text: str) -> Iterator[str]:
    """Its lines without their check boxes. A prompt and the free text after its colon are a line each."""
    for line in text.splitlines():
        bare = _BOX.sub("", line).strip() if "[" in line else line.strip()
        yield from bare.split(": ", 1) if ": " in bare and not _ANSWER.fullmatch(bare) else [bare]


def forms_of(cases: Sequence[Case]) -> Forms:
    """Tells the lines that an issue form or a bot printed from those that a person wrote or chose."""
    repeats = defaultdict(list)
    for number, case in enumerate(cases):
        # An item's only line is what it has to say, however many others say the same.
        if "\n" in case.text.strip():
            for line in set(_lines_of(case.text)):
                repeats[line].append(number)
    forms = Forms({}, {})
    many = max(tuning.MIN_FORM_CASES, tuning.MIN_FORM_SHARE * len(cases))
    # A form is reworded now and then, and people do not write the same long line by accident.
    repeated = (
        line
        for line, numbers in repeats.items()
        if len(numbers) >= (many / 2 if len(line) > tuning.LONG_LINE else many)
    )
    for line in sorted(repeated):
        if not _CHOICE.fullmatch(line):
            (forms.answers if _ANSWER.fullmatch(line) else forms.printed)[line] = repeats[line]
    return forms


class Term(NamedTuple):
    """A phrase in a field, or a condition, and the numbers of the cases that have it."""

    phrase: str  # empty for a condition alone
    field: Field
    numbers: tuple[int, ...]
    is_printed: bool  # many of those cases have it in a form's own words
    where: tuple[Condition, ...] = ()

    @property
    def is_text(self) -> bool:
        return not self.where and (self.field is None or self.field in TEXTS)

    @property
    def is_range(self) -> bool:
        return bool(self.where) and not self.where[0].values

    @property
    def subject(self) -> Field:
        return self.where[0].field if self.where else self.field

    def leading_to(self, bucket: str, corpus: Corpus) -> Candidate:
        phrases = (self.phrase,) if self.phrase else ()
        return Candidate(Keyword(bucket, phrases, self.field, self.where), corpus.set_of(self.numbers))


def terms_of(corpus: Corpus, phrases: Sequence[str], *, min_cases: int) -> list[Term]:
    """The terms that match `min_cases` or more, and only the first of those that match the very same cases.

    Words that only ever come together give way to their phrase, since the cases cannot tell which of them matters.
    """
    has_both = not corpus.is_literal and any(case.title and case.text for case in corpus.cases)
    fields: list[Field] = [None, "title"] if has_both else [None]
    forms = forms_of(corpus.cases)
    answers = forms.answers if corpus.is_literal else (line.replace("*", "").lower() for line in forms.answers)
    dotted = [] if corpus.is_literal else [phrase for phrase in phrases if phrase[0] == "."]
    search = corpus.search_for([*phrases, *answers, *(phrase[1:] for phrase in dotted)])
    printed: dict[str, int] = {}
    if forms.printed:
        sets = list(map(corpus.set_of, forms.printed.values()))
        for phrase, lines in search(map(corpus.matching.haystack, forms.printed)).items():
            printed[phrase] = reduce(or_, map(sets.__getitem__, lines), 0).bit_count()

    terms: dict[tuple[int, ...], Term] = {}
    for field in fields:
        cases_of = search(corpus.haystacks(field))
        for phrase in dotted:  # keeping the dots of every case would double the work
            cases_of[phrase] = corpus.narrowed(cases_of[phrase[1:]], phrase, field)
        for phrase, found in cases_of.items():
            if len(found) < min_cases:
                continue
            known = terms.get(numbers := tuple(found))
            if not known or (known.field == field and _extends(phrase, known.phrase, cases_of)):
                is_printed = not field and printed.get(phrase, 0) > tuning.MAX_PRINTED_SHARE * len(numbers)
                terms[numbers] = Term(phrase, field, numbers, is_printed)
    return list(terms.values())


def _extends(phrase: str, known: str, cases_of: dict[str, list[int]]) -> bool:
    """Whether it adds to the known phrase only words that match the same cases, and are too long to be filler."""
    words = phrase.split(" ")
    return f" {known} " in f" {phrase} " and all(
        len(word) >= tuning.MIN_JOINED_LETTERS and cases_of.get(word) == cases_of[phrase] for word in words
    )
