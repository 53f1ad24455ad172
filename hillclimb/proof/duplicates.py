"""Group near-duplicate texts, so that a copy of a case is never taken for a new one.

MinHash picks the pairs worth comparing, which keeps the work linear, and each is then compared exactly. Equal sets of
words always meet; texts that share 80% meet about nine times in ten.
"""

import zlib
from array import array
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

SIMILAR = 0.8  # the share of their words that two texts must have in common

_BANDS, _ROWS = 6, 4
_PAIRS_AT_ONCE = 20_000

Positions = NDArray[np.int64]


class _Hashes(dict[str, int]):
    def __missing__(self, word: str) -> int:
        # Texts that differ only in a number or an id are duplicates.
        self[word] = hashed = 1 if any(map(str.isdigit, word)) else zlib.crc32(word.encode())
        return hashed


class _WordSets:
    """The distinct words of every text that has any, as one sorted array of text << 32 | word."""

    def __init__(self, texts: Iterable[str]) -> None:
        hashes, words, lengths = _Hashes().__getitem__, array("I"), array("q")
        for text in texts:
            words.extend(map(hashes, parts := text.split()))
            lengths.append(len(parts))
        self.total, counts = len(lengths), np.asarray(lengths)
        self.positions = np.flatnonzero(counts)
        entries = np.repeat(np.arange(len(self.positions)) << 32, counts[self.positions]) | np.asarray(words)
        entries.sort()
        self.entries = entries[np.diff(entries, prepend=-1) != 0]
        self.starts = np.searchsorted(self.entries, np.arange(len(self.positions)) << 32)
        self.sizes = np.diff(self.starts, append=len(self.entries))

    def signatures(self) -> NDArray[np.uint32]:
        """A row for each hash function, with each text's least hash; and last, a hash of its whole set."""
        words, rows = self.entries.astype(np.uint32), []
        for _ in range(_BANDS * _ROWS):
            words *= np.uint32(0x9E3779B1)
            words ^= words >> np.uint32(15)
            rows.append(np.minimum.reduceat(words, self.starts))
        return np.array([*rows, np.add.reduceat(words, self.starts, dtype=np.uint32)])

    def are_alike(self, these: Positions, those: Positions) -> NDArray[np.bool_]:
        sizes = self.sizes[these]
        firsts = np.cumsum(sizes) - sizes
        words = self.entries[np.arange(sizes.sum()) + np.repeat(self.starts[these] - firsts, sizes)] & 0xFFFFFFFF
        wanted = np.repeat(those << 32, sizes) | words
        found = self.entries[np.searchsorted(self.entries, wanted) % len(self.entries)] == wanted
        shared = np.add.reduceat(found, firsts, dtype=np.int64)
        return np.asarray(shared >= SIMILAR * (sizes + self.sizes[those] - shared))


def group(texts: Iterable[str]) -> list[int]:
    """For each text of space-separated words, the position of the first text in its group."""
    sets = _WordSets(texts)
    groups, first = np.arange(sets.total), np.arange(len(sets.positions))
    for later, earlier in _likely_pairs(sets.signatures()) if len(first) else ():
        for start in range(0, len(later), _PAIRS_AT_ONCE):
            these, those = later[start : start + _PAIRS_AT_ONCE], earlier[start : start + _PAIRS_AT_ONCE]
            is_new = those < first[these]
            these, those = these[is_new], those[is_new]
            alike = sets.are_alike(these, those)
            first[these[alike]] = those[alike]
    while (first != first[first]).any():
        first = first[first]
    groups[sets.positions] = sets.positions[first]
    return list(groups.tolist())


def _likely_pairs(signatures: NDArray[np.uint32]) -> Iterator[tuple[Positions, Positions]]:
    """Among texts that agree on a band, each with the first and with the one before it."""
    for band in (signatures[-1:], *np.split(signatures[:-1], _BANDS)):
        keys = np.zeros(band.shape[1], dtype=np.uint64)
        for row in band:
            keys = keys * np.uint64(0x9E3779B97F4A7C15) + row
        order = np.argsort(keys, kind="stable")
        follows = np.concatenate([[False], keys[order][1:] == keys[order][:-1]])
        leaders = order[np.maximum.accumulate(np.where(follows, 0, np.arange(len(order))))]
        for earlier in (leaders[follows], np.roll(order, 1)[follows]):
            later = order[follows]
            is_close = (signatures[:, later] == signatures[:, earlier]).mean(axis=0) >= 0.5
            yield later[is_close], earlier[is_close]
