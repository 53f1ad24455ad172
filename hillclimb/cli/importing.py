"""`import`: issues and spreadsheets for a ranker loop, and runs and their outcomes for an agent loop."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click
from click.core import ParameterSource

from hillclimb.cli import options
from hillclimb.cli.output import note
from hillclimb.errors import AbortError, InputError

if TYPE_CHECKING:
    from hillclimb.ranker.importing.numbers import DecimalMark
    from hillclimb.ranker.importing.rows import DateOrder

_SHEETS = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_OPTIONS_FOR = {
    "issues": ("since",),
    "a spreadsheet": ("columns", "date_order", "decimal", "encoding"),
    "runs": ("task_id", "outcome", "hook", "mine", "push", "full", "days"),
    "outcomes": ("outcomes", "columns", "encoding", "judged_by", "pass_at", "skip_unmatched"),
}


class _HookCommand(click.Command):
    """Claude Code takes status 2 from a hook as an order to keep working, so under --hook an error exits with 1.

    With --push too it exits with 0, since sharing a session is never worth a notice to the agent.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_hook = "--hook" in args
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise click.ClickException(error.format_message()) if is_hook else error from None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, AbortError, OSError, click.UsageError) as error:
            if not ctx.params["hook"]:
                raise
            note(f"error: {error}")
            ctx.exit(0 if ctx.params["push"] else 1)


