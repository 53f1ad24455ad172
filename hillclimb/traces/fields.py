"""Read one field of a JSON object, forgiving what is harmless and naming what is not."""

from collections.abc import Iterable
from typing import Any

import msgspec

from hillclimb.errors import InputError
from hillclimb.text.escape import one_line
from hillclimb.traces.dates import DateError, Dates

_LARGEST_EXACT_FLOAT = 2**53


class FieldError(Exception):
    """An InputError that lacks only its place, which is worked out once something is wrong."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, fix)
        self.problem, self.fix = problem, fix

    def at(self, place: str) -> InputError:
        return InputError(place, self.problem, self.fix)


def text(record: dict[str, Any], key: str) -> str:
    """A string as it is, a number as its digits, and null or nothing as ""."""
    value = record.get(key)
    if type(value) is str:
        return value
    if value is None:
        return ""
    if type(value) is float and value.is_integer():  # a table with gaps writes 7 as 7.0
        return str(int(value))
    if type(value) in (int, float):
        return str(value)
    raise FieldError(f"`{key}` is {describe(value)}", "Make it a string.")


def name(record: dict[str, Any], key: str) -> str | None:
    """Like `text`, for a value that identifies something. Blank is None."""
    value = record.get(key)
    if type(value) is str:
        return value if value.strip() else None
    if value is None:
        return None
    if type(value) is float and abs(value) >= _LARGEST_EXACT_FLOAT:
        raise FieldError(f"`{key}` is {describe(value)}, which has lost digits", "Write it in full, as a string.")
    return text(record, key)


def moment(record: dict[str, Any], key: str, dates: Dates) -> str | None:
    """A date as a timestamp. Blank is None."""
    value = record.get(key)
    if value is None or (type(value) is str and not value.strip()):
        return None
    fix = "Write it year first, as in 2026-06-17 or 2026-06-17T09:00:00Z."
    if type(value) not in (str, int, float):
        raise FieldError(f"`{key}` is {describe(value)}, which is not a date", fix)
    try:
        return dates[value]
    except DateError as error:
        raise FieldError(f"`{key}` is {describe(value)}, which is {error}", fix) from None


def describe(value: object) -> str:
    """A JSON value in a few words."""
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list):
        return "a list"
    return one_line(msgspec.json.encode(value).decode(), 60)


def listed(keys: Iterable[str]) -> str:
    """Field names, for a message."""
    names = [f"`{one_line(key, 30)}`" for key in keys]
    return ", ".join(names[:12] + ["..."] * (len(names) > 12)) or "none"
