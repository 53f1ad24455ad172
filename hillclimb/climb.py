"""The pass: claim, work, publish. And `try`, which is the same proof for a person's own idea."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import nullcontext

from hillclimb.errors import AbortError, InputError
from hillclimb.gates.lock import sign_of_life
from hillclimb.ledger.history import History
from hillclimb.loop import Loop, Proof, Stop
from hillclimb.steps.claim import claim
from hillclimb.steps.clerk import Clerk, result_of
from hillclimb.steps.handoff import Attempt, Result
from hillclimb.steps.publish import ended, publish
from hillclimb.steps.session import Session
from hillclimb.steps.work import failed, work

Prover = Callable[[History], Proof | Stop]


def run_pass(session: Session, loops: Sequence[Loop]) -> list[Result]:
    claim_id = secrets.token_hex(8)
    with nullcontext() if session.dry_run else sign_of_life(session.repo, claim_id):
        ticket = claim(session, loops, claim_id)
        try:
            bundle = work(loops, ticket)
        except (InputError, KeyboardInterrupt) as error:
            publish(session, loops, ticket, failed(ticket, str(error) or "Interrupted."))
            raise
        return publish(session, loops, ticket, bundle)


def try_idea(session: Session, loop: Loop, prove: Prover, *, propose: bool) -> Result:
    attempt = Attempt(loop.config.name)
    try:
        found = prove(session.ledger.history)
        attempt = Attempt(attempt.loop, found) if isinstance(found, Stop) else Attempt(attempt.loop, proofs=(found,))
        result = Clerk(session, loop, claim=None, offering=propose, asked=True).conclude(attempt)
    except AbortError as error:
        result = result_of(attempt, Stop("aborted", str(error)))
    session.ledger.append(ended(session, "try", result))
    return result
