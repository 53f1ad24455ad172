"""`try`."""

import sys
from functools import partial
from pathlib import Path
from typing import Literal

import click

from hillclimb.cli import options
from hillclimb.cli.output import note, warn


@click.command("try")
@options.loop
@click.option("--bucket", metavar="NAME", help="Where the keywords lead. It may be a new bucket.")
@click.option(
    "--keyword", "keywords", multiple=True, metavar="PHRASE", help="A phrase; `a + b` needs both. Repeatable."
)
@click.option("--in", "field", type=click.Choice(["title", "text"]), help="Match the keywords only there.")
@click.option("--first", is_flag=True, help="Put the new rule first, where it can take from other buckets.")
@click.option("--patch", type=click.Path(path_type=Path, allow_dash=True), help="A patch to the harness; - is stdin.")
@click.option("--propose", is_flag=True, help="If the change passes, put it on a branch.")
@click.option("--pr", is_flag=True, help="Prove it on the remote base; with --propose, open the pull request.")
@click.option("--check", is_flag=True, help="Exit with status 3 if the change does not pass.")
@options.json
def try_(
    loop_name: str | None,
    bucket: str | None,
    keywords: tuple[str, ...],
    field: Literal["title", "text"] | None,
    first: bool,
    patch: Path | None,
    propose: bool,
    pr: bool,
    check: bool,
    as_json: bool,
) -> None:
    """Put your own idea through the same proof as a pass's.

    \b
      hillclimb try --bucket no-action --keyword intentional --keyword "fixed in"
      git diff | hillclimb try --patch -
    """
    if bool(keywords) == bool(patch) or bool(keywords) != bool(bucket) or (patch and (first or field)):
        raise click.UsageError("Give either --bucket with one or more --keyword, or --patch alone.")

    from hillclimb import climb
    from hillclimb.cli import context, results
    from hillclimb.harness.change import from_patch
    from hillclimb.kinds import open_loop
    from hillclimb.ranker.loop import RankerLoop
    from hillclimb.types import Keyword

    session = context.session(pr=pr)
    base = session.base
    prove: climb.Prover
    if patch:
        loop, (name, data) = open_loop(base, loop_name), context.read_argument(patch)
        prove = lambda history: loop.prove(from_patch(base, loop.config, data, name), history)  # noqa: E731
    else:
        loop = ranker = RankerLoop(base, base.config.ranker_loop(loop_name))
        idea = [Keyword(bucket or "", tuple(part.strip() for part in each.split(" + ")), field) for each in keywords]
        prove = partial(ranker.prove_keywords, idea, first=first)
    result = climb.try_idea(session, loop, prove, propose=propose)
    warn([*loop.warnings(), *session.warnings])
    results.report([result], as_json=as_json)
    if result.proposal and not propose and not as_json:
        note("Add --propose to put it on a branch.")
    sys.exit(1 if result.outcome == "aborted" else 3 if check and not result.proposal else 0)


COMMANDS = (try_,)
