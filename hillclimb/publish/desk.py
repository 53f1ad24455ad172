"""Where proposals wait for a person. No desk can merge one."""

from collections.abc import Sequence
from typing import Protocol

from hillclimb.base import Base
from hillclimb.errors import AbortError
from hillclimb.ledger.events import Known
from hillclimb.ledger.history import History
from hillclimb.publish import proposal as proposals
from hillclimb.publish.offers import Offer, new_merges, offers
from hillclimb.publish.proposal import Proposal


class RefusedError(Exception):
    """The desk knows of a refusal that the ledger does not."""


class Desk(Protocol):
    def look(self, history: History) -> tuple[list[Offer], Sequence[Known]]:
        """Every proposal's state, and events for what people have done that the ledger does not know yet."""

    def offer(self, proposal: Proposal, commit: str, previous: Offer | None) -> str | None:
        """Put the commit on the proposal's branch for review, and return its address if it has one."""

    def close(self, offer: Offer) -> str | None:
        """Take a withdrawn or declined proposal out of review, and return its address if it has one."""


def check_may_overwrite(previous: Offer | None) -> None:
    if previous and previous.tip and not previous.is_ours:
        raise AbortError(f"The branch {previous.branch} holds a person's commits. Rename or delete it.")


class LocalDesk:
    """Branches in this clone, its own or fetched."""

    def __init__(self, base: Base) -> None:
        self.base = base

    def look(self, history: History) -> tuple[list[Offer], Sequence[Known]]:
        known = offers(self.base, history, proposals.branches(self.base.repo))
        return known, new_merges(self.base, history, known)

    def offer(self, proposal: Proposal, commit: str, previous: Offer | None) -> None:
        check_may_overwrite(previous)
        # Unlike update-ref, `branch` refuses to move a branch that some work tree has checked out.
        self.base.repo.run("branch", "--force", "--no-track", proposal.branch, commit)

    def close(self, offer: Offer) -> None:
        if offer.state == "withdrawn":
            self.base.repo.call("branch", "-D", offer.branch)  # where it is checked out, it stays
