"""Choose on one side, test on the other."""

import hashlib
from collections.abc import Sequence

from msgspec import Struct

from hillclimb.ledger.events import Explored
from hillclimb.types import now, timestamp

_HELD_OUT_FROM = "aaaaaaaaaaaa"  # two thirds of the way through the hashes


class Sides(Struct, frozen=True):
    order: list[int]  # the cases' positions, oldest first
    held_out: set[int]
    explored: Explored  # for the ledger, once the exploring side has helped choose a change


def stable_hash(case_id: str) -> str:
    return hashlib.blake2b(case_id.encode(errors="replace"), digest_size=6).hexdigest()


def split(ids: Sequence[str], dates: Sequence[str | None], before: Explored) -> Sides:
    """Hold out the newest third, or a third by hash, less any case that was explored `before`."""
    hashes = list(map(stable_hash, ids))
    # The hash breaks ties, since all the items of one run share its date.
    places = [f"{date or ''} {hashed}" for date, hashed in zip(dates, hashes, strict=True)]
    order = sorted(range(len(ids)), key=places.__getitem__)
    known = [date for date in dates if date]
    if 2 * len(known) > len(ids) and min(known) < max(known):
        cut = len(order) * 2 // 3
        candidates, explored = order[cut:], Explored(through=places[order[cut - 1]])
    else:
        candidates = [n for n in order if hashes[n] >= _HELD_OUT_FROM]
        explored = Explored(hashed_at=timestamp(now()))
    listed = set(before.hashes)

    def was_explored(n: int) -> bool:
        by_hash = bool(before.hashed_at) and hashes[n] < _HELD_OUT_FROM and (dates[n] or "") <= before.hashed_at
        return by_hash or places[n] <= before.through or hashes[n] in listed

    return Sides(order, {n for n in candidates if not was_explored(n)}, explored)
