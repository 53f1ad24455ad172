"""`show`, `verify` and `decline`."""

import sys

import click

from hillclimb.cli import completion, options
from hillclimb.cli.output import emit, headline, markdown, note, say
from hillclimb.errors import InputError


@click.command()
@click.argument("wanted", metavar="[ID]", required=False, shell_complete=completion.proposal_ids)
@options.loops
@options.json
def show(wanted: str | None, loop_name: str | None, as_json: bool) -> None:
    """Read a proposal and its diff, by default the newest that awaits review."""
    from hillclimb.cli import context
    from hillclimb.proposals.record import without_footer
    from hillclimb.proposals.status import read

    base, status = context.status(wanted, loop_name)
    proposal = read(base, status)
    if as_json:
        receipt = proposal.receipt
        emit(
            {"id": status.id, "loop": status.loop, "state": status.state, "branch": status.branch, "url": status.url}
            | {"claim": receipt.claim, "grade": receipt.grade, "files": receipt.files, "record": proposal.record}
            | {"patch": proposal.patch.decode(errors="replace"), "receipt": receipt}
        )
    else:
        note(f"{status.url or status.branch}: {status.state}\n")
        markdown(proposal.record if status.state == "waiting" else without_footer(proposal.record))


@click.command()
@click.argument("wanted", metavar="[ID]", required=False, shell_complete=completion.proposal_ids)
@options.loops
@click.option("--rerun", is_flag=True, help="Also measure again, to check that the results are true.")
@options.json
def verify(wanted: str | None, loop_name: str | None, rerun: bool, as_json: bool) -> None:
    """Check a proposal against its receipt. Exits with status 1 if they disagree."""
    from hillclimb.cli import context
    from hillclimb.commands import verify as verify_module
    from hillclimb.proposals.status import read

    base, status = context.status(wanted, loop_name)
    tip = None if status.state == "merged" else status.tip
    checks = verify_module.verify(context.session(), status.id, read(base, status), tip, rerun=rerun)
    ok = all(check.ok for check in checks)
    if as_json:
        emit({"id": status.id, "ok": ok, "rerun": rerun, "checks": checks})
    else:
        headline(status.id, ("true" if rerun else "consistent") if ok else "does not hold", "green" if ok else "red")
        for check in checks:
            say(f"  {'ok  ' if check.ok else 'FAIL'}  {check.name}: {check.detail}")
    sys.exit(0 if ok else 1)


@click.command()
@click.argument("wanted", metavar="ID", shell_complete=completion.proposal_ids)
@options.loops
@click.option("--because", "--reason", "reason", metavar="TEXT", default="", help="Why, for the ledger.")
@options.shared
@options.json
def decline(wanted: str, loop_name: str | None, reason: str, pr: bool, as_json: bool) -> None:
    """Refuse a proposal. Neither it nor one much like it is offered again.

    Closing its pull request does the same. With --pr, this closes it for you.
    """
    from msgspec.structs import replace

    from hillclimb.cli import context
    from hillclimb.climb.publish import close
    from hillclimb.ledger.events import Declined
    from hillclimb.proposals.status import find, in_this_clone, read

    session = context.session(pr=pr)
    base, history = session.base, session.ledger.history
    status = find(session.reviews.statuses(history)[0] if pr else in_this_clone(base, history, loop_name), wanted)
    if status.state == "merged":
        raise InputError(status.id, "this proposal is already merged", "To take it back, revert its commit.")
    if status.state != "declined":
        fingerprint = (
            read(base, status).receipt.fingerprint
            if status.tip and not status.is_ours and not pr
            else status.fingerprint
        )
        session.ledger.append(Declined(loop=status.loop, proposal=status.id, fingerprint=fingerprint, reason=reason))
        status = replace(status, state="declined", fingerprint=fingerprint, reason=reason)
    close(session, status)
    if status.url and not pr:
        note(f"Only this clone knows. To tell the scheduled pass, close {status.url} or add --pr.")
    if as_json:
        emit({"id": status.id, "loop": status.loop, "state": "declined"})
    else:
        say(f"Declined {status.id}. It will not be offered again, and you may delete {status.branch}.")


COMMANDS = (show, verify, decline)
