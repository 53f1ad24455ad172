"""A folder that serves one run after another. One scan finds what a run did to it, and only that is undone."""

import os
import shutil
import stat
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path

from hillclimb.agent.eval.snapshot import Stamp, stamp_of
from hillclimb.services.git.checkout import File

Fill = Callable[[Path, Collection[str] | None], None]  # writes those files into a folder, or with None all of them

_ROOT = ""
_COARSEST_CLOCK = 2.5  # seconds
_one_scan = threading.Lock()  # threads that make many short system calls slow each other down severalfold


class ReusedFolder:
    def __init__(self, home: Path, fill: Fill) -> None:
        self._home, self._fill = home, fill
        self.path = self._new_place()
        self.path.mkdir()
        fill(self.path, None)
        self._clean = _scan(self.path)
        self._found: dict[str, Stamp] = {}
        self._changed: set[str] = set()
        self._originals: dict[str, File] = {}  # of the files that are laid over again and again
        self._let_clock_tick()

    def holds_file(self, path: str) -> bool:
        return path in self._clean and stat.S_ISREG(self._clean[path][0])

    def lay_over(self, files: Mapping[str, File | None]) -> None:
        """Write or delete some files, until the next `restore`."""
        for path in files.keys() - self._originals.keys():
            if self.holds_file(path):
                self._originals[path] = File.at(self.path / path)
        for path, file in sorted(files.items(), key=lambda item: item[1] is not None):
            target, parents = self.path / path, [self.path / parent for parent in Path(path).parents[:-1]]
            for parent in reversed(parents):
                if parent.is_symlink() or parent.is_file():  # git too would replace it, and never write through it
                    parent.unlink()
            _remove(target)
            if file:
                target.parent.mkdir(parents=True, exist_ok=True)
                _write(target, file)
            else:
                with suppress(OSError):  # git keeps no empty folder
                    for parent in parents:
                        parent.rmdir()

    def changed_files(self) -> set[str]:
        """Those written, added or removed since the folder was clean. `restore` goes by this scan."""
        self._found = found = _scan(self.path)
        self._changed = {path for path, stamp in found.items() if self._clean.get(path) != stamp}
        self._changed |= self._clean.keys() - found.keys()
        return {path for path in self._changed if _is_file(found.get(path)) or _is_file(self._clean.get(path))}

    def restore(self) -> None:
        """Raises OSError if the run left something that cannot be undone, such as another user's files."""
        # The originals were written just before the run, so their stamps may not show an edit.
        changed, lost = sorted(self._changed | self._originals.keys()), []
        for path in changed:
            was, now = self._clean.get(path), self._found.get(path)
            if was and now and not _is_file(was) and not _is_file(now):
                continue
            if now:
                _remove(self.path / path)
            if _is_file(was):
                lost.append(path)
            elif was:
                (self.path / path).mkdir()
        self._move()
        if missing := [path for path in lost if path not in self._originals]:
            self._fill(self.path, missing)
        for path in lost:
            if path in self._originals:
                _write(self.path / path, self._originals[path])
        for path in self._clean.keys() & {*changed, *(path.rpartition("/")[0] for path in changed)}:
            self._reset(path)
        if missing:
            self._let_clock_tick()

    def discard(self) -> None:
        shutil.rmtree(self.path.parent, ignore_errors=True)

    def _reset(self, path: str) -> None:
        target, (mode, modified, *_) = self.path / path, self._clean[path]
        os.utime(target, ns=(modified, modified), follow_symlinks=False)
        if stat.S_ISDIR(mode):
            target.chmod(stat.S_IMODE(mode))
        else:
            self._clean[path] = stamp_of(target.lstat())

    def _new_place(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._home), "checkout")

    def _move(self) -> None:
        """No two runs share a path: agents keep notes, and tools keep caches, by the folder's path."""
        old = self.path
        self.path = old.rename(self._new_place())
        shutil.rmtree(old.parent, ignore_errors=True)

    def _let_clock_tick(self) -> None:
        """A file system's clock moves in steps, and an edit in the step in which we wrote a file would not show."""
        holder, deadline = self.path.parent, time.monotonic() + _COARSEST_CLOCK
        os.utime(holder)
        written = holder.stat().st_ctime_ns
        os.utime(holder)
        while holder.stat().st_ctime_ns == written and time.monotonic() < deadline:
            time.sleep(0.001)
            os.utime(holder)


def _scan(root: Path) -> dict[str, Stamp]:
    """Every file, link and folder, with no link followed. A folder that a run locked is unlocked."""
    found: dict[str, Stamp] = {}
    waiting = [_ROOT]
    with _one_scan:
        while waiting:
            path = waiting.pop()
            folder, prefix = root / path, f"{path}/" if path else ""
            with suppress(OSError):  # what cannot be read counts as lost
                about = folder.lstat()
                if not stat.S_ISDIR(about.st_mode):
                    found[path] = stamp_of(about)
                    continue
                found[path] = (about.st_mode, about.st_mtime_ns)
                if about.st_mode & stat.S_IRWXU != stat.S_IRWXU:
                    folder.chmod(stat.S_IRWXU)
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if entry.is_dir(follow_symlinks=False):
                            waiting.append(prefix + entry.name)
                        else:
                            found[prefix + entry.name] = stamp_of(entry.stat(follow_symlinks=False))
    return found


def _is_file(stamp: Stamp | None) -> bool:
    return stamp is not None and not stat.S_ISDIR(stamp[0])


def _write(target: Path, file: File) -> None:
    with target.open("xb") as stream:
        stream.write(file.data)
    target.chmod(file.mode)


def _remove(target: Path) -> None:
    if target.is_dir() and not target.is_symlink():
        shutil.rmtree(target)
    else:
        with suppress(FileNotFoundError, NotADirectoryError):  # it went with its folder
            target.unlink()
