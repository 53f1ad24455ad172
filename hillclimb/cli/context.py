"""Open the repository that a command was run in, and the files that it names."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hillclimb import config
from hillclimb.base import Base, read_config
from hillclimb.config import Config
from hillclimb.errors import InputError
from hillclimb.services.git.files import WorkTree, read_file
from hillclimb.services.git.repo import Repo
from hillclimb.text.decoding import MAX_BYTES
from hillclimb.types import Proposer

if TYPE_CHECKING:
    from hillclimb.agent.runs import Run
    from hillclimb.agent.workspace import AgentWorkspace
    from hillclimb.climb.session import Session
    from hillclimb.proposals.status import ProposalStatus
    from hillclimb.ranker.workspace import RankerWorkspace


def repo() -> Repo:
    return Repo.discover(Path.cwd())


def head() -> Base:
    here = repo()
    return Base(here, here.head())


def session(*, pr: bool = False, dry_run: bool = False, proposer: Proposer = "any") -> Session:
    from hillclimb.climb.session import Session

    return Session(repo(), pr=pr, dry_run=dry_run, proposer=proposer)


def proposal(wanted: str | None, loop_name: str | None) -> tuple[Base, ProposalStatus]:
    from hillclimb.ledger.store import Ledger
    from hillclimb.proposals.status import find, in_this_clone

    base = head()
    return base, find(in_this_clone(base, Ledger(base.repo).history, loop_name), wanted)


def is_configured() -> bool:
    return (repo().root / config.PATH).exists()


def config_on_disk() -> Config:
    return read_config(WorkTree(repo().root))


def on_disk(loop_name: str | None) -> tuple[RankerWorkspace, WorkTree]:
    """A ranker loop with everything in the work tree, committed or not."""
    from hillclimb.ranker.workspace import RankerWorkspace

    files = WorkTree(repo().root)
    return RankerWorkspace(read_config(files).ranker_loop(loop_name), files), files


def agent_on_disk(loop_name: str | None) -> tuple[AgentWorkspace, WorkTree]:
    from hillclimb.agent.workspace import AgentWorkspace

    files = WorkTree(repo().root)
    return AgentWorkspace(read_config(files).agent_loop(loop_name), files), files


def read_runs(paths: Sequence[Path], *, with_subagents: bool = False) -> list[Run]:
    """The runs in the files and folders named on the command line."""
    from hillclimb.agent.runs import read, sources
    from hillclimb.cli.output import warn

    return read(map(read_argument, sources.expand(paths, with_subagents=with_subagents, warn=warn)))


def own_runs(here: Repo) -> list[Run]:
    """This person's sessions for the repository."""
    from hillclimb.agent.runs import local
    from hillclimb.cli.output import warn

    runs, warnings = local.read(here)
    warn(warnings)
    if not runs:
        places = " or ".join(map(str, local.folders()))
        fix = "Name the files or folders that hold runs"
        fix += "." if is_configured() else ", or set up a loop with `hillclimb init`."
        raise InputError(
            str(here.root), f"no {'readable ' * bool(warnings)}session in {places} began in this repository", fix
        )
    return runs


def read_argument(file: Path) -> tuple[str, bytes]:
    """A file named on the command line, and what to call it in messages."""
    if str(file) != "-":
        return str(file), read_file(file, str(file))
    data = sys.stdin.buffer.read(MAX_BYTES + 1)  # a pipe may have no end
    if len(data) > MAX_BYTES:
        raise InputError("stdin", f"the input is over the limit of {MAX_BYTES >> 20} MiB", "Send it in several parts.")
    return "stdin", data
