"""The two questions that need a clock, answered so that one wrong clock does little harm."""

from collections.abc import Sequence
from datetime import UTC, datetime

from hillclimb.ledger.events import Claimed, Known
from hillclimb.types import timestamp


def is_running(claim: Claimed, events: Sequence[Known], moment: datetime) -> bool:
    """Whether a lock's time has yet to run out. It lasts as long as its writer meant, whatever that one's clock."""
    start, position, text = _time(claim.at), events.index(claim), timestamp(moment)
    length = _time(claim.deadline) - start
    if start > moment:
        # One of the clocks is wrong. A pass that met the lock logged a time by which it had been taken.
        seen = (_time(event.at) for event in events[position + 1 :] if event.at <= text)
        return moment - min(seen, default=moment) < length
    # It cannot have been taken before the event that it follows.
    before = _time(events[position - 1].at) if position else start
    return moment - (before if start < before <= moment else start) < length


def in_month(events: Sequence[Known], moment: datetime) -> list[Known]:
    """Those dated in this month, and those whose order puts them in it. In doubt an event counts: caps must hold."""
    month, first = timestamp(moment)[:7], len(events)
    oldest = newest = ""  # of the dates before this month, among the events walked over
    for position in reversed(range(len(events))):
        at = events[position].at
        if at.startswith(month) or (at > month and not oldest):
            first = position
        elif at < month:
            oldest, newest = min(oldest or at, at), max(newest, at)
            if (_time(newest) - _time(oldest)).days >= moment.day:  # more than a slow clock could log this month
                break
    return [*(event for event in events[:first] if event.at.startswith(month)), *events[first:]]


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text).replace(tzinfo=UTC)
    except ValueError:
        return datetime.min.replace(tzinfo=UTC)
