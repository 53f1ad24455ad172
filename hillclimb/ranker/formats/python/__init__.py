"""A ranker that is a Python function or method, called in a process of its own."""

import json
import sys
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError, suggest
from hillclimb.ranker.formats import own
from hillclimb.ranker.formats.base import Ranker
from hillclimb.ranker.formats.own import Answer, Changed, OwnRanker, Recorded
from hillclimb.ranker.formats.python import child
from hillclimb.ranker.formats.python.scan import local_imports, returned_buckets
from hillclimb.services import process
from hillclimb.services.git.files import Files, Tree
from hillclimb.text.escape import one_line
from hillclimb.types import Item

_GRACE = 3.0  # the child times itself out first, because only it can name the line


def load(config: RankerConfig, files: Files, changed: Changed, recorded: Recorded) -> Ranker:
    path = config.program[0]
    source = changed[path] if path in changed else files.read(path)
    buckets = cache(partial(returned_buckets, source or b"", (config.function or "").rpartition(".")[2]))
    return OwnRanker(config, files, changed, recorded, call=partial(call, config), buckets=buckets)


def dependencies(config: RankerConfig, tree: Tree) -> list[str]:
    data = [path for it in config.args if it.startswith("=") and (path := it[1:].strip("'\"")) in tree.entries]
    return [*local_imports(config.program[0], tree.entries, tree.read), *data]


def call_in_copy(config: RankerConfig, files: Files, items: Sequence[Item]) -> list[Answer]:
    with files.copy(config.traces) as folder:
        return call(config, folder, items)


def call(config: RankerConfig, folder: Path, items: Sequence[Item]) -> list[Answer]:
    place, timeout, shown = config.program[0], config.timeout, list(map(own.shown, items))
    request: dict[str, object] = {"path": place, "function": config.function, "items": shown, "timeout": timeout}
    request |= {"args": config.args, "returns": config.returns, "catch_all": config.catch_all}
    finished = process.run(
        [sys.executable, "-P", child.__file__],  # -P: hillclimb's own modules must not shadow the user's
        stdin=json.dumps(request, default=str).encode(),
        env=own.environment(),
        timeout=timeout + _GRACE,
        cwd=folder,
    )
    answers: list[Answer] = []
    is_loaded, has_failed, choices = False, False, list[str]()
    if finished.status is None:
        problem, fix = f"the ranker ran out of time ({timeout:g} s)", child.TIMEOUT_FIX
    else:
        problem, fix = f"the ranker's process ended with status {finished.status}", "Return a bucket; do not exit."
    for line in finished.stdout.split(b"\n")[:-1]:  # a killed child may leave half a line
        match json.loads(line):
            case ["verdict", *answer]:
                answers.append(Answer(*answer))
            case ["loaded", where]:
                place, is_loaded = where, True
            case ["failed", *failure]:
                (place, problem, fix, choices), has_failed = failure, True
    if is_loaded and len(answers) == len(items) and not has_failed:
        return answers
    if is_loaded and len(answers) < len(items):
        problem = f"on item `{one_line(items[len(answers)].id, 80)}`, {problem}"
        if missing := [name for name in config.passed if not any(name in fields for fields in shown)]:
            fix = f"{fix} No item has `{missing[0]}`, so it was passed as None. {suggest(missing[0], shown[0])}"
    if choices:
        raise own.UnreadableAnswerError(place, one_line(problem), fix, choices)
    raise InputError(place, one_line(problem), fix)
