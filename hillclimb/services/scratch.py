"""Temporary folders that an interruption does not leave behind."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = tempfile.TemporaryDirectory(prefix="hillclimb-", ignore_cleanup_errors=True)
    try:
        yield Path(folder.name).resolve()
    finally:
        try:
            folder.cleanup()
        except KeyboardInterrupt:  # a large one takes seconds
            shutil.rmtree(folder.name, ignore_errors=True)
            raise
