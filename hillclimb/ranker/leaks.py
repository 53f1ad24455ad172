"""Find the fields that give the verdict away. A rule on one looks perfect in a replay, and fails on new items."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from hillclimb.ranker.fields import key_of, values_of
from hillclimb.text import count
from hillclimb.types import Item

_NEARLY_ALL = 0.95  # people change some verdicts after the copy was made
_FEW = 3  # items; fewer show nothing
_MANY = 10  # items; it takes this many to show a pattern that has no bucket's name in it


class Leak(NamedTuple):
    field: str
    sign: str
    is_certain: bool  # otherwise a field that honestly decides the bucket would look the same

    @property
    def doubt(self) -> str:
        """For the record of a change that tests it."""
        return (
            f"Do new items have {self.field} before anyone judges them? It may be a copy of the verdict: {self.sign}."
        )

    @property
    def warning(self) -> str:
        if self.is_certain:
            return (
                f"The field `{self.field}` gives the verdict away: {self.sign}. No rule is learned from it. "
                "Remove it from `fields`, or record it as it was before a person judged the item."
            )
        return (
            f"The field `{self.field}` may be a copy of the verdict: {self.sign}. "
            "If new items do not have it until a person has judged them, remove it from `fields`."
        )


class _Row(NamedTuple):
    item: Item
    keys: frozenset[str]  # none where the field is empty


def warnings(items: Sequence[Item], fields: Sequence[str], catch_all: str) -> list[str]:
    """One for each of the fields that may give the verdict away, or that no item has."""
    absent = [name for name in fields if items and all(values_of(item.fields, name) == ("",) for item in items)]
    return [
        *(f"No item has a value for `{name}`. Correct its name in `fields`, or remove it." for name in absent),
        *(leak.warning for leak in find(items, fields, catch_all)),
    ]


def find(items: Sequence[Item], fields: Sequence[str], catch_all: str) -> list[Leak]:
    leaks = []
    for name in dict.fromkeys(fields):
        rows = [_Row(item, frozenset(map(key_of, values_of(item.fields, name))) - {""}) for item in items]
        judged, unjudged = [it for it in rows if it.item.human], [it for it in rows if not it.item.human]
        checks = (_copy, _late, _renaming)
        if leak := next(filter(None, (check(name, judged, unjudged, catch_all) for check in checks)), None):
            leaks.append(leak)
    return leaks


def _copy(name: str, judged: list[_Row], unjudged: list[_Row], catch_all: str) -> Leak | None:
    """Wherever it names a bucket, that is the one which the person chose."""
    buckets = {key_of(human): human for it in judged if (human := it.item.human) and human != catch_all}
    naming = [it for it in judged if not it.keys.isdisjoint(buckets)]
    named = Counter(it.item.human for it in naming if key_of(it.item.human or "") in it.keys)
    if (same := named.total()) < max(_FEW, _NEARLY_ALL * len(naming)) or _foretells(unjudged, buckets):
        return None
    # One bucket may simply be named after one of the field's values.
    if len(named) == 1 and any(it.keys and it.item.human not in (catch_all, *named) for it in judged):
        return None
    return Leak(name, f"it holds the bucket that a person chose on {count(same, 'item')}", is_certain=True)


def _late(name: str, judged: list[_Row], unjudged: list[_Row], catch_all: str) -> Leak | None:
    """Judged items have it, and unjudged ones of the same period do not."""
    filled = [it.item for it in judged if it.keys]
    since = min((item.at or "" for item in filled), default="")
    judged, unjudged = ([it for it in rows if (it.item.at or "") >= since] for rows in (judged, unjudged))
    moved = [it for it in judged if it.item.human != catch_all]
    if min(len(filled), len(unjudged)) < _MANY or sum(bool(it.keys) for it in unjudged) >= _FEW:
        return None
    if sum(bool(it.keys) for it in moved) < _NEARLY_ALL * len(moved):
        return None
    # If only the items that were moved have it, it may be why they were moved.
    is_certain = sum(item.human == catch_all for item in filled) >= _FEW
    return Leak(name, f"{len(filled):,} items have it, and only once a person has judged them", is_certain)


def _renaming(name: str, judged: list[_Row], unjudged: list[_Row], catch_all: str) -> Leak | None:
    """Each verdict has one value, which no other verdict has."""
    tallies: defaultdict[str, Counter[frozenset[str]]] = defaultdict(Counter)
    for item, keys in judged:
        tallies[item.human or ""][keys] += 1
    usual = {tally.most_common(1)[0][0]: bucket for bucket, tally in tallies.items()}
    same = sum(usual.get(keys) == item.human for item, keys in judged)
    fitting = sum(tallies[bucket][keys] >= _FEW for keys, bucket in usual.items())
    meanings = {key: bucket for keys, bucket in usual.items() for key in keys if bucket != catch_all}
    # Any constant would fit 95% of verdicts, if that many are the same.
    allowed = (1 - _NEARLY_ALL) * (len(judged) - max((tally.total() for tally in tallies.values()), default=0))
    if fitting < 2 or same < max(_MANY, len(judged) - 2 * allowed) or _foretells(unjudged, meanings):
        return None
    return Leak(name, f"it has one value for each bucket that people chose, on {same:,} items", is_certain=False)


def _foretells(unjudged: list[_Row], meanings: dict[str, str]) -> bool:
    """Whether items that nobody has judged have values that stand for another bucket than the one that they are in."""
    early = (any(meanings.get(key, it.item.bucket) != it.item.bucket for key in it.keys) for it in unjudged)
    return sum(early) >= _FEW
