"""The files on disk in which a loop might be found, and patterns for them."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from hillclimb.errors import InputError
from hillclimb.services.git import links
from hillclimb.services.git.files import Layout, WorkTree
from hillclimb.services.git.repo import Repo
from hillclimb.text import globs

# These hold other people's files, made-up data or hillclimb's own records.
_PASSED_OVER = frozenset(
    {".hillclimb", "proposals", "node_modules", "site-packages", "vendor", "test", "tests", "testdata", "fixtures"}
)
_LARGEST = 32 * 2**20

_NUMBERED_FOLDER = re.compile(r"(?<=/)[^/]*\d\d[^/]*")
_SESSION_FOLDER = re.compile(r"[^/]+(?=/subagents$)")
_NUMBER = re.compile(r"\d(?:[\dTZ_:.-]*\d)?")


class Listing:
    """What is committed or could be: a pass never sees a file that git ignores."""

    def __init__(self, repo: Repo) -> None:
        self.files = WorkTree(repo.root)
        self._tracked = _listed(repo, "--cached")
        self.unfiltered = self._tracked | _listed(repo, "--others", "--exclude-standard")
        self.paths = sorted(name for name in self.unfiltered if name.isprintable() and not _is_passed_over(name))

    @cached_property
    def layout(self) -> Layout:
        return self.files.layout()

    def names(self, path: str) -> list[str]:
        """Its own path, and those that it has through links."""
        return links.names(path, self._routes)

    @cached_property
    def _routes(self) -> links.Routes:
        return links.routes({link: to for link, to in self.layout.links.items() if not _is_passed_over(link)})

    def ending_in(self, *suffixes: str) -> list[str]:
        return [path for path in self.paths if path.endswith(suffixes)]

    def tracks(self, paths: Iterable[str]) -> bool:
        return self._tracked.issuperset(paths)

    def is_regular(self, path: str) -> bool:
        file = self.files.root / path
        try:
            return file.is_file() and not file.is_symlink()
        except OSError:
            return False

    def peek(self, path: str) -> bytes:
        """A file's bytes, or none where it is not worth a look."""
        file = self.files.root / path
        try:
            return file.read_bytes() if self.is_regular(path) and file.stat().st_size <= _LARGEST else b""
        except OSError:
            return b""

    def head(self, path: str, size: int) -> bytes:
        """The first whole lines of a file, to about this size."""
        if not self.is_regular(path):
            return b""
        try:
            with (self.files.root / path).open("rb") as file:
                return file.read(size) + file.readline(_LARGEST)
        except OSError:
            return b""


def _listed(repo: Repo, *options: str) -> set[str]:
    return set(os.fsdecode(repo.run("ls-files", "-z", *options)).split("\0")[:-1])


def _is_passed_over(path: str) -> bool:
    return path.startswith(".github/workflows/") or not _PASSED_OVER.isdisjoint(PurePosixPath(path).parent.parts)


def inside(flag: str, text: str) -> str:
    """The path as the configuration would read it."""
    path = posixpath.normpath(text.replace("\\", "/"))
    if path.startswith(("/", "../", "~")) or path in (".", ".."):
        problem = f"`{text}` is not a path inside the repository, starting from its root"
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
