"""Step one: take the lock, ask the gates, reserve the budget. Runs none of the user's code."""

from collections.abc import Sequence
from datetime import timedelta

from hillclimb.base import Base
from hillclimb.climb import requests
from hillclimb.climb.gates import holds, limits, lock
from hillclimb.climb.handoff import LoopPlan, Ticket
from hillclimb.climb.session import Session
from hillclimb.ledger.events import Claimed, Known, Paid, Resumed
from hillclimb.ledger.history import History
from hillclimb.ledger.store import BRANCH
from hillclimb.loop import Loop, Stop, Survey
from hillclimb.proof import receipt as receipts
from hillclimb.proposals import proposal as proposals
from hillclimb.proposals.status import ProposalStatus, refused, waiting_for
from hillclimb.proposals.strays import strays
from hillclimb.text import count
from hillclimb.types import Spend, digest, now, timestamp
from hillclimb.version import __version__


def claim(session: Session, loops: Sequence[Loop], claim_id: str) -> Ticket:
    base, tickets = session.base, []

    def decide(history: History) -> list[Known]:
        # Asked again whenever another writer gets in first.
        other = lock.holder(session.repo, history)
        if stop := holds.locked(other) if other and other.id != claim_id else _lost_events(session, history):
            plans = tuple(LoopPlan(loop.config.name, stop=stop) for loop in loops)
            tickets.append(Ticket(claim=None, base=base.commit, proposer=session.proposer, plans=plans))
            return []
        statuses, news = session.reviews.statuses(history)
        tickets.append(ticket := _ticket(session, loops, history.plus(news), statuses, claim_id))
        deadline = timestamp(now() + timedelta(minutes=base.config.lock_minutes))
        reserved = {plan.loop: plan.reserved for plan in ticket.plans if not plan.stop}
        session.check_branch_names(reserved)
        # Their writers may be alive, with another clock. This tells them not to publish.
        dead = tuple(it.id for it in history.unreleased_locks() if it.id != claim_id)
        ours = Claimed(
            id=claim_id, base=base.commit, deadline=deadline, reserved=reserved, pins=ticket.pins_hash, replaces=dead
        )
        return [*news, ours]

    session.ledger.append_if(decide)
    session.has_claimed = True
    if tickets[-1].claim:
        session.warnings += [it.warning for it in strays(base, session.ledger.history, tickets[-1].statuses)]
    return tickets[-1]


def lost_events(base: Base, present: set[str], history: History) -> list[str]:
    """Events that merged receipts cite, which are gone and which nobody has written off."""
    cited = {event for receipt in receipts.merged(base.tree) for event in receipt.events}
    return sorted(cited - present - {event for resumed in history.of(Resumed) for event in resumed.lost})


def _lost_events(session: Session, history: History) -> Stop | None:
    lost = lost_events(session.base, session.ledger.shared_ids, history) if session.pr else []
    reason = (
        f"{BRANCH} on origin has lost {count(len(lost), 'event')} that merged receipts cite, so its record of "
        "spending, tests and declined proposals cannot be trusted. Run a pass from a clone that still has the "
        "branch, which restores them; or accept the loss with `hillclimb resume --pr`."
    )
    return Stop("aborted", reason) if lost else None


def _ticket(
    session: Session, loops: Sequence[Loop], history: History, statuses: list[ProposalStatus], claim_id: str
) -> Ticket:
    config = session.base.config
    slots = max(0, config.max_open_prs - sum(status.state == "waiting" for status in statuses))
    spent, plans = limits.spent_this_month(history), []
    for loop in loops:
        plan = _plan(session, loop, history, statuses, slots, limits.within_caps(config.monthly, spent, loop.max_spend))
        spent += Spend() if plan.stop else plan.reserved
        plans.append(plan)
    return Ticket(
        claim=claim_id,
        base=session.base.commit,
        pins=session.base.pins,
        proposer=session.proposer,
        slots=slots,
        plans=tuple(plans),
        sensors=session.sensors,
        goals=session.goals,
        statuses=tuple(statuses),
        events=history.under_current_names(),
    )


def _is_evidence(event: Paid) -> bool:
    """Such as what `findings --read` paid for. The trials of a `try` are not."""
    return not event.by_pass and any(it.what != "trials" for it in event.kept)


def _plan(
    session: Session, loop: Loop, history: History, statuses: list[ProposalStatus], slots: int, allowed: Spend
) -> LoopPlan:
    name, config = loop.config.name, session.base.config
    waiting = waiting_for(name, statuses)
    barred = [status.id for status in refused(statuses, name)]
    steering = (config.model, config.monthly, config.goals, session.goals) if loop.max_spend != Spend() else None
    learned = [event.id for event in history.of(Paid, name) if _is_evidence(event)]
    evidence = digest(
        __version__, loop.inputs, loop.config, session.proposer, steering, waiting and waiting.tip, barred, *learned
    )
    same = [event for event in history.passes(name) if event.evidence == evidence and event.residual is not None]
    survey = Survey(same[-1].residual or 0, same[-1].findings, same[-1].regressions) if same else None
    final = next((event for event in reversed(same) if event.exhausted), None)

    def stopped(stop: Stop) -> LoopPlan:
        return LoopPlan(name, evidence, stop, survey)

    # No gate holds a person's command. Testing their commit runs its code, which `answer` never does.
    unsafe, is_answering = holds.unsafe(config, session.sensors), session.proposer == "answer"
    if asked := requests.plan(session, loop, history, statuses, allowed, commits=not (unsafe or is_answering)):
        return asked
    if stop := requests.NONE if is_answering else unsafe:
        return stopped(stop)
    aborting = limits.paused_for_aborts(history, name, config.pause_after, shared=session.pr)
    if waiting:
        if not waiting.is_ours or not waiting.tip or (waiting.url and not session.pr):
            return stopped(holds.awaiting_review(waiting))
        proposal = proposals.read(session.repo, waiting.tip, waiting.id)
        if not waiting.unfinished and (final or proposal.receipt.inputs == loop.inputs):
            return stopped(holds.awaiting_review(waiting))
        if aborting and not waiting.unfinished:
            return stopped(aborting)
        return LoopPlan(name, evidence, None, survey, allowed, proposal)
    if not slots:
        return stopped(holds.no_slot(config))
    if session.proposer != "audit" and (cap := limits.used_up(loop.max_spend, allowed)):  # an audit is free
        return stopped(holds.over_cap(cap))
    if 0 < config.pause_after <= (failures := limits.failures_in_a_row(history, name)):
        return stopped(holds.paused(failures, shared=session.pr))
    if aborting:
        return stopped(aborting)
    if final:
        return stopped(holds.unchanged(final))
    if not (readiness := loop.readiness(history)).ready:
        return stopped(Stop("not-ready", readiness.missing, questions=readiness.questions))
    return LoopPlan(name, evidence, None, survey, allowed)
