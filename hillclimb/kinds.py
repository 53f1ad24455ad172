"""Open a configured loop as its kind."""

from hillclimb.base import Base
from hillclimb.loop import Loop
from hillclimb.ranker.loop import RankerLoop


def open_loop(base: Base, name: str | None) -> Loop:
    return RankerLoop(base, base.config.loop(name))


def open_loops(base: Base, name: str | None = None) -> list[Loop]:
    """The loop of that name, or all of them."""
    return [open_loop(base, each) for each in ([name] if name else base.config.loops)]
