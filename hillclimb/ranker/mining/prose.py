"""Finds the stretches of an item that a person wrote as running words, and that a phrase may be drawn from."""

import re
import unicodedata

from hillclimb.ranker.cases import Case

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


def clauses_of(case: Case) -> list[str]:
    """Its runs of words that no punctuation, number, link or markup interrupts."""
    text = _MARKUP.sub("\n", _COMMENT.sub("\n", f"{case.title}\n{case.text}"))
    text = _ID.sub("\n", _LINK.sub("\n\\1\n", text))
    return [clause for clause in _GAP.split(f"\n{text.translate(_BREAKS)}\n") if clause]
