"""Step three: branch, pull request, log. Takes measurements from the bundle, and works out the rest for itself."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from hillclimb.climb import reply
from hillclimb.climb.handoff import Attempt, Bundle, Result, Ticket
from hillclimb.climb.publisher import Publisher, close, result_of
from hillclimb.climb.session import Session
from hillclimb.errors import AbortError
from hillclimb.ledger.events import Claimed, Ended, Paid, Released
from hillclimb.loop import Loop, Stop
from hillclimb.proposals import dashboard
from hillclimb.services.ping import ping
from hillclimb.types import Spend


def publish(session: Session, loops: Sequence[Loop], ticket: Ticket, bundle: Bundle) -> list[Result]:
    claim = next((claim for claim in session.ledger.history.open_claims() if claim.id == ticket.claim), None)
    attempts = {attempt.loop: attempt for attempt in bundle.attempts}
    results, events = [], []
    for loop in loops:
        name = loop.config.name
        attempt = attempts.get(name, Attempt(name))
        try:
            if (bundle.claim, bundle.base) != (ticket.claim, session.base.commit):
                raise AbortError(
                    "The work step's results are from another pass or commit, so nothing is published. "
                    "Run the pass again."
                )
            result = _conclude(session, loop, attempt, claim, ticket)
        except AbortError as error:
            result = result_of(attempt, Stop("aborted", str(error)))
        results.append(replace(result, sensors=ticket.sensors))
        events.append(ended(session, result, attempt))
    if claim and not session.dry_run:
        _housekeeping(session, ticket, events)
    spent = sum((result.spent for result in results), Spend())
    # Even where the lock has run out, this much was bought.
    names = (loop.config.name for loop in loops if bundle.claim == ticket.claim)
    paid = [Paid(loop=name, kept=attempts[name].kept) for name in names if name in attempts and attempts[name].kept]
    session.ledger.append(*paid, *events, *([Released(claim=ticket.claim, spent=spent)] if ticket.claim else []))
    if claim and all(result.outcome != "aborted" for result in results):
        _ping(session)
    return results


def _conclude(session: Session, loop: Loop, attempt: Attempt, claim: Claimed | None, ticket: Ticket) -> Result:
    if claim and attempt.loop in claim.reserved:
        publisher = Publisher(session, loop, claim=claim.id, offering=not session.dry_run)
        plan = next((it for it in ticket.plans if it.loop == attempt.loop and it.requests), None)
        return reply.conclude(publisher, attempt, plan) if plan else publisher.conclude(attempt)
    if not attempt.proofs and not attempt.outdated:
        return result_of(attempt, attempt.stop)
    if claim is None and ticket.claim:
        raise AbortError(
            "This pass no longer holds the lock, so nothing is published. Run again, or raise `lock_minutes`."
        )
    raise AbortError("The work step gave results that this pass did not ask for, so nothing is published.")


def _housekeeping(session: Session, ticket: Ticket, events: Sequence[Ended]) -> None:
    """Chores that need the lock, and whose failure changes no outcome."""
    config = session.base.config
    try:
        if not (session.forge and (config.dashboard or any(status.unfinished for status in ticket.statuses))):
            return
        statuses, _ = session.reviews.statuses(session.ledger.history)
        for status in statuses:
            if status.unfinished and status.state != "waiting":
                close(session, status)
        if config.dashboard:
            dashboard.ensure(session.forge, dashboard.render(config, session.ledger.history.plus(events), statuses))
    except AbortError as error:
        session.warnings.append(f"{error} The next pass tries again.")


def _ping(session: Session) -> None:
    url = os.environ.get("HILLCLIMB_PING_URL") or session.base.config.heartbeat.ping_url
    if url and session.pr and not session.dry_run and (problem := ping(url)):
        session.warnings.append(problem)


def ended(session: Session, result: Result, attempt: Attempt | None = None, *, command: str | None = None) -> Ended:
    return Ended(
        loop=result.loop,
        command=command or ("pass" if session.proposer == "any" else session.proposer),
        outcome=result.outcome,
        reason=result.reason,
        gate=result.gate,
        shared=session.pr,
        proposal=result.proposal.id if result.proposal else None,
        spent=result.spent,
        evidence=attempt.evidence if attempt else None,
        exhausted=bool(attempt and attempt.is_final) and result.outcome not in ("proposed", "aborted"),
        residual=result.residual,
        findings=result.findings,
        tried=attempt.stop.tried if attempt and attempt.stop else (),
        regressions=attempt.survey.regressions if attempt and attempt.survey else 0,
        standings=result.standings if session.proposer == "ablate" else (),
        asked=() if result.gate else result.asked,
    )
