"""The two ways in which a pass ends outside its steps: it is not due, or it cannot go on."""

import contextlib

from hillclimb.errors import AbortError
from hillclimb.gates.heartbeat import next_due
from hillclimb.ledger.store import Ledger
from hillclimb.services.remote import UnreachableError
from hillclimb.steps.handoff import Result
from hillclimb.steps.publish import ended
from hillclimb.steps.session import Session
from hillclimb.types import now


def not_due(session: Session, loop_name: str | None) -> list[Result] | None:
    """Reads the ledger and nothing else, and logs nothing: a frequent schedule should cost little."""
    if (config := session.checked_out) is None:
        return None
    names = _names(session, loop_name)
    due = next_due(session.ledger.history, config.heartbeat, names, shared=session.pr)
    if due is None or due <= now():
        return None
    reason = f"The next pass is not due until {due:%Y-%m-%d %H:%M} UTC. Leave out --if-due to run one now."
    return [Result(name, "held", reason, gate="not-due") for name in names]


def broken_off(session: Session, loop_name: str | None, error: AbortError) -> list[Result]:
    """Without the remote's ledger there is no lock, so a pass that cannot reach it holds."""
    unreachable = isinstance(error, UnreachableError) and not session.has_claimed
    if not (names := _names(session, loop_name)):
        raise error
    results = [
        Result(name, "held", f"The ledger is out of reach. {error}", gate="unreachable")
        if unreachable
        else Result(name, "aborted", str(error))
        for name in names
    ]
    events = [ended(session, result) for result in results]
    with contextlib.suppress(AbortError):  # the ledger may be the very thing that failed
        (Ledger(session.repo, dry_run=session.dry_run) if unreachable else session.ledger).append(*events)
    return results


def _names(session: Session, loop_name: str | None) -> list[str]:
    if (config := session.checked_out) is None:
        return []
    return [config.loop(loop_name).name] if loop_name else list(config.loops)
