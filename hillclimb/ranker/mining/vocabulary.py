"""The phrases worth counting: short runs of words, and stems, that several cases share."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from hillclimb.harness.phrases import is_unspaced
from hillclimb.ranker.cases import Case
from hillclimb.ranker.mining.prose import clauses_of

_END = "\n"  # of a clause
_MAX_WORDS = 3
_MAX_STEMMED_WORDS = 2
_MAX_UNSPACED_WORDS = 6  # there a word is one character
_MIN_STEM = 3
_MIN_FRAGMENT = 5  # a shorter stem is hard to read unless it is a word
_MAX_ENDING = 4
_MAX_BRANCH_SHARE = 0.85  # a stray `suppose` is no reason to cut `support` short
_MAX_PHRASES = 20_000


def vocabulary(cases: Sequence[Case], *, min_uses: int, literal: bool) -> list[str]:
    """The phrases used `min_uses` times in prose, plainest first. Literal ones keep their case and are whole."""
    spaced: list[str] = []
    unspaced: list[str] = []
    for case in cases:
        for clause in set(clauses_of(case)):
            if clause.isascii() or not any(map(is_unspaced, clause)):
                spaced += (clause if literal else clause.lower()).split(" ")
                spaced.append(_END)
            else:
                unspaced += _pieces(clause if literal else clause.lower())
                unspaced.append(_END)
    counts = _runs(spaced, " ", _MAX_WORDS, min_uses)
    for run, count in _runs(unspaced, "", _MAX_UNSPACED_WORDS, min_uses).items():
        counts[run.strip()] += count
    if not literal:
        counts.update(_stems(counts))
    common = [phrase for phrase, count in counts.items() if count >= min_uses and _is_readable(phrase)]
    common.sort(key=lambda phrase: (-counts[phrase], phrase))
    return sorted(common[:_MAX_PHRASES], key=_plainness)


def _plainness(phrase: str) -> tuple[bool, int, int]:
    """Orders phrases that match the same cases: whole words before stems, and few words before many."""
    if not phrase.isascii() and any(map(is_unspaced, phrase)):  # the shortest is as likely as not a piece of a word
        return False, 0, abs(len(phrase) - 4)
    return phrase.endswith("*"), phrase.count(" "), -len(phrase)


def _is_readable(phrase: str) -> bool:
    return len(phrase) > 1 or is_unspaced(phrase)


def _runs(words: list[str], gap: str, longest: int, min_uses: int) -> Counter[str]:
    """Counts runs of words. Rare ones are kept only up to two words, since their stems may be common."""
    runs: Counter[str] = Counter()
    for length in range(1, longest + 1):
        counts = Counter(zip(*(words[start:] for start in range(length)), strict=False))
        least = 1 if gap and length <= _MAX_STEMMED_WORDS else min_uses
        runs.update({gap.join(run): count for run, count in counts.items() if count >= least and _END not in run})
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
