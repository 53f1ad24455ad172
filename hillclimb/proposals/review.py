"""Where proposals wait for a person. Nothing here can merge one."""

from collections.abc import Callable, Sequence
from typing import Protocol

from hillclimb.base import Base
from hillclimb.errors import AbortError
from hillclimb.ledger.events import Known
from hillclimb.ledger.history import History
from hillclimb.proposals import proposal as proposals
from hillclimb.proposals.proposal import Proposal
from hillclimb.proposals.status import ProposalStatus, new_merges, proposal_statuses


class RefusedError(Exception):
    """The queue knows of a refusal that the ledger does not."""


class ReviewQueue(Protocol):
    def statuses(self, history: History) -> tuple[list[ProposalStatus], Sequence[Known]]:
        """Every proposal's state, and events for what people have done that the ledger does not know yet."""

    def prepare(self, commit: str, warn: Callable[[str], None]) -> str:
        """The commit to offer: this one, or a copy of it that the base's rules accept. No branch moves."""

    def open(self, proposal: Proposal, commit: str, previous: ProposalStatus | None) -> str | None:
        """Put the commit on the proposal's branch for review, and return its address if it has one."""

    def close(self, status: ProposalStatus) -> str | None:
        """Take a withdrawn or declined proposal out of review, and return its address if it has one."""


def check_may_overwrite(previous: ProposalStatus | None) -> None:
    if previous and previous.tip and not previous.is_ours:
        raise AbortError(f"The branch {previous.branch} holds a person's commits. Rename or delete it.")


class LocalBranches:
    """Branches in this clone, its own or fetched."""

    def __init__(self, base: Base) -> None:
        self.base = base

    def statuses(self, history: History) -> tuple[list[ProposalStatus], Sequence[Known]]:
        known = proposal_statuses(self.base, history, proposals.branches(self.base.repo))
        return known, new_merges(self.base, history, known)

    def prepare(self, commit: str, warn: Callable[[str], None]) -> str:
        return commit

    def open(self, proposal: Proposal, commit: str, previous: ProposalStatus | None) -> None:
        check_may_overwrite(previous)
        # Unlike update-ref, `branch` refuses to move a branch that some work tree has checked out.
        self.base.repo.run("branch", "--force", "--no-track", proposal.branch, commit)

    def close(self, status: ProposalStatus) -> None:
        if status.state == "withdrawn":
            self.base.repo.call("branch", "-D", status.branch)  # where it is checked out, it stays
