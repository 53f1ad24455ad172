"""Phrases in scripts written without spaces, where nothing but use shows where a word ends."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from hillclimb.harness.phrases import is_unspaced
from hillclimb.ranker.mining.runs import runs_of

_MAX_PIECES = 7
_MAX_EXTENDED = 0.9
# A run of katakana is one borrowed word. Some Thai and Lao vowels are written before their consonant, and Khmer and
# Burmese stack a second consonant under the first.
_PIECE = re.compile(r"[\u30a1-\u30fa\u30fc]+|[\u0e40-\u0e44\u0ec0-\u0ec4\u17d2\u1039]?.")
_FOLLOWING_VOWELS = "\u0e30\u0e32\u0e33\u0e45\u0eb0\u0eb2\u0eb3"  # letters to Unicode, though they cannot stand alone
_FIRST_IDEOGRAPH = "\u3000"  # the scripts below it are alphabets


def pieces_of(clause: str) -> Iterator[str]:
    """The smallest parts of a clause that a phrase may not split. A word of a spaced script has a space each side."""
    for unspaced, characters in groupby(clause, is_unspaced):
        run = "".join(characters)
        yield from _with_marks(_PIECE.findall(run)) if unspaced else (f" {word} " for word in run.split())


def phrases_in(pieces: list[str], min_uses: int) -> Counter[str]:
    """Counts the runs of pieces. One that nearly always goes on in the same way is half a word, and is left out."""
    runs: dict[tuple[str, ...], int] = {}
    for length in range(1, _MAX_PIECES + 1):
        runs |= runs_of(pieces, length, min_uses)
    halves = {
        part
        for run, count in runs.items()
        if len(run) > 1
        for part, seam in ((run[1:], run[:2]), (run[:-1], run[-2:]))
        if count >= _MAX_EXTENDED * runs[part] and _is_one_script(seam[0][-1], seam[1][0])
    }
    phrases: Counter[str] = Counter()
    for run, count in runs.items():
        is_lone_letter = len(run) == 1 and is_unspaced(run[0][0]) and run[0] < _FIRST_IDEOGRAPH
        if run not in halves and not is_lone_letter:
            phrases[" ".join("".join(run).split())] += count
    return phrases


def _with_marks(pieces: list[str]) -> list[str]:
    """Vowel and tone marks stay on their letter."""
    joined: list[str] = []
    for piece in pieces:
        if joined and (unicodedata.category(piece[0])[0] == "M" or piece in _FOLLOWING_VOWELS):
            joined[-1] += piece
        else:
            joined.append(piece)
    return joined


def _is_one_script(*characters: str) -> bool:
    return " " not in characters and len({unicodedata.name(c, "?").partition(" ")[0] for c in characters}) == 1
