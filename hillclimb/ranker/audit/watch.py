"""Gather what has happened to each keyword: the items that it closed, and what people made of them."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec import Struct

from hillclimb.harness.phrases import WORDS
from hillclimb.harness.ranker_file import NotUnderstoodError, Placed
from hillclimb.proof import twins
from hillclimb.proof.split import stable_hash
from hillclimb.ranker.audit import cusum, provenance
from hillclimb.ranker.audit.merges import Merges
from hillclimb.ranker.audit.results import Origin
from hillclimb.ranker.workspace import Workspace
from hillclimb.traces.buckets import canonical
from hillclimb.types import Item


class Watch(Struct, frozen=True, kw_only=True):
    """One keyword. Only the items that arrived after the merge of `since` are in it."""

    position: int
    placed: Placed
    origin: Origin | None
    since: str | None
    cases: list[Item]  # judged, each repeat once, oldest first
    verdicts: str  # one for each case
    unjudged: list[Item]
    seen: int  # items, whether it closed them or not
    quiet: int  # how many of the newest of those it did not close
    alarm: cusum.Alarm | None


def hits(space: Workspace, placed: Sequence[Placed]) -> list[list[int]]:
    """For each item, the keywords that match it and lead to the bucket that it is in. The first one closed it."""
    buckets = [canonical(it.keyword.bucket, space.buckets) for it in placed]
    return [
        [position for position in matched if buckets[position] == verdict.bucket]
        for matched, verdict in zip(space.ranker.hits(space.traces.items), space.verdicts, strict=True)
    ]


def groups(items: Sequence[Item]) -> list[int]:
    """A number for each item, which near-duplicates share."""
    return twins.group(WORDS.haystack(f"{item.title}\n{item.text}") for item in items)


def watch(space: Workspace, merges: Merges) -> list[Watch]:
    if not (placed := space.ranker.keywords()):
        return []
    origins = provenance.trace(placed, merges.receipts)
    starts = [_start(it, origin, merges) for it, origin in zip(placed, origins, strict=True)]
    arrivals = merges.arrivals({start for start in starts if start})
    # Straight after their merges, no item counts for any keyword.
    items = space.traces.items if None in starts or any(arrivals.values()) else ()
    try:
        matched = hits(space, placed) if items else []
    except NotUnderstoodError:
        return []
    # The hash orders items of one date, since a file may list its corrections together.
    order = sorted(range(len(items)), key=lambda n: (items[n].at or "", stable_hash(items[n].id)))
    closed = defaultdict(list)
    for n in order:
        if matched[n]:
            closed[matched[n][0]].append(n)
    # For each start, how many items came before each of those that count.
    ages = {
        start: {n: age for age, n in enumerate(n for n in order if not start or n in arrivals[start])}
        for start in set(starts)
    }
    watches = []
    for position, (it, origin, start) in enumerate(zip(placed, origins, starts, strict=True)):
        age, cases = ages[start], _cases(items, closed[position], ages[start])
        counted = [n for n in closed[position] if n in age]
        verdicts = "".join(cusum.RIGHT if items[n].human == space.verdicts[n].bucket else cusum.WRONG for n in cases)
        watches.append(
            Watch(
                position=position,
                placed=it,
                origin=origin,
                since=start,
                cases=[items[n] for n in cases],
                verdicts=verdicts,
                unjudged=[items[n] for n in counted if not items[n].human],
                seen=len(age),
                quiet=len(age) - (age[counted[-1]] + 1 if counted else 0),
                alarm=cusum.alarm(verdicts, space.config.min_precision),
            )
        )
    return watches


def _start(it: Placed, origin: Origin | None, merges: Merges) -> str | None:
    """The last proposal that added or narrowed it. The cases before that chose it, and so cannot test it."""
    name = provenance.name(it.keyword)
    for receipt in reversed(merges.receipts):
        is_narrowed = it.has_unless and provenance.is_narrowing(receipt)
        if is_narrowed and name in map(provenance.name, receipt.gist.retired):
            return receipt.id
        if origin and origin.proposal == receipt.id:
            return receipt.id
    return None


def _cases(items: Sequence[Item], closed: Sequence[int], counting: Collection[int]) -> list[int]:
    """The judged items that count, less those that repeat an earlier one with the same verdict."""
    judged = [n for n in closed if items[n].human]
    if not any(n in counting for n in judged):
        return []
    first: dict[tuple[int, str | None], int] = {}
    for n, group in zip(judged, groups([items[n] for n in judged]), strict=True):
        first.setdefault((group, items[n].human), n)
    return [n for n in first.values() if n in counting]
