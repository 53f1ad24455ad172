"""Put documents of a loop's own shape through its `select`, and notice when it misses a file."""

import re
from collections.abc import Sequence
from typing import Any

from hillclimb.errors import InputError
from hillclimb.services import jq
from hillclimb.traces import fields, shapes
from hillclimb.traces.documents import Document
from hillclimb.traces.shapes import Batch

Select = tuple[str, str]  # a jq program, and the place where it was written
File = tuple[str, list[Document]]


def batches(files: Sequence[File], select: Select | None) -> list[Batch]:
    """The batches in all files, in order, with at most one jq process."""
    if select is None:
        return [batch for path, documents in files for document in documents for batch in shapes.unpack(path, document)]
    program, place = select
    located = [(path, document, shapes.is_recorded(document)) for path, documents in files for document in documents]
    values = [document.value for _, document, recorded in located if not recorded]
    names = [document.place(path) for path, document, recorded in located if not recorded]
    outputs = iter(jq.run(program, values, place=place, names=names) if values else ())
    found: list[Batch] = []
    for path, document, recorded in located:
        found += shapes.unpack(path, document) if recorded else shapes.unpack_selected(path, document, next(outputs))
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
    return value in ([], {}) or shapes.is_recorded(document) or _has_empty_target(value, program)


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
