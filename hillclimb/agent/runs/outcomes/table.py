"""Read a file of outcomes, in CSV or JSON, as rows of text under known fields."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from hillclimb.errors import InputError, suggest
from hillclimb.traces import documents, fields, sheet

LAYOUT = sheet.Layout(
    {
        "run": ("run", "run id", "session id", "session", "trace id", "trace", "conversation id", "thread id", "id"),
        "task": ("task", "task id", "task name", "instance id", "case id", "sample id", "problem id"),
        "trial": ("trial", "trial id", "attempt", "epoch", "repetition"),
        "outcome": (
            *("outcome", "passed", "pass", "pass/fail", "resolved", "correct", "is correct", "success", "succeeded"),
            *("verdict", "result", "grade", "ok", "label", "status"),
        ),
        "score": ("score", "reward", "rating"),
        "because": (
            *("because", "reason", "failure reason", "explanation", "comment", "comments", "note", "notes"),
            *("feedback", "error", "message"),
        ),
        "judged_by": ("judged by", "judge", "graded by", "grader", "evaluator", "scorer", "reviewer", "annotator"),
    },
    needs=[("task", "run"), ("score", "outcome")],
)


class Reading(NamedTuple):
    """The command's options."""

    columns: Sequence[str] = ()
    encoding: str | None = None
    judged_by: str | None = None
    pass_at: float | None = None
    skip_unmatched: bool = False


class Row(NamedTuple):
    place: str
    cells: Mapping[str, Sequence[str]]  # by field; several if its heading is repeated

    def cell(self, field: str) -> str:
        first, *others = dict.fromkeys(self.cells.get(field) or [""])
        if others:
            raise fields.FieldError(f"two columns of one name give the {field}, and differ", "Rename one of them.")
        return first


class Table(NamedTuple):
    path: str
    columns: dict[str, str]  # the heading that each field is read from
    rows: list[Row]


def named_columns(options: Sequence[str]) -> dict[str, str]:
    named = {}
    for option in options:
        field, name = sheet.column_option(option, "outcome=Result")
        field = {"reason": "because", "judged-by": "judged_by"}.get(field, field)
        if field not in LAYOUT.usual:
            raise InputError("--column", f"an outcome has no field `{field}`", suggest(field, LAYOUT.usual))
        named[field] = name
    return named


def read(path: str, data: bytes, named: Mapping[str, str], encoding: str | None = None) -> Table:
    if _is_json(path, data):
        return _from_json(path, data, named)
    found = sheet.read(path, data, named, encoding, LAYOUT)
    return Table(path, found.columns, [Row(f"{path}:{row.line}", row.cells) for row in found.rows])


def is_table(path: str, data: bytes) -> bool:
    try:
        return bool(read(path, data, {}).rows)
    except InputError:
        return False


def _is_json(path: str, data: bytes) -> bool:
    suffix = PurePath(path).suffix.lower()
    if suffix in (".csv", ".tsv"):
        return False
    return suffix in (".json", ".jsonl", ".ndjson") or data.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] in (b"{", b"[")


def _from_json(path: str, data: bytes, named: Mapping[str, str]) -> Table:
    records = [(place, dict(_flat(record))) for place, record in _records(path, data)]
    if not records:
        return Table(path, {}, [])
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    columns = {it: [keys[n] for n in places] for it, places in sheet.find_columns(path, keys, named, LAYOUT).items()}
    rows = [
        Row(
            place,
            {field: [text for key in names if (text := _text(record.get(key)))] for field, names in columns.items()},
        )
        for place, record in records
    ]
    return Table(path, {field: names[0] for field, names in columns.items()}, rows)


def _records(path: str, data: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    for document in documents.parse(path, data):
        value, place = document.value, document.place(path)
        if document.line is None and isinstance(value, dict) and isinstance(value.get("results"), list):
            value = value["results"]
        listed = enumerate(value, 1) if isinstance(value, list) else [(0, value)]
        for number, record in listed:
            where = f"{place}, entry {number}" if number else place
            if not isinstance(record, dict):
                fix = 'Write it as in {"run": "8a2518dd", "outcome": "pass"}.'
                raise InputError(where, f"the row is {fields.describe(record)}, not an object", fix)
            yield where, record


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A nested value goes by a name such as `result.passed`."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(filter(None, map(_text, value)))
    return value.strip() if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
