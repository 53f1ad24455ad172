"""Read a ranker loop's traces into items, and write a run as a trace."""

import gc
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec import Struct

from hillclimb.errors import InputError
from hillclimb.traces import documents, fields, selection, shapes, sightings
from hillclimb.traces import verdicts as verdict_files
from hillclimb.traces.buckets import spellings
from hillclimb.traces.dates import Dates
from hillclimb.traces.fields import FieldError
from hillclimb.traces.selection import File, Select
from hillclimb.traces.shapes import Batch
from hillclimb.types import Item, Verdict

_DIGITS = re.compile("([0-9]+)")
_PLACEHOLDERS = (".gitkeep", ".keep")


class Traces(Struct, frozen=True):
    items: tuple[Item, ...]  # in the order first met, reading the files by path
    runs: int  # distinct `run` values; a file without one counts as one run
    files: int
    warnings: tuple[str, ...] = ()


@contextmanager
def _collector_paused() -> Iterator[None]:
    """JSON has no cycles, and looking for them among millions of new objects doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def read(
    files: Iterable[tuple[str, bytes]],
    *,
    select: Select | None,
    verdicts: Iterable[tuple[str, bytes]],
    buckets: Collection[str],
) -> Traces:
    """Every item in the traces, once, with people's verdicts. `buckets` are the names whose spelling is settled."""
    parsed = [(path, documents.parse(path, data)) for path, data in _without_placeholders(files)]
    parsed.sort(key=lambda file: _natural_order(file[0]))
    batches = selection.batches(parsed, select)
    warnings = selection.check_aim(parsed, batches, select) if select else []

    dates = Dates()
    seen = sightings.read(batches, dates)
    choices = verdict_files.read(_without_placeholders(verdicts), dates)
    names = {item.bucket for item in seen} | {item.human for item in seen}
    names |= {name for choice in choices for name in (choice.human, choice.was)}
    spelling = spellings(filter(None, names), buckets)
    items = sightings.merge(sightings.respell(seen, spelling))
    warnings += verdict_files.apply(choices, items, spelling)

    named = {(batch.path, run) for batch in batches for run in _run_names(batch)}
    runs = len({run for _, run in named}) + len(parsed) - len({path for path, _ in named})
    return Traces(tuple(items.values()), runs, len(parsed), tuple(warnings))


@_collector_paused()
def read_unsorted(path: str, data: bytes, *, select: Select | None) -> list[Item]:
    """Items that are yet to be ranked, in file order. One without an id gets one from its content."""
    if not (found := documents.parse(path, data, may_be_empty=True)):
        return []
    if not select and (plain := sightings.of_plain_lines(path, found)):
        return plain
    parsed = [(path, found)]
    if select and _are_plain_items(parsed):
        select = None
    batches = selection.batches(parsed, select)
    if select:
        selection.check_aim(parsed, batches, select)
    return sightings.read(batches, Dates(), unsorted=True)


def dump_run(run: str, at: str, items: Sequence[Item], verdicts: Sequence[Verdict]) -> bytes:
    """The trace of a run, with one item a line so that it diffs well."""
    header = msgspec.json.encode({shapes.MARKER: 1, "run": run, "at": at}).removesuffix(b"}")
    lines = [b"\n" + msgspec.json.encode(_record(*ranked)) for ranked in zip(items, verdicts, strict=True)]
    return header + b',"items":[' + b",".join(lines) + b"\n]}\n"


def _record(item: Item, verdict: Verdict) -> dict[str, Any]:
    own = {"id": item.id, "title": item.title, "text": item.text}
    return {key: value for key, value in own.items() if value} | item.fields | {"bucket": verdict.bucket}


def _without_placeholders(files: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    """Leave out the empty files that only keep a folder in git."""
    return ((path, data) for path, data in files if not path.endswith(_PLACEHOLDERS) or data.strip())


def _natural_order(path: str) -> tuple[list[str | int], str]:
    """Sorts run-10 after run-9."""
    return [int(part) if index % 2 else part for index, part in enumerate(_DIGITS.split(path))], path


def _run_names(batch: Batch) -> Iterable[str]:
    """The batch's `run`, or else those that its items carry, as lines of a log do."""
    try:
        if batch.header and (run := fields.name(batch.header, "run")):
            return (run,)
    except FieldError as error:
        raise error.at(batch.place()) from None
    return {str(run) for item in batch.items if type(run := item.get("run")) in (str, int) and run != ""}


def _are_plain_items(parsed: Sequence[File]) -> bool:
    """A title is not enough: many a shape has one, and keeps its text under a name that only `select` knows."""
    try:
        batches = selection.batches(parsed, None)
    except InputError:
        return False
    return all(
        type(item) is dict and ("text" in item or item.keys() <= shapes.ITEM_FIELDS)
        for batch in batches
        for item in batch.items
    )
