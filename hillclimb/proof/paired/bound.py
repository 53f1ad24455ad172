"""The least that an accepted change is worth.

A test stops when luck has been kind, so the measured gain is too high on average. The bound is the largest gain that
the same test, with the same allowance for stopping, would have shown the change to exceed.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from hillclimb.proof.paired import across_tasks, plan, scores
from hillclimb.proof.paired.evidence import anytime_p_value, is_steady
from hillclimb.proof.paired.scores import Conclusion, EvalPlan, Pair
from hillclimb.proof.stats import ALPHA

_STEPS = 1000  # a tenth of a point


def least_gain(test_plan: EvalPlan, conclusion: Conclusion) -> float:
    """A 95% lower bound on the gain."""
    pairs = conclusion.pairs
    if conclusion.why == "gain-on-these-tasks":
        return _largest(lambda gain: anytime_p_value(_beyond(gain, test_plan, pairs)) <= ALPHA)
    if conclusion.why == "steady-gain":
        gains = across_tasks.gains(test_plan, pairs)
        return _largest(lambda gain: is_steady(each - gain for each in gains))
    # Tasks that helped choose a change flatter it, so where the others can speak alone, they do.
    tested = (plan.for_proof(test_plan) if conclusion.grade == "proven" else None) or test_plan
    own = across_tasks.within(tested, pairs)
    return _largest(lambda gain: across_tasks.sequential_p_value(tested, own, -gain) <= ALPHA)


def _beyond(gain: float, test_plan: EvalPlan, pairs: Sequence[Pair]) -> list[float]:
    """Each pair's gain beyond its part of `gain`. A round that reruns only some tasks must find all of it in those."""
    sizes, differences = Counter(pair.round for pair in pairs), []
    for pair in pairs:
        part = gain * len(test_plan.tasks) / sizes[pair.round]
        differences += scores.over_margin(scores.pair_gains(scores.against_gain([pair])), -part)
    return differences


def _largest(is_exceeded: Callable[[float], bool]) -> float:
    low, high = 0, _STEPS
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if is_exceeded(middle / _STEPS) else (low, middle)
    return low / _STEPS
