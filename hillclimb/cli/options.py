"""Options that many commands share."""

import click

loop = click.option("--loop", "loop_name", metavar="NAME", help="The loop. Optional when there is only one.")
loops = click.option("--loop", "loop_name", metavar="NAME", help="Only this loop.")
json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
shared = click.option("--pr", is_flag=True, help="Use the ledger on the remote, as the scheduled pass does.")
