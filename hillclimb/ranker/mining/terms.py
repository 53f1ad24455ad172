"""Finds which cases have each phrase, anywhere and in the title."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from hillclimb.ranker.mining.corpus import Candidate, Corpus, Field
from hillclimb.ranker.mining.forms import forms_of
from hillclimb.types import Keyword

MIN_RIGHT = 3
_MIN_JOINED_LETTERS = 5
_MAX_FORM_SHARE = 1 / 3


class Term(NamedTuple):
    """A phrase in a field, and the numbers of the cases that have it."""

    phrase: str
    field: Field
    numbers: tuple[int, ...]
    is_printed: bool  # many of those cases have it in a form's own words

    def leading_to(self, bucket: str, corpus: Corpus) -> Candidate:
        return Candidate(Keyword(bucket, (self.phrase,), self.field), corpus.set_of(self.numbers))


def terms_of(corpus: Corpus, phrases: Sequence[str], *, min_cases: int) -> list[Term]:
    """The terms that match `min_cases` or more, and only the first of those that match the very same cases.

    Words that only ever come together give way to their phrase, since the cases cannot tell which of them matters.
    """
    has_both = not corpus.is_literal and any(case.title and case.text for case in corpus.cases)
    fields: list[Field] = [None, "title"] if has_both else [None]
    forms = forms_of(corpus.cases)
    answers = forms.answers if corpus.is_literal else (line.replace("*", "").lower() for line in forms.answers)
    search = corpus.search_for([*phrases, *answers])
    printed: dict[str, int] = {}
    if forms.printed:
        sets = list(map(corpus.set_of, forms.printed.values()))
        for phrase, lines in search(map(corpus.matching.haystack, forms.printed)).items():
            printed[phrase] = reduce(or_, map(sets.__getitem__, lines), 0).bit_count()

    terms: dict[tuple[int, ...], Term] = {}
    for field in fields:
        cases_of = search(corpus.haystacks(field))
        for phrase, found in cases_of.items():
            if len(found) < min_cases:
                continue
            known = terms.get(numbers := tuple(found))
            if not known or (known.field == field and _extends(phrase, known.phrase, cases_of)):
                is_printed = not field and printed.get(phrase, 0) > _MAX_FORM_SHARE * len(numbers)
                terms[numbers] = Term(phrase, field, numbers, is_printed)
    return list(terms.values())


def _extends(phrase: str, known: str, cases_of: dict[str, list[int]]) -> bool:
    """Whether it adds to the known phrase only words that match the same cases, and are too long to be filler."""
    words = phrase.split(" ")
    return f" {known} " in f" {phrase} " and all(
        len(word) >= _MIN_JOINED_LETTERS and cases_of.get(word) == cases_of[phrase] for word in words
    )
