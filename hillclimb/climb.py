"""The pass: claim, work, publish."""

import secrets
from collections.abc import Sequence
from contextlib import nullcontext

from hillclimb.errors import InputError
from hillclimb.gates.lock import sign_of_life
from hillclimb.loop import Loop
from hillclimb.steps.claim import claim
from hillclimb.steps.handoff import Result
from hillclimb.steps.publish import publish
from hillclimb.steps.session import Session
from hillclimb.steps.work import failed, purses_for, work


def run_pass(session: Session, loops: Sequence[Loop]) -> list[Result]:
    claim_id = secrets.token_hex(8)
    with nullcontext() if session.dry_run else sign_of_life(session.repo, claim_id):
        ticket = claim(session, loops, claim_id)
        purses = purses_for(ticket, dry_run=session.dry_run)
        try:
            bundle = work(loops, ticket, purses)
        except (InputError, KeyboardInterrupt) as error:
            publish(session, loops, ticket, failed(ticket, str(error) or "Interrupted.", purses))
            raise
        return publish(session, loops, ticket, bundle)
