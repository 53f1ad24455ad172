"""A private git index, so that the user's own is never touched."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from hillclimb.services.git import Repo

REGULAR, EXECUTABLE = "100644", "100755"
Contents = Mapping[str, bytes | None]  # None deletes the file


class Entry(NamedTuple):
    mode: str
    oid: str


class Index:
    def __init__(self, repo: Repo, env: dict[str, str]) -> None:
        self._repo, self._env = repo, env

    def git(self, *args: str, stdin: bytes = b"") -> bytes:
        return self._repo.run(*args, stdin=stdin, env=self._env)

    def add(self, entries: Mapping[str, Entry]) -> None:
        if not entries:
            return
        lines = "".join(f"{entry.mode} {entry.oid}\t{path}\0" for path, entry in entries.items())
        self.git("update-index", "-z", "--index-info", stdin=os.fsencode(lines))

    def write(self, contents: Contents, like: Mapping[str, Entry]) -> None:
        """Stage these contents, each with the mode that it has in `like`."""
        entries = {}
        for path, data in contents.items():
            if data is None:
                entries[path] = Entry("0", like[path].oid)
            else:
                oid = self.git("hash-object", "-w", "--stdin", stdin=data).decode().strip()
                entries[path] = Entry(like[path].mode if path in like else REGULAR, oid)
        self.add(entries)

    def tree(self) -> str:
        return self.git("write-tree").decode().strip()


@contextmanager
def private_index(repo: Repo, *, keep_objects: bool) -> Iterator[Index]:
    """An empty index. Without `keep_objects`, what is written through it vanishes with it."""
    with tempfile.TemporaryDirectory(prefix="hillclimb-") as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        if not keep_objects:
            alternates = Path(scratch, "objects/info/alternates")
            alternates.parent.mkdir(parents=True)
            alternates.write_bytes(os.fsencode(repo.git_dir / "objects"))
            env["GIT_OBJECT_DIRECTORY"] = f"{scratch}/objects"
        yield Index(repo, env)
