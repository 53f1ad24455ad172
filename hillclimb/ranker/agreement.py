"""Check that the ranker, as configured, does what the traces say it did."""

from collections.abc import Sequence

from hillclimb.config import RankerConfig
from hillclimb.text.escape import one_line
from hillclimb.types import Item, Verdict

_NEWEST = 200


def newest(items: Sequence[Item]) -> list[Item]:
    """Older ones were sorted by older rules."""
    return [items[n] for n in _newest(items)]


def _newest(items: Sequence[Item]) -> list[int]:
    return sorted(range(len(items)), key=lambda n: (items[n].at or "", items[n].path))[-_NEWEST:]


def warnings(config: RankerConfig, items: Sequence[Item], verdicts: Sequence[Verdict]) -> list[str]:
    """New keywords take items out of the catch-all, and corrections agree with people. Other changes are suspect."""
    pairs = ((items[n], verdicts[n].bucket) for n in _newest(items))
    sorted_then = [(item, now) for item, now in pairs if item.bucket not in (None, config.catch_all)]
    differing = [(item, now) for item, now in sorted_then if now != item.bucket and item.human in (None, item.bucket)]
    if 4 * len(differing) <= len(sorted_then):
        return []
    item, now = differing[-1]
    keys = "`ranker` and `args`" if config.function else "`run`" if config.run else "`ranker`"
    return [
        f"The ranker contradicts the traces on {len(differing):,} of the newest {len(sorted_then):,} items that a rule "
        f"sorted: `{one_line(item.id, 60)}` was recorded in {one_line(item.bucket or '', 60)}, and now goes to "
        f"{one_line(now, 60)}. Unless the ranker has changed since, check {keys}."
    ]
