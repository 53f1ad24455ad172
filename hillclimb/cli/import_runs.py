"""`import`, for an agent's runs: into the loop's traces, or onto the branch that a team shares."""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

from hillclimb.agent.runs import Run, branch, importing, read, sharing, sources
from hillclimb.agent.runs.formats import native
from hillclimb.agent.runs.importing import Copy
from hillclimb.agent.runs.outcomes import table
from hillclimb.agent.runs.run import Outcome
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.cli import context
from hillclimb.cli.output import emit, note, say, warn
from hillclimb.cli.runs import facts
from hillclimb.errors import AbortError, InputError
from hillclimb.services.git import pins
from hillclimb.services.git.files import Tree
from hillclimb.services.git.remote import NAME, TRACES, UnreachableError
from hillclimb.text import count
from hillclimb.text.escape import one_line

_LAST_LINES = 1  # seconds that the agent gets to finish writing its transcript


class Request(NamedTuple):
    paths: Sequence[Path]
    loop: str | None
    task: str | None
    outcome: Outcome | None
    hook: bool
    mine: bool
    push: bool
    full: bool
    days: int | None
    dry_run: bool
    as_json: bool


def import_runs(asked: Request) -> None:
    if asked.hook and asked.push and not asked.dry_run and not _goes_on_here(asked):
        return
    space, files = context.agent_on_disk(asked.loop)
    files.repo.is_read_only = asked.dry_run
    if asked.push:
        _share(asked, space)
        return
    if not space.config.traces:
        fix = f"Add --push to store runs on {TRACES}, or add `traces` to keep them in this branch."
        raise InputError(space.config.place(), f"the loop {space.config.name} has no `traces`", fix)
    copies = _plan(asked, space, importing.among_traces(space), _given(asked))
    for copy in copies:
        if not asked.dry_run and copy.state != "unchanged":
            files.replace(copy.run.path, native.dump(copy.run))
        _report(copy, dry_run=asked.dry_run, as_json=asked.as_json)
    changed = sum(copy.state != "unchanged" for copy in copies)
    if not changed:
        note("Nothing is new." if copies else "These files hold no run.")
    elif asked.dry_run:
        note(f"Would store {count(changed, 'run')}. Nothing was written.")
    else:
        note(f"Stored {count(changed, 'run')}. Redaction can miss a secret, so read what you commit.")


def _given(asked: Request) -> list[Run]:
    if asked.hook:
        return read(sources.named_by_hook(sys.stdin.buffer.read()))
    if asked.mine:
        return context.own_runs(context.repo())
    try:
        return context.read_runs(asked.paths, with_subagents=True) if asked.paths else []
    except InputError as error:
        if (
            len(asked.paths) == 1
            and asked.paths[0].is_file()
            and table.is_table(*context.read_argument(asked.paths[0]))
        ):
            fix = f"{error.fix} If it holds the outcomes of runs, add --outcomes."
            raise InputError(error.place, error.problem, fix) from None
        raise


def _plan(asked: Request, space: AgentWorkspace, store: importing.Store, runs: Sequence[Run]) -> list[Copy]:
    return list(importing.plan_import(space, store, runs, task=asked.task, outcome=asked.outcome))


def _goes_on_here(asked: Request) -> bool:
    """A hook only starts the work. Whatever then goes wrong is in the log."""
    if sharing.DETACHED in os.environ:
        time.sleep(_LAST_LINES)
        return True
    if sharing.may_hook_push(repo := context.repo()):
        sharing.go_on_in_background(repo, _again(asked), sys.stdin.buffer.read())
    return False


