"""Compare texts by their words: whether a phrase matches, and how alike two texts are."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Iterable
from typing import Protocol

import ahocorasick

# Starts and ends of the scripts written without spaces: Thai and Lao, Tibetan, Myanmar, Khmer, kana and Han.
_UNSPACED = (
    *(0x0E00, 0x1000, 0x1000, 0x10A0, 0x1780, 0x1800, 0x3005, 0x3008),
    *(0x3040, 0x3130, 0x31F0, 0x3200, 0x3400, 0xA000, 0xF900, 0xFB00, 0x20000, 0x32400),
)
_LINE_BREAKS = "\n\r\v\f\x85\u2028\u2029"
# The `++` or `#` after a lone letter. It starts with the symbol, which is quick to search for.
SYMBOL = re.compile(r"(\+\+(?<=[a-z]..)(?<![a-z0-9]...)|#(?<=[a-z].)(?<![a-z0-9]..))(?![a-z])", re.IGNORECASE)
_SIGN = re.compile(r"[^\w \n]")
_DOT = re.compile(r"\.(?=[^\W\d_])")


def is_unspaced(character: str) -> bool:
    return bisect(_UNSPACED, ord(character)) % 2 == 1


class _Folding(dict[int, str]):
    """A `str.translate` table, filled as characters are met."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        category = unicodedata.category(character)
        if character in _LINE_BREAKS:
            folded = "\n"
        elif character in "\u00ad\u200c\u200d" or 0xFE00 <= point <= 0xFE0F:
            folded = ""  # soft hyphens, joiners and variation selectors sit inside words
        elif category[0] not in "LMN":
            folded = " "
        else:
            folded = f" {character} " if is_unspaced(character) else character
        self[point] = folded
        return folded


_FOLDING = _Folding()
_ASCII_FOLDING = "".join(map(chr, range(128))).lower().translate(_FOLDING).encode().ljust(256)


def lines_of_words(text: str) -> list[list[str]]:
    """Each line's words, without case or punctuation. In a script without spaces each character is a word."""
    return [words for line in _fold(text).split("\n") if (words := line.split())]


def _fold(text: str) -> str:
    if text.isascii():
        return text.encode().translate(_ASCII_FOLDING).decode()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).lower().translate(_FOLDING)


class Matching(Protocol):
    """A phrase matches a text when its needle is a substring of the text's haystack."""

    def haystack(self, text: str) -> str: ...

    def needle(self, phrase: str) -> str:
        """Empty for a phrase that can match nothing."""

    def only_for(self, phrases: Iterable[str]) -> "Matching":
        """One that gives the same answers for these phrases, and may be quicker."""


class Words:
    """Whole words within one line, with no case or punctuation, and any ending for a final `*`."""

    def haystack(self, text: str) -> str:
        """Its words with one space around each, and a line break as a word of its own."""
        return _spaced(_fold(text))

    def needle(self, phrase: str) -> str:
        return _needle(_fold(phrase), phrase)

    def only_for(self, phrases: Iterable[str]) -> Matching:
        return self


class RuleWords:
    """How YAML rules match: as `Words`, but `C++` and `C#` are words of their own, and `.NET` needs its dot."""

    def __init__(self, *, dots: bool = True) -> None:
        self._dots = dots

    def haystack(self, text: str) -> str:
        folded = _fold_keeping_symbols(text)
        # A line with dots is there twice, so that `asp.net` holds both `asp net` and `.net`.
        dotted = map(_fold_keeping_dots, filter(_DOT.search, text.splitlines())) if self._dots else ()
        return _spaced("\n".join((folded, *dotted)))

    def needle(self, phrase: str) -> str:
        return _needle((_fold_keeping_dots if _DOT.match(phrase) else _fold_keeping_symbols)(phrase), phrase)

    def only_for(self, phrases: Iterable[str]) -> Matching:
        return RULE_WORDS if any(map(_DOT.match, phrases)) else _WITHOUT_DOTS


def _fold_keeping_symbols(text: str) -> str:
    if "#" not in text and "++" not in text:
        return _fold(text)
    return "".join(f"{part} " if n % 2 else _fold(part) for n, part in enumerate(SYMBOL.split(text)))


def _fold_keeping_dots(text: str) -> str:
    return " .".join(map(_fold_keeping_symbols, _DOT.split(text)))


def _spaced(folded: str) -> str:
    folded = " " + folded.replace("\n", " \n ") + " "
    while "  " in folded:  # several times quicker than splitting and joining
        folded = folded.replace("  ", " ")
    return folded


def _needle(folded: str, phrase: str) -> str:
    words = folded.split()
    return " " + " ".join(words) + ("" if phrase.rstrip().endswith("*") else " ") if words else ""


class Substrings:
    """How `keyword in text` matches: character for character."""

    def haystack(self, text: str) -> str:
        return text

    def needle(self, phrase: str) -> str:
        return phrase

    def only_for(self, phrases: Iterable[str]) -> Matching:
        return self


class Literals(Substrings):
    """A keyword as it is written, in any case, but only as whole `words`, at a line's `start` or as a `whole` line."""

    def __init__(self, reach: str, *, has_phrases: bool) -> None:
        self._reach, self._has_phrases = reach, has_phrases

    def haystack(self, text: str) -> str:
        return _spaced(_SIGN.sub(r" \g<0> ", text.lower())) if self._reach == "words" else f"\n{text.lower()}\n"

    def needle(self, phrase: str) -> str:
        if not phrase.strip() or (" " in phrase.strip() and not self._has_phrases):
            return ""
        needle = self.haystack(phrase)
        return {"anywhere": needle[1:-1], "start": needle[:-1]}.get(self._reach, needle)


WORDS, RULE_WORDS, SUBSTRINGS = Words(), RuleWords(), Substrings()
_WITHOUT_DOTS = RuleWords(dots=False)


class Finder:
    """Finds which of many needles a haystack holds, in one scan."""

    def __init__(self, needles: Iterable[str]) -> None:
        self.numbers = {needle: number for number, needle in enumerate(dict.fromkeys(needles))}
        self._automaton = ahocorasick.Automaton()
        for needle, number in self.numbers.items():
            self._automaton.add_word(needle, number)
        self._automaton.make_automaton()

    def find(self, haystack: str) -> set[int]:
        """The `numbers` of the needles in it."""
        if self._automaton.kind != ahocorasick.AHOCORASICK:  # it has no needles
            return set()
        return {number for _, number in self._automaton.iter(haystack)}


def words(text: str) -> list[str]:
    return WORDS.haystack(text).split()


def word_set(text: str) -> set[str]:
    return set(words(text))


def likeness(one: str, other: str) -> float:
    a, b = word_set(one), word_set(other)
    return len(a & b) / max(1, len(a | b))


def sentences(text: str) -> list[str]:
    """Sentences and list entries, with wrapped lines joined."""
    parts = re.split(r"(?<=[.!?。])\s+|\n\s*\n|\n(?=\s*(?:[-*#]|\d+\.))", text)
    return [" ".join(part.split()) for part in parts if words(part)]


def copied(text: str, source: str, length: int) -> str | None:
    """A run of that many words which both have."""
    ours, theirs = words(text), f" {' '.join(words(source))} "
    runs = (" ".join(ours[start : start + length]) for start in range(len(ours) - length + 1))
    return next((run for run in runs if f" {run} " in theirs), None)
