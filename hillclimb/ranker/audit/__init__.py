"""What happens to a ranker's keywords after the merge: they are watched, and retired or tidied by proposal."""

from hillclimb.ranker.audit.upkeep import Upkeep

__all__ = ["Upkeep"]
