"""Turns the reason that a person gave for a verdict into a phrase, or a field's value, that a rule can match."""

import re
import unicodedata
from collections.abc import Mapping
from itertools import combinations_with_replacement, groupby

from hillclimb.ranker.fields import Values
from hillclimb.text.words import SYMBOL, WORDS, Matching, Substrings, is_unspaced
from hillclimb.types import Condition

_MAX_WORDS = 60  # the search is quadratic, and a longer reason is no keyword


def vouched_phrase(because: str, title: str, text: str, matching: Matching) -> str | None:
    """The reason's longest run of words that occurs in the item, if it holds at least half the reason's letters."""
    reason = " ".join(because.split())
    haystack = matching.haystack(f"{title}\n{text}")
    spans = combinations_with_replacement(_word_spans(reason)[:_MAX_WORDS], 2)
    runs = [reason, *(reason[start:end] for (start, _), (_, end) in spans)]
    # Of two runs with the same letters the shorter wins, which sheds quotes and full stops.
    for run in sorted(runs, key=lambda run: (-_letters(run), len(run))):
        if not _letters(run) or 2 * _letters(run) < _letters(reason):
            break
        if phrase := _as_found(run, haystack, matching):
            return phrase
    return None


def vouched_value(because: str, fields: Mapping[str, Values]) -> Condition | None:
    """The one value of the item that the reason spells out, if it holds half the letters, with its field's name."""
    reason, found = WORDS.haystack(because), []
    for name, values in fields.items():
        for value in values:
            if (needle := WORDS.needle(value)) and needle in reason:
                letters = _letters(value) + _letters(name) * (WORDS.needle(name) in reason)
                found.append((letters, Condition(name, (value,))))
    most = max((letters for letters, _ in found), default=0)
    best = [condition for letters, condition in found if letters == most]
    return best[0] if len(best) == 1 and 2 * most >= _letters(because) else None


def _as_found(run: str, haystack: str, matching: Matching) -> str | None:
    if isinstance(matching, Substrings):  # the phrase must be spelled as the item spells it
        found = re.search(re.escape(run), haystack) or re.search(re.escape(run), haystack, re.IGNORECASE)
        return found[0] if found else None
    needle = matching.needle(run)
    return run.lower() if needle and needle in haystack else None


def _word_spans(reason: str) -> list[tuple[int, int]]:
    spans, start = [], 0
    for (in_word, unspaced), characters in groupby(reason, lambda c: (_is_letter(c), is_unspaced(c))):
        end = start + len(list(characters))
        if in_word:
            spans += [(at, at + 1) for at in range(start, end)] if unspaced else [_with_symbols(reason, start, end)]
        start = end
    return spans


def _with_symbols(reason: str, start: int, end: int) -> tuple[int, int]:
    """The dot of `.NET` and the signs of `C++` are part of the word."""
    has_dot, symbol = reason[:start].rpartition(" ")[2].lstrip("\"'`(") == ".", SYMBOL.match(reason, end)
    return start - has_dot, symbol.end() if symbol else end


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))
