"""`runs`, `import`, `feedback` and `task`, which work on the files as they are on disk."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, note, say, table, warn
from hillclimb.errors import InputError
from hillclimb.text import count, one_line

if TYPE_CHECKING:
    from hillclimb.agent.recording import Copy
    from hillclimb.agent.workspace import Workspace
    from hillclimb.services.files import WorkTree
    from hillclimb.services.git import Repo
    from hillclimb.traces.runs import Run

Verdict = Literal["pass", "fail"]
_COUNTS = ("tool_calls", "tool_errors", "input_tokens", "output_tokens")
_FACTS = ("id", *_COUNTS, "outcome", "score", "status", "task", "at", "format", "path", "harness", "complaints")

_files = click.argument("paths", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path, allow_dash=True))
_run = click.argument("run_id", metavar="RUN")
_outcome = click.option("--outcome", type=click.Choice(["pass", "fail"]), help="Your verdict on the work.")


@click.command(short_help="List agent runs, from files or from the loop's traces.")
@_files
@options.loop
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def runs(paths: tuple[Path, ...], loop_name: str | None, as_json: bool) -> None:
    """List the runs in these files or folders (- is stdin), or else the loop's.

    \b
      hillclimb runs
      hillclimb runs --json ~/.codex/sessions
    """
    from hillclimb.traces.runs import read

    if paths:
        found, where = read(_read_arguments(paths)), "these files"
    else:
        _, space, _ = _on_disk(loop_name)
        found, where = space.runs, ", ".join(space.config.traces)
        warn(space.warnings())
    if as_json:
        emit(*map(_facts, found))
    elif found:
        table(["id", "outcome", "calls", "errors", "tokens in", "tokens out", "request"], map(_cells, found))
        outcomes = Counter(run.outcome for run in found)
        verdicts = f"{outcomes['pass']:,} passed, {outcomes['fail']:,} failed, {outcomes[None]:,} with no outcome"
        note(f"{count(len(found), 'run')}: {verdicts}.")
    if not found:
        note(f"No run is recorded in {where}." + ("" if paths else " Add one with `hillclimb import FILE`."))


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


@click.command("import", cls=_HookCommand, short_help="Store a redacted copy of agent runs, for you to commit.")
@_files
@options.loop
@click.option("--task", "task_id", metavar="ID", help="The eval task that these are runs of.")
@_outcome
@click.option("--hook", is_flag=True, help="Import the session named on stdin by a Claude Code hook.")
@click.option("--dry-run", is_flag=True, help="Show what would be stored and removed, and write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def import_runs(
    paths: tuple[Path, ...],
    loop_name: str | None,
    task_id: str | None,
    outcome: Verdict | None,
    hook: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Store a compact, redacted copy of each run in these files or folders (- is stdin). It is safe to repeat.

    \b
      hillclimb import session.jsonl --dry-run
      hillclimb import session.jsonl --outcome fail
    """
    from hillclimb.agent import recording
    from hillclimb.traces.runs import read, sources

    if hook and set(paths) - {Path("-")}:
        raise click.UsageError("--hook reads stdin, and takes no file.")
    if not hook and not paths:
        raise click.UsageError("Name a file or a folder, or - for stdin.")
    repo, space, files = _on_disk(loop_name)
    given = sources.named_by_hook(sys.stdin.buffer.read()) if hook else _read_arguments(paths, with_subagents=True)
    copies = list(recording.plan_import(space, repo, read(given), task=_given(task_id), outcome=outcome))
    for copy in copies:
        if not dry_run:
            recording.store(files, copy)
        _report(copy, dry_run=dry_run, as_json=as_json)
    changed = sum(copy.state != "unchanged" for copy in copies)
    if not changed:
        note("Nothing is new." if copies else "These files hold no run.")
    elif dry_run:
        note(f"Would store {count(changed, 'run')}. Nothing was written.")
    else:
        note(f"Stored {count(changed, 'run')}. Redaction can miss a secret, so read what you commit.")


def _report(copy: "Copy", *, dry_run: bool, as_json: bool) -> None:
    from hillclimb.traces.runs import native

    run = copy.run
    if as_json:
        preview = {"stored": json.loads(native.dump(run))} if dry_run else {}
        emit(_facts(run) | {"state": copy.state, "removed": dict(copy.removed)} | preview)
        return
    say(f"{one_line(run.id, 80)}: {copy.state}, {count(len(run.steps), 'step')} in {run.path}")
    if copy.removed and copy.state != "unchanged":
        say("  removed or clipped: " + ", ".join(f"{kind} ({number:,})" for kind, number in copy.removed.most_common()))
    if dry_run and copy.state != "unchanged":
        say(native.dump(run).decode())


@click.command(short_help="Record your verdict on a run, or a complaint.")
@_run
@options.loop
@_outcome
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
    from hillclimb.agent.recording import record_feedback
    from hillclimb.redaction import redact_value

    if (passed or outcome == "pass") and (failed or outcome == "fail"):
        raise click.UsageError("A run cannot both pass and fail.")
    outcome = "pass" if passed else "fail" if failed else outcome
    if not (because := _given(because)) and not outcome:
        raise click.UsageError("Give --pass, --fail or --because.")
    _, space, files = _on_disk(loop_name)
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
    from hillclimb.agent import recording

    _, space, files = _on_disk(loop_name)
    run, settings = space.run(run_id), space.config.eval
    new = recording.task_from(run, _given(task_id), _expectation(expect))
    if settings is None:
        emit(new)
        note(f"`{space.config.name}` has no eval, so nothing was written.")
        return
    added = recording.append_task(files, settings.tasks, new, run)
    written = [settings.tasks] if added else []
    if run.task != new["id"]:
        written.append(recording.record_feedback(space.config, files, run, task=new["id"]))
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


def _on_disk(loop_name: str | None) -> tuple["Repo", "Workspace", "WorkTree"]:
    from hillclimb.agent.workspace import Workspace
    from hillclimb.base import read_config
    from hillclimb.services.files import WorkTree
    from hillclimb.services.git import Repo

    repo = Repo.discover(Path.cwd())
    files = WorkTree(repo.root)
    return repo, Workspace(read_config(files).agent_loop(loop_name), files), files


def _read_arguments(paths: tuple[Path, ...], *, with_subagents: bool = False) -> list[tuple[str, bytes]]:
    from hillclimb.services.files import read_file
    from hillclimb.traces.runs import sources

    return [
        ("stdin", sys.stdin.buffer.read()) if str(path) == "-" else (str(path), read_file(path, str(path)))
        for path in sources.expand(paths, with_subagents=with_subagents)
    ]


def _given(text: str | None) -> str | None:
    return (text or "").strip() or None


def _facts(run: "Run") -> dict[str, Any]:
    blocks = sum(step.block is not None for step in run.steps)
    return {name: getattr(run, name) for name in _FACTS} | {"steps": len(run.steps), "blocks": blocks}


def _cells(run: "Run") -> list[str]:
    from hillclimb.redaction import redact

    request = next((step.text for step in run.steps if step.role == "user"), "")
    numbers = ("" if (number := getattr(run, name)) is None else f"{number:,}" for name in _COUNTS)
    return [run.id, run.outcome or "", *numbers, one_line(redact(request), 60)]


COMMANDS = (runs, import_runs, feedback, task)
