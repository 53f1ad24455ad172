"""Read a ranker loop's traces into items, and write a run as a trace."""

import gc
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec import Struct

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker.items import occurrences, shapes
from hillclimb.ranker.items import verdicts as verdict_files
from hillclimb.ranker.items.shapes import Batch, File, Select
from hillclimb.services.git.files import WorkTree
from hillclimb.traces import documents, fields
from hillclimb.traces.dates import Dates
from hillclimb.traces.fields import FieldError
from hillclimb.traces.places import trace_path
from hillclimb.types import Item, Verdict, digest, now, timestamp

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
    batches = shapes.batches(parsed, select)
    warnings = shapes.check_aim(parsed, batches, select) if select else []

    dates = Dates()
    seen = occurrences.read(batches, dates)
    choices = verdict_files.read(_without_placeholders(verdicts), dates)
    names = {item.bucket for item in seen} | {item.human for item in seen}
    names |= {name for choice in choices for name in (choice.human, choice.was)}
    spelling = spellings(filter(None, names), buckets)
    items = occurrences.merge(occurrences.respell(seen, spelling))
    warnings += verdict_files.apply(choices, items, spelling)

    named = {(batch.path, run) for batch in batches for run in _run_names(batch)}
    runs = len({run for _, run in named}) + len(parsed) - len({path for path, _ in named})
    runs -= _updates(batches, seen, {path for path, _ in named})
    return Traces(tuple(items.values()), runs, len(parsed), tuple(warnings))


@_collector_paused()
def read_unsorted(path: str, data: bytes, *, select: Select | None) -> list[Item]:
    """Items that are yet to be ranked, in file order. One without an id gets one from its content."""
    if not (found := documents.parse(path, data, may_be_empty=True)):
        return []
    if not select and (plain := occurrences.of_plain_lines(path, found)):
        return plain
    parsed = [(path, found)]
    if select and _are_plain_items(parsed):
        select = None
    batches = shapes.batches(parsed, select)
    if select:
        shapes.check_aim(parsed, batches, select)
    return occurrences.read(batches, Dates(), unsorted=True)


def dump_run(run: str, at: str, items: Sequence[Item], verdicts: Sequence[Verdict], *, redact: bool = False) -> bytes:
    """The trace of a run, with one item a line so that it diffs well."""
    header = msgspec.json.encode({shapes.MARKER: 1, "run": run, "at": at}).removesuffix(b"}")
    lines = [b"\n" + msgspec.json.encode(_record(*ranked, redact)) for ranked in zip(items, verdicts, strict=True)]
    return header + b',"items":[' + b",".join(lines) + b"\n]}\n"


def _record(item: Item, verdict: Verdict, redact: bool) -> dict[str, Any]:
    own = {"id": item.id, "title": item.title, "text": item.text}
    record = {key: value for key, value in own.items() if value} | item.fields | {"bucket": verdict.bucket}
    if not redact:
        return record
    from hillclimb.ranker.items.redaction import redact_record  # its patterns are slow to compile

    return redact_record(item.id, record)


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


def _updates(batches: Sequence[Batch], seen: Sequence[Item], named: Collection[str]) -> int:
    """How many undated imports only bring earlier items up to date, and so are no run."""
    undated = {batch.path for batch in batches if batch.path not in named and shapes.is_recorded(batch.document)}
    if not undated:
        return 0
    first_seen = {item.id: item.path for item in reversed(seen)}
    return len(undated - set(first_seen.values()))


def _are_plain_items(parsed: Sequence[File]) -> bool:
    """A title is not enough: many a shape has one, and keeps its text under a name that only `select` knows."""
    try:
        batches = shapes.batches(parsed, None)
    except InputError:
        return False
    return all(
        type(item) is dict and ("text" in item or item.keys() <= shapes.ITEM_FIELDS)
        for batch in batches
        for item in batch.items
    )


def record_run(
    config: RankerConfig,
    files: WorkTree,
    items: Sequence[Item],
    verdicts: Sequence[Verdict],
    run: str | None,
    *,
    redact: bool = False,
) -> str | None:
    """Write a run's trace, and return its path. A run with no items leaves none."""
    if not items:
        return None
    if not config.traces:
        raise InputError(config.place(), "this ranker belongs to no loop", "Load it with `Ranker.for_loop`.")
    moment = now()
    # The hash keeps apart two runs in one second, whether in one clone or in two.
    run = run or f"{moment:%Y%m%dT%H%M%SZ}-{digest(timestamp(moment), [item.id for item in items])[:6]}"
    path = trace_path(config, re.sub(r"[^\w-]+", "-", run).strip("-")[:100] or "run")
    files.create(path, dump_run(run, timestamp(moment), items, verdicts, redact=redact))
    return path


def canonical(name: str, known: Collection[str]) -> str:
    """The known name that differs from this one only in case, Unicode form or outer space; else this one, tidied."""
    return spellings([name], known)[name]


def spellings(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """How to spell each name: as in `known`, or else as the most lower-case of its variants among `names`."""
    tidied = {name: unicodedata.normalize("NFC", name).strip() for name in names}
    # Later entries win, and lower case sorts last.
    preferred = {_fold(name): name for name in (*sorted(tidied.values()), *sorted(known))}
    return {name: tidy if tidy in known else preferred[_fold(tidy)] for name, tidy in tidied.items()}


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).strip()
