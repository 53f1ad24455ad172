"""Run the changed ranker on the recorded items, and count what moved on each side."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import UNSET
from msgspec.structs import replace

from hillclimb.errors import InputError
from hillclimb.ranker import findings
from hillclimb.ranker.add_keywords.counting import Counting, Moves
from hillclimb.ranker.add_keywords.results import Idea, Replay, Row, Test
from hillclimb.ranker.add_keywords.split import SplitItems
from hillclimb.ranker.evidence import Example, quote, quote_for
from hillclimb.ranker.formats.base import Ranker, matches, searched
from hillclimb.ranker.mining.cases import Pick
from hillclimb.types import Item, Keyword

_EXAMPLES, _STILL_MISSED, _UNCOUNTED = 2, 5, 5
_SHORT_WORD = 4  # characters


def replay(split: SplitItems, changed: Ranker, idea: Idea, *, spent_on: str) -> tuple[Replay, Moves]:
    """`spent_on` is the date of the newest case that an earlier look used up."""
    items, before = split.items, split.buckets
    space, verdicts = split.space, split.space.replay(changed)
    after = [verdict.bucket for verdict in verdicts]
    peeks = 0
    space.check_repeatable(space.ranker, space.verdicts)
    space.check_repeatable(changed, verdicts)
    if changed.runs_code and idea.is_patch:
        peeks = count_peeks(changed, [item for n, item in enumerate(items) if before[n] != after[n] == item.human])
    elif split.copies:
        fixed = [item for n, item in enumerate(items) if before[n] != after[n] == item.human]
        peeks = sum(not split.copies.isdisjoint(fields) for fields in _deciding_fields(changed, fixed))
    added = _added(space.ranker, changed) if idea.is_patch else ()
    used = {name for keyword in (*added, *(pick.keyword for pick in idea.picks)) for name in keyword.fields}
    test = _test_of(split, idea)
    held_out, counting = split.distinct(split.held_out), Counting(split, test, idea.sample_through)
    moved = [n for n in split.counted if before[n] != after[n]]
    moves = _attribute(split, idea.picks, moved, after)
    counts = counting.counts(moves, idea.shortlist)
    counted = [counting.counted(pick, positions) for (_, pick), positions in moves.items()]
    rows = [_with_examples(split, *it, counting.tested) for it in zip(counts.rows, counted, strict=True)]
    routes = {(before[n], after[n]) for n in moved}
    survey = findings.survey(split.space, favour=routes)
    sizes_before, sizes_after = Counter(before), Counter(after)
    still_missed = [item for n, item in enumerate(items) if item.human and item.human != after[n] == before[n]]
    targets = {row.bucket for row in rows}
    still_missed.sort(key=lambda item: (item.human not in targets, not item.because))
    named = {refusal.example: refusal.keyword for refusal in reversed(idea.refusals)}
    known = {n for positions in counted for n in positions}
    uncounted = [n for n in range(len(items)) if before[n] != after[n] and n not in known]
    movers = {n: pick.keyword for (_, pick), positions in moves.items() if pick for n in positions}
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
        still_missed=tuple(quote(item, (), split.fields) for item in still_missed[:_STILL_MISSED]),
        refused={item.id: quote_for(item, named[item.id]) for item in items if item.id in named},
        added=added,
        latest=max((item.at or "" for item in items), default=""),
        uncounted=tuple(
            (after[n], quote_for(items[n], movers.get(n), split.fields))
            for n in uncounted[:: len(uncounted) // _UNCOUNTED + 1]
        ),
        method=space.method,
        sample=counts.sample,
        doubts=(*(leak.doubt for leak in split.leaks if leak.field in used), *_within_words(changed, idea)) or UNSET,
    ), moves


def _within_words(ranker: Ranker, idea: Idea) -> list[str]:
    """No record shows what a short word will turn up in, as `hack` does in `shack`."""
    phrases = [it for pick in idea.picks for it in pick.keyword.phrases if len(it) <= _SHORT_WORD and it.isascii()]
    matching = ranker.editor.matching
    risky = [it for it in phrases if (needle := matching.needle(it)) and needle in matching.haystack(f"q{it}q")]
    names = ", ".join(f'"{it}"' for it in risky)
    return [f"This ranker also finds a keyword inside longer words, which is a risk with {names}."] if risky else []


def _test_of(split: SplitItems, idea: Idea) -> Test:
    return "small" if split.shortfall and not idea.sample_through else "held-out" if idea.mined else "all"


def _added(before: Ranker, after: Ranker) -> tuple[Keyword, ...]:
    known = {placed.keyword for placed in before.editor.keywords()}
    return tuple(placed.keyword for placed in after.editor.keywords() if placed.keyword not in known)


def _deciding_fields(ranker: Ranker, items: Sequence[Item]) -> list[tuple[str, ...]]:
    """For each item that a keyword sorts, the fields which that keyword tests."""
    editor = ranker.editor
    placed = editor.keywords()
    return [placed[matched[0]].keyword.fields for matched in editor.hits(items) if matched]


def _attribute(
    split: SplitItems, picks: Sequence[Pick], moved: Sequence[int], after: Sequence[str]
) -> dict[tuple[str, Pick | None], list[int]]:
    """Credit each move to the first keyword that explains it."""
    rows: defaultdict[tuple[str, Pick | None], list[int]] = defaultdict(list)
    rows.update({(pick.keyword.bucket, pick): [] for pick in picks})
    ranker = split.space.ranker
    for n, (title, text) in zip(moved, searched(ranker, [split.items[n] for n in moved]), strict=True):
        candidates = (pick for pick in picks if pick.keyword.bucket == after[n])
        fields = split.items[n].fields
        pick = next((it for it in candidates if matches(it.keyword, title, text, ranker.editor.matching, fields)), None)
        rows[after[n], pick].append(n)
    return rows


def _with_examples(split: SplitItems, row: Row, positions: list[int], tested: set[int]) -> Row:
    # What a person judged says more than what nobody did.
    ordered = sorted(positions, key=lambda n: (not split.items[n].human, n not in tested))

    def examples(*, right: bool) -> tuple[Example, ...]:
        chosen = [n for n in ordered if (split.truth[n] == row.bucket) == right]
        return tuple(quote_for(split.items[n], row.keyword, split.fields) for n in chosen[:_EXAMPLES])

    return replace(row, right=examples(right=True), wrong=examples(right=False))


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
