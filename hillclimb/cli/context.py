"""Open the repository that a command was run in."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from hillclimb.base import Base, read_config
from hillclimb.decoding import MAX_BYTES
from hillclimb.errors import InputError
from hillclimb.services.files import WorkTree, read_file
from hillclimb.services.git import Repo
from hillclimb.types import Proposer

if TYPE_CHECKING:
    from hillclimb.publish.offers import Offer
    from hillclimb.ranker.workspace import Workspace
    from hillclimb.steps.session import Session


def repo() -> Repo:
    return Repo.discover(Path.cwd())


def head() -> Base:
    here = repo()
    return Base(here, here.head())


def session(*, pr: bool = False, dry_run: bool = False, proposer: Proposer = "any") -> Session:
    from hillclimb.steps.session import Session

    return Session(repo(), pr=pr, dry_run=dry_run, proposer=proposer)


def offer(wanted: str | None, loop_name: str | None) -> tuple[Base, Offer]:
    from hillclimb.ledger.store import Ledger
    from hillclimb.publish import catalogue

    base = head()
    return base, catalogue.find(catalogue.everything(base, Ledger(base.repo).history, loop_name), wanted)


def on_disk(loop_name: str | None) -> tuple[Workspace, WorkTree]:
    """A ranker loop with everything in the work tree, committed or not."""
    from hillclimb.ranker.workspace import Workspace

    files = WorkTree(repo().root)
    return Workspace(read_config(files).ranker_loop(loop_name), files), files


def read_argument(file: Path) -> tuple[str, bytes]:
    """A file named on the command line, and what to call it in messages."""
    if str(file) != "-":
        return str(file), read_file(file, str(file))
    data = sys.stdin.buffer.read(MAX_BYTES + 1)  # a pipe may have no end
    if len(data) > MAX_BYTES:
        raise InputError("stdin", f"the input is over the limit of {MAX_BYTES >> 20} MiB", "Send it in several parts.")
    return "stdin", data
