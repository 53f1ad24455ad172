"""`report`."""

from pathlib import Path

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, say, warn


@click.command(short_help="Write an HTML page on how the loops have fared.")
@options.loops
@click.option(
    "-o",
    "--output",
    "file",
    type=click.Path(path_type=Path, dir_okay=False),
    default="hillclimb-report.html",
    show_default=True,
    help="Where to write it. Only an earlier report is overwritten.",
)
@click.option("--all", "everything", is_flag=True, help="Make every item searchable, however large the page grows.")
@options.json
def report(loop_name: str | None, file: Path, everything: bool, as_json: bool) -> None:
    """Write one self-contained HTML page: trends, proposals and how they held up, findings, spend, and a search.

    It shows what is committed, with secrets redacted, and works offline.
    """
    from hillclimb.cli import context
    from hillclimb.commands import report as reports

    if file == Path("-"):
        raise click.UsageError("--output takes a file's name. The page is not written to stdout.")
    reports.check_target(file)  # before the long part
    session = context.session()
    contents = reports.gather(session, loop_name)
    reports.save(file, reports.render(contents, everything=everything))
    warn(session.warnings)
    if as_json:
        emit({"path": str(file), "loops": [loop.state.loop for loop in contents.loops]})
    else:
        say(f"Wrote {file}. Open it in a browser: {file.resolve().as_uri()}")


COMMANDS = (report,)
