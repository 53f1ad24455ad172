"""Commands on an agent loop's runs."""

from __future__ import annotations

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, note, say, table, warn
from hillclimb.errors import InputError
from hillclimb.text import count
from hillclimb.text.escape import one_line

if TYPE_CHECKING:
    from hillclimb.agent.propose.interview import Interview
    from hillclimb.agent.runs import Run

HEADING = "Work with an agent's runs"

_COUNTS = ("tool_calls", "tool_errors", "input_tokens", "output_tokens")
_FACTS = (
    "id",
    *_COUNTS,
    "outcome",
    "judged_by",
    "score",
    "status",
    "task",
    "at",
    "format",
    "path",
    "harness",
    "complaints",
    "continues",
)
_AROUND = 3
_run = click.argument("run_id", metavar="RUN", shell_complete=options.run_ids)


@click.command(short_help="List agent runs, from files or from the loop's traces.")
@options.paths
@options.loop
@options.mine
@click.option(
    "--run",
    "run_id",
    metavar="RUN",
    shell_complete=options.run_ids,
    help="Show this run's steps. Give its id, or the start of it.",
)
@click.option(
    "--step", type=click.IntRange(1), metavar="N", help="With --run, show this step in full, and those around it."
)
@click.option(
    "--around",
    type=click.IntRange(0),
    metavar="N",
    help="With --step, how many steps to show on each side. By default 3.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def runs(
    paths: tuple[Path, ...],
    loop_name: str | None,
    mine: bool,
    run_id: str | None,
    step: int | None,
    around: int | None,
    as_json: bool,
) -> None:
    """List the runs in these files or folders (- is stdin), or else the loop's.

    \b
      hillclimb runs
      hillclimb runs --json ~/.codex/sessions
      hillclimb runs --run 8a2518dd --step 41
    """
    from hillclimb.agent.runs.identity import named
    from hillclimb.cli import context

    if step is not None and run_id is None:
        raise click.UsageError("--step needs --run.")
    if around is not None and step is None:
        raise click.UsageError("--around needs --step.")
    advice, space = "", None
    if mine or not (paths or loop_name or context.is_configured()):
        found, where = [*context.read_runs(paths), *context.own_runs(context.repo())], "your sessions"
    elif paths:
        found, where = context.read_runs(paths), "these files"
    else:
        space, _ = context.agent_on_disk(loop_name)
        found, where = space.runs, space.config.sources
        warn(space.warnings())
        advice = f" {space.how_to_add}"
    if run_id is not None:
        _print_steps(run := named(found, run_id, where), step, _AROUND if around is None else around, as_json)
        if space and step is None and not as_json and (reading := space.readings.of_runs.get(run.id)):
            note(f"Model-labelled: {one_line(reading.spent_on)}")
            for it in space.readings.observations(run):
                note(f"  step {it.step} ({it.whose}): {one_line(it.what)}")
        return
    if as_json:
        emit(*map(facts, found))
    elif found:
        table(["id", "outcome", "calls", "errors", "tokens in", "tokens out", "request"], map(_cells, found))
        outcomes = Counter(run.outcome for run in found)
        verdicts = f"{outcomes['pass']:,} passed, {outcomes['fail']:,} failed, {outcomes[None]:,} with no outcome"
        note(f"{count(len(found), 'run')}: {verdicts}.")
    if not found:
        note(f"No run is recorded in {where}." + advice)


