"""Run the changed ranker on every recorded item, and count what moved."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from hillclimb.harness.phrases import SUBSTRINGS, Matching
from hillclimb.harness.ranker_file import NotUnderstoodError, RankerFile
from hillclimb.ranker import fairness, findings
from hillclimb.ranker.board import Board
from hillclimb.ranker.cases import Pick
from hillclimb.ranker.examples import quote
from hillclimb.ranker.results import Example, Idea, Replay, Row, Tally, Test
from hillclimb.types import Item, Keyword

_EXAMPLES, _STILL_MISSED, _UNCOUNTED = 2, 5, 5


def replay(board: Board, changed: RankerFile, idea: Idea, *, spent_on: str) -> Replay:
    """`spent_on` is the date of the newest case that an earlier look used up."""
    items, before = board.items, board.buckets
    space, verdicts = board.space, board.space.replay(changed)
    after = [verdict.bucket for verdict in verdicts]
    peeks = 0
    if space.config.function:
        fairness.check_repeatable(space, space.ranker, space.verdicts)
        fairness.check_repeatable(space, changed, verdicts)
    if space.config.function and idea.is_patch:
        peeks = fairness.count_peeks(
            changed, [item for n, item in enumerate(items) if before[n] != after[n] == item.human]
        )
    test: Test = "small" if board.shortfall else "held-out" if idea.mined else "all"
    held_out = board.distinct(board.held_out)
    tested = set(held_out if test == "held-out" else board.distinct(board.counted))
    cases = Counter((before[n], board.truth[n]) for n in tested)
    moved = [n for n in board.counted if before[n] != after[n]]
    rows = [
        _row(board, bucket, pick, positions, tested, cases)
        for (bucket, pick), positions in _attribute(board, idea.picks, moved, after).items()
    ]
    routes = {(before[n], after[n]) for n in moved}
    survey = findings.survey(board.space, favour=routes)
    sizes_before, sizes_after = Counter(before), Counter(after)
    still_missed = [item for n, item in enumerate(items) if item.human and item.human != after[n] == before[n]]
    targets = {row.bucket for row in rows}
    still_missed.sort(key=lambda item: (item.human not in targets, not item.because))
    named = {refusal.example: refusal.keyword.phrases for refusal in reversed(idea.refusals)}
    uncounted = [n for n, truth in enumerate(board.truth) if not truth and before[n] != after[n]]
    return Replay(
        test=test,
        idea=idea,
        explored_before=board.explored_before,
        explored=board.explored,
        held_out=len(held_out),
        newest=max((items[n].at or "" for n in held_out), default=""),
        fresh=sum((items[n].at or "") > spent_on for n in held_out),
        shortfall=board.shortfall,
        finding=findings.headline(board.space, survey, routes),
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


def _added(before: RankerFile, after: RankerFile) -> tuple[Keyword, ...]:
    known = {placed.keyword for placed in before.keywords()}
    return tuple(placed.keyword for placed in after.keywords() if placed.keyword not in known)


def _attribute(
    board: Board, picks: Sequence[Pick], moved: Sequence[int], after: Sequence[str]
) -> dict[tuple[str, Pick | None], list[int]]:
    """Credit each move to the first keyword that explains it."""
    rows: defaultdict[tuple[str, Pick | None], list[int]] = defaultdict(list)
    rows.update({(pick.keyword.bucket, pick): [] for pick in picks})
    ranker = board.space.ranker
    for n, (title, text) in zip(moved, searched(ranker, [board.items[n] for n in moved]), strict=True):
        candidates = (pick for pick in picks if pick.keyword.bucket == after[n])
        pick = next((pick for pick in candidates if matches(pick.keyword, title, text, ranker.matching)), None)
        rows[after[n], pick].append(n)
    return rows


def searched(ranker: RankerFile, items: Sequence[Item]) -> list[tuple[str, str]]:
    """What the ranker searches in each item, or a fair guess where its code does not show it."""
    try:
        texts = ranker.searched(items)
    except NotUnderstoodError:
        texts = [("", "")] * len(items)
    return [
        (title, text) if title or text else ("", f"{item.title} {item.text}".lower())
        for item, (title, text) in zip(items, texts, strict=True)
    ]


def matches(keyword: Keyword, title: str, text: str, matching: Matching) -> bool:
    haystack = matching.haystack({"title": title, "text": text, None: f"{title}\n{text}"}[keyword.field])
    if matching is SUBSTRINGS:  # the function may have lower-cased either side
        return all(phrase.lower() in haystack.lower() for phrase in keyword.phrases)
    return all(matching.needle(phrase) in haystack for phrase in keyword.phrases)


def _row(
    board: Board,
    bucket: str,
    pick: Pick | None,
    positions: list[int],
    tested: set[int],
    cases: Counter[tuple[str, str | None]],
) -> Row:
    right = [n for n in positions if board.truth[n] == bucket]
    wrong = [n for n in positions if board.truth[n] != bucket]
    sources = {board.buckets[n] for n in positions} or {board.space.config.catch_all}
    phrases = pick.keyword.phrases if pick else ()

    def examples(chosen: Iterable[int]) -> tuple[Example, ...]:
        tested_first = sorted(chosen, key=lambda n: n not in tested)
        return tuple(quote(board.items[n], phrases) for n in tested_first[:_EXAMPLES])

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
