"""The phrases worth counting: short runs of words, and stems, that several cases share."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from hillclimb.harness.phrases import is_unspaced
from hillclimb.ranker.cases import Case
from hillclimb.ranker.mining.prose import clauses_of
from hillclimb.ranker.mining.runs import END, runs_of
from hillclimb.ranker.mining.unspaced import phrases_in, pieces_of

_MAX_WORDS = 3
_MAX_STEMMED_WORDS = 2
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
    return sorted(common[:_MAX_PHRASES], key=_plainness)


def _plainness(phrase: str) -> tuple[bool, int, int]:
    """Orders phrases that match the same cases: whole words before stems, and few words before many."""
    if not phrase.isascii() and any(map(is_unspaced, phrase)):  # a lone character is seldom a word
        return False, len(phrase) == 1, len(phrase)
    return phrase.endswith("*"), phrase.count(" "), -len(phrase)


def _is_readable(phrase: str) -> bool:
    return len(phrase) > 1 or is_unspaced(phrase)


def _runs(words: list[str], min_uses: int) -> Counter[str]:
    """Counts runs of words. Rare ones are kept only up to two words, since their stems may be common."""
    runs: Counter[str] = Counter()
    for length in range(1, _MAX_WORDS + 1):
        least = 1 if length <= _MAX_STEMMED_WORDS else min_uses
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
