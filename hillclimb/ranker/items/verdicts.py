"""People's verdicts on items: one small file each, so that two people's never conflict."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.services.git.files import WorkTree
from hillclimb.text.escape import one_line
from hillclimb.traces import documents, fields
from hillclimb.traces.dates import Dates
from hillclimb.traces.decisions import after_earlier
from hillclimb.traces.fields import FieldError
from hillclimb.types import Item, digest, timestamp

_VERSION = 1
_FIX = "Delete the file, and record the verdict again with `hillclimb override`."


class Choice(Struct, frozen=True):
    """What a verdict file says: a person put the item in `human` when the loop had it in `was`."""

    path: str
    id: str
    human: str
    was: str | None
    because: str | None
    at: str


def folder(loop: str) -> str:
    return f".hillclimb/{loop}/verdicts"


def folders(config: RankerConfig) -> list[str]:
    return [folder(name) for name in config.names]


def new_file(
    loop: str, *, id: str, human: str, was: str | None, because: str | None, at: datetime
) -> tuple[str, bytes]:
    """The path and content of a verdict. The name is its time and hash: an id is outside text and supplies no path."""
    record = {"v": _VERSION, "id": id, "human": human, "was": was, "because": because, "at": timestamp(at)}
    name = f"{at.astimezone(UTC):%Y%m%dT%H%M%SZ}-{digest(record)[:12]}.json"
    return f"{folder(loop)}/{name}", msgspec.json.format(msgspec.json.encode(record)) + b"\n"


def read(files: Iterable[tuple[str, bytes]], dates: Dates) -> list[Choice]:
    """The verdicts in these files, oldest first."""
    choices = []
    for path, data in files:
        for document in documents.parse(path, data):
            try:
                choices.append(_choice(path, document.value, dates))
            except FieldError as error:
                raise error.at(document.place(path)) from None
    return sorted(choices, key=lambda choice: (choice.at, choice.path))


def _choice(path: str, record: Any, dates: Dates) -> Choice:
    if type(record) is not dict or "v" not in record:
        raise InputError(path, "this is not a verdict file", "Move it out of this folder.")
    if fields.name(record, "v") != str(_VERSION):
        raise FieldError(f"a verdict of format {fields.describe(record['v'])}", "Upgrade hillclimb.")
    id, human, at = fields.name(record, "id"), fields.name(record, "human"), fields.moment(record, "at", dates)
    if id is None or human is None or at is None:
        missing = "id" if id is None else "human" if human is None else "at"
        raise FieldError(f"the verdict has no `{missing}`", _FIX)
    return Choice(path, id, human, fields.name(record, "was"), fields.name(record, "because"), at)


def apply(choices: Iterable[Choice], items: dict[str, Item], spelling: Mapping[str, str]) -> list[str]:
    """Write verdicts, oldest first, over the items. Returns a warning for each id that is in no trace."""
    strays: dict[str, str] = {}
    for choice in choices:
        if (item := items.get(choice.id)) is None:
            strays[choice.id] = choice.path
            continue
        human = spelling[choice.human]
        overridden = choice.was is None or spelling[choice.was] != human
        because = choice.because
        if human == item.human:  # saying it again takes nothing back
            overridden, because = overridden or item.overridden, because or item.because
        items[choice.id] = replace(item, human=human, because=because, overridden=overridden)
    return [
        f"{path}: a verdict on `{one_line(id, 60)}`, which is in no trace. Commit its trace, or delete this file."
        for id, path in strays.items()
    ]


def record_verdict(
    config: RankerConfig, files: WorkTree, item: Item, *, was: str, human: str, because: str | None
) -> str:
    at = after_earlier(files, folders(config), "id", item.id)
    path, data = new_file(config.name, id=item.id, human=human, was=was, because=because, at=at)
    files.create(path, data)
    return path
