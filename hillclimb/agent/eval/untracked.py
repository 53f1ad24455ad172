"""The untracked folders that an eval names, copied so that they lead into the run's folder and not into the checkout.

A link to the original would not do. Runs would write to it, and node, which follows links, would load the checkout's
own packages, as Python does after an editable install. Both versions would then read the same harness.
"""

import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from hillclimb.agent.eval.judge import Judge
from hillclimb.errors import InputError
from hillclimb.services.git.checkout import File
from hillclimb.text import globs

# Where installers write absolute paths: scripts, and the files of an editable install.
_POINTERS = ("**/bin/*", "**/.bin/*", "**/pyvenv.cfg", "**/*.pth", "**/*.egg-link", "**/site-packages/_*.py")
_LARGEST_POINTER = 2**20


def check_untracked(judge: Judge) -> None:
    """That this checkout has each one. The configuration's own checks have ruled out the plain overlaps."""
    root, place = judge.base.repo.root, judge.settings.place("untracked")
    for name in judge.settings.untracked:
        if name in judge.base.tree.entries:
            raise InputError(place, f"{name} is committed, so each run has it already", "Take it out of `untracked`.")
        if not (root / name).exists():
            fix = "Make or install it first, or take it out of `untracked`, which takes no wildcards."
            raise InputError(place, f"`untracked` names {name}, which this checkout does not have", fix)
        if (real := (root / name).resolve()) != root.resolve() / name:
            if real.is_relative_to(root.resolve()):
                raise InputError(place, f"{name} in `untracked` is a link to {real}", "Name that path in its place.")
            fix = "Take it out of `untracked` and use its full path in `run`, which shares it between runs."
            raise InputError(place, f"{name} in `untracked` is a link to {real}, outside the repository", fix)


class Untracked:
    def __init__(self, judge: Judge, committed: Collection[str]) -> None:
        check_untracked(judge)
        self._root, self._names = judge.base.repo.root, judge.settings.untracked
        self._place = judge.settings.place("untracked")
        self._mention = re.compile(rb"(?<![\w./-])%s(?![\w.-])" % re.escape(os.fsencode(self._root)))
        try:
            self.paths = {path for name in self._names for path in self._walk(name, committed)}
            self._pointers = dict(self._find_pointers())
        except OSError as error:
            raise self._unreadable(error) from None
        # `**/AGENTS.md` is not meant to cover those that come with a library.
        harness = [pattern for pattern in judge.loop.harness if "**" not in pattern]
        for what, patterns in (("no run may see", judge.omitted), ("is part of the harness", harness)):
            if clash := globs.select(self.paths, patterns):
                fix = "Move it, or name only the folders that the eval needs."
                raise InputError(self._place, f"`untracked` covers {clash[0]}, which {what}", fix)

    def copy(self, folder: Path, paths: Iterable[str]) -> None:
        for path in sorted(self.paths.intersection(paths)):
            source, target = self._root / path, folder / path
            try:
                if not target.parent.exists():
                    target.parent.mkdir(parents=True)
                if source.is_symlink():
                    target.symlink_to(self._link(source))
                elif source.is_dir():
                    target.mkdir(exist_ok=True)
                else:
                    shutil.copy2(source, target)  # with its time, by which Python trusts its bytecode
            except OSError as error:
                raise self._unreadable(error) from None

    def pointing_to(self, folder: Path) -> dict[str, File]:
        """The files that spell out the checkout's path, with the folder's in its place."""
        here = os.fsencode(folder)
        return {path: File(self._mention.sub(lambda _: here, it.data), it.mode) for path, it in self._pointers.items()}

    def environment(self, env: Mapping[str, str], folder: Path) -> dict[str, str]:
        """An active virtual environment, or a folder on PATH, becomes the run's copy of it."""

        def moved(entry: str) -> str:
            is_copied = any(Path(entry).is_relative_to(self._root / name) for name in self._names)
            return str(folder / Path(entry).relative_to(self._root)) if is_copied else entry

        return {name: os.pathsep.join(map(moved, value.split(os.pathsep))) for name, value in env.items()}

    def _walk(self, path: str, committed: Collection[str]) -> Iterator[str]:
        """What is committed wins over what is on disk. Sockets and pipes are left out, and so is any `.git`."""
        source = self._root / path
        if path in committed or source.name == ".git":
            return
        if source.is_symlink() or source.is_file():
            yield path
        elif source.is_dir():
            yield path
            for child in source.iterdir():
                yield from self._walk(f"{path}/{child.name}", committed)

    def _find_pointers(self) -> Iterator[tuple[str, File]]:
        for path in globs.select(self.paths, _POINTERS):
            source = self._root / path
            if not source.is_symlink() and source.is_file() and source.stat().st_size <= _LARGEST_POINTER:
                file = File.at(source)
                if b"\0" not in file.data and self._mention.search(file.data):
                    yield path, file

    def _link(self, source: Path) -> str:
        """One into the checkout leads to the same place in the copy. One out of it leads where it did."""
        target = source.parent / source.readlink()
        target = target.resolve() if target.name == ".." else Path(os.path.realpath(target.parent), target.name)
        return os.path.relpath(target, source.parent) if target.is_relative_to(self._root) else str(target)

    def _unreadable(self, error: OSError) -> InputError:
        fix = "Check its rights and the free space in TMPDIR, and leave it as it is during a test."
        return InputError(self._place, f"{error.filename} in `untracked` cannot be copied ({error.strerror})", fix)
