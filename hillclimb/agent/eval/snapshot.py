"""Notice when the judge's files change during a test."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from hillclimb.errors import AbortError
from hillclimb.services.git.files import WorkTree

_SMALL_FILE = 2**20
_DROPPINGS = re.compile(r"(^|/)(__pycache__|\.pytest_cache)/")


class FileSnapshot:
    """The state of some files in a folder, against which to check that folder or a copy of it."""

    def __init__(self, folder: Path, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._state = self._read(folder)

    def check(self, folder: Path, when: str) -> None:
        if changed := sorted({path for path, _ in self._state.items() ^ self._read(folder).items()}):
            raise AbortError(
                f"The judge's files must not change, but {', '.join(changed[:3])} changed {when}. No result counts. "
                "Have the eval write its output elsewhere, or take those files out of `frozen`."
            )

    def _read(self, folder: Path) -> dict[str, object]:
        paths = WorkTree(folder).glob(self._patterns)
        return {path: _fingerprint(folder / path) for path in paths if not _DROPPINGS.search(path)}


def _fingerprint(file: Path) -> object:
    """The time catches a file that was changed and put back; copies keep it."""
    try:
        stat = file.stat()
        content = hashlib.sha256(file.read_bytes()).digest() if stat.st_size <= _SMALL_FILE else None
    except OSError:
        return None
    return stat.st_mode, stat.st_size, stat.st_mtime_ns, content
