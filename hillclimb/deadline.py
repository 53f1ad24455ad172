"""When a pass must stop working, so that it can hand on what it has before its job or its lock ends."""

import threading
from math import inf

from msgspec import Struct

from hillclimb.errors import AbortError
from hillclimb.types import now


class OutOfTimeError(AbortError):
    """Says how far the work got. A pass turns it into `held`, and a later one goes on."""


class CutOffError(OutOfTimeError):
    """Something was still under way at the deadline."""


class Deadline(Struct, frozen=True):
    """By default there is none."""

    start: float = 0  # by `clock`
    seconds: float = inf

    @property
    def elapsed(self) -> float:
        return clock() - self.start

    @property
    def left(self) -> float:
        return self.seconds - self.elapsed

    def has_room(self, timeout: float) -> bool:
        """Whether to start what may take this long. One timeout far too generous must not stop all work."""
        return self.left >= min(timeout, self.seconds / 2)


def clock() -> float:
    """The time of day, since a deadline passes from one machine to another."""
    return now().timestamp()


def sleep(seconds: float, stopping: threading.Event) -> None:
    stopping.wait(seconds)
