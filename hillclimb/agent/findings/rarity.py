"""Tell friction that is too rare, or too long gone, to deserve a change to the harness."""

from bisect import bisect
from collections.abc import Sequence

from hillclimb.agent.findings.finding import FRICTION, RawFinding
from hillclimb.agent.runs.run import Run

_MANY = 20  # among fewer runs, one may be all the evidence that there will be
_MANY_STEPS = 500  # in so much work, some calls will fail
_GRAVE = 1  # the severity of a failed run
_FEWEST, _ALWAYS_ENOUGH, _RUNS_FOR_EACH_MORE = 3, 5, 100
_BEYOND_CHANCE = 0.05


class Rarity:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._total = len(runs)
        self._steps = sum(len(run.steps) for run in runs)
        self._dates = sorted(run.at for run in runs if run.at)

    def is_rare(self, raw: RawFinding, shown_by: Sequence[Run]) -> bool:
        if raw.kind not in FRICTION:  # a verdict or a complaint counts however rare it is
            return False
        if self._total < _MANY:
            is_one_off = len(shown_by) == 1 and shown_by[0].outcome != "fail" and self._total > 1
            return is_one_off and raw.severity < _GRAVE and self._steps >= _MANY_STEPS
        needed = min(_FEWEST + self._total // _RUNS_FOR_EACH_MORE, _ALWAYS_ENOUGH)
        return len(shown_by) < needed or self._is_gone(shown_by)

    def _is_gone(self, shown_by: Sequence[Run]) -> bool:
        """Whether the newer half of the runs is free of it, and not by luck."""
        dates = [run.at for run in shown_by if run.at]
        if len(dates) < len(shown_by) or len(self._dates) < _MANY:
            return False
        until_last = bisect(self._dates, max(dates)) / len(self._dates)
        return until_last <= 0.5 and until_last ** len(dates) < _BEYOND_CHANCE