@click.command(short_help="Record your verdict on a run, or a complaint.")
@_run
@options.loop
@options.outcome
@click.option("--pass", "passed", is_flag=True, help="The same as --outcome pass.")
@click.option("--fail", "failed", is_flag=True, help="The same as --outcome fail.")
@click.option("--because", metavar="TEXT", callback=options.nonblank, help="What went wrong.")
@options.json
def feedback(
    run_id: str,
    loop_name: str | None,
    outcome: Literal["pass", "fail"] | None,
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
    from hillclimb.cli import context
    from hillclimb.text.redaction import redact_value

    if (passed or outcome == "pass") and (failed or outcome == "fail"):
        raise click.UsageError("A run cannot both pass and fail.")
    outcome = "pass" if passed else "fail" if failed else outcome
    if not because and not outcome:
        raise click.UsageError("Give --pass, --fail or --because.")
    space, files = context.agent_on_disk(loop_name)
    run = space.run(run_id)
    path = record_feedback(space.config, files, run, outcome=outcome, because=because)
    if as_json:
        emit({"run": run.id, "outcome": outcome, "because": redact_value(because), "path": path})
    else:
        say(f"{one_line(run.id, 80)}: {outcome or 'complaint recorded'}. Commit {path}")


@click.command(short_help="Turn a run into an eval task, for you to commit.")
@_run
@options.loop
@click.option(
    "--id",
    "task_id",
    metavar="ID",
    callback=options.nonblank,
    help="The task's id. By default the run's task, or else its id.",
)
@click.option("--expect", metavar="TEXT", help='The right answer, or {"pattern": ...} or {"rubric": ...} as JSON.')
@options.json
def task(run_id: str, loop_name: str | None, task_id: str | None, expect: str | None, as_json: bool) -> None:
    """Add a run's first request to the eval's tasks, or print the task where the loop has no eval.

    \b
      hillclimb task 8a2518dd --id search-button
    """
    from hillclimb.cli import context
    from hillclimb.commands.runs import add_task

    space, files = context.agent_on_disk(loop_name)
    new, added, written = add_task(space, files, run_id, task_id, expect)
    if (settings := space.config.eval) is None:
        emit(new)
        note(f"`{space.config.name}` has no eval, so nothing was written.")
        return
    if added and settings.run is None and expect is None:
        warn([f"The built-in eval needs an `expect`. Add one to this task in {settings.tasks}."])
    if as_json:
        emit(new | {"added": added, "written": written})
    else:
        state = "added" if added else f"already in {settings.tasks}, and left as it is"
        say(f"{one_line(new['id'], 80)}: {state}." + (f" Commit {' and '.join(written)}" if written else ""))


@click.command(short_help="Ask the agent about one of its runs.")
@_run
@options.loop
@click.option("--fork", is_flag=True, help="Ask the run's own session, through the loop's `fork` command.")
@options.json
def interview(run_id: str, loop_name: str | None, fork: bool, as_json: bool) -> None:
    """Replay a run to the model, under the harness that it had, and ask what went well and what did not.

    The answers are saved for you to commit. A pass uses them to look for a fix, never to prove one.
    """
    from hillclimb.cli import context
    from hillclimb.commands.runs import hold_interview

    path, held, asked_about, spent = hold_interview(context.session(), loop_name, run_id, fork=fork)
    if not held.own_harness and not fork:
        note("This clone does not know the run's own harness, so the agent was shown today's.")
    if as_json:
        emit({"path": path, "interview": held, "spent": spent})
        return
    _print_interview(held, asked_about)
    note(f"These are a model's words. Commit {path} for the next pass to read.")


@click.command(short_help="Print the lessons to give one run, some left out as a test.")
@click.option(
    "--run", "run_id", metavar="ID", help="The id that the run's trace will have. Without it, none is withheld."
)
@options.loop
@options.json
def lessons(run_id: str | None, loop_name: str | None, as_json: bool) -> None:
    """Print the committed lessons file for a run, leaving out each untested lesson half of the time.

    The choice follows from the id alone, so that `hillclimb audit` can later compare the runs that had a
    lesson with those that did not.

    \b
      hillclimb lessons --run "$RUN_ID" > "$TMPDIR/lessons.md"
    """
    from hillclimb.cli import context
    from hillclimb.commands.runs import lessons_for

    text, withheld, warnings = lessons_for(context.head(), loop_name, run_id)
    warn(warnings)
    if as_json:
        emit({"run": run_id, "text": text, "withheld": [{"id": it.id, "text": it.entry.text} for it in withheld]})
    else:
        sys.stdout.write(text)  # as it is: a person merged it, and an agent is to read it


def facts(run: Run) -> dict[str, Any]:
    blocks = sum(step.block is not None for step in run.steps)
    return {name: getattr(run, name) for name in _FACTS} | {"steps": len(run.steps), "blocks": blocks}


def _cells(run: Run) -> list[str]:
    from hillclimb.text.redaction import redact

    numbers = ("" if (number := getattr(run, name)) is None else f"{number:,}" for name in _COUNTS)
    return [run.id, run.outcome or "", *numbers, one_line(redact(run.request), 60)]


def _print_steps(run: Run, step: int | None, around: int, as_json: bool) -> None:
    from hillclimb.agent.findings.steps import step_facts, step_lines

    last = len(run.steps)
    if step is not None and step > last:
        raise InputError(f"--step {step}", f"the run has {count(last, 'step')}", "Leave out --step to see them all.")
    numbers = range(1, last + 1) if step is None else range(max(1, step - around), min(last, step + around) + 1)
    if as_json:
        emit(*(step_facts(run, number) for number in numbers))
        return
    for number in numbers:
        say("\n".join(step_lines(run, number, in_full=number == step)))
    origin = f", after those of {one_line(run.continues, 80)}" if run.continues else ""
    note(f"{one_line(run.id, 80)} has {count(last, 'step')}{origin}.")


def _print_interview(held: Interview, asked_about: str) -> None:
    answers = held.answers
    second_look = "the model checked again, and " + ("found it" if held.upheld else "did not find it") + " in the run"
    lines = {
        "asked about": asked_about,
        "disputed": second_look if held.upheld is not None else "",
        "did well": answers.did_well,
        "prompted by": answers.prompted_by,
        "missed": answers.miss,
        "why": answers.why,
        "conflict": " | ".join(answers.conflict),
        "would change": answers.would_change,
        "dropped": f"{count(held.misquoted, 'quotation')} not in the harness" if held.misquoted else "",
    }
    for label, text in lines.items():
        if text:
            say(f"{label + ':':14}{one_line(text)}")


@click.command(
    short_help="The hook that stops the tool calls which a guard forbids.",
    # A usage error exits with 2, which would stop every call.
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)
@click.option("--loop", "loop_name", is_flag=False, flag_value="", metavar="NAME", help="Use only this loop's guards.")
def guard(loop_name: str | None) -> None:
    """Read a tool call on stdin, as Claude Code's PreToolUse hook, and stop it if a guard says so.

    The agent is told what to do instead, and a second attempt goes through. It always exits with 0: if anything is
    broken, nothing is stopped. Run it in a terminal to see the setting that installs it.
    """
    from hillclimb.agent.guards import hook

    hook.main(loop_name or None)


COMMANDS = (runs, feedback, task, interview, lessons, guard)
