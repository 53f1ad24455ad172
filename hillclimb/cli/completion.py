"""What the shell offers on Tab. Where the repository cannot be read it offers nothing, and prints no error."""

import re

import click

from hillclimb.errors import AbortError, InputError


def loop_names(_context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    from pathlib import Path

    from hillclimb.base import read_config
    from hillclimb.services.git.files import WorkTree
    from hillclimb.services.git.repo import Repo

    try:
        names = read_config(WorkTree(Repo.discover(Path.cwd()).root)).loops
    except (InputError, AbortError):
        return []
    return [name for name in names if name.startswith(start)]


def run_ids(command: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    from hillclimb.cli.run_arguments import on_disk

    try:
        _, space, _ = on_disk(command.params.get("loop_name"))
        ids = [run.id for run in space.recorded]
    except (InputError, AbortError):
        return []
    # These land on a command line, and a trace may say anything.
    return [id for id in ids if id.startswith(start) and re.fullmatch(r"\w[\w.-]*", id)]


def proposal_ids(command: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    from hillclimb.change import ID
    from hillclimb.cli import context
    from hillclimb.ledger.store import Ledger
    from hillclimb.proposals import status

    try:
        base = context.head()
        statuses = status.in_this_clone(base, Ledger(base.repo).history, command.params.get("loop_name"))
    except (InputError, AbortError):
        return []
    # These land on a command line, and anyone who can push can write to the ledger.
    return [status.id for status in reversed(statuses) if status.id.startswith(start) and re.fullmatch(ID, status.id)]
