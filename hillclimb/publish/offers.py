"""What became of each proposal, from the ledger and the base."""

from typing import Literal

from msgspec import Struct

from hillclimb.base import Base
from hillclimb.ledger.events import Declined, Merged, Offered, ProposalEvent
from hillclimb.ledger.history import History
from hillclimb.proof import receipt as receipts
from hillclimb.publish.proposal import branch_name
from hillclimb.types import Gist

State = Literal["waiting", "merged", "declined", "withdrawn", "reverted", "dropped"]


class Offer(Struct, frozen=True):
    id: str
    loop: str
    state: State
    at: str = ""
    url: str | None = None
    gist: Gist = Gist()
    tip: str | None = None  # of its branch
    is_ours: bool = False  # the tip is a commit that hillclimb made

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
        offered = [event for event in events if isinstance(event, Offered)]
        url = next((event.url for event in reversed(offered) if event.url), None)
        gists = [event.gist for event in events if isinstance(event, Offered | Declined)]
        found.append(
            Offer(
                id=key[1],
                loop=key[0],
                state="merged" if key in merged else _state(base, events, is_open=key in tips or url is not None),
                at=events[0].at if events else "",
                url=url,
                gist=merged[key].gist if key in merged else gists[-1] if gists else Gist(),
                tip=tips.get(key),
                is_ours=tips.get(key) in {event.commit for event in offered},
            )
        )
    return sorted(found, key=lambda offer: (offer.at, offer.id))


def _state(base: Base, events: list[ProposalEvent], *, is_open: bool) -> State:
    for event in reversed(events):
        if isinstance(event, Offered):
            break
        if not isinstance(event, Merged):
            return "declined" if isinstance(event, Declined) else "withdrawn"
        # A merge that is not in this base's past was made on some other branch.
        if base.repo.is_ancestor(event.base, of=base.commit) is not False:
            return "reverted"
    return "waiting" if is_open else "dropped"


def refused(known: list[Offer], loop: str) -> list[Offer]:
    """The proposals that a person said no to, before or after merging them."""
    return [offer for offer in known if offer.loop == loop and offer.state in ("declined", "reverted")]


def new_merges(base: Base, history: History, known: list[Offer]) -> list[Merged]:
    logged = {event.proposal: event for event in history.of(Merged)}
    return [
        Merged(loop=offer.loop, proposal=offer.id, base=base.commit)
        for offer in known
        if offer.state == "merged"
        and (offer.id not in logged or base.repo.is_ancestor(logged[offer.id].base, of=base.commit) is False)
    ]
