"""Decide where to mine, and turn what the miner finds into one idea. Reads the exploring side only."""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from msgspec.structs import replace

from hillclimb.harness.phrases import WORDS
from hillclimb.ranker.board import Board
from hillclimb.ranker.cases import Exploring, Mined, Pick
from hillclimb.ranker.replay import matches, searched
from hillclimb.ranker.results import Idea

_MISROUTING_BUCKETS = 2  # tried in one pass, beside the catch-all


class Miner(Protocol):
    def __call__(self, exploring: Exploring, /) -> Mined: ...


def search(board: Board, mine: Miner) -> tuple[Idea | None, Mined]:
    """The first idea from the buckets with most misses, and what was refused in the worst of them."""
    catch_all = board.space.config.catch_all
    misses = Counter(board.buckets[n] for n in board.explorable if board.truth[n] != board.buckets[n])
    others = [bucket for bucket, _ in misses.most_common() if bucket != catch_all][:_MISROUTING_BUCKETS]
    sources = sorted([catch_all, *others], key=lambda bucket: -misses[bucket])
    results = []
    for source in sources:
        results.append(mined := mine(board.exploring(source)))
        idea = Idea(mined.picks, mined.refusals, max(1, mined.tried), mined=True)
        if source != catch_all and mined.picks:
            idea = _correction(board, source, replace(idea, tried=idea.tried * len(sources)))
        if idea.picks:
            return idea, mined
    return None, results[0]


def _correction(board: Board, source: str, idea: Idea) -> Idea:
    """An exception to the keyword at fault, where that is enough, and otherwise an earlier rule."""
    best, *_ = idea.picks
    ranker, keyword = board.space.ranker, best.keyword
    if ranker.matching is WORDS and keyword.bucket == board.space.config.catch_all and len(keyword.phrases) == 1:
        items = [
            board.items[n] for n in board.explorable if board.buckets[n] == source and board.truth[n] == keyword.bucket
        ]
        taken = [item for item in items if matches(keyword, item.title, item.text, WORDS)]
        # With a second keyword behind it, an item would not get back to the catch-all.
        culprits = Counter(hits[0] for hits in ranker.hits(taken) if len(hits) == 1)
        if culprits and not keyword.field and 2 * culprits.most_common(1)[0][1] > len(taken):
            return replace(idea, picks=(best,), narrows=ranker.keywords()[culprits.most_common(1)[0][0]].keyword)
    return replace(idea, picks=tuple(_safe_in_front(board, idea.picks)), first=True)


def _safe_in_front(board: Board, picks: Sequence[Pick]) -> list[Pick]:
    """They were mined in one bucket, but a first rule takes from every bucket."""
    ranker = board.space.ranker
    texts = dict(zip(board.explorable, searched(ranker, [board.items[n] for n in board.explorable]), strict=True))
    floor = 1 if board.shortfall else board.space.config.min_precision

    def is_safe(pick: Pick) -> bool:
        bucket = pick.keyword.bucket
        moved = [
            n
            for n, text in texts.items()
            if board.buckets[n] != bucket and matches(pick.keyword, *text, ranker.matching)
        ]
        return bool(moved) and sum(board.truth[n] == bucket for n in moved) >= floor * len(moved)

    return list(filter(is_safe, picks))
