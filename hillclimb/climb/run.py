"""Run a pass: in one process, or as separate jobs that hand files to each other through a folder."""

import contextlib
import secrets
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TypeVar

import msgspec

from hillclimb.climb import requests
from hillclimb.climb.checkpoint import saving
from hillclimb.climb.claim import claim
from hillclimb.climb.gates.lock import while_alive
from hillclimb.climb.gates.schedule import next_due
from hillclimb.climb.handoff import Bundle, Result, Ticket
from hillclimb.climb.loops import open_loop, open_loops
from hillclimb.climb.publish import ended, publish
from hillclimb.climb.session import Session
from hillclimb.climb.work import as_planned, budgets_for, failed, wants_survey, work
from hillclimb.errors import AbortError, InputError
from hillclimb.ledger.events import Claimed, Ended, Resumed
from hillclimb.ledger.store import Ledger
from hillclimb.loop import Loop
from hillclimb.services.git.files import read_file
from hillclimb.services.git.remote import UnreachableError
from hillclimb.types import now

T = TypeVar("T")
TICKET, BUNDLE = "ticket.json", "bundle.json"
_MORE_TIME = "If the job reached its `timeout-minutes`, raise that, or set `work_minutes` 5 below it."
_KILLED = f"The work step was killed, or crashed: see its log. What it had finished is kept. {_MORE_TIME}"
_NO_BUNDLE = (
    f"The work step left no results ({BUNDLE} is missing), so it is charged all that it was allowed. Most likely its "
    f"job was cancelled, ran out of time or failed while setting up: see its log. {_MORE_TIME} To keep the finished "
    "runs of a cancelled job, give the step that uploads the bundle `if: always()`."
)


def run(
    session: Session, loop_name: str | None, *, if_due: bool, step: str | None, folder: Path | None
) -> list[Result] | None:
    """A whole pass, or one `step` of it. How each loop ended, or None if another step must follow."""
    folder = folder or session.repo.git_dir / "hillclimb" / "steps"
    try:
        if if_due and step in (None, "claim") and (results := _not_due(session, loop_name)):
            return results
        # Anyone can start this with a comment, so with nothing to answer it takes no lock and logs nothing.
        if session.proposer == "answer" and step in (None, "claim") and not requests.any_command(session):
            none = requests.NONE
            return [Result(name, none.outcome, none.reason, gate=none.gate) for name in _names(session, loop_name)]
        match step:
            case "claim":
                return _claim_step(session, loop_name, folder)
            case "work":
                _work_step(session, folder)
                return None
            case "publish":
                return _publish_step(session, folder)
        loops = open_loops(session.base, loop_name)
        results = _whole_pass(session, loops)
        session.warnings += [warning for loop in loops for warning in loop.warnings()]
        return results
    except AbortError as error:
        return _broken_off(session, loop_name, error)


def _whole_pass(session: Session, loops: Sequence[Loop]) -> list[Result]:
    claim_id = secrets.token_hex(8)
    with nullcontext() if session.dry_run else while_alive(session.repo, claim_id):
        ticket = claim(session, loops, claim_id)
        budgets = budgets_for(ticket, session.base.config, dry_run=session.dry_run)
        try:
            bundle = work(loops, ticket, budgets)
        except (InputError, KeyboardInterrupt) as error:
            publish(session, loops, ticket, failed(ticket, str(error) or "Interrupted.", budgets))
            raise
        return publish(session, loops, ticket, bundle)


def _claim_step(session: Session, loop_name: str | None, folder: Path) -> list[Result] | None:
    """With nothing that needs the user's code, this ends the pass itself and returns the results."""
    loops = open_loops(session.base, loop_name)
    ticket = claim(session, loops, secrets.token_hex(8))
    _write(folder / TICKET, ticket)
    if ticket.claim and any(not plan.stop or wants_survey(plan) for plan in ticket.plans):
        return None
    return publish(session, loops, ticket, as_planned(ticket))


def _work_step(session: Session, folder: Path) -> None:
    ticket = _read(folder / TICKET, Ticket)
    base = session.at(ticket.base, ticket.pins)
    budgets = budgets_for(ticket, base.config)
    try:
        with saving(lambda: _write(folder / BUNDLE, failed(ticket, _KILLED, budgets))):
            loops = [open_loop(base, plan.loop) for plan in ticket.plans]
            bundle = work(loops, ticket, budgets)
    except (InputError, KeyboardInterrupt) as error:
        reason = str(error) or f"Interrupted. What was finished is kept. {_MORE_TIME}"
        _write(folder / BUNDLE, failed(ticket, reason, budgets))
        raise
    except Exception:
        _write(folder / BUNDLE, failed(ticket, _KILLED, budgets))
        raise
    _write(folder / BUNDLE, bundle)
    session.warnings += [warning for loop in loops for warning in loop.warnings()]


def _publish_step(session: Session, folder: Path) -> list[Result]:
    session.has_claimed = True
    ticket = _read(folder / TICKET, Ticket)
    session.proposer = ticket.proposer
    # The ticket has been near the user's code too, so the base comes from the ledger.
    claimed = next((event for event in session.ledger.history.of(Claimed) if event.id == ticket.claim), None)
    is_as_claimed = not claimed or claimed.pins == ticket.pins_hash
    base = session.at(claimed.base, ticket.pins if is_as_claimed else {}) if claimed else session.base
    names = dict.fromkeys(plan.loop for plan in ticket.plans if plan.loop in base.config.loops)
    try:
        bundle = _read(folder / BUNDLE, Bundle)
    except InputError as error:
        unusable = f"The work step left no usable results ({error.problem}). See its log."
        bundle = failed(ticket, unusable if (folder / BUNDLE).exists() else _NO_BUNDLE)
    if not is_as_claimed:
        bundle = failed(ticket, "The ticket names other commits of `refs` than the claim step chose.")
    return publish(session, [open_loop(base, name) for name in names or base.config.loops], ticket, bundle)


def _write(file: Path, value: Ticket | Bundle) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(".part")  # a kill must not leave half a file
        draft.write_bytes(msgspec.json.encode(value))
        draft.replace(file)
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


def _not_due(session: Session, loop_name: str | None) -> list[Result] | None:
    """Reads only the ledger's last outcomes, and logs nothing: a frequent schedule should cost little."""
    if (config := session.checked_out) is None:
        return None
    names = _names(session, loop_name)
    answers = (next_due(it, config.heartbeat, names, shared=session.pr) for it in session.ledger.latest(Ended, Resumed))
    due = next(filter(None, answers), None)
    if due is None or due <= now():
        return None
    reason = f"The next pass is not due until {due:%Y-%m-%d %H:%M} UTC. Leave out --if-due to run one now."
    return [Result(name, "held", reason, gate="not-due") for name in names]


def _broken_off(session: Session, loop_name: str | None, error: AbortError) -> list[Result]:
    """Without the remote's ledger there is no lock, so a pass that cannot reach it holds."""
    unreachable = isinstance(error, UnreachableError) and not session.has_claimed
    if not (names := _names(session, loop_name)):
        raise error
    results = [
        Result(name, "held", f"The ledger branch could not be reached. {error}", gate="unreachable")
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
