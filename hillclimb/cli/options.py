"""Options that many commands share."""

from functools import partial

import click

from hillclimb.cli import completion

_loop = partial(click.option, "--loop", "loop_name", metavar="NAME", shell_complete=completion.loop_names)

loop = _loop(help="The loop. Optional when there is only one.")
loops = _loop(help="Only this loop.")
json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
shared = click.option("--pr", is_flag=True, help="Use the ledger on the remote, as the scheduled pass does.")
