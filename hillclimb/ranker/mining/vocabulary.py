"""The phrases worth counting: short runs of words, and stems, that several cases share."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from hillclimb.harness.phrases import is_unspaced
from hillclimb.ranker.cases import Case
from hillclimb.ranker.mining.prose import clauses_of

_MAX_WORDS = 3
_MAX_UNSPACED_WORDS = 6  # there a word is one character
_MIN_STEM = 3
_MIN_FRAGMENT = 5  # a shorter stem is hard to read unless it is a word
_MAX_ENDING = 4
_MAX_BRANCH_SHARE = 0.85  # a stray `suppose` is no reason to cut `support` short
_MAX_PHRASES = 20_000


def vocabulary(cases: Sequence[Case], *, min_cases: int, literal: bool) -> list[str]:
    """The phrases in the prose of `min_cases` or more, plainest first. Literal ones keep their case and are whole."""
    counts: Counter[str] = Counter()
    for clauses in clauses_of(cases):
        counts.update({phrase for clause in clauses for phrase in _phrases(clause if literal else clause.lower())})
    if not literal:
        counts.update(_stems(counts))
    common = [phrase for phrase, count in counts.items() if count >= min_cases and _is_readable(phrase)]
    common.sort(key=lambda phrase: (-counts[phrase], phrase))
    return sorted(common[:_MAX_PHRASES], key=_plainness)


def _plainness(phrase: str) -> tuple[bool, int, int]:
    """Orders phrases that match the same cases: whole words before stems, and few words before many."""
    if any(map(is_unspaced, phrase)):  # the shortest is as likely as not a piece of a word
        return False, 0, abs(len(phrase) - 4)
    return phrase.endswith("*"), phrase.count(" "), -len(phrase)


def _is_readable(phrase: str) -> bool:
    return len(phrase) > 1 or is_unspaced(phrase)


def _phrases(clause: str) -> list[str]:
    if clause.isascii() or not any(map(is_unspaced, clause)):
        return _runs(clause.split(" "), " ", _MAX_WORDS)
    return [run.strip() for run in _runs(list(_pieces(clause)), "", _MAX_UNSPACED_WORDS)]


def _runs(words: list[str], gap: str, longest: int) -> list[str]:
    runs, latest = list(words), words
    for length in range(1, longest):
        latest = [f"{run}{gap}{word}" for run, word in zip(latest, words[length:], strict=False)]
        runs += latest
    return runs


def _pieces(clause: str) -> Iterator[str]:
    """The words of a clause that mixes scripts, each with the space before it if there is one."""
    for chunk in clause.split(" "):
        gap = " "
        for unspaced, characters in groupby(chunk, is_unspaced):
            for word in characters if unspaced else ["".join(characters)]:
                yield gap + word
                gap = ""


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
            for length in range(max(_MIN_STEM, len(word) - _MAX_ENDING), len(word) + 1):
                families[word[:length]].append(word)
    stems_of = defaultdict(list)
    for stem, family in families.items():
        if len(family) == 1 or (stem not in words and len(stem) < _MIN_FRAGMENT):
            continue
        branches: Counter[str] = Counter()
        for word in family:
            branches[word[: len(stem) + 1]] += words[word]
        if len(branches) > 1 and (stem in words or max(branches.values()) <= _MAX_BRANCH_SHARE * branches.total()):
            for word in family:
                stems_of[word].append(stem)
    return stems_of
