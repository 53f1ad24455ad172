"""The eval gate: whether a change scores better than its parent on the same tasks, or no worse, beyond noise."""

from hillclimb.proof.paired.decision import decide
from hillclimb.proof.paired.plan import LOOKS, fewest_tasks, is_small, outlook, schedule

__all__ = ["LOOKS", "decide", "fewest_tasks", "is_small", "outlook", "schedule"]
