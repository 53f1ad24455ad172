"""Open a configured loop as the class of its kind."""

from hillclimb.base import Base
from hillclimb.config import RankerConfig
from hillclimb.loop import Loop


def open_loop(base: Base, name: str | None) -> Loop:
    # Each kind takes a while to import, and most repositories have one.
    config = base.config.loop(name)
    if isinstance(config, RankerConfig):
        from hillclimb.ranker.loop import RankerLoop

        return RankerLoop(base, config)
    from hillclimb.agent.loop import AgentLoop

    return AgentLoop(base, config)


def open_loops(base: Base, name: str | None = None) -> list[Loop]:
    """The loop of that name, or all of them."""
    return [open_loop(base, each) for each in ([name] if name else base.config.loops)]
