"""When the next pass is due, and whether passes have stopped coming."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from hillclimb.config import Heartbeat
from hillclimb.ledger.events import Ended, Resumed
from hillclimb.ledger.history import History
from hillclimb.types import now

_SOON = ("ci-running", "unreachable", "deadline")
_DRIFT = timedelta(minutes=5)
_GRACE = timedelta(days=1, hours=2)  # a daily schedule, run late
_EARLY = timedelta(hours=2)  # how much later than its schedule a pass may have ended


def next_due(history: History, settings: Heartbeat, loops: Iterable[str], *, shared: bool) -> datetime | None:
    """When the first of these loops is due. None if one is due whatever the time."""
    times = []
    for loop in loops:
        passes = [event for event in history.passes(loop) if _sets_schedule(event) and (event.shared or not shared)]
        if not passes or any(history.follows(event, passes[-1]) for event in history.of(Resumed, loop)[-1:]):
            return None
        if _time(passes[-1]) > now() + _DRIFT:  # a clock is wrong, and waiting for this one could take any time
            return None
        minutes = settings.soon_minutes if passes[-1].gate in _SOON else settings.quiet_minutes
        wait = timedelta(minutes=minutes)
        # A daily run starts a little under a day after the last pass ended, and would be skipped every other day.
        times.append(min(_time(passes[-1]), now()) + (wait if wait % timedelta(days=1) else wait - _EARLY))
    return min(times, default=None)


def stopped_since(history: History, settings: Heartbeat) -> str | None:
    """The time of the last `--pr` pass, if the next is long overdue."""
    beats = [event for event in history.passes() if event.shared]
    # The last may be dated too early by a slow clock, and an earlier one too late by a fast clock.
    last = max((it for it in beats if it is beats[-1] or _time(it) <= now()), key=_time, default=None)
    if last and now() > _time(last) + timedelta(minutes=settings.quiet_minutes) + _GRACE:
        return last.at
    return None


def _sets_schedule(event: Ended) -> bool:
    """A pass that met the lock did nothing; if the holder then died, the work is still due."""
    return (event.command == "pass" and event.gate != "lock") or (event.command, event.gate) == ("answer", "deadline")


def _time(event: Ended) -> datetime:
    return datetime.fromisoformat(event.at)
