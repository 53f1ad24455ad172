"""Spending outside a pass: reserved in the ledger first, so that the monthly caps hold there too."""

from collections.abc import Iterator
from contextlib import contextmanager

from hillclimb.gates import budget
from hillclimb.ledger.events import Claimed, Released
from hillclimb.ledger.history import History
from hillclimb.purse import Purse
from hillclimb.steps.session import Session
from hillclimb.types import Spend


@contextmanager
def spending(session: Session, loop: str, wanted: Spend) -> Iterator[Purse]:
    if wanted == Spend():
        yield Purse(wanted, dry_run=session.dry_run)
        return
    claims: list[Claimed] = []

    def reserve(history: History) -> list[Claimed]:
        allowed = budget.allowance(session.base.config.monthly, budget.spent_this_month(history), wanted)
        # With no deadline it is a reservation and no lock.
        claims.append(Claimed(base=session.base.commit, deadline="", reserved={loop: allowed}))
        return claims[-1:]

    session.ledger.append_if(reserve)
    purse = Purse(claims[-1].reserved[loop], dry_run=session.dry_run)
    try:
        yield purse
    finally:
        session.ledger.append(Released(claim=claims[-1].id, spent=purse.spent))
