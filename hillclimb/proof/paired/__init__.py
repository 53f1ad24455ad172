"""The eval gate: whether a change scores better than its parent on the same tasks, beyond noise."""

from hillclimb.proof.paired.decision import decide
from hillclimb.proof.paired.plan import LOOKS, schedule
from hillclimb.proof.paired.power import outlook

__all__ = ["LOOKS", "decide", "outlook", "schedule"]
