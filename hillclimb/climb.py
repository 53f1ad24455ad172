"""The pass: claim, work, publish. And `try`, which is the same proof for a person's own idea."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import nullcontext

from hillclimb.base import Base
from hillclimb.errors import AbortError, InputError
from hillclimb.gates.lock import sign_of_life
from hillclimb.ledger.events import Released
from hillclimb.ledger.history import History
from hillclimb.ledger.store import Ledger
from hillclimb.loop import Loop, Proof, Stop
from hillclimb.publish.desk import Desk
from hillclimb.steps.claim import claim
from hillclimb.steps.clerk import Clerk, result_of
from hillclimb.steps.handoff import Attempt, Result
from hillclimb.steps.publish import ended, publish
from hillclimb.steps.work import work

Prover = Callable[[History], Proof | Stop]


def run_pass(base: Base, loops: Sequence[Loop], ledger: Ledger, desk: Desk, *, dry_run: bool = False) -> list[Result]:
    claim_id = secrets.token_hex(8)
    with nullcontext() if dry_run else sign_of_life(base.repo, claim_id):
        ticket = claim(base, loops, ledger, desk, claim_id)
        try:
            return publish(loops, work(loops, ticket), ledger, desk, dry_run=dry_run)
        except (InputError, KeyboardInterrupt):
            if ticket.claim:
                ledger.append(Released(claim=ticket.claim))
            raise


def try_idea(loop: Loop, prove: Prover, ledger: Ledger, desk: Desk, *, propose: bool) -> Result:
    attempt = Attempt(loop.config.name)
    try:
        found = prove(ledger.history)
        attempt = Attempt(attempt.loop, found) if isinstance(found, Stop) else Attempt(attempt.loop, proofs=(found,))
        result = Clerk(loop, ledger, desk, offering=propose, asked=True).conclude(attempt)
    except AbortError as error:
        result = result_of(attempt, Stop("aborted", str(error)))
    ledger.append(ended("try", attempt, result))
    return result
