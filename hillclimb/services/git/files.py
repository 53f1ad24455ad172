"""A repository's files, as one commit holds them or as they are on disk."""

import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from hillclimb.errors import AbortError, InputError
from hillclimb.services.git.checkout import open_checkout
from hillclimb.services.git.repo import Repo
from hillclimb.services.git.write import EXECUTABLE, REGULAR, SUBMODULE, TreeEntry
from hillclimb.services.scratch import scratch_folder
from hillclimb.text import globs
from hillclimb.text.decoding import check_size


class Files(Protocol):
    @property
    def repo(self) -> Repo: ...

    def glob(self, patterns: Sequence[str]) -> list[str]: ...

    def read(self, path: str) -> bytes | None: ...

    def read_all(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]: ...

    def blobs(self, patterns: Sequence[str]) -> dict[str, str]:
        """The git blob of each matching file, by path."""

    def layout(self) -> "Layout":
        """What is committed, or could be."""

    def checkout(self, omit: Sequence[str]) -> AbstractContextManager[Path]:
        """A folder to run code in. It need not hold what `omit` matches."""

    def copy(self, omit: Sequence[str]) -> AbstractContextManager[Path]:
        """A throwaway folder, which may be edited, with all that is committed or could be except `omit`."""


class Layout(NamedTuple):
    regular: frozenset[str]
    links: dict[str, str]  # what each holds


class Submodule(NamedTuple):
    path: str  # from the top repository's root
    tree: "Tree | None"  # None if this clone lacks the commit that is pinned


