"""One writer at a time. The lock is a claim in the ledger, which frees itself at its deadline."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hillclimb.ledger.events import Claimed
from hillclimb.ledger.history import History
from hillclimb.services.git.repo import Repo, unwritable


def holder(repo: Repo, history: History) -> Claimed | None:
    return next((claim for claim in history.open_claims() if not _has_died(repo, claim.id)), None)


@contextmanager
def while_alive(repo: Repo, claim: str) -> Iterator[None]:
    """Hold a file lock while this process holds the claim, so that after a kill this clone need not wait."""
    file = _file(repo, claim)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        handle = file.open("w")
    except OSError as error:
        raise unwritable(str(repo.git_dir / "hillclimb"), str(error.strerror)) from None
    with handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
        file.unlink()  # after an exception it stays, unlocked, which marks the claim as dead


def _has_died(repo: Repo, claim: str) -> bool:
    try:
        with _file(repo, claim).open() as handle:
            fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:  # still locked, or made elsewhere
        return False
    return True


def _file(repo: Repo, claim: str) -> Path:
    # Hex, because the id comes from the ledger and must not supply a path.
    return repo.git_dir / "hillclimb" / "claims" / claim.encode().hex()[:64]
