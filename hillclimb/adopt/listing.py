"""The files on disk in which a loop might be found."""

import os
from collections.abc import Iterable
from pathlib import PurePosixPath

from hillclimb.services.files import WorkTree
from hillclimb.services.git import Repo

# These hold other people's files, made-up data or hillclimb's own records.
_PASSED_OVER = frozenset(
    {".hillclimb", "proposals", "node_modules", "site-packages", "vendor", "test", "tests", "testdata", "fixtures"}
)
_LARGEST = 32 * 2**20


class Listing:
    """What is committed or could be: a pass never sees a file that git ignores, nor follows a link."""

    def __init__(self, repo: Repo) -> None:
        self.files = WorkTree(repo.root)
        self._tracked = _listed(repo, "--cached")
        self.unfiltered = self._tracked | _listed(repo, "--others", "--exclude-standard")
        self.paths = sorted(name for name in self.unfiltered if name.isprintable() and not _is_passed_over(name))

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
