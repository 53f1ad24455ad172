"""Choose on one side, test on the other."""

import hashlib
from collections.abc import Iterator, Sequence

from msgspec import Struct

from hillclimb.ledger.events import Explored

_HELD_OUT_FROM = "aaaaaaaaaaaa"  # two thirds of the way through the hashes
_UNDATED = "0"  # sorts before every date, and after none


class Sides(Struct, frozen=True):
    order: list[int]  # the cases' positions, oldest first
    held_out: set[int]
    explored: Explored  # for the ledger, once the exploring side has helped choose a change


def stable_hash(case_id: str) -> str:
    return hashlib.blake2b(case_id.encode(errors="replace"), digest_size=6).hexdigest()


def place(date: str | None, hashed: str) -> str:
    """A case's place in date order. The hash breaks ties, since all the items of one run share its date."""
    return f"{date or ''} {hashed}"


def splits(ids: Sequence[str], dates: Sequence[str | None], before: Explored) -> Iterator[Sides]:
    """The ways to hold out a third, best first: the newest, then by hash. Cases explored `before` stay explored."""
    hashes = list(map(stable_hash, ids))
    places = list(map(place, dates, hashes))
    order = sorted(range(len(ids)), key=places.__getitem__)
    listed = set(before.hashes)

    def is_fresh(n: int) -> bool:
        by_hash = bool(before.hashed_at) and hashes[n] < _HELD_OUT_FROM and (dates[n] or "") <= before.hashed_at
        return not (by_hash or places[n] <= before.through or hashes[n] in listed)

    known = [date for date in dates if date]
    if 2 * len(known) > len(ids) and min(known) < max(known):
        cut = len(order) * 2 // 3
        yield Sides(order, set(filter(is_fresh, order[cut:])), Explored(through=places[order[cut - 1]]))
    held_out = {n for n in order if hashes[n] >= _HELD_OUT_FROM and is_fresh(n)}
    yield Sides(order, held_out, Explored(hashed_at=max(known, default=_UNDATED)))
