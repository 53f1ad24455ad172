"""`.github/hillclimb.yml`: what it may hold, and how it is read."""

from hillclimb.config.parse import parse
from hillclimb.config.settings import PATH, Config, LoopConfig, RankerConfig

__all__ = ["PATH", "Config", "LoopConfig", "RankerConfig", "parse"]
