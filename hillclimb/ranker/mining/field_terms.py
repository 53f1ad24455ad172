"""The tests of fields that are worth counting: values, phrases within a field, and ranges. None sees a verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence

from hillclimb.ranker.fields import key_of, number_of
from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.cases import Case
from hillclimb.ranker.mining.corpus import Corpus, Term, thinned
from hillclimb.ranker.mining.phrases import vocabulary
from hillclimb.ranker.mining.ranges import is_counter, ranges_in
from hillclimb.text.redaction import redact_value
from hillclimb.types import TEXTS, Condition


def with_field_terms(corpus: Corpus, terms: list[Term], *, min_cases: int, two_sided: bool = True) -> list[Term]:
    """The terms of the text, and those of the cases' fields. In one field, only the first that match the same cases."""
    if not corpus.fields:
        return terms
    names: list[Term] = []
    others: list[Term] = []
    for name in corpus.fields:
        distinct: dict[tuple[int, ...], Term] = {}
        for term in (*_values(corpus, name, min_cases), *_phrases(corpus, name, min_cases)):
            distinct.setdefault(term.numbers, term)
        for term in (ranges := _ranges(corpus, name, two_sided)):
            distinct.setdefault(term.numbers, term)
        for term in distinct.values():
            if min_cases <= len(term.numbers) < len(corpus.cases):
                (names if term.where and not ranges else others).append(term)
    # Of equals the earlier is taken. An author or a code outlasts a wording, and a wording outlasts a price.
    return [*names, *terms, *others]


def joined_terms(corpus: Corpus, terms: Sequence[Term]) -> list[Term]:
    """For small data: each of the commonest phrases with each of the commonest values, where that narrows both."""

    def commonest(among: list[Term], most: int) -> list[tuple[Term, int]]:
        return [(it, corpus.set_of(it.numbers)) for it in sorted(among, key=lambda it: -len(it.numbers))[:most]]

    values = commonest([it for it in terms if it.where], tuning.JOINED_VALUES)
    if not values:
        return []
    phrases = commonest([it for it in terms if it.is_text and not it.is_printed], tuning.JOINED_PHRASES)
    known = {corpus.set_of(it.numbers) for it in terms}
    joined = []
    for first, these in (*values, *phrases):
        for second, those in values:
            both = these & those
            if both not in known and both.bit_count() >= tuning.MIN_RIGHT and first.subject != second.subject:
                known.add(both)
                numbers = tuple(corpus.numbers_in(both))
                joined.append(first._replace(numbers=numbers, where=(*first.where, *second.where)))
    return joined


def _values(corpus: Corpus, name: str, min_cases: int) -> Iterator[Term]:
    spellings = {key_of(value): value for values in reversed(corpus.column(name)) for value in values}
    # Items with the very same price are one purchase that recurs, and another soon costs as much.
    if _is_quantity(corpus, name):
        spellings = {key: value for key, value in spellings.items() if key == "0" or number_of(key) is None}
    common = [(key, numbers) for key in spellings if len(numbers := corpus.cases_by_value(name)[key]) >= min_cases]
    for key, numbers in sorted(common, key=lambda entry: -len(entry[1]))[: tuning.MAX_VALUES]:
        value = spellings[key] if number_of(key) is None else key
        if can_be_written(name, value):
            yield Term("", None, tuple(numbers), is_printed=False, where=(Condition(name, (value,)),))


def _is_quantity(corpus: Corpus, name: str) -> bool:
    """Whether it measures something, where other numbers are codes."""
    numbers = [key for key in corpus.cases_by_value(name) if number_of(key) is not None]
    return len(numbers) >= tuning.MIN_RANGE_VALUES and any("." in key for key in numbers)


def can_be_written(name: str, value: str) -> bool:
    """A rule shows its value to everyone, and new items have the secret itself in place of a `[redacted]`."""
    is_readable = len(value) <= tuning.MAX_VALUE_LENGTH and value.isprintable() and value != "{...}"
    return is_readable and "[redacted" not in value and redact_value({name: value})[name] == value


def _phrases(corpus: Corpus, name: str, min_cases: int) -> Iterator[Term]:
    """Those that several values share, or that stand for a value which cannot be written."""
    if name in TEXTS:
        return
    uses = Counter(value for values in corpus.column(name) for value in values if number_of(value) is None)
    sources = [Case("", "", value, None) for value, number in uses.items() for _ in range(min(number, min_cases))]
    read = Counter(case.text for case in thinned(sources, *tuning.MAX_FIELD_SOURCES))
    cases = [case for value, number in read.items() for case in [Case("", "", _words(name, value), None)] * number]
    phrases = vocabulary(cases, min_uses=min_cases, literal=False)
    for phrase, numbers in corpus.cases_with(phrases, name).items() if phrases else ():
        yield Term(phrase, name, tuple(numbers), is_printed=False)


def _words(name: str, value: str) -> str:
    """The value without its secrets. The parts of an e-mail address stay, since a sender often decides."""
    removed: Counter[str] = Counter()
    redacted: str = redact_value({name: value}, removed)[name]
    return (value if set(removed) == {"e-mail address"} else redacted).replace("_", " ")


def _ranges(corpus: Corpus, name: str, two_sided: bool) -> list[Term]:
    measures = corpus.measures(name)
    filled = sum(values != ("",) for values in corpus.column(name))
    if len({number for number, _ in measures}) < tuning.MIN_RANGE_VALUES or 2 * len(measures) < filled:
        return []
    if is_counter([number for number, case in measures if corpus.cases[case].at]):
        return []
    return [
        Term("", None, tuple(sorted(set(numbers))), is_printed=False, where=(condition,))
        for condition, numbers in ranges_in(name, measures, two_sided=two_sided)
        if can_be_written(name, condition.min or condition.max or "")
    ]
