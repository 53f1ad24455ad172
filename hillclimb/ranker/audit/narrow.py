"""Find the phrase that marks a refuted keyword's mistakes, on its older cases, and test it on the newer."""

from collections import Counter
from itertools import pairwise

from msgspec import Struct

from hillclimb.proof.stats import ALPHA, by_luck
from hillclimb.ranker.audit import cusum
from hillclimb.ranker.audit.watch import Watch, hits
from hillclimb.ranker.evidence import Count, Tally
from hillclimb.ranker.formats.base import text_in
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.text.words import lines_of_words
from hillclimb.types import Item, Keyword

_MIN_MISTAKES = 2


class Narrowing(Struct, frozen=True):
    phrase: str
    chosen_on: Count  # how many of the oldest cases helped choose it
    skipped: tuple[Count, ...]  # the positions of the cases that it takes from the keyword
    weakened: Count  # items, not judged wrong, that the rule's other keywords would lose


def choose_exception(watch: Watch) -> tuple[str, int] | None:
    """One phrase, and how many cases chose it: all up to the middle of the decline."""
    assert watch.alarm
    chosen_on = (watch.alarm.onset + len(watch.cases)) // 2
    merit: Counter[str] = Counter()
    for case, verdict in zip(watch.cases[:chosen_on], watch.verdicts, strict=False):
        merit.update(dict.fromkeys(_phrases(case, watch.placed.keyword), 1 if verdict == cusum.WRONG else -1))
    # Between equals, one word before two, and a long word before a short one, which is likelier to be filler.
    best = max(merit, key=lambda phrase: (merit[phrase], -phrase.count(" "), len(phrase), phrase), default=None)
    return (best, chosen_on) if best and merit[best] >= _MIN_MISTAKES else None


def measure_narrowing(space: RankerWorkspace, watch: Watch, phrase: str, chosen_on: int) -> Narrowing:
    """May raise NotUnderstoodError."""
    items, placed = space.traces.items, space.editor.keywords()
    narrowed = space.version(space.editor.narrow(watch.position, phrase)).editor
    siblings = {n for n, it in enumerate(placed) if it.rule == watch.placed.rule and n != watch.position}
    shared = [
        item
        for item, verdict, matched in zip(items, space.verdicts, hits(space, placed), strict=True)
        if siblings.intersection(matched) and item.human in (None, verdict.bucket)
    ]
    return Narrowing(
        phrase,
        chosen_on,
        skipped=tuple(n for n, matched in enumerate(narrowed.hits(watch.cases)) if watch.position not in matched),
        weakened=sum(siblings.isdisjoint(matched) for matched in narrowed.hits(shared)),
    )


def tested(verdicts: str, narrowing: Narrowing) -> tuple[Tally, Tally]:
    """Among the cases that did not choose the phrase, those that the keyword keeps and those that it skips."""
    skipped, later = set(narrowing.skipped), range(narrowing.chosen_on, len(verdicts))
    return (
        cusum.tally("".join(verdicts[n] for n in later if n not in skipped)),
        cusum.tally("".join(verdicts[n] for n in later if n in skipped)),
    )


def narrowing_holds(verdicts: str, narrowing: Narrowing, floor: float) -> bool:
    kept, skipped = tested(verdicts, narrowing)
    gone = set(narrowing.skipped)
    return (
        not narrowing.weakened
        and kept.right >= max(1, floor * kept.moved)
        and by_luck(skipped.wrong, skipped.moved, (kept + skipped).wrong, (kept + skipped).moved) <= ALPHA
        and not cusum.alarm("".join(verdict for n, verdict in enumerate(verdicts) if n not in gone), floor)
    )


def _phrases(item: Item, keyword: Keyword) -> set[str]:
    text = text_in(keyword.field, item.title, item.text, item.fields)
    phrases = {phrase for words in lines_of_words(text) for phrase in (*words, *map(" ".join, pairwise(words)))}
    return {phrase for phrase in phrases if not any(map(str.isdigit, phrase))}
