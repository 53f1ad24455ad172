"""`.github/hillclimb.yml`: what it may hold, and how it is read."""

from hillclimb.config.parse import parse
from hillclimb.config.settings import (
    PATH,
    AgentConfig,
    Config,
    Eval,
    Heartbeat,
    LoopConfig,
    ModelConfig,
    Monthly,
    RankerConfig,
    Safety,
)

__all__ = [
    "PATH",
    "AgentConfig",
    "Config",
    "Eval",
    "Heartbeat",
    "LoopConfig",
    "ModelConfig",
    "Monthly",
    "RankerConfig",
    "Safety",
    "parse",
]
