"""`try`."""

import re
import sys
from pathlib import Path
from typing import Literal

import click

from hillclimb.cli import options
from hillclimb.cli.output import note, warn

_FILE = click.Path(path_type=Path, allow_dash=True)


def _shard(_context: click.Context, _option: click.Parameter, value: str | None) -> tuple[int, int] | None:
    found = re.fullmatch(r"(\d+)/(\d+)", value or "")
    if value is not None and not (found and 1 <= int(found[1]) <= int(found[2])):
        raise click.BadParameter("write it as N/COUNT, such as 1/4")
    return (int(found[1]), int(found[2])) if found else None


@click.command("try", short_help="Put your own idea through the same proof.")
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
    "--results", "folder", type=click.Path(path_type=Path), help="Shards' folder. Alone, it merges and decides."
)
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
    propose: bool,
    pr: bool,
    check: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Put your own idea through the same proof as a pass's.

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
        idea = of_ref(session, loop_name, ref, against, sharding, harness_only=harness_only)
    else:
        idea = of_patches(session, loop_name, dict(map(context.read_argument, patches)), sharding)
    result = run(session, idea, propose=propose and not dry_run)
    # What is uncommitted is the patch itself after `git diff |`, and has no bearing on another branch.
    warn([*(() if ref or Path("-") in patches else idea.loop.warnings()), *session.warnings])
    actions.report([result])
    results.report([result], as_json=as_json)
    if result.proposal and not (propose or ref or as_json):
        note("Add --propose to put it on a branch.")
    failed = check and not result.proposal and result.gate not in ("shard", "dry-run")
    sys.exit(1 if result.outcome == "aborted" else 3 if failed else 0)


COMMANDS = (try_,)
