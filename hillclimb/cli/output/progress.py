"""Show long work on stderr: one line that is rewritten on a terminal, and a line now and then in a log."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hillclimb.text.escape import one_line

_QUIET_SECONDS = 10


class _Progress(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.is_drawn, self._next = False, 0.0

    def emit(self, record: logging.LogRecord) -> None:
        line = one_line(record.getMessage(), 78)
        if sys.stderr.isatty():
            sys.stderr.write(f"\r{line}\x1b[K")
            self.is_drawn = True
        elif time.monotonic() >= self._next:
            sys.stderr.write(f"{line}\n")
            self._next = time.monotonic() + _QUIET_SECONDS
        sys.stderr.flush()


_handler = _Progress()


def erase() -> None:
    """Make way for other output."""
    if _handler.is_drawn:
        sys.stderr.write("\r\x1b[K")
        sys.stderr.flush()
        _handler.is_drawn = False


@contextmanager
def shown() -> Iterator[None]:
    logger = logging.getLogger("hillclimb.progress")
    logger.setLevel(logging.INFO)
    logger.addHandler(_handler)
    _handler._next = 0
    try:
        yield
    finally:
        erase()
        logger.removeHandler(_handler)
