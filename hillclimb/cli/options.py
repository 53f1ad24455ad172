"""Options and arguments that many commands share, and what the shell offers for them on Tab.

Where the repository cannot be read, Tab offers nothing and prints no error.
"""

import re
from functools import partial
from pathlib import Path

import click

from hillclimb.errors import AbortError, InputError


def loop_names(_context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    from hillclimb.cli import context

    try:
        names = context.config_on_disk().loops
    except (InputError, AbortError):
        return []
    return [name for name in names if name.startswith(start)]


def run_ids(command: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    from hillclimb.cli import context

    try:
        space, _ = context.agent_on_disk(command.params.get("loop_name"))
        ids = [run.id for run in space.recorded]
    except (InputError, AbortError):
        return []
    # These land on a command line, and a trace may say anything.
    return [id for id in ids if id.startswith(start) and re.fullmatch(r"\w[\w.-]*", id)]


def proposal_ids(command: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    from hillclimb.change import ID
    from hillclimb.cli import context
    from hillclimb.ledger.store import Ledger
    from hillclimb.proposals.status import in_this_clone

    try:
        base = context.head()
        statuses = in_this_clone(base, Ledger(base.repo).history, command.params.get("loop_name"))
    except (InputError, AbortError):
        return []
    # These land on a command line, and anyone who can push can write to the ledger.
    return [status.id for status in reversed(statuses) if status.id.startswith(start) and re.fullmatch(ID, status.id)]


def nonblank(_context: click.Context, _parameter: click.Parameter, text: str | None) -> str | None:
    return (text or "").strip() or None


_loop = partial(click.option, "--loop", "loop_name", metavar="NAME", shell_complete=loop_names)

loop = _loop(help="The loop. Optional when there is only one.")
loops = _loop(help="Only this loop.")
json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
shared = click.option("--pr", is_flag=True, help="Use the ledger on the remote, as the scheduled pass does.")
paths = click.argument("paths", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path, allow_dash=True))
outcome = click.option("--outcome", type=click.Choice(["pass", "fail"]), help="Your verdict on the work.")


mine = click.option("--mine", is_flag=True, help="Read your own Claude Code and Codex sessions for this repository.")


def command(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    import shlex

    try:
        shlex.split(value or "")
    except ValueError as error:
        raise click.BadParameter(f"this is not a command ({error}).") from None
    return nonblank(ctx, param, value)
