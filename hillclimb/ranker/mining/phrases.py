"""The phrases worth counting: short runs of words, and stems, that several cases share in what people wrote."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.cases import Case
from hillclimb.text.words import SYMBOL, is_unspaced

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
LINK = re.compile(r"\b(https?(?=://)|www(?=\.))[!-~]+", re.IGNORECASE | re.ASCII)
_MARKUP = re.compile(r"</?[a-zA-Z][^<>\n]{0,200}>|\]\([^()\s]{1,200}\)|&[a-z]{2,6};")
_REDACTED = re.compile(r"\[redacted[a-z-]*\]")  # new items will have the secret itself in its place
_ID = re.compile(r"\b[a-zA-Z]*(?:-?\d|_)\w*", re.ASCII)  # also numbers, dates and versions
_DOTTED = re.compile(r" (\.[A-Za-z]{2,})\b")
_GAP = re.compile(r"[\n'’-](?:[ \n'’-]+|\Z)| [ \n'’-]+|\n")  # a lone apostrophe or hyphen is inside a word

END = "\n"  # of a clause, which no run crosses

# A run of katakana is one borrowed word. Some Thai and Lao vowels are written before their consonant, and Khmer and
# Burmese stack a second consonant under the first.
_PIECE = re.compile(r"[\u30a1-\u30fa\u30fc]+|[\u0e40-\u0e44\u0ec0-\u0ec4\u17d2\u1039]?.")
_FOLLOWING_VOWELS = "\u0e30\u0e32\u0e33\u0e45\u0eb0\u0eb2\u0eb3"  # letters to Unicode, though they cannot stand alone
_FIRST_IDEOGRAPH = "\u3000"  # the scripts below it are alphabets


def vocabulary(cases: Sequence[Case], *, min_uses: int, literal: bool) -> list[str]:
    """The phrases used `min_uses` times in prose, plainest first. Literal ones keep their case and are whole."""
    spaced: list[str] = []
    unspaced: list[str] = []
    for case in cases:
        for clause in {*clauses_of(case), *_symbol_words(f"{case.title} {case.text}")}:
            if clause.isascii() or not any(map(is_unspaced, clause)):
                spaced += (clause if literal else clause.lower()).split(" ")
                spaced.append(END)
            else:
                unspaced += pieces_of(clause if literal else clause.lower())
                unspaced.append(END)
    counts = _runs(spaced, min_uses)
    counts.update(phrases_in(unspaced, min_uses))
    if not literal:
        counts.update(_stems(counts))
    common = [phrase for phrase, count in counts.items() if count >= min_uses and _is_readable(phrase)]
    common.sort(key=lambda phrase: (-counts[phrase], phrase))
    return sorted(common[: tuning.MAX_PHRASES], key=_plainness)


def _symbol_words(text: str) -> list[str]:
    """Such as `C++`, `C#` and `.NET`, which would be other words without their signs."""
    signed = SYMBOL.finditer(text) if "#" in text or "+" in text else ()
    return [*(text[found.start() - 1 : found.end()] for found in signed), *_DOTTED.findall(f" {text}")]


def _plainness(phrase: str) -> tuple[bool, int, int]:
    """Orders phrases that match the same cases: whole words before stems, and few words before many."""
    if not phrase.isascii() and any(map(is_unspaced, phrase)):  # a lone character is seldom a word
        return False, len(phrase) == 1, len(phrase)
    return phrase.endswith("*") or phrase[0] == ".", phrase.count(" "), -len(phrase)


def _is_readable(phrase: str) -> bool:
    return len(phrase) > 1 or is_unspaced(phrase)


def _runs(words: list[str], min_uses: int) -> Counter[str]:
    """Counts runs of words. Rare ones are kept only up to two words, since their stems may be common."""
    runs: Counter[str] = Counter()
    for length in range(1, tuning.MAX_WORDS + 1):
        least = 1 if length <= tuning.MAX_STEMMED_WORDS else min_uses
        runs.update({" ".join(run): count for run, count in runs_of(words, length, least).items()})
    return runs


def _stems(counts: Counter[str]) -> dict[str, int]:
    """Phrases of one or two words with the last cut to a stem, and about how many cases have each."""
    stems_of = _stems_of({word: count for word, count in counts.items() if count > 1 and " " not in word})
    stems: dict[str, int] = defaultdict(int)
    for phrase, count in counts.items():
        head, gap, last = phrase.rpartition(" ")
        if last in stems_of and " " not in head:
            for stem in stems_of[last]:
                stems[f"{head}{gap}{stem}*"] += count
    return stems


def _stems_of(words: Mapping[str, int]) -> dict[str, list[str]]:
    """A stem is where the spellings of words part, near their ends: `declin` for `declined` and `declining`."""
    families = defaultdict(list)
    for word in words:
        if word.isalpha() and not is_unspaced(word[-1]):
            for length in range(max(tuning.MIN_STEM, len(word) - tuning.MAX_ENDING), len(word) + 1):
                families[word[:length]].append(word)
    stems_of = defaultdict(list)
    for stem, family in families.items():
        if len(family) == 1 or (stem not in words and len(stem) < tuning.MIN_FRAGMENT):
            continue
        branches: Counter[str] = Counter()
        for word in family:
            branches[word[: len(stem) + 1]] += words[word]
        if len(branches) > 1 and (
            stem in words or max(branches.values()) <= tuning.MAX_BRANCH_SHARE * branches.total()
        ):
            for word in family:
                stems_of[word].append(stem)
    return stems_of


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
    text = _REDACTED.sub("\n", text)
    text = _ID.sub("\n", LINK.sub("\n\\1\n", text))
    return [clause for clause in _GAP.split(f"\n{text.translate(_BREAKS)}\n") if clause]


def runs_of(pieces: list[str], length: int, min_uses: int) -> dict[tuple[str, ...], int]:
    """Counts what stands together in a stream of words, or of the pieces of a script without spaces."""
    counts = Counter(zip(*(pieces[start:] for start in range(length)), strict=False))
    return {run: count for run, count in counts.items() if count >= min_uses and END not in run}


def pieces_of(clause: str) -> Iterator[str]:
    """The smallest parts of a clause that a phrase may not split. A word of a spaced script has a space each side."""
    for unspaced, characters in groupby(clause, is_unspaced):
        run = "".join(characters)
        yield from _with_marks(_PIECE.findall(run)) if unspaced else (f" {word} " for word in run.split())


def phrases_in(pieces: list[str], min_uses: int) -> Counter[str]:
    """Phrases in scripts written without spaces, where nothing but use shows where a word ends.

    Counts the runs of pieces. One that nearly always goes on in the same way is half a word, and is left out.
    """
    runs: dict[tuple[str, ...], int] = {}
    for length in range(1, tuning.MAX_PIECES + 1):
        runs |= runs_of(pieces, length, min_uses)
    halves = {
        part
        for run, count in runs.items()
        if len(run) > 1
        for part, seam in ((run[1:], run[:2]), (run[:-1], run[-2:]))
        if count >= tuning.MAX_EXTENDED * runs[part] and _is_one_script(seam[0][-1], seam[1][0])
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
