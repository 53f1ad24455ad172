"""The terms and the verdicts as arrays, in which terms, cases and buckets are numbers."""

from collections.abc import Sequence
from itertools import chain
from statistics import median

import numpy as np
from numpy.typing import NDArray

from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.corpus import Corpus, Term

Ints = NDArray[np.intp]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Table:
    """A sparse table of yes and no. Importing SciPy's would take longer than most searches.

    Entry `n` is at `rows[n]`, `columns[n]`, and entries are in the order of their rows.
    """

    def __init__(self, rows: Ints, columns: Ints, height: int) -> None:
        self.rows, self.columns, self.height = rows, columns, height
        self._starts = np.searchsorted(rows, np.arange(height + 1))
        self.lengths = np.diff(self._starts)

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Table":
        numbers = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        return cls(numbers, np.fromiter(chain.from_iterable(rows), np.intp, len(numbers)), len(rows))

    def row(self, number: int) -> Ints:
        return self.columns[self._starts[number] : self._starts[number + 1]]

    def take(self, numbers: Ints) -> "Table":
        """A table of those rows, in that order."""
        lengths = self.lengths[numbers]
        rows = np.repeat(np.arange(len(numbers)), lengths)
        shifts = self._starts[numbers] - (np.cumsum(lengths) - lengths)
        return Table(rows, self.columns[np.arange(len(rows)) + shifts[rows]], len(numbers))

    def where(self, entries: Mask) -> "Table":
        return Table(self.rows[entries], self.columns[entries], self.height)

    def transposed(self, width: int) -> "Table":
        # NumPy sorts 16-bit keys in linear time.
        order = np.argsort(self.columns.astype(np.min_scalar_type(width)), kind="stable")
        return Table(self.columns[order], self.rows[order], width)


def largest(values: Floats, count: int | None = None) -> Ints:
    """The positions of the `count` largest, or of all, largest first. Of equals the earlier comes first."""
    return np.argsort(-values, kind="stable")[:count]


class TermIndex:
    def __init__(self, corpus: Corpus, terms: Sequence[Term]) -> None:
        self.corpus, self.terms, self.size = corpus, terms, len(corpus.cases)
        self.buckets = list(corpus.wanting)
        numbers: dict[str | None, int] = {bucket: n for n, bucket in enumerate([*self.buckets, None])}
        self.wants = np.array([numbers[case.want] for case in corpus.cases])  # past the last bucket: it stays
        self.is_judged = np.array([case.is_judged for case in corpus.cases])
        self.is_retold = np.array([case.is_retold for case in corpus.cases])
        self.shares, self.text_shares = (
            np.bincount(self.wants[among], minlength=len(numbers)) / max(1, among.sum())
            for among in (self.is_judged, self.is_judged & ~self.is_retold)
        )
        self.in_title = np.array([term.field == "title" for term in terms])
        self.is_text = np.array([term.is_text for term in terms])
        self.is_condition = np.array([bool(term.where) for term in terms])
        self.ends = np.array(
            [sum(bool(it.min) + bool(it.max) for it in term.where) if term.where else 0 for term in terms]
        )
        subjects: dict[str | None, int] = {}
        self.subjects = np.array([subjects.setdefault(term.subject, len(subjects)) for term in terms])
        self.is_printed = np.array([term.is_printed for term in terms])
        self.is_wordy = median(len(case.text) for case in corpus.cases) > tuning.MAX_SHORT_TEXT
        self.cases_of = Table.of([term.numbers for term in terms])
        self.terms_of = self.cases_of.transposed(self.size)

        self._bits = np.zeros((len(terms), self.size // 64 + 1), np.uint64)
        cases = self.cases_of.columns
        np.add.at(self._bits.ravel(), self.cases_of.rows * self._bits.shape[1] + cases // 64, _bit(cases))

    def counts(self, cases: Mask) -> Ints:
        """For each term, how many of those cases have it."""
        return np.bincount(self.terms_of.take(np.flatnonzero(cases)).columns, minlength=len(self.terms))

    def count_both(self, firsts: Ints, seconds: Ints, among: Mask) -> Ints:
        """For each pair of terms, how many of the cases `among` have both."""
        packed = np.packbits(among, bitorder="little").tobytes().ljust(self._bits[0].nbytes, b"\0")
        both = self._bits[firsts] & self._bits[seconds] & np.frombuffer(packed, "<u8")
        return np.asarray(np.bitwise_count(both).sum(axis=1, dtype=np.intp))

    def cases_of_both(self, firsts: Ints, seconds: Ints) -> Table:
        """For each pair of terms, the cases that have both."""
        is_rarer = self.cases_of.lengths[firsts] <= self.cases_of.lengths[seconds]
        rarer, other = self.cases_of.take(np.where(is_rarer, firsts, seconds)), np.where(is_rarer, seconds, firsts)
        return rarer.where(self._bits[other[rarer.rows], rarer.columns // 64] & _bit(rarer.columns) != 0)


def _bit(cases: Ints) -> NDArray[np.uint64]:
    return np.uint64(1) << (cases % 64).astype(np.uint64)
