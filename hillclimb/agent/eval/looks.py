"""What earlier tests, as the ledger has them, mean for the next: which results stand, and what `proven` may stake."""

from collections.abc import Collection, Sequence
from datetime import timedelta

import msgspec

from hillclimb.agent.results import Measured
from hillclimb.ledger.events import Looked, Paid
from hillclimb.ledger.history import History
from hillclimb.proof.paired import LOOKS
from hillclimb.proof.paired.scores import is_identical
from hillclimb.proof.split import stable_hash
from hillclimb.types import Kept, now, timestamp

LIFETIME = timedelta(days=30)  # a model or a service can change under the same name


def standing(looks: Sequence[Looked], surroundings: str, world: str) -> tuple[Looked, Measured] | None:
    """Of the looks at one change, the latest that still answers for it."""
    for look in reversed(looks):
        measured = msgspec.convert(look.results, Measured)
        if measured.surroundings in (surroundings, ""):  # release 0.2 did not record them
            # An eval that could not tell the versions apart may have been mended by any commit.
            may_be_mended = measured.world != world and is_identical(measured.pairs)
            return None if may_be_mended or look.at < timestamp(now() - LIFETIME) else (look, measured)
    return None


def recent(history: History, loop: str, what: str) -> list[tuple[str, Kept]]:
    """What was kept within `LIFETIME`, oldest first, each with its time."""
    oldest = timestamp(now() - LIFETIME)
    return [(it.at, kept) for it in history.of(Paid, loop) if it.at >= oldest for kept in it.kept if kept.what == what]


def stake(looks: Sequence[Looked], tasks: Collection[str]) -> float:
    """The alpha of the next look at these tasks, from a budget that looks use up and only fresh tasks renew."""
    used, seen = 0, set[str]()
    for look in looks:
        if look.alpha:
            used = 1 + (0 if _is_fresh(look.tasks, seen) else used)
            seen.update(look.tasks)
    if _is_fresh([stable_hash(task) for task in tasks], seen):
        used = 0
    return LOOKS[used] if used < len(LOOKS) else 0


def _is_fresh(hashes: Sequence[str], seen: set[str]) -> bool:
    return 2 * len(set(hashes) - seen) >= len(hashes)
