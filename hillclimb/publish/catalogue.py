"""Find a proposal in this clone, by what a person typed."""

from hillclimb.base import Base
from hillclimb.errors import InputError, suggest
from hillclimb.ledger.history import History
from hillclimb.publish import proposal as proposals
from hillclimb.publish.offers import Offer, offers
from hillclimb.publish.proposal import Proposal


def everything(base: Base, history: History, loop: str | None) -> list[Offer]:
    """Oldest first, with those that are only on a fetched branch."""
    name = base.config.loop(loop).name if loop else None
    return [offer for offer in offers(base, history, proposals.branches(base.repo)) if name in (None, offer.loop)]


def find(known: list[Offer], wanted: str | None) -> Offer:
    """By the start of its id, its branch or its folder. With none, the newest that waits, or else the newest."""
    if wanted is None:
        if not (held := [offer for offer in known if offer.tip or offer.state == "merged"]):
            raise InputError("proposals", "this clone has none", "Make one with `hillclimb pass`.")
        return max(reversed(held), key=lambda offer: offer.state == "waiting")
    start = wanted.rstrip("/").rpartition("/")[2].lower()
    found = [offer for offer in known if start and offer.id.startswith(start)]
    if len(found) > 1:
        raise InputError(wanted, "several proposals begin like that", suggest("", (offer.id for offer in found)))
    if not found:
        raise InputError(wanted, "this clone has no such proposal", suggest(start, (offer.id for offer in known)))
    return found[0]


def read(base: Base, offer: Offer) -> Proposal:
    commit = base.commit if offer.state == "merged" else offer.tip
    if commit is None:
        fix = f"Run `git fetch`, or see {offer.url}." if offer.url else "`hillclimb status` lists the others."
        raise InputError(offer.id, f"the proposal is {offer.state}, and its branch is not in this clone", fix)
    return proposals.read(base.repo, commit, offer.id)
