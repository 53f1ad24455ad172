"""`lessons`."""

import sys

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, warn
from hillclimb.errors import InputError


@click.command(short_help="Print the lessons for one run, some withheld at random.")
@click.option(
    "--run", "run_id", metavar="ID", help="The id that the run's trace will have. Without it, none is withheld."
)
@options.loop
@options.json
def lessons(run_id: str | None, loop_name: str | None, as_json: bool) -> None:
    """Print the committed lessons file for a run, with each lesson on probation withheld half of the time.

    The choice follows from the id alone, so that `hillclimb audit` can compare the two arms later.

    \b
      hillclimb lessons --run "$RUN_ID" > "$TMPDIR/lessons.md"
    """
    from hillclimb.agent.lessons.audit import Audit
    from hillclimb.agent.lessons.entries import without
    from hillclimb.agent.lessons.withholding import is_withheld
    from hillclimb.agent.study import Study
    from hillclimb.cli import context
    from hillclimb.readiness import unread

    if run_id is not None and not run_id.strip():  # an unset variable would silently give every run all the lessons
        raise InputError("--run", "the id is empty", "Give the id that the run's trace will have.")
    base = context.head()
    loop = base.config.agent_loop(loop_name)
    if loop.lessons is None:
        raise InputError(loop.place(), f"the loop {loop.name} has no lessons file", "Name one with `lessons:`.")
    audit = Audit(Study(base, loop))
    withheld = [lesson for lesson in audit.with_verdict("undecided") if run_id and is_withheld(lesson.id, run_id)]
    text = without(audit.study.harness[loop.lessons], [lesson.entry for lesson in withheld])
    warn(unread(base.uncommitted([loop.lessons])))
    if as_json:
        emit({"run": run_id, "text": text, "withheld": [{"id": it.id, "text": it.entry.text} for it in withheld]})
    else:
        sys.stdout.write(text)  # as it is: a person merged it, and an agent is to read it


COMMANDS = (lessons,)
