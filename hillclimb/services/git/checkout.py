"""Write a commit's files into a folder as git checks them out: with line endings, filters and submodules."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hillclimb.services.git.write import Contents, PrivateIndex, private_index
from hillclimb.services.scratch import scratch_folder
from hillclimb.text import globs

if TYPE_CHECKING:
    from hillclimb.services.git.files import Tree


class File(NamedTuple):
    data: bytes
    mode: int

    @classmethod
    def at(cls, path: Path) -> "File":
        return cls(path.read_bytes(), path.stat().st_mode & 0o7777)


class _Repository(NamedTuple):
    prefix: str  # empty, or a submodule's path and a slash
    paths: Collection[str]
    staged: PrivateIndex
    git_dir: str


class Checkout:
    def __init__(self, tree: "Tree", repositories: Sequence[_Repository]) -> None:
        self._tree, self._repositories = tree, repositories
        self.paths = {it.prefix + path for it in repositories for path in it.paths}

    def write(self, folder: Path, only: Collection[str] | None = None) -> None:
        """All of the files, or those of `only` that the commit has."""
        for it in self._repositories:
            inside = (path.removeprefix(it.prefix) for path in only or () if path.startswith(it.prefix))
            paths = it.paths if only is None else [path for path in inside if path in it.paths]
            _check_out(it.staged, it.git_dir, folder / it.prefix, paths)

    def converted(self, contents: Contents) -> dict[str, File | None]:
        """Changed files as a checkout would hold them once they were committed."""
        entries, kept = self._tree.entries, [path for path, data in contents.items() if data is not None]
        if not kept:
            return dict.fromkeys(contents)
        with private_index(self._tree.repo, keep_objects=False) as index, scratch_folder() as folder:
            index.add({path: entries[path] for path in self._tree.glob(["**/.gitattributes"])})
            index.write(contents, entries)
            _check_out(index, self._repositories[0].git_dir, folder, kept)
            return dict.fromkeys(contents) | {path: File.at(folder / path) for path in kept}


@contextmanager
def open_checkout(tree: "Tree", omit: Sequence[str]) -> Iterator[Checkout]:
    """A submodule that this clone lacks is an empty folder, as git leaves it."""
    with ExitStack() as stack:
        repositories = []
        for prefix, each in (("", tree), *((f"{it.path}/", it.tree) for it in tree.submodules(omit) if it.tree)):
            omitted = set(globs.select((prefix + path for path in each.entries), omit))
            entries = {path: entry for path, entry in each.entries.items() if prefix + path not in omitted}
            index = stack.enter_context(private_index(each.repo, keep_objects=True))
            index.add(entries)
            repositories.append(_Repository(prefix, entries, index, each.repo.ask("rev-parse", "--absolute-git-dir")))
        yield Checkout(tree, repositories)


def _check_out(index: PrivateIndex, git_dir: str, folder: Path, paths: Collection[str]) -> None:
    if paths:
        folder.mkdir(parents=True, exist_ok=True)
        # As the work tree, or git would follow the .gitattributes on the user's disk and not the commit's.
        env = {"GIT_DIR": git_dir, "GIT_WORK_TREE": str(folder)}
        index.git("checkout-index", "--force", "-z", "--stdin", stdin=os.fsencode("\0".join(paths)), env=env)
