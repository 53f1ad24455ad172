"""Check that the ranker, as configured, does what the traces say it did."""

from collections.abc import Sequence

from hillclimb.config import RankerConfig
from hillclimb.text.escape import one_line
from hillclimb.types import BOOKKEEPING, TEXTS, Item, Verdict

_NEWEST = 200


def newest(items: Sequence[Item]) -> list[Item]:
    """Older ones were sorted by older rules."""
    return [items[n] for n in _newest(items)]


def _newest(items: Sequence[Item]) -> list[int]:
    return sorted(range(len(items)), key=lambda n: (items[n].at or "", items[n].path))[-_NEWEST:]


def on_arguments(config: RankerConfig, items: Sequence[Item]) -> list[str]:
    """A function that is handed nothing sorts everything into the catch-all, and no keyword can help."""
    if config.passes_item or not items:
        return []

    def is_filled(name: str) -> bool:
        return any(item.fields.get(name) not in (None, "") for item in items)

    empty = [name for name in config.passed if not is_filled(name)]
    if len(empty) < len(config.passed):  # an empty `text` beside a `title` is usual
        empty = [name for name in empty if name not in TEXTS and not any(name in item.fields for item in items)]
    if not empty:
        return []
    filled = ", ".join(f"`{one_line(it, 40)}`" for it in items[-1].fields if it not in BOOKKEEPING and is_filled(it))
    fix = f"Items have {filled}. Correct `args`" if filled else "Correct `args`"
    return [
        f"{config.place('args')}: the ranker is called with `{empty[0]}`, which is empty in every item. "
        f"{fix}, or the traces."
    ]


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
