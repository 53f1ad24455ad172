"""`doctor`."""

import sys

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, say


@click.command(short_help="Check the set-up, and say what to change.")
@options.loops
@click.option("--judge", is_flag=True, help="Test the eval instead, on three controls. Spends up to `max_runs`.")
@click.option("--dry-run", is_flag=True, help="With --judge, print the most that it would cost.")
@options.json
def doctor(loop_name: str | None, judge: bool, dry_run: bool, as_json: bool) -> None:
    """Check the configuration, the traces, the token and the repository's settings.

    Exits with status 1 if a check fails. Set GITHUB_TOKEN to include GitHub.
    """
    from hillclimb.cli import context
    from hillclimb.commands.doctor import examine, examine_judge

    checks = list(
        examine_judge(context.session(dry_run=dry_run), loop_name) if judge else examine(context.repo(), loop_name)
    )
    ok = all(check.state != "fail" for check in checks)
    if as_json:
        emit({"ok": ok, "checks": checks})
    else:
        for check in checks:
            say(f"{check.state:8}{check.name}: {check.detail}")
            if check.fix:
                say(f"{'':8}{check.fix}")
    sys.exit(0 if ok else 1)


COMMANDS = (doctor,)
