"""Commands for the person who reviews proposals."""

from __future__ import annotations

import sys

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, headline, markdown, note, say, warn
from hillclimb.text import count

HEADING = "Review a proposal (to accept one, merge it)"


@click.command(short_help="Read a proposal and its diff.")
@click.argument("wanted", metavar="[ID]", required=False, shell_complete=options.proposal_ids)
@options.loops
@options.json
def show(wanted: str | None, loop_name: str | None, as_json: bool) -> None:
    """Read a proposal and its diff, by default the newest that awaits review."""
    from hillclimb.cli import context
    from hillclimb.proposals.record import without_footer
    from hillclimb.proposals.status import read

    base, status = context.proposal(wanted, loop_name)
    proposal = read(base, status)
    if as_json:
        receipt = proposal.receipt
        emit(
            {"id": status.id, "loop": status.loop, "state": status.state, "branch": status.branch, "url": status.url}
            | {"kind": receipt.kind, "claim": receipt.claim, "grade": receipt.grade, "files": receipt.files}
            | {"record": proposal.record, "patch": proposal.patch.decode(errors="replace"), "receipt": receipt}
        )
    else:
        note(f"{status.url or status.branch}: {status.state}\n")
        markdown(proposal.record if status.state == "waiting" else without_footer(proposal.record))


@click.command()
@click.argument("wanted", metavar="[ID]", required=False, shell_complete=options.proposal_ids)
@options.loops
@click.option("--rerun", is_flag=True, help="Also measure again, to check that the results are true.")
@options.json
def verify(wanted: str | None, loop_name: str | None, rerun: bool, as_json: bool) -> None:
    """Check a proposal against its receipt. Exits with status 1 if they disagree."""
    from hillclimb.cli import context
    from hillclimb.commands.verify import verify
    from hillclimb.proposals.status import read

    base, status = context.proposal(wanted, loop_name)
    tip = None if status.state == "merged" else status.tip
    checks = verify(context.session(), status.id, read(base, status), tip, rerun=rerun)
    ok = all(check.ok for check in checks)
    if as_json:
        emit({"id": status.id, "ok": ok, "rerun": rerun, "checks": checks})
    else:
        headline(
            status.id, ("reproduced" if rerun else "consistent") if ok else "does not hold", "green" if ok else "red"
        )
        for check in checks:
            say(f"  {'ok  ' if check.ok else 'FAIL'}  {check.name}: {check.detail}")
    sys.exit(0 if ok else 1)


@click.command()
@click.argument("wanted", metavar="ID", shell_complete=options.proposal_ids)
@options.loops
@click.option("--because", "--reason", "reason", metavar="TEXT", default="", help="Why, for the ledger.")
@options.shared
@options.json
def decline(wanted: str, loop_name: str | None, reason: str, pr: bool, as_json: bool) -> None:
    """Refuse a proposal. Neither it nor one much like it is offered again.

    Closing its pull request does the same. With --pr, this closes it for you.
    """
    from hillclimb.cli import context
    from hillclimb.commands.decline import decline

    status = decline(session := context.session(pr=pr), wanted, loop_name, reason)
    if status.url and not pr:
        note(f"This is recorded in this clone only. To tell the scheduled pass, close {status.url} or add --pr.")
    elif not pr and session.repo.refs("refs/remotes/origin/"):
        note("This is recorded in this clone only. To tell other clones, run `git push origin hillclimb-ledger`.")
    if as_json:
        emit({"id": status.id, "loop": status.loop, "state": "declined"})
    else:
        say(f"Declined {status.id}. It will not be offered again, and you may delete {status.branch}.")


@click.command(short_help="Have a proposal redone without a part, or with your guidance.")
@click.argument("wanted", metavar="ID", shell_complete=options.proposal_ids)
@options.loops
@click.option(
    "--drop", metavar="WORDS", multiple=True, help="A keyword, line or file to leave out for good. Repeatable."
)
@click.option("--redo", metavar="WORDS", help="Give a model's edit another try, with this guidance.")
@options.shared
@options.json
def revise(
    wanted: str, loop_name: str | None, drop: tuple[str, ...], redo: str | None, pr: bool, as_json: bool
) -> None:
    """Leave parts out of a proposal and test the rest again, or have the model try again. It keeps its id and branch.

    \b
      hillclimb revise 3fa9 --drop crash --drop "fixed in"
      hillclimb revise 3fa9 --redo "Put it under Testing, in one line."
    """
    from hillclimb.cli import context
    from hillclimb.cli.output import results
    from hillclimb.commands.revise import revise

    if bool(drop) == (redo is not None):
        raise click.UsageError("Give one of --drop and --redo.")
    session = context.session(pr=pr, proposer="answer")
    ended = revise(session, wanted, loop_name, drop, redo)
    warn(session.warnings)
    results.report(ended, as_json=as_json)
    sys.exit(int(any(result.outcome == "aborted" for result in ended)))


@click.command()
@options.loops
@options.shared
@options.json
def resume(loop_name: str | None, pr: bool, as_json: bool) -> None:
    """Let a loop go on that paused after several failed proposals.

    With --pr, this also accepts the loss of events from the remote's ledger.
    """
    from hillclimb.cli import context
    from hillclimb.commands.decline import resume

    names, lost, is_unshared = resume(context.session(pr=pr), loop_name)
    if is_unshared:
        note("This is recorded in this clone only. To tell the scheduled pass, add --pr.")
    if as_json:
        emit({"resumed": names, "lost_events": lost})
    else:
        say(
            f"Resumed {', '.join(names)}."
            + (f" Accepted the loss of {count(len(lost), 'event')} from the ledger." if lost else "")
        )


COMMANDS = (show, verify, revise, decline, resume)
