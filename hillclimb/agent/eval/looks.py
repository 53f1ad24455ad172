"""The error budget for `proven`, which looks at the same tasks use up and only fresh tasks renew."""

from collections.abc import Collection, Sequence

from hillclimb.ledger.events import Looked
from hillclimb.proof.paired import LOOKS
from hillclimb.proof.split import stable_hash


def stake(looks: Sequence[Looked], tasks: Collection[str]) -> float:
    """The alpha of the next look at these tasks: 0 once the budget is used up."""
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
