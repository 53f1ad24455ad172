"""`import`: issues and spreadsheets for a ranker loop, and runs for an agent loop."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click
from click.core import ParameterSource

from hillclimb.cli import options
from hillclimb.cli.output import emit, note, say
from hillclimb.cli.runs import facts
from hillclimb.errors import InputError
from hillclimb.text import count
from hillclimb.text.escape import one_line

if TYPE_CHECKING:
    from hillclimb.agent.runs.importing import Copy
    from hillclimb.ranker.importing.sheet import DateOrder

_SHEETS = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_OPTIONS_FOR = {
    "issues": ("since",),
    "a spreadsheet": ("columns", "date_order"),
    "runs": ("task_id", "outcome", "hook"),
}


class _HookCommand(click.Command):
    """Claude Code takes status 2 from a hook as an order to keep working, so under --hook an error exits with 1."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_hook = "--hook" in args
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise click.ClickException(error.format_message()) if is_hook else error from None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, click.UsageError) as error:
            if not ctx.params["hook"]:
                raise
            note(f"error: {error}")
            ctx.exit(1)


@click.command("import", cls=_HookCommand, short_help="Bring in issues, a spreadsheet or an agent's runs as traces.")
@options.paths
@options.loop
@click.option("--since", metavar="DATE", help="Read the issues updated from this date on.")
@click.option(
    "--column",
    "columns",
    metavar="FIELD=NAME",
    multiple=True,
    help="The spreadsheet's column for id, title, text, human, bucket, because or at. Repeatable.",
)
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How the spreadsheet writes 01/02/03.")
@click.option(
    "--task", "task_id", metavar="ID", callback=options.nonblank, help="The eval task that these are runs of."
)
@options.outcome
@click.option("--hook", is_flag=True, help="Import the session named on stdin by a Claude Code hook.")
@click.option("--dry-run", is_flag=True, help="Show what would be stored and removed, and write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def import_traces(
    paths: tuple[Path, ...],
    loop_name: str | None,
    since: str | None,
    columns: tuple[str, ...],
    date_order: "DateOrder | None",
    task_id: str | None,
    outcome: Literal["pass", "fail"] | None,
    hook: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Store a redacted copy of what is new, as traces. It is safe to repeat.

    A ranker loop takes `github`, for the repository's issues, or a spreadsheet's export.
    An agent loop takes runs, from files or folders (- is stdin).

    \b
      hillclimb import github
      hillclimb import tickets.csv --column human=Team
      hillclimb import session.jsonl --outcome fail --dry-run
    """
    if hook and set(paths) - {Path("-")}:
        raise click.UsageError("--hook reads stdin, and takes no file.")
    if not hook and not paths:
        raise click.UsageError("Name `github`, a file or a folder, or - for stdin.")
    source = "runs" if hook else _source(paths, loop_name, has_columns=bool(columns))
    _refuse_other_options(source)
    if source == "runs":
        _import_runs(None if hook else paths, loop_name, task_id, outcome, dry_run=dry_run, as_json=as_json)
        return
    from hillclimb.cli import import_items

    if source == "issues":
        import_items.import_issues(loop_name, since, dry_run=dry_run, as_json=as_json)
    else:
        import_items.import_sheets(paths, loop_name, columns, date_order, dry_run=dry_run, as_json=as_json)


def _source(paths: tuple[Path, ...], loop_name: str | None, *, has_columns: bool) -> str:
    from hillclimb.cli import context
    from hillclimb.config import RankerConfig

    if paths == (Path("github"),):
        return "issues"
    if has_columns or any(path.suffix.lower() in _SHEETS for path in paths):
        return "a spreadsheet"
    config = context.config_on_disk()
    loops = [config.loop(loop_name)] if loop_name else config.loops.values()
    if not all(isinstance(loop, RankerConfig) for loop in loops):
        return "runs"
    for path in paths:
        if path.is_dir() or path.suffix.lower() not in ("", ".txt"):
            fix = "Commit items in JSON among its `traces`, or sort new ones with `hillclimb rank FILE --record`."
            raise InputError(str(path), "a ranker loop imports only `github`, or a spreadsheet saved as .csv", fix)
    return "a spreadsheet"


def _refuse_other_options(source: str) -> None:
    ctx = click.get_current_context()
    meant_for = {name: other for other, names in _OPTIONS_FOR.items() if other != source for name in names}
    for option in ctx.command.params:
        if option.name in meant_for and ctx.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} is for importing {meant_for[option.name]}, not {source}.")


def _import_runs(
    paths: tuple[Path, ...] | None,
    loop_name: str | None,
    task_id: str | None,
    outcome: Literal["pass", "fail"] | None,
    *,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Without paths, the session that a hook names on stdin."""
    from hillclimb.agent.runs import importing, read, sources
    from hillclimb.cli import context

    space, files = context.agent_on_disk(loop_name)
    given = (
        context.read_runs(paths, with_subagents=True) if paths else read(sources.named_by_hook(sys.stdin.buffer.read()))
    )
    copies = list(importing.plan_import(space, given, task=task_id, outcome=outcome))
    for copy in copies:
        if not dry_run:
            importing.store(files, copy)
        _report(copy, dry_run=dry_run, as_json=as_json)
    changed = sum(copy.state != "unchanged" for copy in copies)
    if not changed:
        note("Nothing is new." if copies else "These files hold no run.")
    elif dry_run:
        note(f"Would store {count(changed, 'run')}. Nothing was written.")
    else:
        note(f"Stored {count(changed, 'run')}. Redaction can miss a secret, so read what you commit.")


def _report(copy: "Copy", *, dry_run: bool, as_json: bool) -> None:
    from hillclimb.agent.runs.formats import native

    run = copy.run
    if as_json:
        preview = {"stored": json.loads(native.dump(run))} if dry_run else {}
        emit(facts(run) | {"state": copy.state, "removed": dict(copy.removed)} | preview)
        return
    say(f"{one_line(run.id, 80)}: {copy.state}, {count(len(run.steps), 'step')} in {run.path}")
    if copy.removed and copy.state != "unchanged":
        say("  removed or clipped: " + ", ".join(f"{kind} ({number:,})" for kind, number in copy.removed.most_common()))
    if dry_run and copy.state != "unchanged":
        say(native.dump(run).decode())
