"""The eval's tasks: read them, and add one from a run."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct

from hillclimb.agent.runs import Run
from hillclimb.errors import InputError
from hillclimb.services.git.files import Files, WorkTree
from hillclimb.text import globs
from hillclimb.text.decoding import decode
from hillclimb.text.escape import one_line
from hillclimb.text.redaction import redact, redact_value
from hillclimb.traces import documents

Tasks = dict[str, dict[str, Any]]
_FILE_NAME = re.compile(r"[\w./-]+\.[A-Za-z]\w*", re.ASCII)


class BuiltinTask(Struct, frozen=True):
    """A task of the built-in eval."""

    input: str
    kind: Literal["exact", "pattern", "rubric"]
    expected: str


def read(path: str, data: bytes) -> Tasks:
    """By id."""
    return {str(task["id"]): task for _, task in _located(path, data)}


def read_cases(path: str, data: bytes, files: Files, frozen: Sequence[str]) -> dict[str, BuiltinTask]:
    """By id, with each rubric that is a file read."""
    return {str(task["id"]): _case(place, task, files, frozen) for place, task in _located(path, data)}


def _located(path: str, data: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    seen: set[str] = set()
    for document in documents.parse(path, data):
        for task in document.value if isinstance(document.value, list) else [document.value]:
            if not isinstance(task, dict) or type(task.get("id")) not in (str, int) or task["id"] == "":
                raise InputError(document.place(path), "a task has no `id`", 'Write each line as {"id": "...", ...}.')
            if str(task["id"]) in seen:
                problem = f"the id `{task['id']}` appears twice"
                raise InputError(document.place(path), problem, "List each task once; hillclimb repeats trials itself.")
            seen.add(str(task["id"]))
            yield document.place(path), task


def _case(place: str, task: dict[str, Any], files: Files, frozen: Sequence[str]) -> BuiltinTask:
    name, given = f"task `{task['id']}`", task.get("input")
    if not isinstance(given, str) or not given.strip():
        raise InputError(
            place, f"{name} has no text as its `input`", "Add the user's message, or give the eval a `run`."
        )
    match task.get("expect"):
        case str(text):
            return BuiltinTask(given, "exact", text)
        case {"pattern": str(pattern), **others} if pattern and not others:
            try:
                re.compile(pattern)
            except (re.error, OverflowError, RecursionError) as error:
                problem = f"the pattern of {name} is not valid ({error})"
                raise InputError(place, problem, "Write it as a Python regular expression.") from None
            return BuiltinTask(given, "pattern", pattern)
        case {"rubric": str(rubric), **others} if rubric.strip() and not others:
            return BuiltinTask(given, "rubric", _rubric(place, rubric, files, frozen))
    fix = 'Write it as "exact text", {"pattern": "REGEX"} or {"rubric": "TEXT or a frozen file"}.'
    raise InputError(place, f"{name} has no usable `expect`", fix)


def _rubric(place: str, rubric: str, files: Files, frozen: Sequence[str]) -> str:
    path = rubric.removeprefix("./")
    if (data := files.read(path)) is None:
        if _FILE_NAME.fullmatch(path):
            raise InputError(place, f"the rubric {path} is not committed", "Commit it, or write the rubric out here.")
        return rubric
    if not globs.matches(path, frozen):
        raise InputError(place, f"the rubric {path} is not frozen", "Add it to the eval's `frozen`.")
    if not data.strip():
        raise InputError(place, f"the rubric {path} is empty", "Say in it what a good answer does.")
    return decode(path, data)


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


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
    tasks = read(path, data) if text else {}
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
    files.replace(path, (re.sub(r"\r?\n", "\r\n", text) if b"\r\n" in data else text).encode())
    return True
