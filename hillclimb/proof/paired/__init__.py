"""The eval gate: whether a change scores better than its parent on the same tasks, or no worse, beyond noise."""

from hillclimb.proof.paired.bound import least_gain
from hillclimb.proof.paired.decision import decide
from hillclimb.proof.paired.plan import LOOKS, case_count, fewest_tasks, for_proof, is_small, outlook, schedule

__all__ = [
    "LOOKS",
    "case_count",
    "decide",
    "fewest_tasks",
    "for_proof",
    "is_small",
    "least_gain",
    "outlook",
    "schedule",
]
