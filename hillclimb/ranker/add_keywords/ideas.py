"""Where a change comes from: the miner, which is shown the exploring side only, or a person."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Protocol

from msgspec import UNSET
from msgspec.structs import replace

from hillclimb.change import NO_ID, Change, stamp
from hillclimb.ranker.add_keywords import trial
from hillclimb.ranker.add_keywords.results import Idea
from hillclimb.ranker.add_keywords.split import SplitItems
from hillclimb.ranker.fields import normal, values_of
from hillclimb.ranker.formats.base import NotUnderstoodError, fields_of, matches, searched
from hillclimb.ranker.mining.cases import Barred, ExploringItems, Mined, Pick
from hillclimb.ranker.reasons import vouched_phrase, vouched_value
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.services.git.files import Tree
from hillclimb.text.words import RULE_WORDS
from hillclimb.types import TEXTS, Condition, Item, Keyword

_MISROUTING_BUCKETS = 2  # tried in one pass, beside the catch-all

_COMMENT = re.compile(r"(^|\s)#.*")


class Miner(Protocol):
    def __call__(self, exploring: ExploringItems, /, *, barred: Barred) -> Mined: ...


def from_miner(split: SplitItems, mine: Miner, barred: Barred) -> tuple[Idea | None, Mined]:
    """The first idea from the buckets with most misses, and what was refused in the worst of them."""
    catch_all = split.space.config.catch_all
    misses = Counter(split.buckets[n] for n in split.explorable if split.truth[n] not in (None, split.buckets[n]))
    others = [bucket for bucket, _ in misses.most_common() if bucket != catch_all][:_MISROUTING_BUCKETS]
    sources = sorted([catch_all, *others], key=lambda bucket: -misses[bucket])
    results = []
    for source in sources:
        miner = partial(mine, split.exploring(source))
        results.append(mined := trial.working(split, miner, barred, first=source != catch_all))
        times = len(sources) if source != catch_all else 1
        tried, fitted = max(1, mined.tried) * times, mined.tried_fitted * times
        idea = Idea(mined.picks, mined.refusals, tried, mined=True, tried_fitted=fitted or UNSET)
        if source != catch_all and mined.picks:
            idea = _correction(split, source, idea)
        if idea.picks:
            return idea, mined
    return None, results[0]


def _correction(split: SplitItems, source: str, idea: Idea) -> Idea:
    """An exception to the keyword at fault, where that is enough, and otherwise an earlier rule."""
    best, *_ = idea.picks
    editor, keyword = split.space.editor, best.keyword
    is_one_phrase = len(keyword.phrases) == 1 and not keyword.fields
    if editor.can_narrow and keyword.bucket == split.space.config.catch_all and is_one_phrase:
        items = [
            split.items[n] for n in split.explorable if split.buckets[n] == source and split.truth[n] == keyword.bucket
        ]
        taken = [item for item in items if matches(keyword, item.title, item.text, editor.matching)]
        # With a second keyword behind it, an item would not get back to the catch-all.
        culprits = Counter(hits[0] for hits in editor.hits(taken) if len(hits) == 1)
        if culprits and not keyword.field and 2 * culprits.most_common(1)[0][1] > len(taken):
            culprit = editor.keywords()[culprits.most_common(1)[0][0]].keyword
            if culprit.field in (None, *TEXTS):  # otherwise its `unless` would not search the text
                return replace(idea, picks=(best,), narrows=culprit)
    return replace(idea, picks=tuple(_safe_in_front(split, idea.picks)), first=True)


def _safe_in_front(split: SplitItems, picks: Sequence[Pick]) -> list[Pick]:
    """They were mined in one bucket, but a first rule takes from every bucket."""
    ranker = split.space.ranker
    texts = dict(zip(split.explorable, searched(ranker, [split.items[n] for n in split.explorable]), strict=True))
    floor = 1 if split.shortfall else split.space.config.min_precision

    def is_safe(pick: Pick) -> bool:
        bucket = pick.keyword.bucket
        moved = [
            n
            for n, text in texts.items()
            if split.buckets[n] != bucket
            and matches(pick.keyword, *text, ranker.editor.matching, split.items[n].fields)
        ]
        return bool(moved) and sum(split.truth[n] == bucket for n in moved) >= floor * len(moved)

    return list(filter(is_safe, picks))


def to_change(space: RankerWorkspace, tree: Tree, idea: Idea, named: str | None = None) -> Change:
    """`named` is the id of the proposal that it revises."""
    keywords = [pick.keyword for pick in idea.picks]
    if idea.narrows:
        present = [placed.keyword for placed in space.editor.keywords()]
        if idea.narrows not in present:
            raise NotUnderstoodError(f"it no longer has the keyword `{idea.narrows.label}`")
        return Change({space.config.path: space.editor.narrow(present.index(idea.narrows), keywords[0].phrases[0])})
    reason = "learned from people's verdicts" if idea.mined else "a person's idea, replayed on their verdicts"

    def written_as(proposal: str) -> Change:
        return Change({space.config.path: space.editor.add(keywords, stamp(proposal, reason), first=idea.first)})

    # The id leaves out the comment that names it, so a draft has the same one.
    return written_as(named or written_as(NO_ID).id(space.config.name, tree))


def from_keywords(space: RankerWorkspace, keywords: Sequence[Keyword], *, first: bool) -> Idea:
    """A person's keyword is vouched for when it is in both the reason and the text of an item judged its way."""
    items = [item for item in space.traces.items if item.because]
    texts = searched(space.ranker, items)

    def is_vouched(keyword: Keyword) -> bool:
        if keyword.fields:
            values = (_value_given(space, item, keyword.fields) for item in items if item.human == keyword.bucket)
            is_one_value = not keyword.phrases and keyword.size == 1
            return is_one_value and normal(keyword.where[0]) in map(normal, filter(None, values))
        return any(
            item.human == keyword.bucket
            and matches(Keyword(keyword.bucket, keyword.phrases), "", item.because or "", space.editor.matching)
            and matches(keyword, title, text, space.editor.matching)
            for item, (title, text) in zip(items, texts, strict=True)
        )

    return Idea(tuple(Pick(keyword, is_vouched(keyword)) for keyword in keywords), tried=len(keywords), first=first)


