"""Which parts of a proposal a reviewer's words name."""

import re
from collections.abc import Sequence

from hillclimb.text.escape import one_line

_QUOTED = re.compile(r"""`([^`]+)`|"([^"]+)"|“([^”]+)”""")
_LISTED = 20


class NoSuchPartError(Exception):
    """`labels` are those that could have been meant."""

    def __init__(self, words: str, labels: Sequence[str], *, is_ambiguous: bool = False) -> None:
        super().__init__(words)
        self.words, self.labels, self.is_ambiguous = one_line(words, 80), list(labels)[:_LISTED], is_ambiguous


def named(words: str, labels: Sequence[str]) -> list[str]:
    """All of the words as one label, or each quoted or comma-parted piece. A reason may follow."""
    if whole := [label for label in labels if _plain(label) == _plain(words)]:
        return whole
    quoted = ["".join(found) for found in _QUOTED.findall(words)] if _QUOTED.match(words) else []
    found = []
    for number, piece in enumerate(quoted or filter(str.strip, re.split(r"[,;]", words))):
        try:
            found.append(_one(piece, labels))
        except NoSuchPartError:
            if not number or quoted or len(piece.split()) < 3:
                raise
            break
    if not found:
        raise NoSuchPartError(words, labels)
    return list(dict.fromkeys(found))


def _one(piece: str, labels: Sequence[str]) -> str:
    plain = _plain(piece)
    exact = [label for label in labels if _plain(label) == plain]
    within = [label for label in labels if re.search(rf"(?<!\w){re.escape(plain)}(?!\w)", _plain(label))]
    # With a second label after it, the rest is no reason but a list without commas.
    opening = [
        label
        for label in labels
        if plain.startswith(f"{_plain(label)} ")
        and not any(f" {_plain(other)} " in f"{plain[len(_plain(label)) :]} " for other in labels if other != label)
    ]
    found = exact or (plain and within) or sorted(opening, key=len)[-1:]
    if len(set(found)) != 1:
        raise NoSuchPartError(piece.strip(), found or labels, is_ambiguous=bool(found))
    return found[0]


def _plain(text: str) -> str:
    return " ".join(re.sub(r"""[`"“”]""", "", text).casefold().split()).strip("'").rstrip(".!")
