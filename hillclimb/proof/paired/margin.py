"""The test for no loss where the tasks are too few to speak for others: is the loss on these very ones in bounds?

A tie counts in favour here, so rerunning only the tasks that moved would bias the test. It takes whole rounds.
"""

from collections.abc import Sequence

from hillclimb.proof.paired import fixed, plan, scores, small
from hillclimb.proof.paired.scorecard import failing_tasks
from hillclimb.proof.paired.trials import Bar, Ending, Measure, Pair, Why
from hillclimb.proof.stats import ALPHA


def examine(bar: Bar, measure: Measure) -> Ending:
    slots, size = plan.schedule(bar), len(bar.tasks)
    pairs: list[Pair] = []
    for end in range(size, len(slots) + 1, size):
        while len(pairs) < end:
            pairs += measure(slots[len(pairs) : len(pairs) + bar.batch])
            if scores.too_many_broken(pairs, scores.BROKEN_GRACE):
                return _ending("too-many-broken", bar, pairs)
        if why := small.objection(bar, pairs):
            return _ending(why, bar, pairs)
        if not failing_tasks(pairs) and fixed.on_these_tasks(bar, pairs) <= ALPHA:
            return _ending("no-loss-on-these-tasks", bar, pairs)
    return _ending("undecided", bar, pairs)


def _ending(why: Why, bar: Bar, pairs: Sequence[Pair]) -> Ending:
    return Ending(why, pairs, fixed.on_these_tasks(bar, pairs), small.regressed(pairs, small.FULL_ROUNDS))
