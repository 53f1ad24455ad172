"""Recognise sorted items in JSON of a loop's own shape, and write the `select` that leads to them."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

# What other loops call an item's fields, likeliest first.
_NAMES = {
    "id": ("id", "key", "number", "uuid", "item_id", "ticket_id", "issue_id", "url"),
    "title": ("title", "subject", "headline"),
    "text": ("text", "body", "raw", "description", "content", "message", "summary"),
    "bucket": ("bucket", "verdict", "category", "classification", "queue", "label"),
    "human": ("human", "human_bucket", "human_verdict", "human_label", "override", "corrected"),
}
_DEPTH = 3
_SAMPLE = 5000

Record = dict[str, Any]


class Shape(Struct, frozen=True):
    select: str | None  # None for the standard shapes


def guess(documents: Sequence[Any]) -> Shape | None:
    """None unless the documents hold items with an id, some text and a bucket."""
    by_route: dict[str, list[Record]] = {}
    for document in documents[:_SAMPLE]:
        for route, records in _collections(document, "", _DEPTH):
            by_route.setdefault(route, []).extend(records[:_SAMPLE])
    for route, records in sorted(by_route.items(), key=lambda entry: -len(entry[1])):
        names = {field: name for field in _NAMES if (name := _name_of(field, records))}
        is_keyed = route.endswith("to_entries[]")
        if ("id" in names or is_keyed) and names.keys() & {"title", "text"} and names.keys() & {"bucket", "human"}:
            return Shape(_select(route, names, is_keyed=is_keyed))
    return None


def _collections(value: Any, path: str, depth: int) -> Iterator[tuple[str, list[Record]]]:
    """Each group of objects in a value, with the jq that leads to its members."""
    if type(value) is list and value and all(type(member) is dict for member in value):
        yield f"{path or '.'}[]", value
        if not path:  # an array of runs
            for member in value[:_SAMPLE]:
                yield from _collections(member, ".[]", depth - 1)
    elif type(value) is dict and value:
        if not path:  # a line of a log
            yield ".", [value]
        if all(type(member) is dict for member in value.values()):
            yield f"{path} | to_entries[]".removeprefix(" | "), list(value.values())
        for key in list(value)[: _SAMPLE if depth else 0]:
            yield from _collections(value[key], path + _step(key), depth - 1)


def _name_of(field: str, records: Sequence[Record]) -> str | None:
    kinds = (str, int) if field == "id" else (str,)
    holds = all if field == "id" else any
    return next((name for name in _NAMES[field] if holds(type(record.get(name)) in kinds for record in records)), None)


def _select(route: str, names: dict[str, str], *, is_keyed: bool) -> str | None:
    item = ".value" if is_keyed else ""
    renamed = [f"{field}: {item}.{name}" for field, name in names.items() if name != field]
    if is_keyed:
        renamed = [entry for entry in renamed if not entry.startswith("id:")]
        renamed = renamed if names.get("id") == "id" else ["id: .key", *renamed]
    elif not renamed and route in (".", ".[]", ".items[]", ".[].items[]"):
        return None
    reshape = f"{item or '.'} + {{{', '.join(renamed)}}}" if renamed else item
    return " | ".join(part for part in (route, reshape) if part not in ("", "."))


def _step(key: str) -> str:
    return f".{key}" if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else f".{json.dumps(key)}"
