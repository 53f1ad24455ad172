"""An eval that cannot tell the harness from an empty one finds no loss in anything. So test that it can."""

from collections import deque
from collections.abc import Iterable, Sequence

from hillclimb.proof.paired.evidence import anytime_p_value, signs
from hillclimb.proof.paired.scores import Measure, Pair, Slot
from hillclimb.proof.stats import ALPHA

FEWEST_RUNS = 14  # seven pairs that differ the same way
USUAL_RUNS = 30
_MOST_ROUNDS = 2  # on tasks that show nothing


def has_noticed(pairs: Iterable[Pair]) -> bool:
    """Either way, since a harness may do harm. Breaking without a harness is noticing too."""
    sides = list(map(_side, pairs))
    return min(anytime_p_value(sides), anytime_p_value(-side for side in sides)) <= ALPHA / 2


def search(tasks: Sequence[str], runs: int, batch: int, measure: Measure) -> list[Pair]:
    """Go through the tasks, and repeat one for as long as it differs the same way, until it is clear."""
    waiting, trials, pairs = deque(list(tasks) * _MOST_ROUNDS), dict.fromkeys(tasks, 0), list[Pair]()
    last: dict[str, float] = {}
    while (size := min(batch, len(waiting), runs // 2 - len(pairs))) and not has_noticed(pairs):
        slots = []
        for task in [waiting.popleft() for _ in range(size)]:
            slots.append(Slot(task, trials[task]))
            trials[task] += 1
        for pair in measure(slots):
            pairs.append(pair)
            if (side := _side(pair)) and side == last.setdefault(pair.task, side):
                waiting.appendleft(pair.task)
    return pairs


def _side(pair: Pair) -> float:
    before, after = (run.score if run else -1 for run in (pair.before, pair.after))
    return signs([after - before])[0]
