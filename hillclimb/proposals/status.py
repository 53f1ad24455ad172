"""What became of each proposal, from the ledger and the base; and which one a person means."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from hillclimb.base import Base
from hillclimb.errors import InputError, suggest
from hillclimb.ledger.events import Declined, Merged, Offered, ProposalEvent, Withdrawn
from hillclimb.ledger.history import History
from hillclimb.proof import receipt as receipts
from hillclimb.proposals import proposal as proposals
from hillclimb.proposals.proposal import Proposal, branch_name
from hillclimb.types import ChangeFingerprint

# reverted: merged, and since gone from the base. dropped: offered, but it has neither a branch nor a pull request.
State = Literal["waiting", "merged", "declined", "withdrawn", "reverted", "dropped"]


class ProposalStatus(Struct, frozen=True):
    id: str
    loop: str
    state: State
    at: str = ""
    url: str | None = None
    fingerprint: ChangeFingerprint = field(name="gist", default=ChangeFingerprint())
    reason: str = ""  # why it was declined or withdrawn
    tip: str | None = None  # of its branch
    is_ours: bool = False  # the tip is a commit that hillclimb made
    is_announced: bool = False  # the tip's pull request was opened, or brought up to date
    unfinished: bool = False  # the review queue has yet to catch up with its state

    @property
    def branch(self) -> str:
        return branch_name(self.loop, self.id)


def proposal_statuses(base: Base, history: History, tips: dict[tuple[str, str], str]) -> list[ProposalStatus]:
    """Oldest first. `tips` are the proposal branches that exist, by loop and id."""
    merged = {(receipt.loop, receipt.id): receipt for receipt in receipts.merged(base.tree)}
    stories: dict[tuple[str, str], list[ProposalEvent]] = {key: [] for key in (*merged, *tips)}
    for event in history.of(ProposalEvent):
        stories.setdefault((event.loop, event.proposal), []).append(event)
    found = []
    for key, events in stories.items():
        status = ProposalStatus(key[1], key[0], "dropped", events[0].at if events else "", tip=tips.get(key))
        for event in events:
            status = _after(base, status, event, is_in_base=key in merged)
        if key in merged:
            status = replace(status, state="merged", fingerprint=merged[key].fingerprint)
        elif status.state == "dropped" and _came_and_went(base, events):
            status = replace(status, state="reverted")
        elif status.state == "dropped" and (status.tip or status.url):
            status = replace(status, state="waiting")
        found.append(status)
    return sorted(found, key=lambda status: (status.at, status.id))


def _after(base: Base, status: ProposalStatus, event: ProposalEvent, *, is_in_base: bool) -> ProposalStatus:
    """One step of a proposal's story. An open one counts as dropped until it is seen to have a branch or address."""
    match event:
        case Offered():
            is_tip, is_open = event.commit == status.tip, status.state == "dropped"
            return replace(
                status,
                state="dropped",
                url=event.url or (status.url if is_open else None),
                fingerprint=event.fingerprint,
                is_ours=bool(event.commit) and (status.is_ours or is_tip),
                is_announced=bool(event.url) if is_tip else status.is_announced and is_open,
            )
        case Declined():
            return replace(status, state="declined", url=event.url, fingerprint=event.fingerprint, reason=event.reason)
        case Withdrawn():
            return replace(status, state="withdrawn", url=event.url, reason=event.reason)
        case Merged() if event.base is None or is_in_base:
            return replace(status, state="merged", url=event.url or status.url)
        case Merged() if _is_in_past(base, event):
            return replace(status, state="reverted")
    return status  # a merge into some other branch


def _came_and_went(base: Base, events: Sequence[ProposalEvent]) -> bool:
    """Whether it was merged and reverted with no pass in between to see the merge."""
    last = next((event for event in reversed(events) if isinstance(event, Offered) and event.commit), None)
    made_on = base.repo.resolve(f"{last.commit}^") if last else None
    if last is None or made_on in (None, base.commit):
        return False
    folder = f"{receipts.FOLDER}/{last.proposal}"
    return bool(base.repo.ask("rev-list", "-1", "--full-history", base.commit, f"^{made_on}", "--", folder))


def _is_in_past(base: Base, merge: Merged) -> bool:
    """Where a shallow clone cannot tell, only a merge that was seen on the remote is believed."""
    answer = base.repo.is_ancestor(merge.base or "", of=base.commit)
    return merge.branch is not None if answer is None else answer


def waiting_for(loop: str, known: Sequence[ProposalStatus]) -> ProposalStatus | None:
    return next((status for status in known if status.loop == loop and status.state == "waiting"), None)


def refused(known: Sequence[ProposalStatus], loop: str) -> list[ProposalStatus]:
    """What must not be offered again. If part of a merged change is gone from the harness, a person took it out."""
    return [status for status in known if status.loop == loop and status.state in ("declined", "reverted", "merged")]


def new_merges(base: Base, history: History, known: list[ProposalStatus], branch: str | None = None) -> list[Merged]:
    """An event for each proposal that this base holds, unless the ledger already knows as much."""
    logged = {event.proposal: event for event in history.of(Merged) if event.base and event.branch == branch}
    in_base = receipts.merged_ids(base.tree)
    return [
        Merged(loop=status.loop, proposal=status.id, base=base.commit, branch=branch)
        for status in known
        if status.id in in_base
        and (status.id not in logged or base.repo.is_ancestor(logged[status.id].base or "", of=base.commit) is False)
    ]


def in_this_clone(base: Base, history: History, loop: str | None) -> list[ProposalStatus]:
    """Oldest first, with those that are only on a fetched branch."""
    name = base.config.loop(loop).name if loop else None
    return [
        status
        for status in proposal_statuses(base, history, proposals.branches(base.repo))
        if name in (None, status.loop)
    ]


def find(known: list[ProposalStatus], wanted: str | None) -> ProposalStatus:
    """By the start of its id, its branch or its folder. With none, the newest that waits, or else the newest."""
    if wanted is None:
        if not (held := [status for status in known if status.tip or status.state == "merged"]):
            raise InputError("proposals", "this clone has none", "Make one with `hillclimb pass`.")
        return max(reversed(held), key=lambda status: status.state == "waiting")
    start = wanted.rstrip("/").rpartition("/")[2].lower()
    found = [status for status in known if start and status.id.startswith(start)]
    if len(found) > 1:
        raise InputError(wanted, "several proposals begin like that", suggest("", (status.id for status in found)))
    if not found:
        raise InputError(wanted, "this clone has no such proposal", suggest(start, (status.id for status in known)))
    return found[0]


def read(base: Base, status: ProposalStatus) -> Proposal:
    commit = base.commit if status.state == "merged" else status.tip
    if commit is None:
        fix = f"Run `git fetch`, or see {status.url}." if status.url else "`hillclimb status` lists the others."
        raise InputError(status.id, f"the proposal is {status.state}, and its branch is not in this clone", fix)
    return proposals.read(base.repo, commit, status.id)
