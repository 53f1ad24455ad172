"""Find the items in a document: a run, an array of items or of runs, one item, or whatever `select` leads to."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from hillclimb.errors import InputError
from hillclimb.services import jq
from hillclimb.traces import fields
from hillclimb.traces.documents import Document

MARKER = "hillclimb"  # the top-level key of a trace that hillclimb wrote, whose value is the format's version
ITEM_FIELDS = frozenset({"id", "title", "text", "bucket", "human", "because", "at"})
SELECT_FIX = "Set `select` to a jq program that gives items with `id`, `title`, `text` and `bucket`."

Select = tuple[str, str]  # a jq program, and the place where it was written
File = tuple[str, list[Document]]


class Batch(Struct, frozen=True, gc=False):
    """Items that were recorded together, not yet checked."""

    path: str
    document: Document
    items: Sequence[Any]
    header: dict[str, Any]  # holds the `run` and `at` that they share
    trail: str | None = None  # leads to their array within the document; None for a lone item
    selected: bool = False

    def place(self, index: int | None = None) -> str:
        """Where the batch is, or one of its items."""
        place = self.document.place(self.path)
        if index is None:
            return place
        if self.selected:
            place += f", item {index + 1} from `select`"
        elif self.trail is not None:
            place += f", {self.trail}[{index}]"
        item = self.items[index]
        if isinstance(item, dict) and isinstance(item.get("id"), str | int):
            place += f" (id {fields.describe(item['id'])})"
        return place


def is_run(value: Any) -> bool:
    if type(value) is not dict or "items" not in value:
        return False
    # An item, such as an order, may have `items` of its own.
    return ("run" in value and "id" not in value) or value.keys().isdisjoint(("text", "bucket", "human"))


def is_recorded(document: Document) -> bool:
    """Whether hillclimb wrote it, so that it is in the standard shape whatever the loop's own is."""
    return is_run(document.value) and type(document.value.get(MARKER)) is int


def unpack(path: str, document: Document) -> list[Batch]:
    """The batches in a document of one of the standard shapes."""
    value = document.value
    if is_run(value):
        if is_recorded(document) and value[MARKER] != 1:
            raise InputError(document.place(path), f"a trace of format {value[MARKER]}", "Upgrade hillclimb.")
        return [Batch(path, document, _items_of(value, path, document), value, "items")]
    if type(value) is list:
        if value and all(map(is_run, value)):
            return [
                Batch(path, document, _items_of(run, path, document), run, f"[{index}].items")
                for index, run in enumerate(value)
            ]
        return [Batch(path, document, value, {}, "")]
    if type(value) is dict and not value.keys().isdisjoint(ITEM_FIELDS - {"at"}):
        return [Batch(path, document, (value,), {})]
    found = f"an object whose fields are {fields.listed(value)}" if type(value) is dict else fields.describe(value)
    raise InputError(document.place(path), f"expected items, or a run with `items`, but found {found}", SELECT_FIX)


def unpack_selected(path: str, document: Document, outputs: list[Any]) -> Iterator[Batch]:
    """The batches in what `select` gave for a document, whose own `run` and `at` still count."""
    own = document.value if type(document.value) is dict else {}
    header = {key: own[key] for key in ("run", "at") if type(own.get(key)) in (str, int, float)}
    values = [value for output in outputs for value in (output if type(output) is list else (output,))]
    runs = [value for value in values if is_run(value)]
    for run in runs:
        given = {key: run[key] for key in ("run", "at") if run.get(key) is not None}
        yield Batch(path, document, _items_of(run, path, document), header | given, selected=True)
    loose = [value for value in values if not is_run(value)] if runs else values
    if loose or not runs:
        yield Batch(path, document, loose, header, selected=True)


def _items_of(run: dict[str, Any], path: str, document: Document) -> list[Any]:
    items = run["items"]
    if type(items) is not list:
        fix = "Make it a list of items, in the file or through `select`."
        raise InputError(document.place(path), f"`items` is {fields.describe(items)}", fix)
    return items


def batches(files: Sequence[File], select: Select | None) -> list[Batch]:
    """The batches in all files, in order, with at most one jq process."""
    if select is None:
        return [batch for path, documents in files for document in documents for batch in unpack(path, document)]
    program, place = select
    located = [(path, document, is_recorded(document)) for path, documents in files for document in documents]
    values = [document.value for _, document, recorded in located if not recorded]
    names = [document.place(path) for path, document, recorded in located if not recorded]
    outputs = iter(jq.run(program, values, place=place, names=names) if values else ())
    found: list[Batch] = []
    for path, document, recorded in located:
        found += unpack(path, document) if recorded else unpack_selected(path, document, next(outputs))
    return found


def check_aim(files: Sequence[File], found: Sequence[Batch], select: Select) -> list[str]:
    """Account for each file that has content and gave no item.

    If it is shaped like a file that gave some, `select` filtered it, which earns a warning. Otherwise it is an error.
    """
    program, place = select
    fruitful = {batch.path for batch in found if batch.items}
    missed = [
        (path, documents)
        for path, documents in files
        if path not in fruitful and not all(_is_empty_run(document, program) for document in documents)
    ]
    if not missed:
        return []
    understood = {_outline(batch.document.value) for batch in found if batch.items and batch.selected}
    for path, documents in missed:
        outlines = [_outline(document.value) for document in documents]
        if not any(known <= outline for outline in outlines for known in understood):
            problem = f"`select` at {place} finds no item here; the fields are {fields.listed(sorted(outlines[0]))}"
            raise InputError(path, problem, "Aim `select` at the items, or leave this file out of `traces`.")
    others = f" and {len(missed) - 1:,} more" if len(missed) > 1 else ""
    return [f"{missed[0][0]}{others}: `select` at {place} keeps no item."]


def _is_empty_run(document: Document, program: str) -> bool:
    value = document.value
    return value in ([], {}) or is_recorded(document) or _has_empty_target(value, program)


def _has_empty_target(value: Any, program: str) -> bool:
    """Whether following the keys that the program mentions leads to an empty list or object."""
    return type(value) is dict and any(
        _mentions(program, key) and (inner in ([], {}) or _has_empty_target(inner, program))
        for key, inner in value.items()
    )


def _mentions(program: str, key: str) -> bool:
    return key in program and re.search(rf'[."]{re.escape(key)}(?!\w)', program) is not None


def _outline(value: Any) -> frozenset[str]:
    """The keys of a document, or of its first element."""
    first = value[0] if type(value) is list and value else value
    return frozenset(first) if type(first) is dict else frozenset()
