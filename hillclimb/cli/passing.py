"""`pass`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, say, warn
from hillclimb.errors import AbortError

if TYPE_CHECKING:
    from hillclimb.climb.handoff import Result
    from hillclimb.climb.session import Session
    from hillclimb.types import Proposer

_PR = click.option("--pr", is_flag=True, help="Read the remote's base, push the branch and open the pull request.")
_DRY_RUN = click.option("--dry-run", is_flag=True, help="Show what a pass would do. Writes and spends nothing.")


@click.command("pass", short_help="Find a weakness, prove a change and propose it.")
@options.loops
@_PR
@_DRY_RUN
@click.option("--if-due", is_flag=True, help="Stop at once if the next pass is not due yet.")
@click.option("--step", type=click.Choice(["claim", "work", "publish"]), help="Run one step, as a job of its own.")
@click.option("--dir", "folder", type=click.Path(path_type=Path), help="Where the steps leave files for each other.")
@options.json
def pass_(
    loop_name: str | None, pr: bool, dry_run: bool, if_due: bool, step: str | None, folder: Path | None, as_json: bool
) -> None:
    """Run one pass: find a weakness, prove a change, and put it on a branch.

    Reads only what is committed, and leaves the checkout as it was.
    """
    from hillclimb.cli import context

    if step and dry_run:
        raise click.UsageError("--dry-run writes nothing, so it cannot hand one step's files to the next.")
    # The work step has no token, and reaches nothing outside its clone.
    session = context.session(pr=pr and step != "work", dry_run=dry_run)
    _climb(session, loop_name, as_json, if_due=if_due, step=step, folder=folder)


def _one_proposer(name: "Proposer", short_help: str, more: str) -> click.Command:
    @click.command(name, short_help=short_help, help=f"{short_help}\n\n{more} This is a pass with one proposer.")
    @options.loops
    @_PR
    @_DRY_RUN
    @options.json
    def command(loop_name: str | None, pr: bool, dry_run: bool, as_json: bool) -> None:
        from hillclimb.cli import context

        _climb(context.session(pr=pr, dry_run=dry_run, proposer=name), loop_name, as_json)

    return command


audit = _one_proposer(
    "audit",
    "Hold what was merged against the cases that came later.",
    "Proposes to narrow or remove what they refute, and names items to review.",
)
ablate = _one_proposer(
    "ablate",
    "Measure what each rule or lesson is worth on the eval.",
    "Proposes to remove one that does harm, or that is shown to be of no use.",
)
consolidate = _one_proposer(
    "consolidate",
    "Propose a shorter lessons file or ranker.",
    "Duplicates and idle keywords need no model. With one, lessons are merged and contradictions settled too.",
)


def _climb(
    session: "Session",
    loop_name: str | None,
    as_json: bool,
    *,
    if_due: bool = False,
    step: str | None = None,
    folder: Path | None = None,
) -> None:
    from hillclimb.cli.output import actions, results
    from hillclimb.climb import run

    is_start = step in (None, "claim")
    try:
        ended = run.not_due(session, loop_name) if if_due and is_start else None
        ended = ended or _run(session, loop_name, step, folder or session.repo.git_dir / "hillclimb" / "steps")
    except AbortError as error:
        ended = run.broken_off(session, loop_name, error)
    warn(session.warnings)
    if step == "claim":
        actions.set_outputs(work="false" if ended else "true")
    if ended is None:
        following = "work" if step == "claim" else "publish"
        emit({"step": step, "next": following}) if as_json else say(f"Next: hillclimb pass --step {following}")
        return
    actions.report(ended)
    results.report(ended, as_json=as_json)
    sys.exit(int(any(result.outcome == "aborted" for result in ended)))


def _run(session: "Session", loop_name: str | None, step: str | None, folder: Path) -> "list[Result] | None":
    from hillclimb.cli.output import actions
    from hillclimb.climb import run
    from hillclimb.climb.session import open_loops

    if step == "claim":
        ticket, ended = run.claim_step(session, loop_name, folder)
        actions.set_outputs(base=ticket.base)
        return ended
    if step == "work":
        run.work_step(session, folder)
        return None
    if step == "publish":
        return run.publish_step(session, folder)
    loops = open_loops(session.base, loop_name)
    ended = run.run_pass(session, loops)
    session.warnings += [warning for loop in loops for warning in loop.warnings()]
    return ended


COMMANDS = (pass_, audit, ablate, consolidate)
