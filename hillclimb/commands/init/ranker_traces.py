"""Find a ranker loop's traces, and the `select` that leads to their items. Each guess is tried with the real reader."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from hillclimb.commands.init.listing import Listing, by_folder, named_like, sample
from hillclimb.errors import InputError
from hillclimb.ranker.agreement import newest
from hillclimb.ranker.items import traces
from hillclimb.ranker.items.shapes import is_recorded
from hillclimb.services.git.files import is_data
from hillclimb.traces import documents
from hillclimb.types import Item

# What other loops call an item's fields, likeliest first.
NAMES = {
    "id": ("id", "key", "number", "uuid", "item_id", "ticket_id", "issue_id", "url"),
    "title": ("title", "subject", "headline"),
    "text": ("text", "body", "raw", "description", "content", "message", "summary"),
    "bucket": ("bucket", "verdict", "category", "classification", "queue", "label"),
    "human": ("human", "human_bucket", "human_verdict", "human_label", "override", "corrected"),
}
_DEPTH = 3
_SAMPLED_ITEMS = 5000

Record = dict[str, Any]

_SAMPLE = 40  # files of one folder


class TraceShape(Struct, frozen=True):
    select: str | None  # None for the standard shapes


def guess(documents: Sequence[Any]) -> TraceShape | None:
    """None unless the documents hold items with an id, some text and a bucket."""
    by_route: dict[str, list[Record]] = {}
    for document in documents[:_SAMPLED_ITEMS]:
        for route, records in _collections(document, "", _DEPTH):
            by_route.setdefault(route, []).extend(records[:_SAMPLED_ITEMS])
    for route, records in sorted(by_route.items(), key=lambda entry: -len(entry[1])):
        names = {field: name for field in NAMES if (name := _name_of(field, records))}
        is_keyed = route.endswith("to_entries[]")
        if ("id" in names or is_keyed) and names.keys() & {"title", "text"} and names.keys() & {"bucket", "human"}:
            return TraceShape(_select(route, names, is_keyed=is_keyed))
    return None


def _collections(value: Any, path: str, depth: int) -> Iterator[tuple[str, list[Record]]]:
    """Each group of objects in a value, with the jq that leads to its members."""
    if type(value) is list and value and all(type(member) is dict for member in value):
        yield f"{path or '.'}[]", value
        if not path:  # an array of runs
            for member in value[:_SAMPLED_ITEMS]:
                yield from _collections(member, ".[]", depth - 1)
    elif type(value) is dict and value:
        if not path:  # a line of a log
            yield ".", [value]
        if all(type(member) is dict for member in value.values()):
            yield f"{path} | to_entries[]".removeprefix(" | "), list(value.values())
        for key in list(value)[: _SAMPLED_ITEMS if depth else 0]:
            yield from _collections(value[key], path + _step(key), depth - 1)


def _name_of(field: str, records: Sequence[Record]) -> str | None:
    kinds = (str, int) if field == "id" else (str,)
    holds = all if field == "id" else any
    return next((name for name in NAMES[field] if holds(type(record.get(name)) in kinds for record in records)), None)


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


class FoundTraces(Struct, frozen=True):
    patterns: tuple[str, ...]
    select: str | None = None
    files: int = 0
    buckets: dict[str, int] = {}  # how many items each holds
    verdicts: int = 0
    problem: str | None = None  # why the reader refuses them
    sample: Sequence[Item] = ()  # the newest items

    @property
    def items(self) -> int:
        return sum(self.buckets.values())


def find(listing: Listing, select: str | None) -> list[FoundTraces]:
    """Every likely set of traces, the one with most to learn from first."""
    groups = by_folder(filter(is_data, listing.ending_in(".json", ".jsonl", ".ndjson")))
    found = (_in_folder(listing, folder, suffix, paths, select) for (folder, suffix), paths in groups.items())
    return sorted(filter(None, found), key=lambda traces: (-traces.verdicts, -traces.items))


def read(listing: Listing, patterns: Sequence[str], select: str | None) -> FoundTraces:
    """What the patterns hold, through `select` or else through the one that their shape suggests."""
    paths = list(filter(is_data, listing.files.glob(patterns)))
    if select is None:
        guessed = guess([value for path in _sample(paths) for value in _own_values(listing, path)])
        select = guessed.select if guessed else None
    try:
        files = listing.files.read_all(paths)
        found = traces.read(files, select=(select, "the configuration") if select else None, verdicts=(), buckets=())
    except InputError as error:
        return FoundTraces(tuple(patterns), select, len(paths), problem=str(error))
    buckets = Counter(item.bucket or item.human or "" for item in found.items)
    verdicts = sum(item.human is not None for item in found.items)
    return FoundTraces(
        tuple(patterns), select, len(paths), dict(buckets.most_common()), verdicts, sample=newest(found.items)
    )


def _in_folder(
    listing: Listing, folder: str, suffix: str, paths: Sequence[str], select: str | None
) -> FoundTraces | None:
    fitting = [path for path in _sample(paths) if guess([document.value for document in _parse(listing, path)])]
    if not fitting:
        return None
    # A pattern for the whole root would sooner or later catch a tool's settings.
    if folder:
        whole = read(listing, [f"{folder}/*{suffix}"], select)
        # Narrow the pattern only to avoid JSON of another kind, never to hide a broken trace.
        if not whole.problem or not any(_parse(listing, path) for path in _sample(paths) if path not in fitting):
            return whole
    return read(listing, named_like(folder, fitting), select)


def _sample(paths: Sequence[str]) -> Sequence[str]:
    return sample(paths, _SAMPLE)


def _own_values(listing: Listing, path: str) -> list[object]:
    """Traces that hillclimb recorded skip `select`, so they say nothing about it."""
    return [document.value for document in _parse(listing, path) if not is_recorded(document)]


def _parse(listing: Listing, path: str) -> list[documents.Document]:
    try:
        return documents.parse(path, listing.peek(path))
    except InputError:
        return []
