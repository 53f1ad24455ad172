"""A kill or a closed terminal ends a command as Ctrl-C does: evals are stopped, folders removed and spend logged."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from hillclimb.cli.output import note


@contextmanager
def as_interrupts() -> Iterator[None]:
    previous = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as `nohup` leaves it
                previous[number] = signal.signal(number, _interrupt)
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def last_words(text: str) -> None:
    """A note for a terminal that may be gone."""
    try:
        note(text)
    except OSError:
        for stream in (sys.stdout, sys.stderr):  # Python flushes both once more at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _interrupt(*_: object) -> None:
    """A closed terminal signals twice, and the second must not cut short the clearing up after the first."""
    handling = sys.exception()
    while handling and not isinstance(handling, KeyboardInterrupt):
        handling = handling.__context__
    if not handling:
        raise KeyboardInterrupt
