"""A pass as separate jobs, which hand files to each other through a folder."""

import secrets
from pathlib import Path
from typing import TypeVar

import msgspec

from hillclimb.errors import InputError
from hillclimb.kinds import open_loop, open_loops
from hillclimb.ledger.events import Claimed
from hillclimb.services.files import read_file
from hillclimb.steps import claim, publish, work
from hillclimb.steps.handoff import Bundle, Result, Ticket
from hillclimb.steps.session import Session

T = TypeVar("T")
TICKET, BUNDLE = "ticket.json", "bundle.json"


def claim_step(session: Session, loop_name: str | None, folder: Path) -> tuple[Ticket, list[Result] | None]:
    """With nothing that needs the user's code, this ends the pass itself and returns the results."""
    loops = open_loops(session.base, loop_name)
    ticket = claim.claim(session, loops, secrets.token_hex(8))
    _write(folder / TICKET, ticket)
    if ticket.claim and any(not brief.stop or work.wants_survey(brief) for brief in ticket.briefs):
        return ticket, None
    return ticket, publish.publish(session, loops, ticket, work.as_briefed(ticket))


def work_step(session: Session, folder: Path) -> None:
    ticket = _read(folder / TICKET, Ticket)
    base, purses = session.at(ticket.base), work.purses_for(ticket)
    try:
        loops = [open_loop(base, brief.loop) for brief in ticket.briefs]
        _write(folder / BUNDLE, work.work(loops, ticket, purses))
        session.warnings += [warning for loop in loops for warning in loop.warnings()]
    except (InputError, KeyboardInterrupt) as error:
        _write(folder / BUNDLE, work.failed(ticket, str(error) or "Interrupted.", purses))
        raise


def publish_step(session: Session, folder: Path) -> list[Result]:
    session.has_claimed = True
    ticket = _read(folder / TICKET, Ticket)
    # The ticket has been near the user's code too, so the base comes from the ledger.
    claimed = next((event for event in session.ledger.history.of(Claimed) if event.id == ticket.claim), None)
    base = session.at(claimed.base) if claimed else session.base
    names = dict.fromkeys(brief.loop for brief in ticket.briefs if brief.loop in base.config.loops)
    try:
        bundle = _read(folder / BUNDLE, Bundle)
    except InputError as error:
        bundle = work.failed(ticket, f"The work step left no usable bundle ({error.problem}). See its log.")
    return publish.publish(session, [open_loop(base, name) for name in names or base.config.loops], ticket, bundle)


def _write(file: Path, value: Ticket | Bundle) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(msgspec.json.encode(value))
    except OSError as error:
        raise InputError(str(file), f"cannot be written ({error.strerror})", "Choose another --dir.") from None


def _read(file: Path, kind: type[T]) -> T:
    fix = "Run the steps in order, with the same --dir."
    if not file.is_file():
        raise InputError(str(file), f"{file.name} is missing", fix)
    try:
        return msgspec.json.decode(read_file(file, str(file)), type=kind)
    except (ValueError, RecursionError) as error:
        raise InputError(str(file), f"{file.name} is not valid: {str(error)[:200]}", fix) from None
