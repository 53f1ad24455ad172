"""Trace each keyword to the merged proposal that brought it, and find the items that arrived after that merge."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property

import msgspec
from msgspec import Struct

from hillclimb.base import Base
from hillclimb.proof import receipt as receipts
from hillclimb.proof.receipt import Receipt
from hillclimb.proposals.removed import RemovedFolders
from hillclimb.ranker.add_keywords.results import Replay
from hillclimb.ranker.audit.recorded import new_ids
from hillclimb.ranker.evidence import Tally
from hillclimb.ranker.fields import normal
from hillclimb.ranker.formats.base import Placed
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.services.git import history
from hillclimb.services.git.history import Arrival
from hillclimb.text.words import RULE_WORDS
from hillclimb.types import Claim, Grade, Item, Keyword

_ALIKE = 0.75


class Origin(Struct, frozen=True):
    """The merged proposal that a keyword came from."""

    proposal: str
    claim: Claim
    grade: Grade
    keyword: Keyword  # as it was proposed
    claimed: Tally  # its moves in that proposal's test


class Merges:
    """A loop's merged proposals in order, and which items arrived after each."""

    def __init__(self, base: Base, space: RankerWorkspace) -> None:
        self._base, self._space = base, space

    @cached_property
    def receipts(self) -> list[Receipt]:
        """Oldest first."""
        ours = RemovedFolders(self._base).merged(self._space.config.name)
        order = {path: arrival.order for path, arrival in self._arrivals.items()}
        return sorted(ours, key=lambda receipt: (order.get(receipts.path(receipt.id), -1), _latest(receipt)))

    def items_after(self, proposals: Collection[str], items: Sequence[Item]) -> dict[str, bytes]:
        """For each of these proposals, a byte for each item, in date order: 1 if it was not yet recorded at the merge.

        Where the history cannot tell, those are the items dated after all that its receipt had seen.
        """
        wanted = [receipt for receipt in self.receipts if receipt.id in proposals]
        merges = {it.id: merge.commit for it in wanted if (merge := self._arrivals.get(receipts.path(it.id)))}
        commits = list(dict.fromkeys(merges.values()))
        recorded = dict(zip(commits, new_ids(self._base, self._space, commits), strict=True))
        positions, is_later = {item.id: n for n, item in enumerate(items)}, bytearray([1]) * len(items)
        dates, found = [item.at or "" for item in items], {}
        for receipt in wanted:
            if (ids := recorded.get(merges.get(receipt.id, ""))) is not None:
                for id in filter(positions.__contains__, ids):
                    is_later[positions[id]] = 0
                found[receipt.id] = bytes(is_later)
            else:
                earlier = bisect_right(dates, latest) if (latest := _latest(receipt)) else len(items)
                found[receipt.id] = bytes(earlier).ljust(len(items), b"\1")
        return found

    @cached_property
    def _arrivals(self) -> dict[str, Arrival]:
        """By the path of each file of a proposal."""
        return history.arrivals(self._base.repo, self._base.commit, [receipts.FOLDER])


def _latest(receipt: Receipt) -> str:
    return str(receipt.results.get("latest") or receipt.results.get("newest") or "")


def keyword_name(keyword: Keyword) -> str:
    """The same however its phrases are cased, punctuated or ordered."""
    return f"{keyword.bucket}: {_wording(keyword)}"


def identity(keyword: Keyword) -> str:
    """Its name and its field, since one wording may stand in a ranker once for each field."""
    return keyword_name(keyword) + (f" (in {keyword.field})" if keyword.field else "")


def trace(placed: Sequence[Placed], merged: Sequence[Receipt]) -> list[Origin | None]:
    """For each keyword its origin, or None for a person's own. `merged` is oldest first."""
    origins = {keyword_name(origin.keyword): origin for receipt in merged for origin in _origins(receipt)}
    found = [origins.get(keyword_name(it.keyword)) for it in placed]
    # A proposed keyword that is gone, though no proposal took it out, may be there in other words.
    explained = {keyword_name(it.keyword) for it in placed} | {
        keyword_name(keyword)
        for receipt in merged
        if not is_narrowing(receipt)
        for keyword in receipt.fingerprint.retired
    }
    missing = [origin for key, origin in origins.items() if key not in explained]
    pairs = [(_likeness(it, o), n, o) for n, it in enumerate(placed) if not found[n] for o in missing]
    for likeness, n, origin in sorted(pairs, key=lambda pair: -pair[0]):
        if likeness >= _ALIKE and not found[n] and origin not in found:
            found[n] = origin
    return found


def is_narrowing(receipt: Receipt) -> bool:
    return bool(receipt.results.get("narrowing"))


def _origins(receipt: Receipt) -> Iterator[Origin]:
    try:
        replay = msgspec.convert(receipt.results, Replay)
    except msgspec.ValidationError:  # it added no keyword
        return
    claimed = {row.keyword: row.tested for row in replay.rows}
    for keyword in replay.added if replay.idea.is_patch else (pick.keyword for pick in replay.idea.picks):
        yield Origin(receipt.id, receipt.claim, receipt.grade, keyword, claimed.get(keyword, replay.tested))


def _likeness(it: Placed, origin: Origin) -> float:
    now, then = _wording(it.keyword), _wording(origin.keyword)
    if it.keyword.bucket != origin.keyword.bucket:
        return float(now == then)  # its bucket was renamed
    if _values(it.keyword) != _values(origin.keyword) and not (it.keyword.phrases and origin.keyword.phrases):
        return 0  # 137 and 139 are spelled alike, and have nothing to do with each other
    ours, theirs = set(now.split()), set(then.split())
    spelling = SequenceMatcher(None, now, then).ratio()
    return max(spelling, _ALIKE * (ours <= theirs or theirs <= ours)) + (origin.proposal in it.comment)


def _values(keyword: Keyword) -> set[tuple[str, tuple[str, ...]]]:
    """Its conditions, apart from where a range ends."""
    return {(it.field, normal(it).values) for it in keyword.where}


def _wording(keyword: Keyword) -> str:
    def plain(phrase: str) -> str:
        return (RULE_WORDS.needle(phrase).strip() or phrase) + "*" * phrase.endswith("*")

    return " + ".join([*sorted(map(plain, keyword.phrases)), *sorted(normal(it).label for it in keyword.where)])
