"""Take secrets and personal details out of text that is about to be stored, quoted or sent to a model.

Every pattern either looks a bounded way ahead or consumes what it has read, so the time is linear.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any

from hillclimb.text.redaction import labels, places, shapes
from hillclimb.text.redaction.names import is_secret_field

_Finder = Callable[[str, str], Iterable[tuple[int, int]]]  # from a text and its lower case, to spans in order

_MARK = "[redacted]"
_LABELLED = "password or token"
_MOST_ROUNDS = 5
_COLOUR = re.compile(r"((?:\x1b|\\(?:u001[bB]|x1[bB]|033|e)|\^\[)\[[0-9;]{0,30}[mK])")
_RULES: tuple[tuple[str, _Finder, str], ...] = (
    ("private key", shapes.private_keys, "[redacted-private-key]"),
    ("key", shapes.keys, "[redacted-key]"),
    (_LABELLED, places.in_addresses, _MARK),
    (_LABELLED, places.in_data_sources, _MARK),
    (_LABELLED, places.in_paths, _MARK),
    (_LABELLED, places.in_headers, _MARK),
    (_LABELLED, places.in_commands, _MARK),
    (_LABELLED, labels.values, _MARK),
    ("e-mail address", shapes.emails, "[redacted-email]"),
    ("home path", shapes.homes, "~"),
)


def redact(text: str, removed: Counter[str] | None = None) -> str:
    """The text without keys, passwords, e-mail addresses and home paths. `removed` counts them by kind."""
    removed = Counter() if removed is None else removed
    for _ in range(_MOST_ROUNDS):  # a removal can uncover the edge of another secret
        before = text
        plain, lower = _views(text)
        for kind, find, mark in _RULES:
            if spans := list(find(plain, lower)):
                text = _replace(text, spans if plain == text else _with_colours(text, spans), mark)
                plain, lower = _views(text)
                removed[kind] += len(spans)
        # Without its colour code, a key can run into the word before it.
        if plain != text and (spans := list(shapes.keys(_COLOUR.sub(lambda code: " " * len(code[0]), text), ""))):
            text = _replace(text, spans, "[redacted-key]")
            removed["key"] += len(spans)
        if text == before:
            break
    return text


def redact_value(value: Any, removed: Counter[str] | None = None) -> Any:
    """The same for every string in a JSON value, and for the whole of a field that is named as a secret."""
    removed = Counter() if removed is None else removed
    if isinstance(value, str):
        return redact(value, removed)
    if isinstance(value, list | tuple):
        flags = (it if isinstance(it, str) and it.startswith("--") and "=" not in it else "" for it in ("", *value))
        return [_field(flag, member, removed) for flag, member in zip(flags, value, strict=False)]
    if isinstance(value, dict):
        named = value.get("name") or value.get("Name") or value.get("key") or value.get("Key") or ""
        return {
            redact_value(key, removed): _field(str(named if key in ("value", "Value") else key), member, removed)
            for key, member in value.items()
        }
    return value


def _field(name: str, value: Any, removed: Counter[str]) -> Any:
    if type(value) in (str, int) and is_secret_field(name, str(value)):
        removed[_LABELLED] += 1
        return _MARK
    if isinstance(value, list) and any(isinstance(it, str) and is_secret_field(name, it) for it in value):
        return [_field(name, member, removed) for member in value]
    return redact_value(value, removed)


def _views(text: str) -> tuple[str, str]:
    """The text as a terminal shows it, and that in lower case with every character in its place."""
    plain = _COLOUR.sub("", text) if "[" in text else text
    return plain, plain.lower() if plain.isascii() else plain.encode("ascii", "replace").lower().decode()


def _with_colours(text: str, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Where spans of the text without its colour codes lie in the text itself."""
    parts = _COLOUR.split(text)
    codes_at = list(accumulate(map(len, parts[:-1:2])))
    shifts = [0, *accumulate(map(len, parts[1::2]))]
    return [(a + shifts[bisect_right(codes_at, a)], b + shifts[bisect_left(codes_at, b)]) for a, b in spans]


def _replace(text: str, spans: list[tuple[int, int]], mark: str) -> str:
    starts, ends = zip(*spans, strict=True)
    return mark.join(text[a:b] for a, b in zip((0, *ends), (*starts, len(text)), strict=True))
