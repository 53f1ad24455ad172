"""Phrases in scripts written without spaces, where nothing but use shows where a word ends."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from hillclimb.harness.phrases import is_unspaced

END = "\n"  # of a clause
_MAX_PIECES = 6
_MAX_EXTENDED = 0.9
_PIECE = re.compile(r"[\u30a1-\u30fa\u30fc]+|.")  # a run of katakana is one borrowed word


def pieces_of(clause: str) -> Iterator[str]:
    """The smallest parts of a clause that a phrase may not split. A word of a spaced script has a space each side."""
    for unspaced, characters in groupby(clause, is_unspaced):
        run = "".join(characters)
        yield from _with_marks(_PIECE.findall(run)) if unspaced else (f" {word} " for word in run.split())


def phrases_in(pieces: list[str], min_uses: int) -> Counter[str]:
    """Counts the runs of pieces. One that nearly always goes on in the same way is half a word, and is left out."""
    runs: dict[tuple[str, ...], int] = {}
    for length in range(1, _MAX_PIECES + 1):
        counts = Counter(zip(*(pieces[start:] for start in range(length)), strict=False))
        runs.update({run: count for run, count in counts.items() if count >= min_uses and END not in run})
    halves = {
        part
        for run, count in runs.items()
        if len(run) > 1
        for part, seam in ((run[1:], run[:2]), (run[:-1], run[-2:]))
        if count >= _MAX_EXTENDED * runs[part] and _is_one_script(seam[0][-1], seam[1][0])
    }
    phrases: Counter[str] = Counter()
    for run, count in runs.items():
        if run not in halves:
            phrases[" ".join("".join(run).split())] += count
    return phrases


def _with_marks(pieces: list[str]) -> list[str]:
    """Vowel and tone marks stay on their letter."""
    joined: list[str] = []
    for piece in pieces:
        if joined and unicodedata.category(piece[0])[0] == "M":
            joined[-1] += piece
        else:
            joined.append(piece)
    return joined


def _is_one_script(*characters: str) -> bool:
    return " " not in characters and len({unicodedata.name(c, "?").partition(" ")[0] for c in characters}) == 1
