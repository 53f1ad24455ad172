"""Build commits and patches in a private index, so that the user's own is never touched."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hillclimb.services.git.repo import Repo

# A fixed author: git may have no user configured, and the work is not theirs.
_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "hillclimb"), ("EMAIL", "hillclimb@localhost"))
}

if TYPE_CHECKING:
    from hillclimb.services.git.files import Tree

REGULAR, EXECUTABLE, SUBMODULE = "100644", "100755", "160000"
Contents = Mapping[str, bytes | None]  # None deletes the file


class TreeEntry(NamedTuple):
    mode: str
    oid: str


class PrivateIndex:
    def __init__(self, repo: Repo, env: dict[str, str]) -> None:
        self._repo, self._env = repo, env

    def git(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        return self._repo.run(*args, stdin=stdin, env={**self._env, **(env or {})})

    def add(self, entries: Mapping[str, TreeEntry]) -> None:
        if not entries:
            return
        lines = "".join(f"{entry.mode} {entry.oid}\t{path}\0" for path, entry in entries.items())
        self.git("update-index", "-z", "--index-info", stdin=os.fsencode(lines))

    def write(self, contents: Contents, like: Mapping[str, TreeEntry]) -> None:
        """Stage these contents, each with the mode that it has in `like`."""
        entries = {}
        for path, data in contents.items():
            if data is None:
                entries[path] = TreeEntry("0", like[path].oid)
            else:
                oid = self.git("hash-object", "-w", "--stdin", stdin=data).decode().strip()
                entries[path] = TreeEntry(like[path].mode if path in like else REGULAR, oid)
        self.add(entries)

    def tree(self) -> str:
        return self.git("write-tree").decode().strip()


@contextmanager
def private_index(repo: Repo, *, keep_objects: bool) -> Iterator[PrivateIndex]:
    """An empty index. Without `keep_objects`, what is written through it vanishes with it."""
    with tempfile.TemporaryDirectory(prefix="hillclimb-") as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        if not keep_objects:
            alternates = Path(scratch, "objects/info/alternates")
            alternates.parent.mkdir(parents=True)
            alternates.write_bytes(os.fsencode(repo.git_dir / "objects"))
            env["GIT_OBJECT_DIRECTORY"] = f"{scratch}/objects"
        yield PrivateIndex(repo, env)


def commit(
    repo: Repo, parents: Sequence[str], entries: Mapping[str, TreeEntry], contents: Contents, message: str
) -> str:
    """A commit that holds `entries` with `contents` written over them. No ref moves."""
    with private_index(repo, keep_objects=True) as index:
        index.add(entries)
        index.write(contents, entries)
        options = [part for parent in parents for part in ("-p", parent)]
        return repo.ask("commit-tree", "--no-gpg-sign", *options, index.tree(), stdin=message.encode(), env=_IDENTITY)


def diff(tree: "Tree", contents: Contents) -> bytes:
    """The patch that takes `tree` to these contents, the same under any git configuration."""
    with private_index(tree.repo, keep_objects=False) as index:
        index.add({path: tree.entries[path] for path in contents if path in tree.entries})
        before = index.tree()
        index.write(contents, tree.entries)
        options = ("-r", "-p", "--binary", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv", "-U3")
        return index.git("diff-tree", *options, "--indent-heuristic", before, index.tree())
