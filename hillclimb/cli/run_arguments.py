"""What the commands on agent runs share: their arguments, and a run as JSON."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

if TYPE_CHECKING:
    from hillclimb.agent.runs import Run
    from hillclimb.agent.workspace import AgentWorkspace
    from hillclimb.services.git.files import WorkTree
    from hillclimb.services.git.repo import Repo

Verdict = Literal["pass", "fail"]
COUNTS = ("tool_calls", "tool_errors", "input_tokens", "output_tokens")
_FACTS = ("id", *COUNTS, "outcome", "score", "status", "task", "at", "format", "path", "harness", "complaints")

paths_argument = click.argument(
    "paths", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path, allow_dash=True)
)
outcome_option = click.option("--outcome", type=click.Choice(["pass", "fail"]), help="Your verdict on the work.")


def on_disk(loop_name: str | None) -> tuple["Repo", "AgentWorkspace", "WorkTree"]:
    from hillclimb.agent.workspace import AgentWorkspace
    from hillclimb.base import read_config
    from hillclimb.services.git.files import WorkTree
    from hillclimb.services.git.repo import Repo

    repo = Repo.discover(Path.cwd())
    files = WorkTree(repo.root)
    return repo, AgentWorkspace(read_config(files).agent_loop(loop_name), files), files


def read_arguments(paths: tuple[Path, ...], *, with_subagents: bool = False) -> list[tuple[str, bytes]]:
    from hillclimb.agent.runs import sources
    from hillclimb.services.git.files import read_file

    return [
        ("stdin", sys.stdin.buffer.read()) if str(path) == "-" else (str(path), read_file(path, str(path)))
        for path in sources.expand(paths, with_subagents=with_subagents)
    ]


def nonblank(text: str | None) -> str | None:
    return (text or "").strip() or None


def facts(run: "Run") -> dict[str, Any]:
    blocks = sum(step.block is not None for step in run.steps)
    return {name: getattr(run, name) for name in _FACTS} | {"steps": len(run.steps), "blocks": blocks}
