"""Commands that set a repository up."""

from __future__ import annotations

import sys

import click

from hillclimb.cli import options
from hillclimb.cli.importing import import_traces
from hillclimb.cli.output import emit, headline, say, warn
from hillclimb.text.escape import one_line

HEADING = "Set up"


@click.command()
@click.option("--loop", "loop_name", metavar="NAME", help="What to call the loop.")
@click.option("--traces", metavar="PATTERN", multiple=True, help="The traces, from the repository's root. Repeatable.")
@click.option("--select", metavar="JQ", help="A jq program from the traces' own shape to items.")
@click.option("--ranker", metavar="FILE", help="A YAML file, which is made if missing, or FILE.py:FUNCTION.")
@click.option("--run", metavar="COMMAND", callback=options.command, help="A program that sorts, in place of --ranker.")
@click.option("--arg", "args", metavar="FIELD", multiple=True, help="A field to call the function with. Repeatable.")
@click.option("--keywords", metavar="PATH", help="The file, or FILE.py:NAME, that holds the classifier's keywords.")
@click.option("--no-trial", is_flag=True, help="Run none of your code, and so leave `args` and `keywords` to you.")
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
    run: str | None,
    args: tuple[str, ...],
    keywords: str | None,
    catch_all: str | None,
    no_trial: bool,
    harness: tuple[str, ...],
    lessons: str | None,
    pinned: str | None,
    as_json: bool,
) -> None:
    """Write a configuration and a workflow for this repository.

    Looks for a ranker and its traces, and for an agent's harness and runs; each option replaces a guess.
    Tries your classifier in a throwaway copy, with no secrets. Overwrites nothing, and switches on nothing
    that costs money.
    """
    from hillclimb.cli import context
    from hillclimb.commands.init import init, workflow
    from hillclimb.commands.init.draft import Choices

    choices = Choices(loop_name, traces, select, ranker, catch_all, harness, lessons, run, args, keywords, not no_trial)
    report = init(context.repo(), choices, workflow.parse_source(pinned) if pinned else workflow.installed_source())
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


@click.command(short_help="Say whether there is enough to learn from.")
@options.loops
@options.json
def ready(loop_name: str | None, as_json: bool) -> None:
    """Say whether there is enough to learn from, and what is missing."""
    from hillclimb.cli import context
    from hillclimb.climb.loops import open_loops

    session = context.session()
    loops = open_loops(session.base, loop_name)
    answered = {loop.config.name: loop.readiness(session.ledger.history) for loop in loops}
    warn(warning for loop in loops for warning in loop.warnings())
    if as_json:
        reports = [
            {"loop": name, "ready": readiness.ready, "missing": readiness.missing, "questions": readiness.answers}
            | {"look_first": [{"id": i.id, "title": i.title, "text": i.text} for i in readiness.look_first]}
            for name, readiness in answered.items()
        ]
        emit({"loops": reports})
        return
    for name, readiness in answered.items():
        headline(name, "ready" if readiness.ready else "not-ready", "green" if readiness.ready else "yellow")
        for answer in readiness.answers:
            say(f"  {'yes' if answer.ok else 'NO '}  {answer.question} {answer.detail}.")
            if answer.fix:
                say(f"       {answer.fix}")
        if readiness.look_first:
            say("\n  Look at these first:")
        for item in readiness.look_first:
            say(f"    {one_line(item.id, 40)}  {one_line(': '.join(filter(None, (item.title, item.text))), 150)}")


@click.command(short_help="Check the set-up, and say what to change.")
@options.loops
@click.option(
    "--judge",
    is_flag=True,
    help="Test the eval on changes whose effect is known, and the checks that a model answers. This spends.",
)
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


COMMANDS = (init, import_traces, ready, doctor)
