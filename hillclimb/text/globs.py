"""Path patterns, from the repository's root: `*` and `?` stay within a folder, `**` crosses folders."""

import fnmatch
import re
from collections.abc import Iterable
from functools import cache

_TOKEN = re.compile(r"\*\*/|\*\*|\*|\?|\[!?[^\]/]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def _translate(token: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if len(token) == 1:
        return re.escape(token)
    # fnmatch knows the corners of a class, such as `[9-1]`, which `re` rejects. Its end anchor is not wanted here.
    return "(?!/)" + re.sub(r"\\[Zz]$", "", fnmatch.translate(token))


@cache
def _compile(patterns: tuple[str, ...]) -> re.Pattern[str]:
    choices = "|".join("".join(map(_translate, _TOKEN.findall(pattern))) for pattern in patterns)
    # A pattern that names a folder covers everything in it.
    return re.compile(f"(?:{choices or '(?!)'})(?:/.*)?", re.DOTALL)


def matches(path: str, patterns: Iterable[str]) -> bool:
    return _compile(tuple(patterns)).fullmatch(path) is not None


def select(paths: Iterable[str], patterns: Iterable[str]) -> list[str]:
    return sorted(filter(_compile(tuple(patterns)).fullmatch, paths))


def literal(path: str) -> str:
    """A pattern that matches this very path."""
    return re.sub(r"[*?\[]", r"[\g<0>]", path)


def root(pattern: str) -> str:
    """The part of a pattern before its first wildcard, cut at a folder."""
    head, *rest = re.split(r"[*?\[]", pattern, maxsplit=1)
    return head.rpartition("/")[0] if rest else head


def overlap(first: str, second: str) -> bool:
    """Whether one pattern covers a typical path of the other. Patches are checked path by path as well."""
    return matches(_typical(first), [second]) or matches(_typical(second), [first])


def _typical(pattern: str) -> str:
    return "".join({"**/": ""}.get(token, "x" if token in _WILDCARDS else token) for token in _TOKEN.findall(pattern))
