"""Tell what is too rare, or too long gone, to deserve a change to the harness."""

from collections.abc import Sequence

from hillclimb.agent.findings.finding import FRICTION, RawFinding
from hillclimb.agent.runs.run import Run

_MANY = 30  # among fewer runs, one may be all the evidence that there will be
_MANY_STEPS = 500  # in so much work, some calls will fail
_GRAVE = 1  # the severity of a failed run
_FEWEST, _ALWAYS_ENOUGH, _RUNS_FOR_EACH_MORE = 3, 5, 100


class Bar:
    """What a finding must reach to matter among these runs."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._total = len(runs)
        self._steps = sum(len(run.steps) for run in runs)
        dates = sorted(run.at for run in runs if run.at)
        self._midway = dates[len(dates) // 2][:10] if len(dates) >= _MANY else ""

    def is_missed(self, raw: RawFinding, shown_by: Sequence[Run]) -> bool:
        # A verdict or a complaint counts however rare it is.
        is_remark = raw.kind == "correction" and any(seen.step for seen in raw.occurrences)
        if not (is_remark or raw.kind in FRICTION):
            return False
        if self._total < _MANY:
            is_one_off = len(shown_by) == 1 and shown_by[0].outcome != "fail" and self._total > 1
            return is_one_off and not is_remark and raw.severity < _GRAVE and self._steps >= _MANY_STEPS
        needed = _FEWEST if is_remark else min(_FEWEST + self._total // _RUNS_FOR_EACH_MORE, _ALWAYS_ENOUGH)
        return len(shown_by) < needed or all(run.at and run.at < self._midway for run in shown_by)
