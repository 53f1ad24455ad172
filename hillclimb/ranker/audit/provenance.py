"""Trace each keyword to the merged proposal that brought it, by what it says rather than where it stands."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import msgspec

from hillclimb.harness.phrases import WORDS
from hillclimb.harness.ranker_file import Placed
from hillclimb.proof.receipt import Receipt
from hillclimb.ranker.audit.results import Origin
from hillclimb.ranker.results import Replay
from hillclimb.types import Keyword

_ALIKE = 0.75


def name(keyword: Keyword) -> str:
    """The same however its phrases are cased, punctuated or ordered."""
    return f"{keyword.bucket}: {_wording(keyword)}"


def identity(keyword: Keyword) -> str:
    """Its name and its field, since one wording may stand in a ranker once for each field."""
    return name(keyword) + (f" (in {keyword.field})" if keyword.field else "")


def trace(placed: Sequence[Placed], merged: Sequence[Receipt]) -> list[Origin | None]:
    """For each keyword its origin, or None for a person's own. `merged` is oldest first."""
    origins = {name(origin.keyword): origin for receipt in merged for origin in _origins(receipt)}
    found = [origins.get(name(it.keyword)) for it in placed]
    # A proposed keyword that is gone, though no proposal took it out, may be there in other words.
    explained = {name(it.keyword) for it in placed} | {
        name(keyword) for receipt in merged if not is_narrowing(receipt) for keyword in receipt.gist.retired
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
    ours, theirs = set(now.split()), set(then.split())
    spelling = SequenceMatcher(None, now, then).ratio()
    return max(spelling, _ALIKE * (ours <= theirs or theirs <= ours)) + (origin.proposal in it.comment)


def _wording(keyword: Keyword) -> str:
    def plain(phrase: str) -> str:
        return (WORDS.needle(phrase).strip() or phrase) + "*" * phrase.endswith("*")

    return " + ".join(sorted(map(plain, keyword.phrases)))
