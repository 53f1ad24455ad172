"""`decline` and `resume`: put a person's decision in the ledger."""

from typing import NamedTuple

from msgspec.structs import replace

from hillclimb.climb.claim import lost_events
from hillclimb.climb.publisher import close
from hillclimb.climb.session import Session
from hillclimb.errors import InputError
from hillclimb.ledger.events import Declined, Resumed
from hillclimb.proposals.status import ProposalStatus, find, in_this_clone, read


class Resumption(NamedTuple):
    loops: list[str]
    lost_events: tuple[str, ...]  # whose loss it accepts
    is_unshared: bool  # a scheduled pass exists, and has not been told


def decline(session: Session, wanted: str, loop_name: str | None, reason: str) -> ProposalStatus:
    base, history = session.base, session.ledger.history
    known = session.reviews.statuses(history)[0] if session.pr else in_this_clone(base, history, loop_name)
    status = find(known, wanted)
    if status.state == "merged":
        raise InputError(status.id, "this proposal is already merged", "To take it back, revert its commit.")
    if status.state != "declined":
        # The ledger may know nothing of a branch that was only fetched.
        is_fetched = status.tip and not status.is_ours and not session.pr
        fingerprint = read(base, status).receipt.fingerprint if is_fetched else status.fingerprint
        session.ledger.append(Declined(loop=status.loop, proposal=status.id, fingerprint=fingerprint, reason=reason))
        status = replace(status, state="declined", fingerprint=fingerprint, reason=reason)
    close(session, status)
    return status


def resume(session: Session, loop_name: str | None) -> Resumption:
    config, ledger = session.base.config, session.ledger
    names = [config.loop(loop_name).name] if loop_name else list(config.loops)
    present = {event.id for event in ledger.history.events}
    lost = tuple(lost_events(session.base, present, ledger.history) if session.pr else ())
    ledger.append(*session.reviews.statuses(ledger.history)[1])  # so that refusals made before now count before it
    ledger.append(*(Resumed(loop=name, lost=lost) for name in names))
    return Resumption(names, lost, not session.pr and any(event.shared for event in ledger.history.passes()))
