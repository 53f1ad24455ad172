"""Run a ranker function on a batch of items, in one subprocess that holds no secrets."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hillclimb.errors import InputError
from hillclimb.harness.function import child
from hillclimb.services import process
from hillclimb.text import one_line
from hillclimb.types import Item

_ANSWER_KEYS = ("human", "because")
_SETTINGS = {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1"}
_GRACE = 3.0  # the child times itself out first, because only it can name the line


class Answer(NamedTuple):
    bucket: str
    note: str | None
    probed: dict[str, str | None]  # what each probe that was reached saw; None if that was not a string


def run_function(
    folder: Path, path: str, source: bytes, function: str, items: Sequence[Item], timeout: float
) -> list[Answer]:
    """One answer for each item, from `source` run as the module at `folder / path`."""
    fields = list(map(_shown, items))
    request = {"path": path, "source": source.hex(), "function": function, "items": fields, "timeout": timeout}
    finished = process.run(
        [sys.executable, "-P", child.__file__],  # -P: hillclimb's own modules must not shadow the user's
        stdin=json.dumps(request, default=str).encode(),
        env=process.clean_environment() | _SETTINGS,
        timeout=timeout + _GRACE,
        cwd=folder,
    )
    answers: list[Answer] = []
    place, is_loaded = path, False
    if finished.status is None:
        problem, fix = f"the ranker ran out of time ({timeout:g} s)", child.TIMEOUT_FIX
    else:
        problem, fix = f"the ranker's process ended with status {finished.status}", "Return a bucket; do not exit."
    for line in finished.stdout.split(b"\n")[:-1]:  # a killed child may leave half a line
        match json.loads(line):
            case ["verdict", bucket, note, probed]:
                answers.append(Answer(bucket, note, probed))
            case ["loaded", where]:
                place, is_loaded = where, True
            case ["failed", *failure]:
                place, problem, fix = failure
    if is_loaded and len(answers) == len(items):
        return answers
    if is_loaded:
        problem = f"on item `{one_line(items[len(answers)].id, 80)}`, {problem}"
    raise InputError(place, one_line(problem), fix)


def _shown(item: Item) -> dict[str, Any]:
    """A title or text that is null, missing or a number is a string here, as it is to a YAML ranker."""
    fields = {key: value for key, value in item.fields.items() if key not in _ANSWER_KEYS}
    return fields | {"title": item.title, "text": item.text}
