"""`revise`: ask from the terminal what a reviewer can ask in a comment."""

import secrets
from collections.abc import Sequence

from hillclimb.climb import requests
from hillclimb.climb.handoff import Result
from hillclimb.climb.loops import open_loop
from hillclimb.climb.run import run
from hillclimb.climb.session import Session
from hillclimb.errors import InputError
from hillclimb.proposals.conversation import Request
from hillclimb.proposals.status import find, read


def revise(session: Session, wanted: str, loop_name: str | None, drop: Sequence[str], redo: str | None) -> list[Result]:
    only = session.base.config.loop(loop_name).name if loop_name else None
    status = find([it for it in session.reviews.statuses(session.ledger.history)[0] if only in (None, it.loop)], wanted)
    if status.state != "waiting":
        raise InputError(status.id, f"this proposal is {status.state}", "Only one that awaits review can be revised.")
    if status.url and not session.pr:
        raise InputError(status.id, f"this proposal is the pull request {status.url}", "Add --pr to revise that.")
    if not status.is_ours:
        fix = f"Edit {status.branch} yourself, and test it with `hillclimb try --ref {status.branch} --harness-only`."
        raise InputError(status.id, "a person has changed its branch, so hillclimb leaves it alone", fix)
    name = f"terminal-{secrets.token_hex(8)}"
    words = tuple(drop) if redo is None else (redo,)
    request = Request(name, "drop" if redo is None else "redo", words, is_from_terminal=True)
    loop, waiting = open_loop(session.base, status.loop), read(session.base, status)
    if refusal := requests.wanted(loop, waiting, [request]).refused.get(name):
        problem, _, fix = (
            refusal.removeprefix("Nothing was changed: ").replace("/hillclimb drop", "--drop").partition(". ")
        )
        raise InputError(status.id, problem.rstrip("."), fix)
    session.asked = status.id, request
    return run(session, status.loop, if_due=False, step=None, folder=None) or []
