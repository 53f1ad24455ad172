"""Turn the paths that were found or typed into patterns for the configuration."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from hillclimb import globs
from hillclimb.errors import InputError

_NUMBERED_FOLDER = re.compile(r"(?<=/)[^/]*\d\d[^/]*")
_SESSION_FOLDER = re.compile(r"[^/]+(?=/subagents$)")
_NUMBER = re.compile(r"\d(?:[\dTZ_:.-]*\d)?")


def inside(flag: str, text: str) -> str:
    """The path as the configuration would read it."""
    path = posixpath.normpath(text.replace("\\", "/"))
    if path.startswith(("/", "../", "~")) or path in (".", ".."):
        problem = f"`{text}` does not lead from the repository's root to something inside it"
        raise InputError(flag, problem, "Write it as in logs/run.json, whichever folder you are in.")
    return path


def by_folder(paths: Iterable[str]) -> dict[tuple[str, str], list[str]]:
    """By a pattern for the folder, and the suffix. Folders that are named for a date or a run belong together."""
    groups: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for path in paths:
        folder = _SESSION_FOLDER.sub("*", _NUMBERED_FOLDER.sub("*", globs.literal(posixpath.dirname(path))))
        groups[folder, posixpath.splitext(path)[1]].append(path)
    return groups


def named_like(folder: str, paths: Iterable[str]) -> list[str]:
    """Patterns for these files, and for those whose names differ only in their numbers."""
    names = {_NUMBER.sub("*", globs.literal(posixpath.basename(path))) for path in paths}
    return [posixpath.join(folder, name) for name in sorted(names)]


def example(pattern: str) -> str:
    """A path that the pattern matches."""
    return pattern.replace("[[]", "[").replace("*", "0")


def sample(paths: Sequence[str], most: int) -> Sequence[str]:
    """Evenly spaced."""
    return paths[:: len(paths) // most + 1]


def overlaps(pattern: str, others: Iterable[str]) -> bool:
    return any(globs.overlap(pattern, other) for other in others)
