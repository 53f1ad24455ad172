"""What an agent loop writes into the work tree, each at a person's request: runs, feedback and eval tasks."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hillclimb import globs
from hillclimb.agent.eval import tasks as task_files
from hillclimb.agent.workspace import Workspace
from hillclimb.base import hash_of
from hillclimb.config import AgentConfig
from hillclimb.decoding import decode
from hillclimb.errors import InputError
from hillclimb.redaction import redact, redact_value
from hillclimb.services.files import WorkTree
from hillclimb.services.git import Repo
from hillclimb.text import one_line
from hillclimb.traces.places import trace_path
from hillclimb.traces.runs import Run, feedback, identity, native
from hillclimb.traces.runs.compact import compact
from hillclimb.traces.runs.run import Outcome
from hillclimb.types import digest, now


class Copy(Struct, frozen=True):
    """A run as it is to be stored, at its `path`."""

    run: Run
    state: Literal["new", "updated", "unchanged"]
    removed: Counter[str]


def plan_import(
    space: Workspace, repo: Repo, runs: Sequence[Run], *, task: str | None, outcome: Outcome | None
) -> Iterator[Copy]:
    """Writes nothing."""
    harness_files = harness_on_disk(repo, space.config)
    harness = hash_of(harness_files)
    known = _Known(space.recorded)
    for original in runs:
        removed: Counter[str] = Counter()
        run = known.updated(compact(original, removed))
        if run.harness is None:
            run = replace(run, harness=harness, harness_files=harness_files)
        if outcome and outcome != run.outcome:
            run = replace(run, outcome=outcome, score=None)
        # An id is outside text, so only its hash reaches the path.
        run = replace(run, task=task or run.task, path=trace_path(space.config, f"run-{digest(run.id)[:16]}"))
        before = space.files.read(run.path)
        yield Copy(run, "new" if before is None else "unchanged" if before == native.dump(run) else "updated", removed)


def store(files: WorkTree, copy: Copy) -> None:
    if copy.state != "unchanged":
        _write(files, copy.run.path, native.dump(copy.run))


class _Known:
    """The runs that a loop already has. Each can be the earlier copy of one run that is imported."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._taken = {run.id for run in runs}
        self._by_stem: defaultdict[str, dict[str, Run]] = defaultdict(dict)
        for run in runs:
            self._by_stem[identity.stem(run.id)][run.id] = run

    def updated(self, run: Run) -> Run:
        """The run together with its earlier copy, or else under an id that no other run has."""
        candidates = self._by_stem[identity.stem(run.id)]
        for earlier in (
            [candidates[run.id]] if run.id in candidates and identity.is_derived(run.id) else candidates.values()
        ):
            if whole := identity.updated(earlier, run):
                del candidates[earlier.id]
                self._taken.add(whole.id)
                return whole
        while run.id in self._taken:
            run = identity.told_apart(run)
        self._taken.add(run.id)
        return run


def harness_on_disk(repo: Repo, config: AgentConfig) -> dict[str, str]:
    """The blob that each file would be if it were committed now."""
    listed = os.fsdecode(repo.run("ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0")
    paths = globs.select(set(filter(None, listed)), config.harness)
    links = [path for path in paths if (repo.root / path).is_symlink()]
    regular = [path for path in paths if path not in links and (repo.root / path).is_file()]
    oids = dict(zip(regular, repo.ask("hash-object", "--", *regular).split() if regular else [], strict=True))
    for path in links:
        oids[path] = repo.ask("hash-object", "--stdin", stdin=os.fsencode((repo.root / path).readlink()))
    return dict(sorted(oids.items()))


def record_feedback(
    config: AgentConfig,
    files: WorkTree,
    run: Run,
    *,
    outcome: Outcome | None = None,
    because: str | None = None,
    task: str | None = None,
) -> str:
    path, data = feedback.new_file(
        config.name, run.id, now(), outcome=outcome, because=redact_value(because), task=task
    )
    files.create(path, data)
    return path


def task_from(run: Run, id: str | None, expect: Any) -> dict[str, Any]:
    request = next((step.text for step in run.steps if step.role == "user" and step.agent is None), None)
    if request is None:
        fix = 'Write the task by hand, as {"id": "...", "input": "..."}.'
        raise InputError(one_line(run.id, 80), "the trace does not record what the agent was asked", fix)
    task = {"id": id or run.task or run.id, "input": redact(request).strip(), "run": run.id}
    return task if expect is None else task | {"expect": redact_value(expect)}


def append_task(files: WorkTree, path: str, task: dict[str, Any], run: Run) -> bool:
    """False if the run has its task already."""
    data = files.read(path) or b""
    text = decode(path, data).rstrip()
    tasks = task_files.read(path, data) if text else {}
    if task["id"] in tasks:
        if task["id"] == run.task or tasks[task["id"]].get("run") == run.id:
            return False
        raise InputError(path, f"another task has the id `{one_line(task['id'], 60)}`", "Choose another with --id.")
    if run.task in tasks:  # which may be held out, and must not reach a proposer under a second name
        raise InputError(path, f"the run is of the task `{one_line(run.task, 60)}` already", "Edit that task instead.")
    line = msgspec.json.format(msgspec.json.encode(task), indent=0).decode()
    if text.startswith("["):
        text = f"{text.removesuffix(']').rstrip()}{',' * bool(tasks)}\n  {line}\n]\n"
    else:
        text = f"{text}\n{line}\n".lstrip("\n")
    _write(files, path, (re.sub(r"\r?\n", "\r\n", text) if b"\r\n" in data else text).encode())
    return True


def _write(files: WorkTree, path: str, data: bytes) -> None:
    """Whole or not at all, over what may be there."""
    target = files.root / path
    draft = Path(path).with_name(f".{target.name}.{os.getpid()}.new").as_posix()
    files.create(draft, data)
    try:
        (files.root / draft).replace(target)
    except OSError as error:
        (files.root / draft).unlink(missing_ok=True)
        raise InputError(path, f"cannot be written ({error.strerror})", "Check the folder and its rights.") from None
