"""What became of each proposal, from the ledger and the base."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from hillclimb.base import Base
from hillclimb.ledger.events import Declined, Merged, Offered, ProposalEvent, Withdrawn
from hillclimb.ledger.history import History
from hillclimb.proof import receipt as receipts
from hillclimb.publish.proposal import branch_name
from hillclimb.types import Gist

# reverted: merged, and since gone from the base. dropped: offered, but it has neither a branch nor a pull request.
State = Literal["waiting", "merged", "declined", "withdrawn", "reverted", "dropped"]


class Offer(Struct, frozen=True):
    id: str
    loop: str
    state: State
    at: str = ""
    url: str | None = None
    gist: Gist = Gist()
    reason: str = ""  # why it was declined or withdrawn
    tip: str | None = None  # of its branch
    is_ours: bool = False  # the tip is a commit that hillclimb made
    is_announced: bool = False  # the tip's pull request was opened, or brought up to date
    unfinished: bool = False  # the desk has yet to catch up with its state

    @property
    def branch(self) -> str:
        return branch_name(self.loop, self.id)


def offers(base: Base, history: History, tips: dict[tuple[str, str], str]) -> list[Offer]:
    """Oldest first. `tips` are the proposal branches that exist, by loop and id."""
    merged = {(receipt.loop, receipt.id): receipt for receipt in receipts.merged(base.tree)}
    stories: dict[tuple[str, str], list[ProposalEvent]] = {key: [] for key in (*merged, *tips)}
    for event in history.of(ProposalEvent):
        stories.setdefault((event.loop, event.proposal), []).append(event)
    found = []
    for key, events in stories.items():
        offer = Offer(key[1], key[0], "dropped", events[0].at if events else "", tip=tips.get(key))
        for event in events:
            offer = _after(base, offer, event, is_in_base=key in merged)
        if key in merged:
            offer = replace(offer, state="merged", gist=merged[key].gist)
        elif offer.state == "dropped" and _came_and_went(base, events):
            offer = replace(offer, state="reverted")
        elif offer.state == "dropped" and (offer.tip or offer.url):
            offer = replace(offer, state="waiting")
        found.append(offer)
    return sorted(found, key=lambda offer: (offer.at, offer.id))


def _after(base: Base, offer: Offer, event: ProposalEvent, *, is_in_base: bool) -> Offer:
    """One step of a proposal's story. An open one counts as dropped until it is seen to have a branch or address."""
    match event:
        case Offered():
            is_tip, is_open = event.commit == offer.tip, offer.state == "dropped"
            return replace(
                offer,
                state="dropped",
                url=event.url or (offer.url if is_open else None),
                gist=event.gist,
                is_ours=bool(event.commit) and (offer.is_ours or is_tip),
                is_announced=bool(event.url) if is_tip else offer.is_announced and is_open,
            )
        case Declined():
            return replace(offer, state="declined", url=event.url, gist=event.gist, reason=event.reason)
        case Withdrawn():
            return replace(offer, state="withdrawn", url=event.url, reason=event.reason)
        case Merged() if event.base is None or is_in_base:
            return replace(offer, state="merged", url=event.url or offer.url)
        case Merged() if _is_in_past(base, event):
            return replace(offer, state="reverted")
    return offer  # a merge into some other branch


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


def waiting_for(loop: str, known: Sequence[Offer]) -> Offer | None:
    return next((offer for offer in known if offer.loop == loop and offer.state == "waiting"), None)


def refused(known: Sequence[Offer], loop: str) -> list[Offer]:
    """What must not be offered again. If part of a merged change is gone from the harness, a person took it out."""
    return [offer for offer in known if offer.loop == loop and offer.state in ("declined", "reverted", "merged")]


def new_merges(base: Base, history: History, known: list[Offer], branch: str | None = None) -> list[Merged]:
    """An event for each proposal that this base holds, unless the ledger already knows as much."""
    logged = {event.proposal: event for event in history.of(Merged) if event.base and event.branch == branch}
    in_base = receipts.merged_ids(base.tree)
    return [
        Merged(loop=offer.loop, proposal=offer.id, base=base.commit, branch=branch)
        for offer in known
        if offer.id in in_base
        and (offer.id not in logged or base.repo.is_ancestor(logged[offer.id].base or "", of=base.commit) is False)
    ]
