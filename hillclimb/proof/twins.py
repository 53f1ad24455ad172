"""Group near-duplicate texts, so that a copy of a case is never taken for a new one."""

import zlib
from bisect import bisect
from collections.abc import Iterable

SIMILAR = 0.8  # the share of their words that two texts must have in common
_WINDOW = 3
_STARTS = tuple(n * 2**32 // 6 for n in range(6))
_NEIGHBOURS = 4


class _Hashes(dict[str, int]):
    def __missing__(self, word: str) -> int:
        # Texts that differ only in a number or an id are twins.
        self[word] = hashed = 0 if any(map(str.isdigit, word)) else zlib.crc32(word.encode())
        return hashed


def group(texts: Iterable[str]) -> list[int]:
    """For each text of space-separated words, the position of the first text in its group.

    Only texts that share a run of their sorted word hashes are compared, which keeps the work linear.
    Equal sets of words always meet; texts at the threshold meet about nine times in ten.
    """
    hashes = _Hashes()
    groups: list[int] = []
    sketches: list[tuple[int, ...]] = []
    exact: dict[tuple[int, ...], int] = {}
    shelves: dict[int, tuple[int, ...]] = {}
    for position, text in enumerate(texts):
        words = set(map(hashes.__getitem__, text.split()))
        sketch = tuple(sorted(words))
        sketches.append(sketch)
        if sketch and (first := exact.setdefault(sketch, position)) != position:
            groups.append(groups[first])
            continue
        neighbours: set[int] = set()
        ring = sketch + sketch[:_WINDOW]
        for key in {hash(ring[(at := bisect(sketch, start)) : at + _WINDOW]) for start in _STARTS if sketch}:
            shelf = shelves.get(key, ())
            neighbours.update(shelf)
            if len(shelf) < _NEIGHBOURS:
                shelves[key] = (*shelf, position)
        groups.append(min((groups[n] for n in neighbours if _alike(words, sketches[n])), default=position))
    return groups


def _alike(words: set[int], other: tuple[int, ...]) -> bool:
    shared = len(words.intersection(other))
    return shared >= SIMILAR * (len(words) + len(other) - shared)
