"""Which unjudged items are most worth a person's verdict."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from msgspec import Struct

from hillclimb.proof.split import stable_hash
from hillclimb.ranker.evidence import quote_for
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.text import count
from hillclimb.text.words import WORDS
from hillclimb.types import Item, Keyword, Question, Verdict

# Only so much is weighed, so that the first question comes at once however long the backlog is.
_NEWEST, _CHARACTERS = 3000, 600
_PHRASES = 3  # an item is worth its best few phrases, or the longest item would always win
_LEAD = 3  # a phrase that verdicts already point to is this much nearer to being a keyword


class Unjudged(Struct, frozen=True):
    item: Item
    verdict: Verdict  # the current ranker's
    why: str
    is_asked: bool = False  # it is one of a pass's questions


def ask(item: Item, keyword: Keyword | None = None, *, is_sample: bool = False, fields: Sequence[str] = ()) -> Question:
    return Question(item.id, quote_for(item, keyword, fields).line, keyword, is_sample)


def please_judge(questions: Sequence[Question]) -> str:
    return f"Judge {count(len(questions), 'item')} with `hillclimb review`, commit the verdicts, and run again."


def unanswered(space: RankerWorkspace, questions: Sequence[Question]) -> list[Question]:
    unjudged = {item.id for item in space.traces.items if not item.human} if questions else set()
    return [question for question in questions if question.id in unjudged]


def to_review(
    space: RankerWorkspace, questions: Sequence[Question], sampled: int | None
) -> tuple[Iterator[Unjudged], int]:
    """What to show, and how many: a pass's questions and then every other unjudged item, or a sample of that size."""
    if sampled:
        drawn = sample(space)[:sampled]
        return iter(drawn), len(drawn)
    sorted_items = {it.id: (it, verdict) for it, verdict in zip(space.traces.items, space.verdicts, strict=True)}
    first = {it.id: Unjudged(*sorted_items[it.id], it.why, is_asked=True) for it in unanswered(space, questions)}
    others = (it for it in _most_telling_first(space) if it.item.id not in first)
    return chain(first.values(), others), sum(not item.human for item in space.traces.items)


def _most_telling_first(space: RankerWorkspace) -> Iterator[Unjudged]:
    """Every unjudged item: the catch-all, and then what the ranker closed."""
    catch_all = space.config.catch_all
    left = [item for item, it in zip(space.traces.items, space.verdicts, strict=True) if it.bucket == catch_all]
    yield from (Unjudged(item, Verdict(catch_all), why) for item, why in by_reach(left, catch_all))
    yield from sample(space)


def by_reach(items: Sequence[Item], catch_all: str) -> Iterator[tuple[Item, str]]:
    """The unjudged ones among these items, with what would teach most first, and why."""
    items = sorted(items, key=lambda item: item.at or "")[::-1]  # without dates, the last read is the newest
    unjudged, judged = [item for item in items if not item.human], [item for item in items if item.human]
    yield from _by_reach(unjudged[:_NEWEST], judged[:_NEWEST], catch_all)
    yield from ((item, "") for item in unjudged[_NEWEST:])


def sample(space: RankerWorkspace) -> list[Unjudged]:
    """What the ranker closed and nobody judged, in an order of which any start is a random sample for an audit.

    It is drawn by hash, so that asking again gives the same, and from each rule in turn, so that none goes unchecked.
    """
    closed: defaultdict[Verdict, list[Item]] = defaultdict(list)
    for item, verdict in zip(space.traces.items, space.verdicts, strict=True):
        if verdict.bucket != space.config.catch_all and not item.human:
            closed[verdict].append(item)
    turns = [
        (turn, Unjudged(item, verdict, "Drawn at random, to check the rule."))
        for verdict, items in closed.items()
        for turn, item in enumerate(sorted(items, key=lambda item: stable_hash(item.id)))
    ]
    return [question for _, question in sorted(turns, key=lambda it: (it[0], stable_hash(it[1].item.id)))]


def _by_reach(unjudged: Sequence[Item], judged: Sequence[Item], catch_all: str) -> Iterator[tuple[Item, str]]:
    """A verdict teaches about the item's phrases, and so about the other items that have them."""
    wording = [_phrases(item) for item in unjudged]
    spread = Counter(phrase for phrases in wording for phrase in phrases)
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for item in judged:
        for phrase in _phrases(item) & spread.keys():
            votes[phrase][item.human or catch_all] += 1
    leads = {phrase: bucket for phrase, tally in votes.items() if (bucket := _agreed(tally, catch_all))}
    weight = {
        phrase: math.log(1 + items) * _LEAD if phrase in leads else math.log(items)
        for phrase, items in spread.items()
        # A single word that nothing points to is most often a common one, and so is a phrase that verdicts split on.
        if phrase in leads or (items > 1 and " " in phrase and phrase not in votes)
    }

    def best(index: int) -> list[str]:
        return heapq.nlargest(_PHRASES, wording[index] & weight.keys(), key=lambda phrase: (weight[phrase], phrase))

    def rank(index: int) -> tuple[float, int]:
        return -sum(weight[phrase] for phrase in best(index)), index

    queue = sorted(map(rank, range(len(unjudged))))
    while queue:
        _, index = heapq.heappop(queue)
        # Weights only fall, so an item that still leads when weighed again leads them all.
        if queue and (current := rank(index)) > queue[0]:
            heapq.heappush(queue, current)
            continue
        match best(index):
            case [phrase, *_] if phrase in leads:
                why = f'{count(votes[phrase][leads[phrase]], "item")} with "{phrase}" went to {leads[phrase]}.'
            case [phrase, *_]:
                why = f'It shares "{phrase}" with {count(spread[phrase] - 1, "other unjudged item")}.'
            case _:
                why = ""
        yield unjudged[index], why
        for phrase in wording[index] & weight.keys():
            weight[phrase] /= 2  # partly spoken for


def _agreed(tally: Counter[str], catch_all: str) -> str | None:
    """The bucket to which people moved nearly all the items with some phrase, if they moved more than one."""
    ((bucket, moved),) = tally.most_common(1)
    return bucket if bucket != catch_all and moved > 1 and moved >= 0.8 * tally.total() else None


def _phrases(item: Item) -> set[str]:
    words = WORDS.haystack(f"{item.title}\n{item.text}"[:_CHARACTERS]).split()
    return {*(word for word in words if len(word) > 3), *map(" ".join, pairwise(words))}


def look_first(items: Sequence[Item], limit: int = 5) -> tuple[Item, ...]:
    """The items that share most wording with the others, since a verdict on one of them speaks for many."""
    items = items[-2000:]
    wording = []
    for item in items:
        words = WORDS.haystack(f"{item.title}\n{item.text}").split()
        wording.append(set(pairwise(words)))
    spread = Counter(pair for pairs in wording for pair in pairs)
    chosen: list[int] = []
    while len(chosen) < min(limit, len(items)):
        rest = (n for n in range(len(items)) if n not in chosen)
        chosen.append(max(rest, key=lambda n: sum(spread[pair] - 1 for pair in wording[n]) / (len(wording[n]) + 5)))
        for pair in wording[chosen[-1]]:
            spread[pair] = 1  # already spoken for
    return tuple(items[n] for n in chosen)
