"""Finds the stretches of an item that a person wrote as running words, and that a phrase may be drawn from."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from hillclimb.ranker.cases import Case

_MIN_TEMPLATE_CASES = 5
_MIN_TEMPLATE_SHARE = 0.005

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_LINK = re.compile(r"\b(https?(?=://)|www(?=\.))[!-~]+", re.IGNORECASE | re.ASCII)
_MARKUP = re.compile(r"</?[a-zA-Z][^<>\n]{0,200}>|\]\([^()\s]{1,200}\)|&[a-z]{2,6};")
_ID = re.compile(r"\b[a-zA-Z]*(?:-?\d|_)\w*", re.ASCII)  # also numbers, dates and versions
_GAP = re.compile(r"[\n'’-](?:[ \n'’-]+|\Z)| [ \n'’-]+|\n")  # a lone apostrophe or hyphen is inside a word


class _Breaks(dict[int, str]):
    """A `str.translate` table that ends the line at whatever cannot be part of a phrase."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        self[point] = character if character in " '’-" or unicodedata.category(character)[0] in "LM" else "\n"
        return self[point]


_BREAKS = _Breaks()


def clauses_of(cases: Sequence[Case]) -> Iterator[list[str]]:
    """For each case, its runs of words that no punctuation, number, link or markup interrupts."""
    bodies = [[line.strip() for line in _COMMENT.sub("\n", case.text).splitlines()] for case in cases]
    repeats = Counter(line for lines in bodies for line in set(lines))
    template = max(_MIN_TEMPLATE_CASES, _MIN_TEMPLATE_SHARE * len(cases))
    for case, lines in zip(cases, bodies, strict=True):
        # An item's only line is what it has to say, however many others say the same.
        own = [line for line in lines if repeats[line] < template or len(lines) == 1]
        yield _clauses("\n".join([case.title, *own]))


def _clauses(text: str) -> list[str]:
    text = _ID.sub("\n", _LINK.sub("\n\\1\n", _MARKUP.sub("\n", text)))
    return [clause for clause in _GAP.split(f"\n{text.translate(_BREAKS)}\n") if clause]
