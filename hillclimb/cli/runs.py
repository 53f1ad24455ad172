"""`runs`, `feedback` and `task`, which work on the files as they are on disk."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hillclimb.cli import completion, options
from hillclimb.cli.importing import import_traces
from hillclimb.cli.output import emit, note, say, table, warn
from hillclimb.cli.run_arguments import (
    COUNTS,
    Verdict,
    facts,
    nonblank,
    on_disk,
    outcome_option,
    paths_argument,
    read_arguments,
)
from hillclimb.text import count
from hillclimb.text.escape import one_line

if TYPE_CHECKING:
    from hillclimb.agent.runs import Run

_run = click.argument("run_id", metavar="RUN", shell_complete=completion.run_ids)


@click.command(short_help="List agent runs, from files or from the loop's traces.")
@paths_argument
@options.loop
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def runs(paths: tuple[Path, ...], loop_name: str | None, as_json: bool) -> None:
    """List the runs in these files or folders (- is stdin), or else the loop's.

    \b
      hillclimb runs
      hillclimb runs --json ~/.codex/sessions
    """
    from hillclimb.agent.runs import read

    if paths:
        found, where = read(read_arguments(paths)), "these files"
    else:
        _, space, _ = on_disk(loop_name)
        found, where = space.runs, ", ".join(space.config.traces)
        warn(space.warnings())
    if as_json:
        emit(*map(facts, found))
    elif found:
        table(["id", "outcome", "calls", "errors", "tokens in", "tokens out", "request"], map(_cells, found))
        outcomes = Counter(run.outcome for run in found)
        verdicts = f"{outcomes['pass']:,} passed, {outcomes['fail']:,} failed, {outcomes[None]:,} with no outcome"
        note(f"{count(len(found), 'run')}: {verdicts}.")
    if not found:
        note(f"No run is recorded in {where}." + ("" if paths else " Add one with `hillclimb import FILE`."))


@click.command(short_help="Record your verdict on a run, or a complaint.")
@_run
@options.loop
@outcome_option
@click.option("--pass", "passed", is_flag=True, help="The same as --outcome pass.")
@click.option("--fail", "failed", is_flag=True, help="The same as --outcome fail.")
@click.option("--because", metavar="TEXT", help="What went wrong.")
@options.json
def feedback(
    run_id: str,
    loop_name: str | None,
    outcome: Verdict | None,
    passed: bool,
    failed: bool,
    because: str | None,
    as_json: bool,
) -> None:
    """Record your verdict on a run, or a complaint, for you to commit. RUN is its id, or the start of it.

    \b
      hillclimb feedback 8a2518dd --fail --because "It never ran the tests."
    """
    from hillclimb.agent.runs.feedback import record_feedback
    from hillclimb.text.redaction import redact_value

    if (passed or outcome == "pass") and (failed or outcome == "fail"):
        raise click.UsageError("A run cannot both pass and fail.")
    outcome = "pass" if passed else "fail" if failed else outcome
    if not (because := nonblank(because)) and not outcome:
        raise click.UsageError("Give --pass, --fail or --because.")
    _, space, files = on_disk(loop_name)
    run = space.run(run_id)
    path = record_feedback(space.config, files, run, outcome=outcome, because=because)
    if as_json:
        emit({"run": run.id, "outcome": outcome, "because": redact_value(because), "path": path})
    else:
        say(f"{one_line(run.id, 80)}: {outcome or 'complaint recorded'}. Commit {path}")


@click.command(short_help="Turn a run into an eval task, for you to commit.")
@_run
@options.loop
@click.option("--id", "task_id", metavar="ID", help="The task's id. By default the run's task, or else its id.")
@click.option("--expect", metavar="TEXT", help='The right answer, or {"pattern": ...} or {"rubric": ...} as JSON.')
@options.json
def task(run_id: str, loop_name: str | None, task_id: str | None, expect: str | None, as_json: bool) -> None:
    """Add a run's first request to the eval's tasks, or print the task where the loop has no eval.

    \b
      hillclimb task 8a2518dd --id search-button
    """
    from hillclimb.agent.eval import tasks
    from hillclimb.agent.runs.feedback import record_feedback

    _, space, files = on_disk(loop_name)
    run, settings = space.run(run_id), space.config.eval
    new = tasks.task_from(run, nonblank(task_id), _expectation(expect))
    if settings is None:
        emit(new)
        note(f"`{space.config.name}` has no eval, so nothing was written.")
        return
    added = tasks.append_task(files, settings.tasks, new, run)
    written = [settings.tasks] if added else []
    if run.task != new["id"]:
        written.append(record_feedback(space.config, files, run, task=new["id"]))
    if added and settings.run is None and expect is None:
        warn([f"The built-in eval needs an `expect`. Add one to this task in {settings.tasks}."])
    if as_json:
        emit(new | {"added": added, "written": written})
    else:
        state = "added" if added else f"already in {settings.tasks}, and left as it is"
        say(f"{one_line(new['id'], 80)}: {state}." + (f" Commit {' and '.join(written)}" if written else ""))


def _expectation(text: str | None) -> Any:
    """Any other JSON is an exact answer, like any other text."""
    try:
        value = json.loads(text or "")
    except ValueError:
        return text
    return value if isinstance(value, dict) and value.keys() & {"pattern", "rubric"} else text


def _cells(run: "Run") -> list[str]:
    from hillclimb.text.redaction import redact

    numbers = ("" if (number := getattr(run, name)) is None else f"{number:,}" for name in COUNTS)
    return [run.id, run.outcome or "", *numbers, one_line(redact(run.request), 60)]


COMMANDS = (runs, import_traces, feedback, task)
