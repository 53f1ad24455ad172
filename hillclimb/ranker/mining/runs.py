"""Counts what stands together in a stream of words, or of the pieces of a script without spaces."""

from collections import Counter

END = "\n"  # of a clause, which no run crosses


def runs_of(pieces: list[str], length: int, min_uses: int) -> dict[tuple[str, ...], int]:
    counts = Counter(zip(*(pieces[start:] for start in range(length)), strict=False))
    return {run: count for run, count in counts.items() if count >= min_uses and END not in run}
