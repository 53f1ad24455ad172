"""Notice when the judge's files change during a test."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from hillclimb.errors import AbortError
from hillclimb.text import globs

_SMALL_FILE = 2**20
_DROPPINGS = re.compile(r"(^|/)(__pycache__|\.pytest_cache)/")

# The mode and the modification time come first. Any write moves the change time, which no program can put back.
Stamp = tuple[int, ...]


def stamp_of(stat: os.stat_result) -> Stamp:
    return stat.st_mode, stat.st_mtime_ns, stat.st_size, stat.st_ctime_ns, stat.st_ino


class JudgeChangedError(AbortError):
    pass


class _Listing(NamedTuple):
    stamp: Stamp
    folders: list[str]
    matches: list[str]


class FileSnapshot:
    """The state of some files in a folder. A check reads no file and lists no folder whose stamp is as it was."""

    def __init__(self, folder: Path, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._listings: dict[str, _Listing] = {}
        self._stamps = {path: _stamp(folder, path) for path in self._find(folder)}
        self._contents = {path: _fingerprint(folder, path, stamp) for path, stamp in self._stamps.items()}

    @property
    def paths(self) -> Iterable[str]:
        return self._stamps

    def check(self, folder: Path, when: str, suspects: Iterable[str] | None = None) -> None:
        """A caller that knows which files may have been changed, added or removed names them as `suspects`."""
        paths = self._find(folder) | self._stamps.keys() if suspects is None else self._matching(suspects)
        if changed := sorted(path for path in paths if self._has_changed(folder, path)):
            raise JudgeChangedError(
                f"The judge's files must not change, but {', '.join(changed[:3])} changed {when}. No result counts. "
                "Have the eval write its output elsewhere, or take those files out of `frozen`."
            )

    def _has_changed(self, folder: Path, path: str) -> bool:
        if path not in self._stamps:
            return True
        now = _stamp(folder, path)
        return now != self._stamps[path] and _fingerprint(folder, path, now) != self._contents[path]

    def _matching(self, paths: Iterable[str]) -> list[str]:
        return [path for path in globs.select(paths, self._patterns) if not _DROPPINGS.search(path)]

    def _find(self, folder: Path) -> set[str]:
        waiting = list({globs.root(pattern) for pattern in self._patterns})
        found = set(self._matching(path for path in waiting if (folder / path).is_file()))
        while waiting:
            listing = self._list(folder, waiting.pop())
            waiting += listing.folders
            found.update(listing.matches)
        return found

    def _list(self, folder: Path, path: str) -> _Listing:
        stamp, known = _stamp(folder, path), self._listings.get(path)
        if known and known.stamp == stamp:
            return known
        prefix = f"{path}/" if path else ""
        _, names, files = next(os.walk(folder / path), ("", [], []))
        folders = [prefix + name for name in names if name != ".git" and not (folder / path / name).is_symlink()]
        self._listings[path] = listing = _Listing(stamp, folders, self._matching(prefix + name for name in files))
        return listing


def _stamp(folder: Path, path: str) -> Stamp:
    try:
        return stamp_of(os.stat(f"{folder}/{path}"))  # noqa: PTH116 (a Path for each file takes longer than the call)
    except OSError:
        return ()


def _fingerprint(folder: Path, path: str, stamp: Stamp) -> object:
    """The time catches a file that was changed and put back. A new link or a `chmod` to the same mode is no change."""
    if not stamp or stamp[2] > _SMALL_FILE:
        return stamp
    try:
        return stamp[:3], hashlib.sha256((folder / path).read_bytes()).digest()
    except OSError:
        return stamp
