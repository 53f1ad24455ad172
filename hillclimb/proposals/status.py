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
from hillclimb.proposals.removed import RemovedFolders
from hillclimb.types import ChangeFingerprint

# reverted: merged, and since taken out again. dropped: offered, but it has neither a branch nor a pull request.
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
    made_by: str = ""  # the name that its loop had then, if that was another
    kept_in: str | None = None  # the last commit with its folder, if that was tidied away

    @property
    def branch(self) -> str:
        return branch_name(self.made_by or self.loop, self.id)


def proposal_statuses(base: Base, history: History, tips: dict[tuple[str, str], str]) -> list[ProposalStatus]:
    """Oldest first. `tips` are the proposal branches that exist, by loop and id."""
    renamed, events = base.config.renamed, history.of(ProposalEvent)
    merged = {receipt.id: receipt for receipt in receipts.merged(base.tree)}
    stories: dict[str, list[ProposalEvent]] = {}
    for event in events:
        stories.setdefault(event.proposal, []).append(event)
    # An id hashes its loop's name, so it has one story even where later events name the loop otherwise.
    unlogged = {id: loop for loop, id in tips} | {id: receipt.loop for id, receipt in merged.items()}
    names = dict(sorted(it for it in unlogged.items() if it[0] not in stories))
    for id, story in stories.items():
        names[id] = story[0].loop if isinstance(story[0], Offered) else unlogged.get(id, story[0].loop)
    gone = [event for event in history.of(Merged) if event.base and event.proposal not in merged]
    past, removed = _in_past(base, gone), RemovedFolders(base)
    retired = {keyword for event in history.of(Offered) for keyword in event.fingerprint.retired}
    found = []
    for id, name in names.items():
        story, loop = stories.get(id, []), renamed.get(name, name)
        status = ProposalStatus(id, loop, "dropped", story[0].at if story else "", tip=tips.get((name, id)))
        status = _told(replace(status, made_by=name if name != loop else ""), story, past, is_in_base=id in merged)
        if id in merged:
            status = replace(status, state="merged", fingerprint=merged[id].fingerprint)
        elif status.state == "reverted" or (status.state == "dropped" and _came_and_went(base, story)):
            is_undone = removed.is_undone(id, loop, status.fingerprint, retired)
            status = replace(status, state="reverted" if is_undone else "merged", kept_in=removed.last_commit(id))
        elif status.state == "dropped" and (status.tip or status.url):
            status = replace(status, state="waiting")
        found.append(status)
    return found


def _told(
    status: ProposalStatus, story: Sequence[ProposalEvent], past: set[str], *, is_in_base: bool
) -> ProposalStatus:
    """After all its events. One that was written in ignorance of a decline, in another clone, does not lift it."""
    decline = None
    for event in story:
        after = _after(status, event, is_in_base=is_in_base, is_in_past=event.id in past)
        is_unaware = decline and event.order and decline.id not in event.seen_declines
        if status.state == "declined" and is_unaware and isinstance(event, Offered | Withdrawn):
            status = replace(status, is_ours=after.is_ours)
        else:
            status, decline = after, event if isinstance(event, Declined) else decline
    return status


def _after(status: ProposalStatus, event: ProposalEvent, *, is_in_base: bool, is_in_past: bool) -> ProposalStatus:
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
        case Merged() if is_in_past:
            return replace(status, state="reverted")  # unless only its folder is gone
    return status  # a merge into some other branch


def _came_and_went(base: Base, events: Sequence[ProposalEvent]) -> bool:
    """Whether its folder was merged and removed with no pass in between to see the merge."""
    last = next((event for event in reversed(events) if isinstance(event, Offered) and event.commit), None)
    made_on = base.repo.resolve(f"{last.commit}^") if last else None
    if last is None or made_on in (None, base.commit):
        return False
    folder = f"{receipts.FOLDER}/{last.proposal}"
    return bool(base.repo.ask("rev-list", "-1", "--full-history", base.commit, f"^{made_on}", "--", folder))


def _in_past(base: Base, merges: Sequence[Merged]) -> set[str]:
    """Their ids. Where a shallow clone cannot tell, only a merge that was seen on the remote is believed."""
    answers = base.repo.are_ancestors((it.base or "" for it in merges), of=base.commit)
    return {
        it.id for it in merges if (it.branch is not None if (is_past := answers[it.base or ""]) is None else is_past)
    }


def waiting_for(loop: str, known: Sequence[ProposalStatus]) -> ProposalStatus | None:
    return next((status for status in known if status.loop == loop and status.state == "waiting"), None)


def refused(known: Sequence[ProposalStatus], loop: str) -> list[ProposalStatus]:
    """What must not be offered again. If part of a merged change is gone from the harness, a person took it out."""
    return [status for status in known if status.loop == loop and status.state in ("declined", "reverted", "merged")]


def new_merges(base: Base, history: History, known: list[ProposalStatus], branch: str | None = None) -> list[Merged]:
    """An event for each proposal that this base holds, unless the ledger already knows as much."""
    logged = {event.proposal: event.base for event in history.of(Merged) if event.base and event.branch == branch}
    in_base = set(receipts.merged_ids(base.tree))
    is_past = base.repo.are_ancestors((logged[id] for id in in_base & logged.keys()), of=base.commit)
    return [
        Merged(loop=status.loop, proposal=status.id, base=base.commit, branch=branch)
        for status in known
        if status.id in in_base and (status.id not in logged or is_past[logged[status.id]] is False)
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
    commit = (status.kept_in or base.commit) if status.state == "merged" else status.tip
    if commit is None:
        fix = f"Run `git fetch`, or see {status.url}." if status.url else "`hillclimb status` lists the others."
        raise InputError(status.id, f"the proposal is {status.state}, and its branch is not in this clone", fix)
    return proposals.read(base.repo, commit, status.id)
