"""`findings`, which works on the files as they are on disk."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, say, warn

if TYPE_CHECKING:
    from hillclimb.agent.runs import Run
    from hillclimb.config import AgentConfig, RankerConfig
    from hillclimb.services.git.repo import Repo


class _Report(NamedTuple):
    data: dict[str, Any]
    lines: list[str]


@click.command(short_help="Rank what went wrong in recorded runs, with no model.")
@click.argument("paths", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path, allow_dash=True))
@options.loops
@click.option(
    "--harness",
    "harness_files",
    metavar="FILE",
    multiple=True,
    type=click.Path(path_type=Path),
    help="The agent's instructions, to look for rules that were broken. May be repeated.",
)
@click.option("--all", "everything", is_flag=True, help="Show every finding and citation, not one screen.")
@options.json
def findings(
    paths: tuple[Path, ...], loop_name: str | None, harness_files: tuple[Path, ...], everything: bool, as_json: bool
) -> None:
    """Rank what went wrong in a loop's runs, or in these files and folders, and cite the run and step.

    \b
      hillclimb findings
      hillclimb findings logs/ --harness prompt.md
    """
    from hillclimb.agent.runs import read, sources
    from hillclimb.base import read_config
    from hillclimb.cli import context
    from hillclimb.config import RankerConfig
    from hillclimb.services.git.files import WorkTree
    from hillclimb.text.decoding import decode

    harness = {name: decode(name, data) for name, data in map(context.read_argument, harness_files)}
    runs = read(map(context.read_argument, sources.expand(paths))) if paths else None
    if runs is not None and loop_name is None:
        reports = [_of_files(runs, harness, everything)]
    else:
        repo = context.repo()
        config = read_config(WorkTree(repo.root))
        loops = [config.loop(loop_name)] if loop_name else config.loops.values()
        reports = [
            _of_ranker(loop, repo)
            if isinstance(loop, RankerConfig)
            else _of_agent(loop, repo, runs, harness, everything)
            for loop in ([config.agent_loop(loop_name)] if paths or harness else loops)
        ]
    if as_json:
        emit({"loops": [report.data for report in reports]})
    else:
        say("\n\n".join("\n".join(report.lines) for report in reports))


def _of_files(runs: list[Run], harness: dict[str, str], everything: bool) -> _Report:
    from hillclimb.agent.findings import find
    from hillclimb.agent.findings.display import display

    found = find(runs, harness=harness, harness_hash=None, checks={}, checks_place="")
    return _Report({"loop": None, "runs": len(runs), "findings": found}, display(runs, found, everything=everything))


def _of_agent(
    config: AgentConfig, repo: Repo, given: list[Run] | None, harness: dict[str, str], everything: bool
) -> _Report:
    """`given` runs and a `harness` stand in for the loop's own."""
    from hillclimb.agent import study, workspace
    from hillclimb.agent.findings import find
    from hillclimb.agent.findings.display import display
    from hillclimb.agent.workspace import AgentWorkspace, harness_texts
    from hillclimb.base import hash_of
    from hillclimb.services.git.files import WorkTree

    files = WorkTree(repo.root)
    space = AgentWorkspace(config, files)
    runs = space.runs if given is None else given
    if given is None:
        warn(space.warnings() if runs else [f"No run is recorded in {', '.join(config.traces)}."])
    blobs = workspace.harness_on_disk(repo, config)
    own = [path for path in blobs if not path.startswith("proposals/")]
    found = find(
        runs,
        harness=harness or harness_texts(files.read_all(own)),
        harness_hash=hash_of(blobs),
        checks=config.checks,
        checks_place=config.place("checks"),
        addressed=study.addressed(files, config.name) if given is None else {},
    )
    heading, *lines = display(runs, found, everything=everything)
    return _Report({"loop": config.name, "runs": len(runs), "findings": found}, [f"{config.name}: {heading}", *lines])


def _of_ranker(config: RankerConfig, repo: Repo) -> _Report:
    from hillclimb.ranker.findings import survey
    from hillclimb.ranker.workspace import RankerWorkspace
    from hillclimb.services.git.files import WorkTree
    from hillclimb.text import count
    from hillclimb.text.escape import one_line

    space = RankerWorkspace(config, WorkTree(repo.root))
    found = survey(space).findings
    warn(space.warnings())
    lines = [f"{config.name}: {count(len(found), 'finding')} in {count(len(space.traces.items), 'item')}."]
    for number, finding in enumerate(found, 1):
        lines += ["", f"{number}. {one_line(finding.summary)}.", f"   {one_line(', '.join(finding.cases))}"]
    return _Report({"loop": config.name, "runs": space.traces.runs, "findings": found}, lines)


COMMANDS = (findings,)
