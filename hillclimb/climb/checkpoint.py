"""Save the work step's progress as it goes, for a job that is killed with no time to do so."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from hillclimb.errors import InputError

_SECONDS = 1


@contextmanager
def saving(save: Callable[[], None]) -> Iterator[None]:
    """Calls `save` now, and every second until the block ends."""
    ended = threading.Event()

    def keep_saving() -> None:
        while not ended.wait(_SECONDS):
            with suppress(InputError):  # if the fault lasts, the step's own last write reports it
                save()

    save()
    thread = threading.Thread(target=keep_saving, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
