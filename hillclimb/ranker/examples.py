"""Quote an item briefly, around the words that matter."""

import re
from collections.abc import Sequence

from hillclimb.harness.phrases import lines_of_words
from hillclimb.ranker.results import Example
from hillclimb.redaction import redact
from hillclimb.text import one_line
from hillclimb.types import Item

_WIDTH = 120


def quote(item: Item, phrases: Sequence[str] = ()) -> Example:
    title = _around(item.title, phrases, _WIDTH - 30 if item.text else _WIDTH)
    return Example(item.id, title, _around(item.text, phrases, _WIDTH), item.human)


def _around(text: str, phrases: Sequence[str], width: int) -> str:
    line = " ".join(redact(text).split())  # before the cut, which could leave half a secret
    for phrase in phrases:
        pattern = r"[\W_]*".join(re.escape(word) for words in lines_of_words(phrase) for word in words)
        found = re.search(rf"\b{pattern}", line, re.IGNORECASE) or re.search(pattern, line, re.IGNORECASE)
        if found and found.end() >= width:
            start = max(0, found.start() - width // 3)
            return one_line("…" + line[max(start, line.find(" ", start, found.start()) + 1) :], width)
        if found:
            break
    return one_line(line, width)
