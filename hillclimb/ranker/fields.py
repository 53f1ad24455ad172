"""Read an item's fields as rules see them, and tell whether they meet a condition."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any

from hillclimb.types import Condition

RESERVED = ("id", "bucket", "human", "because")  # these name the item or give its answer

Values = tuple[str, ...]  # of one field, as text. A list has several, and an empty field has just ""

# With a leading zero it is a code, such as 02134, and not a number.
_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)")
_TYPOGRAPHY = str.maketrans("‘’“”‐–—−", "''\"\"----")


def is_reserved(name: str) -> bool:
    return name.partition(".")[0] in RESERVED


def values_of(fields: Mapping[str, Any], name: str) -> Values:
    value = fields.get(name)
    if type(value) is str:  # the usual case, several times quicker
        return (value.strip(),)
    return tuple(filter(None, _texts(fields, name))) or ("",)


def _texts(value: Any, path: str) -> Iterable[str]:
    """What the dotted path leads to, through any lists on the way. A key may have dots of its own."""
    if isinstance(value, list):
        return [text for element in value for text in _texts(element, path)]
    if not path:
        return [_text(value)]
    if not isinstance(value, Mapping):
        return []
    key = path
    while key and key not in value:
        key = key.rpartition(".")[0]
    return _texts(value[key], path[len(key) + 1 :]) if key else []


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return plain(Decimal(repr(value)))
    if isinstance(value, Mapping):  # it is not empty, and has no value but its parts'
        return "{...}" * bool(value)
    return "" if value is None else str(value).strip()


def number_of(value: str) -> Decimal | None:
    return Decimal(value) if _NUMBER.fullmatch(value) else None


def plain(number: Decimal) -> str:
    """Its shortest spelling with no exponent. `normalize` would round a long one."""
    digits = f"{number:f}" if number else "0"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


@lru_cache(maxsize=50_000)
def key_of(value: str) -> str:
    """The same for values that differ only in case, Unicode form, spacing, typography, or how a number is written."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", value).casefold())
    folded = " ".join(folded.translate(_TYPOGRAPHY).split())
    return folded if (number := number_of(folded)) is None else plain(number)


def meets(values: Values, condition: Condition) -> bool:
    if condition.values:
        return not set(map(key_of, values)).isdisjoint(map(key_of, condition.values))
    return any(_is_within(number_of(key_of(value)), condition) for value in values)


def _is_within(number: Decimal | None, bounds: Condition) -> bool:
    return (
        number is not None
        and (bounds.min is None or number >= Decimal(bounds.min))
        and (bounds.max is None or number <= Decimal(bounds.max))
    )


def implies(narrow: Condition, wide: Condition) -> bool:
    """Whether every item that meets the first meets the second."""
    if narrow.field != wide.field:
        return False
    if narrow.values:
        return all(meets((value,), wide) for value in narrow.values)
    ends = ((narrow.min, wide.min), (narrow.max, wide.max))
    return not wide.values and all(theirs is None or meets((ours or "",), wide) for ours, theirs in ends)


def normal(condition: Condition) -> Condition:
    """The same however its values are spelled or ordered."""
    low, high = (end and key_of(end) for end in (condition.min, condition.max))
    return Condition(condition.field, tuple(sorted(set(map(key_of, condition.values)))), low, high)
