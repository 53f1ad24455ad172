"""Step one: take the lock, ask the gates, reserve the budget. Runs none of the user's code."""

from collections.abc import Sequence
from datetime import timedelta

from hillclimb.base import Base
from hillclimb.gates import budget, lock
from hillclimb.ledger.events import Claimed, Known, Resumed
from hillclimb.ledger.history import History
from hillclimb.ledger.store import BRANCH
from hillclimb.loop import Loop, Stop, Survey
from hillclimb.proof import receipt as receipts
from hillclimb.publish import proposal as proposals
from hillclimb.publish.offers import Offer, refused, waiting_for
from hillclimb.steps import holds
from hillclimb.steps.handoff import Brief, Ticket
from hillclimb.steps.session import Session
from hillclimb.text import count
from hillclimb.types import Spend, digest, now, timestamp
from hillclimb.version import __version__


def claim(session: Session, loops: Sequence[Loop], claim_id: str) -> Ticket:
    base, tickets = session.base, []

    def decide(history: History) -> list[Known]:
        # Asked again whenever another writer gets in first.
        other = lock.holder(session.repo, history)
        if stop := holds.locked(other) if other and other.id != claim_id else _lost_events(session, history):
            briefs = tuple(Brief(loop.config.name, stop=stop) for loop in loops)
            tickets.append(Ticket(claim=None, base=base.commit, proposer=session.proposer, briefs=briefs))
            return []
        offers, news = session.desk.look(history)
        tickets.append(ticket := _ticket(session, loops, history.plus(news), offers, claim_id))
        deadline = timestamp(now() + timedelta(minutes=base.config.lock_minutes))
        reserved = {brief.loop: brief.allowance for brief in ticket.briefs if not brief.stop}
        return [*news, Claimed(id=claim_id, base=base.commit, deadline=deadline, reserved=reserved)]

    session.ledger.append_if(decide)
    session.has_claimed = True
    return tickets[-1]


def lost_events(base: Base, present: set[str], history: History) -> list[str]:
    """Events that merged receipts cite, which are gone and which nobody has written off."""
    cited = {event for receipt in receipts.merged(base.tree) for event in receipt.events}
    return sorted(cited - present - {event for resumed in history.of(Resumed) for event in resumed.lost})


def _lost_events(session: Session, history: History) -> Stop | None:
    lost = lost_events(session.base, session.ledger.shared_ids, history) if session.pr else []
    reason = (
        f"{BRANCH} on origin has lost {count(len(lost), 'event')} that merged receipts cite, so its budgets and "
        "refusals cannot be trusted. Run a pass from a clone that still has the branch, which restores them; or "
        "accept the loss with `hillclimb resume --pr`."
    )
    return Stop("aborted", reason) if lost else None


def _ticket(session: Session, loops: Sequence[Loop], history: History, offers: list[Offer], claim_id: str) -> Ticket:
    config = session.base.config
    slots = max(0, config.max_open_prs - sum(offer.state == "waiting" for offer in offers))
    spent, briefs = budget.spent_this_month(history), []
    for loop in loops:
        brief = _brief(session, loop, history, offers, slots, budget.allowance(config.monthly, spent, loop.appetite))
        spent += Spend() if brief.stop else brief.allowance
        briefs.append(brief)
    return Ticket(
        claim=claim_id,
        base=session.base.commit,
        proposer=session.proposer,
        slots=slots,
        briefs=tuple(briefs),
        sensors=session.sensors,
        goals=session.goals,
        offers=tuple(offers),
        events=tuple(history.events),
    )


def _brief(session: Session, loop: Loop, history: History, offers: list[Offer], slots: int, allowed: Spend) -> Brief:
    name, config = loop.config.name, session.base.config
    waiting = waiting_for(name, offers)
    barred = [offer.id for offer in refused(offers, name)]
    steering = (config.model, config.monthly, config.goals, session.goals) if loop.appetite != Spend() else None
    evidence = digest(
        __version__, loop.inputs, loop.config, session.proposer, steering, waiting and waiting.tip, barred
    )
    same = [event for event in history.passes(name) if event.evidence == evidence and event.residual is not None]
    survey = Survey(same[-1].residual or 0, same[-1].findings, same[-1].regressions) if same else None
    final = next((event for event in reversed(same) if event.exhausted), None)

    def stopped(stop: Stop) -> Brief:
        return Brief(name, evidence, stop, survey)

    if stop := holds.unsafe(config, session.sensors):
        return stopped(stop)
    if waiting:
        if not waiting.is_ours or not waiting.tip or (waiting.url and not session.pr):
            return stopped(holds.awaiting_review(waiting))
        proposal = proposals.read(session.repo, waiting.tip, waiting.id)
        if not waiting.unfinished and (final or proposal.receipt.inputs == loop.inputs):
            return stopped(holds.awaiting_review(waiting))
        return Brief(name, evidence, None, survey, allowed, proposal)
    if not slots:
        return stopped(holds.no_slot(config))
    if session.proposer != "audit" and (cap := budget.used_up(loop.appetite, allowed)):  # an audit is free
        return stopped(holds.over_cap(cap))
    if 0 < config.pause_after <= (failures := budget.failures_in_a_row(history, name)):
        return stopped(holds.paused(failures, shared=session.pr))
    if final:
        return stopped(holds.unchanged(final))
    if not (readiness := loop.readiness(history)).ready:
        return stopped(Stop("not-ready", readiness.missing))
    return Brief(name, evidence, None, survey, allowed)
