"""What the runs of each version cost, where the eval says."""

from collections.abc import Sequence
from math import fsum, sqrt
from typing import Literal

from hillclimb.proof.paired import plan
from hillclimb.proof.paired.evidence import is_steady
from hillclimb.proof.paired.scores import (
    Z_90,
    CostRatio,
    EvalPlan,
    Pair,
    PairValues,
    Why,
    by_task,
    complete,
    mean,
    result,
)

LEAST_SAVING = 0.05  # worth a person's review
REPORTED_SHARE = 0.8  # of the finished pairs; with fewer, the costly runs could be the silent ones
ENOUGH_SILENT = 4  # finished pairs without a cost, to be sure that the eval reports none

_Unit = Literal["cost", "tokens"]
_UNITS: tuple[_Unit, ...] = ("cost", "tokens")


def ratio(test_plan: EvalPlan, pairs: Sequence[Pair]) -> CostRatio | None:
    """Of the means over cases. The interval is by the delta method."""
    if (unit := _unit(pairs)) is None:
        return None
    means = _means(_readings(pairs if plan.is_small(test_plan) else test_plan.as_cases(pairs), unit))
    before, after = mean([it.before for it in means]), mean([it.after for it in means])
    errors = [(it.after - after / before * it.before) / before for it in means]
    margin = Z_90 * sqrt(fsum(error * error for error in errors) / max(1, len(means) * (len(means) - 1)))
    return CostRatio(unit, before, after, max(0.0, after / before - margin), after / before + margin)


def is_saving(test_plan: EvalPlan, pairs: Sequence[Pair]) -> bool:
    found = ratio(test_plan, pairs)
    is_lower = is_steady(-each for each in _excesses(test_plan, pairs, 1))
    # One imperfect result on every task and run is the mark of a grader that does not work.
    runs = [run for pair in pairs for run in (pair.before, pair.after) if run]
    is_stuck = len(set(map(result, runs))) == 1 and runs[0].score < 1
    return not is_stuck and bool(found and found.ratio <= 1 - LEAST_SAVING and is_lower)


def objection(test_plan: EvalPlan, pairs: Sequence[Pair], *, is_final: bool) -> Why | None:
    """Before the end, only a clear excess counts."""
    if (most := test_plan.max_cost_ratio) is None:
        return None
    if (found := ratio(test_plan, pairs)) is None:
        is_silent = not any(_readings(pairs, unit) for unit in _UNITS) and len(complete(pairs)) >= ENOUGH_SILENT
        return "cost-unknown" if is_final or is_silent else None
    is_over = round(found.ratio, 9) > most and (is_final or is_steady(_excesses(test_plan, pairs, most)))
    return "too-costly" if is_over else None


def _unit(pairs: Sequence[Pair]) -> _Unit | None:
    for unit in _UNITS:
        readings = _readings(pairs, unit)
        if len(readings) >= REPORTED_SHARE * len(complete(pairs)) and any(it.before for it in readings):
            return unit
    return None


def _readings(pairs: Sequence[Pair], unit: _Unit) -> list[PairValues]:
    found = ((pair.task, getattr(pair.before, unit, None), getattr(pair.after, unit, None)) for pair in pairs)
    return [PairValues(task, old, new) for task, old, new in found if old is not None and new is not None]


def _means(readings: Sequence[PairValues]) -> list[PairValues]:
    return [
        PairValues(task, mean([it.before for it in group]), mean([it.after for it in group]))
        for task, group in by_task(readings).items()
    ]


def _excesses(test_plan: EvalPlan, pairs: Sequence[Pair], allowed: float) -> list[float]:
    """How far the change's cost is over `allowed` times its parent's. Relative, so that no long task outweighs many."""
    if (unit := _unit(pairs)) is None:
        return []
    units = _readings(pairs, unit) if plan.is_small(test_plan) else _means(_readings(test_plan.as_cases(pairs), unit))
    return [(new - allowed * old) / (new + allowed * old) for _, old, new in units if old or new]
