"""`init`."""

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, say, warn
from hillclimb.text.escape import one_line


@click.command()
@click.option("--loop", "loop_name", metavar="NAME", help="What to call the loop.")
@click.option("--traces", metavar="PATTERN", multiple=True, help="The traces, from the repository's root. Repeatable.")
@click.option("--select", metavar="JQ", help="A jq program from the traces' own shape to items.")
@click.option("--ranker", metavar="FILE", help="A YAML file, which is made if missing, or FILE.py:FUNCTION.")
@click.option("--catch-all", metavar="BUCKET", help="The bucket for items that no rule matches.")
@click.option("--harness", metavar="PATH", multiple=True, help="A file or pattern that steers an agent. Repeatable.")
@click.option(
    "--lessons",
    metavar="[FILE]",
    is_flag=False,
    flag_value="LESSONS.md",
    help="Keep an agent's lessons in this file, which is made if missing. By default, LESSONS.md.",
)
@click.option(
    "--source",
    "pinned",
    metavar="REPO@COMMIT",
    help="Where the workflow gets hillclimb: OWNER/REPO or a git URL, and a full commit hash. "
    "By default, where this copy was installed from.",
)
@options.json
def init(
    loop_name: str | None,
    traces: tuple[str, ...],
    select: str | None,
    ranker: str | None,
    catch_all: str | None,
    harness: tuple[str, ...],
    lessons: str | None,
    pinned: str | None,
    as_json: bool,
) -> None:
    """Write a configuration and a workflow for this repository.

    Looks for a ranker and its traces, and for an agent's harness and runs; each option replaces a guess.
    Runs none of your code, overwrites nothing, and switches on nothing that costs money.
    """
    from hillclimb.cli import context
    from hillclimb.commands import init as init_module
    from hillclimb.commands.init import workflow
    from hillclimb.commands.init.draft import Choices

    choices = Choices(loop_name, traces, select, ranker, catch_all, harness, lessons)
    report = init_module.init(
        context.repo(), choices, workflow.parse_source(pinned) if pinned else workflow.installed_source()
    )
    warn(report.warnings)
    if pinned and not report.source:
        warn(["The workflow exists, so --source was not used. Delete it and run `hillclimb init` again."])
    if as_json:
        emit(report)
        return
    sections = {
        "Found": [*report.found, *([f"hillclimb's source: {report.source}"] if report.source else [])],
        "Wrote": report.written,
        "Kept": report.kept,
        "Next": [f"{number}. {step}" for number, step in enumerate(report.next, 1)],
    }
    for heading, lines in sections.items():
        if lines:
            say("\n  ".join([heading, *map(one_line, lines)]))


COMMANDS = (init,)
