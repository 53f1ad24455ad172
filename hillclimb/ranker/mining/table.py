"""A sparse table of yes and no. Importing SciPy's would take longer than most searches."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.intp]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Table:
    """Entry `n` is at `rows[n]`, `columns[n]`, and entries are in the order of their rows."""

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
