"""Measure the narrowing or removal of one refuted keyword."""

from collections import Counter
from contextlib import suppress

from hillclimb.harness.ranker_file import NotUnderstoodError, RankerFile
from hillclimb.ranker import fairness
from hillclimb.ranker.audit import cusum, grade, narrow
from hillclimb.ranker.audit.provenance import identity
from hillclimb.ranker.audit.results import Narrowing, Retirement
from hillclimb.ranker.audit.watch import Watch
from hillclimb.ranker.examples import quote
from hillclimb.ranker.workspace import Workspace
from hillclimb.types import Keyword

_EXAMPLES = 3


def retire(space: Workspace, watch: Watch, *, may_narrow: bool) -> Retirement:
    """Narrow it where that is shown to work, and otherwise remove it. May raise NotUnderstoodError."""
    if may_narrow and (choice := narrow.choose(watch)):
        with suppress(NotUnderstoodError):
            narrowing = narrow.measure(space, watch, *choice)
            if grade.narrowing_holds(watch.verdicts, narrowing, space.config.min_precision):
                return measure(space, watch, narrowing)
    return measure(space, watch, None)


def edit(ranker: RankerFile, keyword: Keyword, line: int, narrowing: Narrowing | None) -> bytes:
    placed = ranker.keywords()
    # An exact copy would take over the same items, so a removal takes the copies too.
    copies = [n for n, it in enumerate(placed) if identity(it.keyword) == identity(keyword)]
    position = next((n for n in copies if placed[n].line == line), None)
    if position is None:
        raise NotUnderstoodError(f"line {line} has no keyword `{keyword.label}`")
    if narrowing:
        return ranker.narrow(position, narrowing.phrase)
    return ranker.remove([n for n in copies if n == position or (n > position and not placed[n].has_unless)])


def measure(space: Workspace, watch: Watch, narrowing: Narrowing | None) -> Retirement:
    items, keyword = space.traces.items, watch.placed.keyword
    changed = space.version(edit(space.ranker, keyword, watch.placed.line, narrowing))
    after = space.replay(changed)
    if space.config.function:
        fairness.check_repeatable(space, changed, after)
    moves = [
        (item, old.bucket, new.bucket)
        for item, old, new in zip(items, space.verdicts, after, strict=True)
        if old.bucket != new.bucket
    ]
    lost = [(item, new) for item, old, new in moves if item.human == old]
    mistakes = [case for case, verdict in zip(watch.cases, watch.verdicts, strict=True) if verdict == cusum.WRONG]
    return Retirement(
        keyword=keyword,
        line=watch.placed.line,
        origin=watch.origin,
        since=watch.since,
        verdicts=watch.verdicts,
        unjudged=len(watch.unjudged),
        narrowing=narrowing,
        mistakes=tuple(quote(item, keyword.phrases) for item in mistakes[-_EXAMPLES:]),
        moved=len(moves),
        relieved=sum(item.human not in (None, old) for item, old, _ in moves),
        lost=dict(Counter(new for _, new in lost)),
        losses=tuple(quote(item, keyword.phrases) for item, _ in lost[-_EXAMPLES:]),
        latest=max((item.at or "" for item in items), default=""),
    )
