"""The files on disk in which a loop might be found."""

import os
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
        names = os.fsdecode(repo.run("ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0")
        self._paths = sorted({name for name in names if name.isprintable() and not _is_passed_over(name)})

    def ending_in(self, *suffixes: str) -> list[str]:
        return [path for path in self._paths if path.endswith(suffixes)]

    def peek(self, path: str) -> bytes:
        """A file's bytes, or none where it is not worth a look."""
        file = self.files.root / path
        try:
            is_worth_it = file.is_file() and not file.is_symlink() and file.stat().st_size <= _LARGEST
            return file.read_bytes() if is_worth_it else b""
        except OSError:
            return b""


def _is_passed_over(path: str) -> bool:
    return path.startswith(".github/workflows/") or not _PASSED_OVER.isdisjoint(PurePosixPath(path).parent.parts)
