"""The evidence in pairs that came round by round, with no task picked for its results."""

from collections.abc import Sequence

from hillclimb.proof.paired import evidence, plan, scores
from hillclimb.proof.paired.trials import Bar, Pair


def p_value(bar: Bar, pairs: Sequence[Pair]) -> float:
    """For a gain, or for no loss of `bar.max_loss`, where the number of pairs was fixed beforehand."""
    if plan.is_small(bar) and len(pairs) > len(bar.tasks):
        return on_these_tasks(bar, pairs)
    return evidence.p_value(scores.over_margin(scores.task_gains(scores.against_gain(pairs)), bar.max_loss))


def on_these_tasks(bar: Bar, pairs: Sequence[Pair]) -> float:
    """Counts whole rounds only, and stays valid however many were taken."""
    size = len(bar.tasks)
    rounds = (scores.against_gain(pairs[end - size : end]) for end in range(size, len(pairs) + 1, size))
    return evidence.rounds_p_value(scores.over_margin(scores.pair_gains(each), bar.max_loss) for each in rounds)
