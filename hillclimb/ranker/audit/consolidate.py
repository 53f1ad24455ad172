"""Find the keywords that a ranker can do without, and replay it without them."""

from collections.abc import Callable, Sequence

from hillclimb.harness.phrases import Matching
from hillclimb.harness.ranker_file import NotUnderstoodError, Placed, RankerFile
from hillclimb.ranker.audit.grade import ENOUGH_ITEMS
from hillclimb.ranker.audit.results import Consolidation, Dropped
from hillclimb.ranker.audit.watch import groups, hits
from hillclimb.ranker.workspace import Workspace


def consolidate(space: Workspace, may_drop: Callable[[Dropped], bool]) -> Consolidation:
    """May raise NotUnderstoodError."""
    ranker, items = space.ranker, space.traces.items
    placed, distinct = ranker.keywords(), len(set(groups(items)))

    def can_go(it: Dropped) -> bool:
        return may_drop(it) and _is_removable(ranker, it.position)

    dropped = list(filter(can_go, _covered(placed, ranker.matching)))
    if placed and distinct >= ENOUGH_ITEMS:
        # Credit goes to the keywords that stay, or two that stand in for each other would both seem idle.
        gone = {it.position for it in dropped}
        firing = {next((n for n in matched if n not in gone), None) for matched in hits(space, placed)}
        idle = (n for n in range(len(placed)) if n not in gone and n not in firing)
        dropped += filter(can_go, (Dropped(n, placed[n].keyword, placed[n].line, "never-fires") for n in idle))
    after = space.replay(space.version(edit(ranker, dropped))) if dropped else space.verdicts
    return Consolidation(
        dropped=tuple(sorted(dropped, key=lambda it: it.position)),
        keywords=len(placed),
        items=len(items),
        distinct=distinct,
        moved=sum(old.bucket != new.bucket for old, new in zip(space.verdicts, after, strict=True)),
    )


def edit(ranker: RankerFile, dropped: Sequence[Dropped]) -> bytes:
    there = {(n, it.keyword) for n, it in enumerate(ranker.keywords())}
    if not there.issuperset((it.position, it.keyword) for it in dropped):
        raise NotUnderstoodError("the ranker has other keywords")
    return ranker.remove({it.position for it in dropped})


def _covered(placed: Sequence[Placed], matching: Matching) -> list[Dropped]:
    """The keywords that could decide no item at all, since another takes whatever they match."""
    needles = [{matching.needle(phrase) for phrase in it.keyword.phrases} for it in placed]

    def covers(m: int, n: int) -> bool:
        wide, narrow = placed[m], placed[n]
        return (
            (wide.rule == narrow.rule or (m < n and not wide.has_unless))
            and wide.keyword.field in (None, narrow.keyword.field)
            and all(any(part in whole for whole in needles[n]) for part in needles[m])
        )

    dropped: dict[int, Dropped] = {}
    for n, it in reversed(list(enumerate(placed))):  # from the end, so that the first of two copies stays
        m = next((m for m in range(len(placed)) if m != n and m not in dropped and covers(m, n)), None)
        if m is not None:
            is_copy = needles[m] == needles[n] and placed[m].keyword.bucket == it.keyword.bucket
            dropped[n] = Dropped(n, it.keyword, it.line, "duplicate" if is_copy else "shadowed", placed[m].keyword)
    return list(dropped.values())


def _is_removable(ranker: RankerFile, position: int) -> bool:
    try:
        ranker.remove([position])
    except NotUnderstoodError:
        return False
    return True
