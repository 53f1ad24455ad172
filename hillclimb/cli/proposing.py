"""The commands that can make a proposal."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, note, say, warn

if TYPE_CHECKING:
    from hillclimb.climb.session import Session
    from hillclimb.types import Proposer

HEADING = "Improve a loop (each of these can make a proposal)"

_PR = click.option("--pr", is_flag=True, help="Read the remote's base, push the branch and open the pull request.")
_DRY_RUN = click.option("--dry-run", is_flag=True, help="Show what a pass would do. Writes and spends nothing.")
_FILE = click.Path(path_type=Path, allow_dash=True)


@click.command("pass", short_help="Find a weakness in the harness, and prove a small fix.")
@options.loops
@_PR
@_DRY_RUN
@click.option("--if-due", is_flag=True, help="Stop at once if the next pass is not due yet.")
@click.option("--answer", is_flag=True, help="With --pr, only answer reviewers' commands, and stop if there is none.")
@click.option("--step", type=click.Choice(["claim", "work", "publish"]), help="Run one step, as a job of its own.")
@click.option("--dir", "folder", type=click.Path(path_type=Path), help="Where the steps leave files for each other.")
@options.json
def pass_(
    loop_name: str | None,
    pr: bool,
    dry_run: bool,
    if_due: bool,
    answer: bool,
    step: str | None,
    folder: Path | None,
    as_json: bool,
) -> None:
    """Find where the harness is weakest, prove a small change, and put it on a branch for review.

    Reads only what is committed, and leaves the checkout as it was.
    """
    from hillclimb.cli import context

    if step and dry_run:
        raise click.UsageError("--dry-run writes nothing, so it cannot hand one step's files to the next.")
    if answer and (if_due or not pr):
        raise click.UsageError("--answer needs --pr, and does not go with --if-due.")
    # The work step has no token, and reaches nothing outside its clone.
    session = context.session(pr=pr and step != "work", dry_run=dry_run, proposer="answer" if answer else "any")
    _climb(session, loop_name, as_json, if_due=if_due, step=step, folder=folder)


def _one_proposer(name: Proposer, short_help: str, more: str) -> click.Command:
    @click.command(
        name, short_help=short_help, help=f"{short_help}\n\n{more} It is a pass that looks for this one kind of change."
    )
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
    "Check merged keywords and lessons against what happened later.",
    "Proposes to restrict or remove one that turned out wrong, and names items for you to judge.",
)
ablate = _one_proposer(
    "ablate",
    "Measure what each part of an agent's harness is worth.",
    "Runs the eval without each part. Proposes to remove one that does harm, or that is shown to make no difference.",
)
consolidate = _one_proposer(
    "consolidate",
    "Shorten a lessons file or a ranker.",
    "Removing duplicates and unused keywords needs no model. With one, it also merges lessons that say the same "
    "and settles those that contradict each other.",
)


def _climb(
    session: Session,
    loop_name: str | None,
    as_json: bool,
    *,
    if_due: bool = False,
    step: str | None = None,
    folder: Path | None = None,
) -> None:
    from hillclimb.cli.output import actions, results
    from hillclimb.climb.run import run

    ended = run(session, loop_name, if_due=if_due, step=step, folder=folder)
    warn(session.warnings)
    if step == "claim":
        if session.has_claimed:
            actions.set_outputs(base=session.base.commit)
        actions.set_outputs(work="false" if ended else "true")
    if ended is None:
        following = "work" if step == "claim" else "publish"
        emit({"step": step, "next": following}) if as_json else say(f"Next: hillclimb pass --step {following}")
        return
    actions.report(ended)
    results.report(ended, as_json=as_json)
    sys.exit(int(any(result.outcome == "aborted" for result in ended)))


def _shard(_context: click.Context, _option: click.Parameter, value: str | None) -> tuple[int, int] | None:
    found = re.fullmatch(r"(\d+)/(\d+)", value or "")
    if value is not None and not (found and 1 <= int(found[1]) <= int(found[2])):
        raise click.BadParameter("write it as N/COUNT, such as 1/4")
    return (int(found[1]), int(found[2])) if found else None


@click.command("try", short_help="Test a change of your own; with --propose, propose it.")
@options.loop
@click.option("--bucket", metavar="NAME", help="Where the keywords lead. The ranker need not have it yet.")
@click.option(
    "--keyword", "keywords", multiple=True, metavar="PHRASE", help="A phrase; `a + b` needs both. Repeatable."
)
@click.option("--in", "field", type=click.Choice(["title", "text"]), help="Match the keywords only there.")
@click.option("--first", is_flag=True, help="Put the new rule first, where it can take from other buckets.")
@click.option(
    "--patch", "patches", multiple=True, type=_FILE, help="A patch; - is stdin. Of several, the best is tested."
)
@click.option("--ref", metavar="REF", help="A branch or commit, judged by its merge base's configuration.")
@click.option("--against", metavar="REF", help="The base of --ref. By default HEAD, or else the default branch.")
@click.option("--harness-only", is_flag=True, help="Leave out what --ref changes outside the harness.")
@click.option("--shard", metavar="N/COUNT", callback=_shard, help="Run only this share of the eval's trials.")
@click.option(
    "--results", "folder", type=click.Path(path_type=Path), help="Where shards write. Without --shard, decide from it."
)
@click.option("--fresh", is_flag=True, help="Run the eval again, although this change has a recorded result.")
@click.option("--propose", is_flag=True, help="If the change passes, put it on a branch.")
@click.option("--pr", is_flag=True, help="Use the remote's base and ledger; with --propose, open the pull request.")
@click.option("--check", is_flag=True, help="Exit with status 3 if the change does not pass.")
@click.option("--dry-run", is_flag=True, help="Print the most that it would cost. Writes and spends nothing.")
@options.json
def try_(
    loop_name: str | None,
    bucket: str | None,
    keywords: tuple[str, ...],
    field: Literal["title", "text"] | None,
    first: bool,
    patches: tuple[Path, ...],
    ref: str | None,
    against: str | None,
    harness_only: bool,
    shard: tuple[int, int] | None,
    folder: Path | None,
    fresh: bool,
    propose: bool,
    pr: bool,
    check: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Test your own keyword, patch or branch as a pass would test its own change.

    \b
      hillclimb try --bucket no-action --keyword intentional --keyword "fixed in"
      git diff | hillclimb try --patch -
      hillclimb try --ref my-branch --check
    """
    if sum(map(bool, (keywords, patches, ref))) != 1 or bool(keywords) != bool(bucket):
        raise click.UsageError("Give one of: --bucket with --keyword, --patch, or --ref.")
    if ((first or field) and not keywords) or ((against or harness_only) and not ref):
        raise click.UsageError("--first and --in go with --keyword; --against and --harness-only go with --ref.")
    if (shard and not folder) or (folder and (keywords or len(patches) > 1)):
        raise click.UsageError("--shard needs --results, and both need one --patch or a --ref.")

    from hillclimb.agent.eval.shards import Sharding
    from hillclimb.cli import context
    from hillclimb.cli.output import actions, results
    from hillclimb.commands.try_ import of_keywords, of_patches, of_ref, run
    from hillclimb.types import Keyword

    session, sharding = context.session(pr=pr, dry_run=dry_run), Sharding(folder, shard) if folder else None
    if keywords:
        parsed = [Keyword(bucket or "", tuple(part.strip() for part in each.split(" + ")), field) for each in keywords]
        idea = of_keywords(session, loop_name, parsed, first=first)
    elif ref:
        idea = of_ref(session, loop_name, ref, against, sharding, harness_only=harness_only, fresh=fresh)
    else:
        idea = of_patches(session, loop_name, dict(map(context.read_argument, patches)), sharding, fresh=fresh)
    result = run(session, idea, propose=propose and not dry_run)
    # What is uncommitted is the patch itself after `git diff |`, and has no bearing on another branch.
    warn([*(() if ref or Path("-") in patches else idea.loop.warnings()), *session.warnings])
    actions.report([result])
    results.report([result], as_json=as_json)
    if result.proposal and not (propose or ref or as_json):
        note("Add --propose to put it on a branch.")
    failed = check and not result.proposal and result.gate not in ("shard", "dry-run")
    sys.exit(1 if result.outcome == "aborted" else 3 if failed else 0)


COMMANDS = (pass_, try_, audit, ablate, consolidate)
