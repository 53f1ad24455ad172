"""Group near-duplicate texts, so that a copy of a case is never taken for a new one."""

from collections.abc import Iterable

SIMILAR = 0.8  # the share of their words that two texts must have in common


def group(texts: Iterable[str]) -> list[int]:
    """For each text of space-separated words, the position of the first text in its group."""
    from hillclimb.proof import minhash  # NumPy is slow to import, and a pass with nothing new does not need it

    return minhash.group(texts, SIMILAR)