class Tree:
    """The files of one commit."""

    def __init__(self, repo: Repo, commit: str, under: str | None = None) -> None:
        self.repo, self.commit = repo, commit
        self.entries: dict[str, TreeEntry] = {}
        self._read: dict[str, bytes | None] = {}
        listing = repo.run("ls-tree", "-r", "-z", "--full-tree", commit, *(["--", under] if under else []))
        for line in os.fsdecode(listing).split("\0")[:-1]:
            about, path = line.split("\t", 1)
            mode, _, oid = about.split(" ")
            self.entries[path] = TreeEntry(mode, oid)

    def glob(self, patterns: Sequence[str]) -> list[str]:
        return globs.select(self.entries, patterns)

    def read(self, path: str) -> bytes | None:
        if path not in self._read:
            self._read[path] = next(self.read_all([path]))[1] if path in self.entries else None
        return self._read[path]

    def read_all(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for path in paths:
            if self.entries[path].mode not in (REGULAR, EXECUTABLE):
                raise InputError(
                    path, "this is a link or a submodule, which is not followed", "Commit the file itself."
                )
        return zip(paths, read_blobs(self.repo, [self.entries[path].oid for path in paths], paths), strict=True)

    def blobs(self, patterns: Sequence[str]) -> dict[str, str]:
        return {path: self.entries[path].oid for path in self.glob(patterns)}

    def layout(self) -> Layout:
        regular = frozenset(path for path, entry in self.entries.items() if entry.mode in (REGULAR, EXECUTABLE))
        links = {path: oid for path, (mode, oid) in self.entries.items() if path not in regular and mode != SUBMODULE}
        targets = map(os.fsdecode, read_blobs(self.repo, list(links.values()), list(links)))
        return Layout(regular, dict(zip(links, targets, strict=True)))

    def submodules(self, omit: Sequence[str], prefix: str = "") -> Iterator[Submodule]:
        """At the commits that this one pins, each followed by its own."""
        for path, (mode, commit) in self.entries.items():
            if mode == SUBMODULE and not globs.matches(prefix + path, omit):
                repo = _repository_at(self.repo.root / path)
                tree = Tree(repo, commit) if repo and repo.resolve(commit) else None
                yield Submodule(prefix + path, tree)
                yield from tree.submodules(omit, f"{prefix}{path}/") if tree else ()

    @contextmanager
    def checkout(self, omit: Sequence[str]) -> Iterator[Path]:
        with scratch_folder() as folder:
            with open_checkout(self, omit) as checkout:
                checkout.write(folder)
            yield folder

    copy = checkout


def _repository_at(folder: Path) -> Repo | None:
    try:
        repo = Repo.discover(folder) if (folder / ".git").exists() else None
    except (AbortError, InputError):  # such as a `.git` file that leads nowhere
        return None
    return repo if repo and repo.root.samefile(folder) else None


class WorkTree:
    """The files on disk, committed or not."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def repo(self) -> Repo:
        return Repo.discover(self.root)

    def glob(self, patterns: Sequence[str]) -> list[str]:
        found = set()
        for start in {globs.root(pattern) for pattern in patterns}:
            if (self.root / start).is_file():
                found.add(start)
            for folder, subfolders, names in os.walk(self.root / start):
                subfolders[:] = [name for name in subfolders if name != ".git"]
                prefix = f"{Path(folder).relative_to(self.root).as_posix()}/".removeprefix("./")
                found.update(prefix + name for name in names)
        return globs.select(found, patterns)

    def read(self, path: str) -> bytes | None:
        return read_file(self.root / path, path) if (self.root / path).exists() else None

    def read_all(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        return ((path, read_file(self.root / path, path)) for path in paths)

    def blobs(self, patterns: Sequence[str]) -> dict[str, str]:
        """The blob that each file would be if it were committed now."""
        repo, paths = self.repo, globs.select(self._listed(), patterns)
        links = [path for path in paths if (self.root / path).is_symlink()]
        regular = [path for path in paths if path not in links and (self.root / path).is_file()]
        oids = dict(zip(regular, repo.ask("hash-object", "--", *regular).split() if regular else [], strict=True))
        for path in links:
            oids[path] = repo.ask("hash-object", "--stdin", stdin=os.fsencode((self.root / path).readlink()))
        return dict(sorted(oids.items()))

    def layout(self) -> Layout:
        regular, links = set(), {}
        for path in self._listed():
            with suppress(OSError):  # deleted since it was staged
                mode = os.lstat(f"{self.root}/{path}").st_mode
                if stat.S_ISLNK(mode):
                    links[path] = str((self.root / path).readlink())
                elif stat.S_ISREG(mode):
                    regular.add(path)
        # The index still lists the files of a folder that has just been replaced by a link.
        beyond = tuple(f"{link}/" for link in links)
        return Layout(frozenset(path for path in regular if not path.startswith(beyond)), links)

    def _listed(self) -> set[str]:
        listed = self.repo.run("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return set(os.fsdecode(listed).split("\0")[:-1])

    def checkout(self, omit: Sequence[str]) -> AbstractContextManager[Path]:
        return nullcontext(self.root)

    @contextmanager
    def copy(self, omit: Sequence[str]) -> Iterator[Path]:
        regular, links = self.layout()
        paths = regular | links.keys()
        with scratch_folder() as folder:
            for path in paths.difference(globs.select(paths, omit)):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                with suppress(OSError):  # code that needs an unreadable file will say so
                    shutil.copy(self.root / path, folder / path, follow_symlinks=False)
            yield folder

    def create(self, path: str, data: bytes) -> None:
        """Write a new file, whole or not at all."""
        self._write(path, data, may_exist=False)

    def replace(self, path: str, data: bytes) -> None:
        """The same, over what may be there."""
        self._write(path, data, may_exist=True)

    def _write(self, path: str, data: bytes, *, may_exist: bool) -> None:
        target = self.root / path
        draft = target.with_name(f".{target.name}.{os.getpid()}")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.exists() and not may_exist:
                raise InputError(path, "the file already exists", "Choose another name; nothing is overwritten.")
            try:
                draft.write_bytes(data)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(
                path, f"cannot be written ({error.strerror})", "Check the folder and its rights."
            ) from None


def read_file(file: Path, name: str) -> bytes:
    try:
        check_size(name, file.stat().st_size)
        return file.read_bytes()
    except OSError as error:
        raise InputError(name, f"cannot be read ({error.strerror})", "Check the path and its rights.") from None


def read_blobs(repo: Repo, oids: Sequence[str], names: Sequence[str] | None = None) -> Iterator[bytes]:
    """From one git process and one at a time, so that a blob which is too large is refused unread."""
    if not oids:
        return
    with repo.stream("cat-file", "--batch", "--buffer", stdin="\n".join([*oids, ""]).encode()) as output:
        for oid, name in zip(oids, names or oids, strict=True):
            if not (header := output.readline()).endswith(b"\n"):
                raise EOFError
            if not (size := header.split()[-1]).isdigit():
                raise AbortError(f"this clone lacks the git object {oid}. Fetch again, or run `git fsck`.")
            check_size(name, int(size))
            data = output.read(int(size))
            if output.read(1) != b"\n":
                raise EOFError
            yield data


def is_data(path: str) -> bool:
    """False for the placeholders and notes that people keep beside their traces."""
    name = path.rpartition("/")[2]
    return not name.startswith(".") and name.lower() not in ("readme", "readme.md", "readme.txt")
