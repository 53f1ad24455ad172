"""Run the changed ranker on the recorded items, and count what moved on each side."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hillclimb.errors import InputError
from hillclimb.ranker import findings
from hillclimb.ranker.add_keywords.results import Idea, Replay, Row, Test
from hillclimb.ranker.add_keywords.split import SplitItems
from hillclimb.ranker.evidence import Example, Tally, quote
from hillclimb.ranker.formats.base import Ranker, keywords_of, matches, matching_of, searched
from hillclimb.ranker.mining.cases import Pick
from hillclimb.types import Item, Keyword

_EXAMPLES, _STILL_MISSED, _UNCOUNTED = 2, 5, 5


def replay(split: SplitItems, changed: Ranker, idea: Idea, *, spent_on: str) -> Replay:
    """`spent_on` is the date of the newest case that an earlier look used up."""
    items, before = split.items, split.buckets
    space, verdicts = split.space, split.space.replay(changed)
    after = [verdict.bucket for verdict in verdicts]
    peeks = 0
    space.check_repeatable(space.ranker, space.verdicts)
    space.check_repeatable(changed, verdicts)
    if changed.runs_code and idea.is_patch:
        peeks = count_peeks(changed, [item for n, item in enumerate(items) if before[n] != after[n] == item.human])
    test: Test = "small" if split.shortfall else "held-out" if idea.mined else "all"
    held_out = split.distinct(split.held_out)
    tested = set(held_out if test == "held-out" else split.distinct(split.counted))
    cases = Counter((before[n], split.truth[n]) for n in tested)
    moved = [n for n in split.counted if before[n] != after[n]]
    rows = [
        _row(split, bucket, pick, positions, tested, cases)
        for (bucket, pick), positions in _attribute(split, idea.picks, moved, after).items()
    ]
    routes = {(before[n], after[n]) for n in moved}
    survey = findings.survey(split.space, favour=routes)
    sizes_before, sizes_after = Counter(before), Counter(after)
    still_missed = [item for n, item in enumerate(items) if item.human and item.human != after[n] == before[n]]
    targets = {row.bucket for row in rows}
    still_missed.sort(key=lambda item: (item.human not in targets, not item.because))
    named = {refusal.example: refusal.keyword.phrases for refusal in reversed(idea.refusals)}
    uncounted = [n for n, truth in enumerate(split.truth) if not truth and before[n] != after[n]]
    return Replay(
        test=test,
        idea=idea,
        explored_before=split.explored_before,
        explored=split.explored,
        held_out=len(held_out),
        newest=max((items[n].at or "" for n in held_out), default=""),
        fresh=sum((items[n].at or "") > spent_on for n in held_out),
        shortfall=split.shortfall,
        finding=findings.headline(split.space, survey, routes),
        missed=survey.residual,
        unjudged=sum(not item.human and before[n] != after[n] for n, item in enumerate(items)),
        moved=sum(old != new for old, new in zip(before, after, strict=True)),
        peeks=peeks,
        rows=tuple(rows),
        buckets={name: (sizes_before[name], sizes_after[name]) for name in sorted({*sizes_before, *sizes_after})},
        still_missed=tuple(quote(item) for item in still_missed[:_STILL_MISSED]),
        refused={item.id: quote(item, named[item.id]) for item in items if item.id in named},
        added=_added(space.ranker, changed) if idea.is_patch else (),
        latest=max((item.at or "" for item in items), default=""),
        uncounted=tuple((after[n], quote(items[n])) for n in uncounted[:: len(uncounted) // _UNCOUNTED + 1]),
    )


def _added(before: Ranker, after: Ranker) -> tuple[Keyword, ...]:
    known = {placed.keyword for placed in keywords_of(before)}
    return tuple(placed.keyword for placed in keywords_of(after) if placed.keyword not in known)


def _attribute(
    split: SplitItems, picks: Sequence[Pick], moved: Sequence[int], after: Sequence[str]
) -> dict[tuple[str, Pick | None], list[int]]:
    """Credit each move to the first keyword that explains it."""
    rows: defaultdict[tuple[str, Pick | None], list[int]] = defaultdict(list)
    rows.update({(pick.keyword.bucket, pick): [] for pick in picks})
    ranker = split.space.ranker
    for n, (title, text) in zip(moved, searched(ranker, [split.items[n] for n in moved]), strict=True):
        candidates = (pick for pick in picks if pick.keyword.bucket == after[n])
        pick = next((pick for pick in candidates if matches(pick.keyword, title, text, matching_of(ranker))), None)
        rows[after[n], pick].append(n)
    return rows


def _row(
    split: SplitItems,
    bucket: str,
    pick: Pick | None,
    positions: list[int],
    tested: set[int],
    cases: Counter[tuple[str, str | None]],
) -> Row:
    right = [n for n in positions if split.truth[n] == bucket]
    wrong = [n for n in positions if split.truth[n] != bucket]
    sources = {split.buckets[n] for n in positions} or {split.space.config.catch_all}
    phrases = pick.keyword.phrases if pick else ()

    def examples(chosen: Iterable[int]) -> tuple[Example, ...]:
        tested_first = sorted(chosen, key=lambda n: n not in tested)
        return tuple(quote(split.items[n], phrases) for n in tested_first[:_EXAMPLES])

    return Row(
        bucket=bucket,
        keyword=pick.keyword if pick else None,
        vouched=bool(pick and pick.vouched),
        items=Tally(len(right), len(wrong)),
        tested=Tally(len(tested.intersection(right)), len(tested.intersection(wrong))),
        among=sum(number for (source, _), number in cases.items() if source in sources),
        wanted=sum(cases[source, bucket] for source in sources),
        right=examples(right),
        wrong=examples(wrong),
    )


def count_peeks(ranker: Ranker, items: Sequence[Item]) -> int:
    """How many of these rightly moved items go elsewhere once their ids and copies of the verdict are hidden."""
    mirrors = (
        [key for key in items[0].fields if all(item.fields.get(key) == item.human for item in items)] if items else []
    )
    blind = [
        replace(item, fields=item.fields | dict.fromkeys(mirrors, "") | {"id": _blurred(item.fields.get("id"))})
        for item in items
    ]
    try:
        return sum(a.bucket != b.bucket for a, b in zip(ranker.sort(items), ranker.sort(blind), strict=True))
    except InputError:
        return len(items)


def _blurred(item_id: object) -> object:
    """A prefix such as `SEC-` is kept, since it may be a fair signal."""
    return re.sub(r"\d+|$", "0", item_id) if isinstance(item_id, str) else -1
