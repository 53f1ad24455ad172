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
    from hillclimb.publish import catalogue
    from hillclimb.publish.record import without_footer

    base, offer = context.offer(wanted, loop_name)
    proposal = catalogue.read(base, offer)
    if as_json:
        receipt = proposal.receipt
        emit(
            {"id": offer.id, "loop": offer.loop, "state": offer.state, "branch": offer.branch, "url": offer.url}
            | {"claim": receipt.claim, "grade": receipt.grade, "files": receipt.files, "record": proposal.record}
            | {"patch": proposal.patch.decode(errors="replace"), "receipt": receipt}
        )
    else:
        note(f"{offer.url or offer.branch}: {offer.state}\n")
        markdown(proposal.record if offer.state == "waiting" else without_footer(proposal.record))


@click.command()
@click.argument("wanted", metavar="[ID]", required=False, shell_complete=completion.proposal_ids)
@options.loops
@click.option("--rerun", is_flag=True, help="Also measure again, to check that the results are true.")
@options.json
def verify(wanted: str | None, loop_name: str | None, rerun: bool, as_json: bool) -> None:
    """Check a proposal against its receipt. Exits with status 1 if they disagree."""
    from hillclimb.cli import context
    from hillclimb.publish import catalogue
    from hillclimb.verify import verify

    base, offer = context.offer(wanted, loop_name)
    tip = None if offer.state == "merged" else offer.tip
    checks = verify(context.session(), offer.id, catalogue.read(base, offer), tip, rerun=rerun)
    ok = all(check.ok for check in checks)
    if as_json:
        emit({"id": offer.id, "ok": ok, "rerun": rerun, "checks": checks})
    else:
        headline(offer.id, ("true" if rerun else "consistent") if ok else "does not hold", "green" if ok else "red")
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
    from hillclimb.ledger.events import Declined
    from hillclimb.publish import catalogue
    from hillclimb.steps.clerk import close

    session = context.session(pr=pr)
    base, history = session.base, session.ledger.history
    offer = catalogue.find(
        session.desk.look(history)[0] if pr else catalogue.everything(base, history, loop_name), wanted
    )
    if offer.state == "merged":
        raise InputError(offer.id, "this proposal is already merged", "To take it back, revert its commit.")
    if offer.state != "declined":
        gist = catalogue.read(base, offer).receipt.gist if offer.tip and not offer.is_ours and not pr else offer.gist
        session.ledger.append(Declined(loop=offer.loop, proposal=offer.id, gist=gist, reason=reason))
        offer = replace(offer, state="declined", gist=gist, reason=reason)
    close(session, offer)
    if offer.url and not pr:
        note(f"Only this clone knows. To tell the scheduled pass, close {offer.url} or add --pr.")
    if as_json:
        emit({"id": offer.id, "loop": offer.loop, "state": "declined"})
    else:
        say(f"Declined {offer.id}. It will not be offered again, and you may delete {offer.branch}.")


COMMANDS = (show, verify, decline)
