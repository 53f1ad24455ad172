"""Step one: ask the gates, then take the lock. Runs none of the user's code."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec

from hillclimb.base import Base
from hillclimb.gates import lock
from hillclimb.ledger.events import Claimed, Known
from hillclimb.ledger.history import History
from hillclimb.ledger.store import Ledger
from hillclimb.loop import Loop, Stop, Survey
from hillclimb.publish import proposal as proposals
from hillclimb.publish.desk import Desk
from hillclimb.publish.offers import Offer, refused
from hillclimb.steps.handoff import Brief, Ticket
from hillclimb.text import count
from hillclimb.types import digest, now, timestamp
from hillclimb.version import __version__


def claim(base: Base, loops: Sequence[Loop], ledger: Ledger, desk: Desk, claim_id: str) -> Ticket:
    tickets: list[Ticket] = []

    def decide(history: History) -> list[Known]:
        # The gates are asked again whenever another writer gets in first.
        ticket, news = plan(base, loops, history, desk)
        active = tuple(brief.loop for brief in ticket.briefs if not brief.stop)
        tickets.append(msgspec.structs.replace(ticket, claim=claim_id if active else None))
        deadline = timestamp(now() + timedelta(minutes=base.config.lock_minutes))
        claimed = Claimed(id=claim_id, base=base.commit, deadline=deadline, loops=active, slots=ticket.slots)
        return [*news, claimed] if active else list(news)

    ledger.append_if(decide)
    return tickets[-1]


def plan(base: Base, loops: Sequence[Loop], history: History, desk: Desk) -> tuple[Ticket, Sequence[Known]]:
    """What the gates say, with no claim made, and the news that the ledger lacks."""
    if other := lock.holder(base.repo, history):
        locked = Stop(
            "held", f"Another pass holds the lock, until {other.deadline[:19]}Z at the latest. Run again later."
        )
        return Ticket(
            claim=None, base=base.commit, briefs=tuple(Brief(loop.config.name, "", locked) for loop in loops)
        ), ()
    offers, news = desk.look(history)
    history = history.plus(news)
    slots = max(0, base.config.max_open_prs - sum(offer.state == "waiting" for offer in offers))
    briefs = tuple(_brief(loop, history, offers, slots) for loop in loops)
    events = tuple(history.events)
    return Ticket(claim=None, base=base.commit, slots=slots, briefs=briefs, offers=tuple(offers), events=events), news


def _brief(loop: Loop, history: History, offers: list[Offer], slots: int) -> Brief:
    name = loop.config.name
    waiting = waiting_for(name, offers)
    evidence = digest(__version__, loop.inputs, loop.config, waiting, [offer.id for offer in refused(offers, name)])
    same = [event for event in history.passes(name) if event.evidence == evidence and event.residual is not None]
    survey = Survey(same[-1].residual or 0, same[-1].findings) if same else None
    final = next((event for event in reversed(same) if event.exhausted), None)

    def stopped(stop: Stop) -> Brief:
        return Brief(name, evidence, stop, survey)

    if waiting:
        if final or not waiting.is_ours or not waiting.tip:
            return stopped(awaiting_review(waiting))
        proposal = proposals.read(loop.base.repo, waiting.tip, waiting.id)
        if proposal.receipt.inputs == loop.inputs:
            return stopped(awaiting_review(waiting))
        return Brief(name, evidence, None, survey, proposal)
    if final and final.residual:
        return stopped(
            Stop("held", f"No new evidence since {final.at[:10]}, which ended {final.outcome}: {final.reason}")
        )
    if final:
        return stopped(Stop(final.outcome, final.reason))
    if not (readiness := loop.readiness()).ready:
        return stopped(Stop("not-ready", readiness.missing))
    return Brief(name, evidence, None if slots else no_slot(loop), survey)


def waiting_for(loop: str, offers: Sequence[Offer]) -> Offer | None:
    return next((offer for offer in offers if offer.loop == loop and offer.state == "waiting"), None)


def awaiting_review(offer: Offer) -> Stop:
    edited = (
        " A person has changed its branch, so hillclimb leaves it alone." if offer.tip and not offer.is_ours else ""
    )
    return Stop(
        "held",
        f"Proposal {offer.id} awaits review ({offer.url or offer.branch}).{edited} "
        f"Merge it, or run `hillclimb decline {offer.id}`.",
    )


def no_slot(loop: Loop) -> Stop:
    limit = count(loop.base.config.max_open_prs, "open proposal")
    return Stop("held", f"The review budget of {limit} is used. Merge or decline one, or raise `max_open_prs`.")
