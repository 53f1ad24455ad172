"""A ranker that is any program: it reads an item a line, as JSON, and prints a bucket a line."""

import json
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker.formats import own
from hillclimb.ranker.formats.base import Ranker
from hillclimb.ranker.formats.own import Answer, Changed, OwnRanker, Recorded
from hillclimb.ranker.formats.python import child
from hillclimb.services import process
from hillclimb.services.git.files import Files
from hillclimb.text import count
from hillclimb.text.decoding import as_text
from hillclimb.text.escape import one_line
from hillclimb.text.redaction import redact
from hillclimb.types import Item

_ONE_EACH = "Print one line for each item, empty for no match, and send all else to stderr."


def load(config: RankerConfig, files: Files, changed: Changed, recorded: Recorded) -> Ranker:
    return OwnRanker(config, files, changed, recorded, call=partial(call, config))


def call(config: RankerConfig, folder: Path, items: Sequence[Item]) -> list[Answer]:
    assert config.run
    if not items:
        return []
    lines = "".join(json.dumps(own.shown(item), default=str) + "\n" for item in items)
    finished = process.run(
        ["/bin/sh", "-c", config.run], stdin=lines.encode(), env=own.environment(), timeout=config.timeout, cwd=folder
    )
    place, name = config.place("run"), f"`{one_line(config.run, 60)}`"
    printed = [line.strip() for line in as_text(finished.stdout).split("\n")]
    printed = printed[: -1 if not printed[-1] else None]
    if finished.status is None:
        raise InputError(place, f"{name} ran out of time ({config.timeout:g} s)", child.TIMEOUT_FIX)
    if finished.status:
        said = " ".join(as_text(finished.stderr).replace(f"{folder}/", "").strip().splitlines()[-8:])
        fix = "It runs in a copy of the committed files, with no secrets. Commit or install what it needs."
        problem = f"{name} ended with status {finished.status}" + f": {one_line(redact(said), 400)}" * bool(said)
        raise InputError(place, problem, fix)
    if len(printed) != len(items):
        raise InputError(
            place, f"{name} printed {count(len(printed), 'line')} for {count(len(items), 'item')}", _ONE_EACH
        )
    return [_answer(config, item, line) for item, line in zip(items, printed, strict=True)]


def _answer(config: RankerConfig, item: Item, line: str) -> Answer:
    try:
        result = json.loads(line) if line.startswith(('"', "[", "{")) or line == "null" else line
    except ValueError:
        result = line
    try:
        return Answer(*child.read_result(result, config.returns))
    except child.UnreadableError as error:
        problem = (
            f"on item `{one_line(item.id, 80)}`, `{shlex.split(config.run or '')[0]}` printed {one_line(line, 80)}"
        )
        raise own.UnreadableAnswerError(config.place("run"), problem, str(error), error.choices) from None