def _encoding(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    try:
        if name is not None:
            "a".encode(name)  # unlike a look-up, this refuses codecs that are not for text
    except (LookupError, ValueError):
        usual = "cp1252 (Western), cp1250 (Central European), cp1251 (Cyrillic) or cp932 (Japanese)"
        raise click.BadParameter(f"there is no encoding {name!r}. Windows has, for example, {usual}.") from None
    return name


def _finite(ctx: click.Context, param: click.Parameter, number: float | None) -> float | None:
    if number is not None and not math.isfinite(number):
        raise click.BadParameter("give a number, such as 0.8.")
    return number


@click.command("import", cls=_HookCommand, short_help="Bring in issues, a spreadsheet, an agent's runs or outcomes.")
@options.paths
@options.loop
@click.option("--since", metavar="DATE", help="Read the issues updated from this date on.")
@click.option(
    "--column",
    "columns",
    metavar="FIELD=NAME",
    multiple=True,
    help="The spreadsheet's column for id, title, text, human, bucket, because, at or one of the loop's `fields`. "
    "With --outcomes, for run, task, trial, outcome, score, because or judged_by. Repeatable.",
)
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How the spreadsheet writes 01/02/03.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="The spreadsheet's decimal mark, for 1,234.")
@click.option(
    "--encoding", metavar="NAME", callback=_encoding, help="The spreadsheet's encoding, such as cp1252, if not Unicode."
)
@click.option(
    "--task", "task_id", metavar="ID", callback=options.nonblank, help="The eval task that these are runs of."
)
@options.outcome
@click.option("--outcomes", is_flag=True, help="The files are CSV or JSON Lines that say how the loop's runs ended.")
@click.option(
    "--judged-by", metavar="NAME", callback=options.nonblank, help="Who gave all the outcomes, such as tests or person."
)
@click.option("--pass-at", metavar="SCORE", type=float, callback=_finite, help="The lowest score that is a pass.")
@click.option("--skip-unmatched", is_flag=True, help="Leave out the outcomes of runs that the loop does not have.")
@click.option("--hook", is_flag=True, help="Import the session named on stdin by a Claude Code hook.")
@click.option("--mine", is_flag=True, help="Import your own Claude Code and Codex sessions for this repository.")
@click.option("--push", is_flag=True, help="Store the runs on the branch hillclimb-traces, and push it.")
@click.option("--full", is_flag=True, help="With --push, also keep file contents and successful output.")
@click.option(
    "--drop-older-than",
    "days",
    metavar="DAYS",
    type=click.IntRange(1, 36_500),
    help="With --push, remove older runs from that branch and from its history.",
)
@click.option("--dry-run", is_flag=True, help="Show what would be stored and removed, and write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def import_traces(
    paths: tuple[Path, ...],
    loop_name: str | None,
    since: str | None,
    columns: tuple[str, ...],
    date_order: "DateOrder | None",
    decimal: "DecimalMark | None",
    encoding: str | None,
    task_id: str | None,
    outcome: Literal["pass", "fail"] | None,
    outcomes: bool,
    judged_by: str | None,
    pass_at: float | None,
    skip_unmatched: bool,
    hook: bool,
    mine: bool,
    push: bool,
    full: bool,
    days: int | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Store a redacted copy of what is new, as traces. It is safe to repeat.

    A ranker loop takes `github`, for the repository's issues, or a spreadsheet's export.
    An agent loop takes runs, from files or folders (- is stdin), and then a table of their outcomes.

    \b
      hillclimb import github
      hillclimb import tickets.csv --column human=Team
      hillclimb import session.jsonl --outcome fail --dry-run
      hillclimb import --mine --push
      hillclimb import --outcomes results.csv --judged-by tests
    """
    if outcomes and not paths:
        raise click.UsageError("--outcomes needs a CSV or JSON Lines file, or - for stdin.")
    if hook and set(paths) - {Path("-")}:
        raise click.UsageError("--hook reads stdin, and takes no file.")
    if mine and (hook or paths):
        raise click.UsageError("--mine finds the sessions itself, and takes no file and no --hook.")
    if (full or days) and not push:
        raise click.UsageError("--full and --drop-older-than go with --push.")
    if not (hook or paths or mine or push):
        raise click.UsageError("Name `github`, a file or a folder, or - for stdin; or give --mine.")
    source = "outcomes" if outcomes else "runs"
    if paths and not (hook or outcomes):
        source = _source(paths, loop_name, has_columns=bool(columns))
    _refuse_other_options(source)
    if source == "outcomes":
        from hillclimb.agent.runs.outcomes.table import Reading
        from hillclimb.cli.import_outcomes import import_outcomes

        how = Reading(columns, encoding, judged_by, pass_at, skip_unmatched)
        import_outcomes(paths, loop_name, how, dry_run=dry_run, as_json=as_json)
        return
    if source == "runs":
        from hillclimb.cli.import_runs import Request, import_runs

        import_runs(Request(paths, loop_name, task_id, outcome, hook, mine, push, full, days, dry_run, as_json))
        return
    from hillclimb.cli import import_items
    from hillclimb.ranker.importing.run import SheetOptions

    if source == "issues":
        import_items.import_issues(loop_name, since, dry_run=dry_run, as_json=as_json)
    else:
        reading = SheetOptions(columns, date_order, decimal, encoding)
        import_items.import_sheets(paths, loop_name, reading, dry_run=dry_run, as_json=as_json)


def _source(paths: tuple[Path, ...], loop_name: str | None, *, has_columns: bool) -> str:
    from hillclimb.cli import context
    from hillclimb.config import RankerConfig

    if paths == (Path("github"),):
        return "issues"
    config = context.config_on_disk()
    loops = [config.loop(loop_name)] if loop_name else config.loops.values()
    if has_columns or any(path.suffix.lower() in _SHEETS for path in paths):
        return "a spreadsheet" if any(isinstance(loop, RankerConfig) for loop in loops) else "outcomes"
    if not all(isinstance(loop, RankerConfig) for loop in loops):
        return "runs"
    for path in paths:
        if path.is_dir() or path.suffix.lower() not in ("", ".txt"):
            fix = "Commit items in JSON among its `traces`, or sort new ones with `hillclimb rank FILE --record`."
            raise InputError(str(path), "a ranker loop imports only `github`, or a spreadsheet saved as .csv", fix)
    return "a spreadsheet"


def _refuse_other_options(source: str) -> None:
    ctx = click.get_current_context()
    meant_for = {name: other for other, names in reversed(_OPTIONS_FOR.items()) for name in names}
    for option in ctx.command.params:
        name = option.name or ""
        is_foreign = name in meant_for and name not in _OPTIONS_FOR[source]
        if is_foreign and ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            fix = " Add --outcomes." * (meant_for[name] == "outcomes" and source != "issues")
            raise click.UsageError(f"{option.opts[0]} is for importing {meant_for[name]}, not {source}.{fix}")