def _value_given(space: RankerWorkspace, item: Item, names: Sequence[str]) -> Condition | None:
    fields = {name: values_of(item.fields, name) for name in fields_of(space.ranker, names)}
    return vouched_value(item.because or "", fields)


def vouching_holds(space: RankerWorkspace, idea: Idea) -> bool:
    """Whether each keyword that is said to be a person's reason is one."""
    claimed = [pick.keyword for pick in idea.picks if pick.vouched]
    return not claimed or all(pick.vouched for pick in from_keywords(space, claimed, first=False).picks)


def from_patch(space: RankerWorkspace, tree: Tree, change: Change) -> Idea:
    """A patch is opaque, except for the people's reasons that it spells out."""
    added = RULE_WORDS.haystack(
        "\n".join(_COMMENT.sub("", line[1:]) for _, line in change.edits(tree) if line[0] == "+")
    )
    items = [item for item in space.traces.items if item.because]
    keywords: dict[Keyword, None] = {}
    for item, (title, text) in zip(items, searched(space.ranker, items), strict=True):
        phrase = vouched_phrase(item.because or "", title, text, space.editor.matching)
        if phrase and item.human and RULE_WORDS.needle(phrase) in added:
            keywords[Keyword(item.human, (phrase,))] = None
        value = _value_given(space, item, space.config.fields)
        if value and item.human and all(RULE_WORDS.needle(it) in added for it in (value.field, *value.values)):
            keywords[Keyword(item.human, (), where=(normal(value),))] = None
    return Idea(tuple(Pick(keyword, vouched=True) for keyword in keywords), is_patch=True)
