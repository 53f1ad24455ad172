"""A Python ranker can do anything. These checks keep its replay meaningful."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from hillclimb.errors import InputError
from hillclimb.harness.ranker_file import RankerFile
from hillclimb.ranker.workspace import Workspace
from hillclimb.types import Item, Verdict


def check_repeatable(space: Workspace, ranker: RankerFile, first: Sequence[Verdict]) -> None:
    """Otherwise the difference between two replays need not come from the change."""
    for item, once, again in zip(space.traces.items, first, space.replay(ranker), strict=True):
        if once.bucket != again.bucket:
            problem = f"the ranker put `{item.id}` in {once.bucket}, and then in {again.bucket}"
            raise InputError(space.config.path, problem, "Make it depend on the item alone, not on chance or state.")


def count_peeks(ranker: RankerFile, items: Sequence[Item]) -> int:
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
