"""The eval's tasks, and which of them a proposer may learn from."""

from collections.abc import Iterator
from typing import Any

from hillclimb.errors import InputError
from hillclimb.harness.phrases import WORDS
from hillclimb.ledger.events import Explored
from hillclimb.proof import split, twins
from hillclimb.proof.paired.trials import SMALL_SUITE
from hillclimb.traces import documents

Tasks = dict[str, dict[str, Any]]
_TWIN_WORDS = 8  # a task with fewer is a pointer to its content, not the content


def read(path: str, data: bytes) -> Tasks:
    """By id."""
    tasks: Tasks = {}
    for document in documents.parse(path, data):
        for task in document.value if isinstance(document.value, list) else [document.value]:
            if not isinstance(task, dict) or type(task.get("id")) not in (str, int) or task["id"] == "":
                raise InputError(document.place(path), "a task has no `id`", 'Write each line as {"id": "...", ...}.')
            if str(task["id"]) in tasks:
                problem = f"the id `{task['id']}` appears twice"
                raise InputError(document.place(path), problem, "List each task once; hillclimb repeats trials itself.")
            tasks[str(task["id"])] = task
    return tasks


def held_out(tasks: Tasks, before: Explored) -> set[str]:
    """A third by hash, less those that ever helped choose a change and their near-duplicates. None of a small suite."""
    if len(tasks) < SMALL_SUITE:
        return set()
    ids = list(tasks)
    (sides,) = split.splits(ids, [None] * len(ids), before)
    ordered = sorted(range(len(ids)), key=lambda n: n in sides.held_out)
    texts = (WORDS.haystack(" ".join(_strings({**tasks[ids[n]], "id": None}))) for n in ordered)
    groups = twins.group(text if len(text.split()) >= _TWIN_WORDS else "" for text in texts)
    return {ids[n] for n, group in zip(ordered, groups, strict=True) if group >= len(ids) - len(sides.held_out)}


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