def _share(asked: Request, space: AgentWorkspace) -> None:
    repo, loop = space.files.repo, space.config
    runs = _given(asked)
    with branch.locked(repo) as traces:
        copies = _plan(asked, space, sharing.store_on(traces, loop.name, is_lean=not asked.full), runs)
        new = {copy.run.path: native.dump(copy.run) for copy in copies if copy.state != "unchanged"}
        for copy in copies:
            _report(copy, dry_run=asked.dry_run, as_json=asked.as_json)
        waiting = len({*new, *traces.waiting()})
        if not pins.matching({TRACES: ""}, loop.refs):
            warn([f"The loop does not read these runs until {TRACES} is among its `refs`."])
        if asked.dry_run:
            for path in (path for path in traces.waiting() if path not in new):
                for run in read([(path, traces.read(path) or b"")]):
                    _report(Copy(run, "waiting", Counter()), dry_run=True, as_json=asked.as_json)
            _preview(asked, space, waiting)
            return
        if waiting and not asked.hook and repo.setting(sharing.SWITCH) is None and sys.stdin.isatty():
            _ask_first(space, copies, waiting, is_full=asked.full)
        traces.add(new)
        _push(traces, waiting, asked.days, loop.name)


def _again(asked: Request) -> list[str]:
    values = {"--loop": asked.loop, "--task": asked.task, "--outcome": asked.outcome, "--drop-older-than": asked.days}
    return ["--hook", "--push", *["--full"] * asked.full, *(f"{flag}={it}" for flag, it in values.items() if it)]


def _preview(asked: Request, space: AgentWorkspace, waiting: int) -> None:
    said = f"Would push {count(waiting, 'run')} to {TRACES} on {NAME}"
    if asked.days and (tip := space.files.repo.resolve(f"refs/remotes/{NAME}/{TRACES}")):
        old = sharing.older_than(asked.days, space.config.name, Tree(space.files.repo, tip))
        said += f", and drop {count(len(old), 'run')}"
    note(f"{said}. Nothing was written.")


def _ask_first(space: AgentWorkspace, copies: Sequence[Copy], waiting: int, *, is_full: bool) -> None:
    removed = sum((copy.removed for copy in copies), Counter[str]())
    note(
        f"{count(waiting, 'run')} would go to {NAME}, where everyone who can read "
        "the repository can read them: your messages, the agent's, its commands and their errors."
        + " With --full, so do the files that it read and wrote, and all that its commands printed." * is_full
        + (f" Removed or clipped: {_listed(removed)}." if removed else "")
        + " Redaction can miss a secret. To read every word first, answer no and add --dry-run."
    )
    if not click.confirm("Push them, and later runs without asking?", err=True):
        note("Nothing was stored.")
        sys.exit(0)
    space.files.repo.run("config", "--local", sharing.SWITCH, "true")


def _push(traces: branch.TracesBranch, waiting: int, days: int | None, loop: str) -> None:
    kept = f"{count(waiting, 'run')} will wait on the local branch {TRACES} for the next `hillclimb import --push`."
    if context.repo().setting(sharing.SWITCH) is False:
        warn([f"Pushing is switched off. Switch it on with `git config {sharing.SWITCH} true`. {kept}"])
        warn(["No run was dropped."] * bool(days))
        return
    try:
        if waiting:
            traces.push(sharing.merged)
    except (UnreachableError, InputError) as error:
        if days:
            raise
        warn([f"{str(error).removesuffix(' Run again later.')} {kept}"])
        return
    except AbortError as error:
        discard = f"If {NAME} objects to one of them, discard them with `git branch -D {TRACES}`."
        raise AbortError(f"{error} {kept} {discard}") from None
    if waiting or not days:
        note(f"Pushed {count(waiting, 'run')} to {TRACES} on {NAME}." if waiting else "Nothing is new.")
    if days:
        note(f"Dropped {count(traces.drop(partial(sharing.older_than, days, loop)), 'run')} from {TRACES} on {NAME}.")


def _listed(removed: Counter[str]) -> str:
    return ", ".join(f"{kind} ({number:,})" for kind, number in removed.most_common())


def _report(copy: Copy, *, dry_run: bool, as_json: bool) -> None:
    run = copy.run
    if as_json:
        preview = {"stored": json.loads(native.dump(run))} if dry_run else {}
        emit(facts(run) | {"state": copy.state, "removed": dict(copy.removed)} | preview)
        return
    say(f"{one_line(run.id, 80)}: {copy.state}, {count(len(run.steps), 'step')} in {run.path}")
    if copy.removed and copy.state != "unchanged":
        say(f"  removed or clipped: {_listed(copy.removed)}")
    if dry_run and copy.state != "unchanged":
        say(native.dump(run).decode())
