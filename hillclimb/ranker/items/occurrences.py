"""Check each recorded appearance of an item, and merge the appearances of one id."""

from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hillclimb.errors import InputError
from hillclimb.ranker.items.shapes import SELECT_FIX, Batch
from hillclimb.traces import fields
from hillclimb.traces.dates import Dates
from hillclimb.traces.documents import Document
from hillclimb.traces.fields import FieldError
from hillclimb.types import Item, digest

_LARGE_BATCH = 20
_MISSING_FIX = "Add it, or have `select` take it from another field."


def read(batches: Iterable[Batch], dates: Dates, *, unsorted: bool = False) -> list[Item]:
    """One Item for each appearance, dated by that appearance. Unsorted items need neither an id nor a bucket."""
    occurrences: list[Item] = []
    for batch in batches:
        index = None
        try:
            at = fields.moment(batch.header, "at", dates)
            if len(batch.items) >= _LARGE_BATCH and (plain := _plain(batch, at, unsorted)) is not None:
                occurrences += plain
                continue
            for index in range(len(batch.items)):
                occurrences.append(_occurrence(batch.items[index], batch.path, at, dates, unsorted))
        except FieldError as error:
            raise error.at(batch.place(index)) from None
    if occurrences and not any(item.text.strip() or item.title.strip() for item in occurrences):
        seen = dict.fromkeys(key for item in occurrences for key in item.fields)
        problem = f"no item has any `title` or `text`; the fields seen are {fields.listed(seen)}"
        raise InputError(occurrences[0].path, problem, SELECT_FIX)
    return occurrences


class _Plain(Struct, gc=False):
    """An item that needs no conversion, and has no date or reason of its own."""

    id: str
    bucket: str | None = None
    title: str = ""
    text: str = ""
    human: str | None = None
    at: None = None
    because: None = None


def of_plain_lines(path: str, lines: Sequence[Document]) -> list[Item] | None:
    """Unsorted JSON Lines, each a usual item with a title or text, checked in one call. None for anything else."""
    values = [line.value for line in lines]
    if len(values) < _LARGE_BATCH or any(type(value) is not dict or "items" in value for value in values):
        return None
    items = _plain(Batch(path, lines[0], values, {}), None, unsorted=True)
    return items if items and any(item.text.strip() or item.title.strip() for item in items) else None


def _plain(batch: Batch, at: str | None, unsorted: bool) -> list[Item] | None:
    """The usual batch, checked in one call. None leaves it to `_sighting`, which also names any fault."""
    try:
        rows = msgspec.convert(batch.items, list[_Plain])
    except msgspec.ValidationError:
        return None
    buckets = set(map(attrgetter("bucket"), rows))
    if None in buckets and not unsorted:
        return None
    names = buckets.union(map(attrgetter("human"), rows)) - {None}
    if not all(map(str.strip, chain(names, map(attrgetter("id"), rows)))):
        return None
    return [
        Item(
            it.id,
            it.title,
            it.text,
            record,
            batch.path,
            it.bucket,
            it.human,
            None,
            it.human not in (None, it.bucket),
            at,
        )
        for it, record in zip(rows, batch.items, strict=True)
    ]


def _occurrence(record: Any, path: str, run_at: str | None, dates: Dates, unsorted: bool) -> Item:
    if type(record) is not dict:
        raise FieldError(f"an item must be an object, but this is {fields.describe(record)}", SELECT_FIX)
    id = fields.name(record, "id")
    if id is None:
        if not unsorted:
            raise FieldError(f"the item has no `id`; its fields are {fields.listed(record)}", _MISSING_FIX)
        id = digest(record)[:16]
        record = record | {"id": id}
    bucket = fields.name(record, "bucket")
    human = fields.name(record, "human") if "human" in record else None
    if bucket is None and human is None and not unsorted:
        raise FieldError(f"the item has no `bucket` or `human`; its fields are {fields.listed(record)}", _MISSING_FIX)
    because = fields.name(record, "because") if human else None
    at = (fields.moment(record, "at", dates) if "at" in record else None) or run_at
    title, text = fields.text(record, "title"), fields.text(record, "text")
    return Item(id, title, text, record, path, bucket, human, because, human is not None and human != bucket, at)


def respell(occurrences: list[Item], spelling: dict[str, str]) -> list[Item]:
    """The same occurrences, with each bucket's name as `spelling` has it."""
    changes = {old: new for old, new in spelling.items() if old != new}

    def respelled(item: Item) -> Item:
        bucket, human = item.bucket and spelling[item.bucket], item.human and spelling[item.human]
        return replace(item, bucket=bucket, human=human, overridden=human is not None and human != bucket)

    if not changes:
        return occurrences
    return [respelled(item) if item.bucket in changes or item.human in changes else item for item in occurrences]


def merge(occurrences: Sequence[Item]) -> dict[str, Item]:
    """One item for each id, in the order first met. Among occurrences of the same date, the last one wins."""
    items = {occurrence.id: occurrence for occurrence in occurrences}
    if len(items) == len(occurrences):
        return items
    items.clear()
    repeated: dict[str, list[Item]] = {}
    for occurrence in occurrences:
        first = items.setdefault(occurrence.id, occurrence)
        if first is not occurrence:
            repeated.setdefault(occurrence.id, [first]).append(occurrence)
    for id, history in repeated.items():
        items[id] = _merged(sorted(history, key=lambda occurrence: occurrence.at or ""))
    return items


def _merged(history: Sequence[Item]) -> Item:
    bucket = human = because = at = None
    overridden = False
    for occurrence in history:
        at = at or occurrence.at
        bucket = occurrence.bucket or bucket
        if occurrence.human is None:
            continue
        # A verdict that later runs only repeat was chosen once, against the bucket of that time.
        if occurrence.human != human:
            human, because, overridden = occurrence.human, None, occurrence.human != bucket
        because = occurrence.because or because
    last = history[-1]
    title, text, record = last.title, last.text, last.fields
    # A correction may be recorded as just an id and a verdict.
    if not (title or text) and (full := next((item for item in reversed(history) if item.title or item.text), None)):
        title, text = full.title, full.text
        record = full.fields | {key: value for key, value in record.items() if value not in (None, "")}
    return Item(last.id, title, text, record, last.path, bucket, human, because, overridden, at)
