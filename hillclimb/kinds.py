"""Open a configured loop as its kind."""

from hillclimb.agent.loop import AgentLoop
from hillclimb.base import Base
from hillclimb.config import RankerConfig
from hillclimb.loop import Loop
from hillclimb.ranker.loop import RankerLoop


def open_loop(base: Base, name: str | None) -> Loop:
    config = base.config.loop(name)
    return RankerLoop(base, config) if isinstance(config, RankerConfig) else AgentLoop(base, config)


def open_loops(base: Base, name: str | None = None) -> list[Loop]:
    """The loop of that name, or all of them."""
    return [open_loop(base, each) for each in ([name] if name else base.config.loops)]
