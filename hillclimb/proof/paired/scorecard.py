"""What a higher mean can hide: a check that got worse, or a task that stopped passing."""

from collections.abc import Iterable, Sequence

from hillclimb.proof.paired.evidence import anytime_p_value, p_value
from hillclimb.proof.paired.scores import (
    CheckResult,
    Pair,
    PairValues,
    against_gain,
    by_task,
    estimate,
    pair_gains,
    task_gains,
)

CHECK_ALPHA = 0.025  # half the usual level, because checks are judged wherever the test happens to stop
FAILING_DROP = 0.5  # a score that falls this far went from passing to failing
FAILING_SHARE = 0.75  # of a task's pairs


def check_names(pairs: Iterable[Pair]) -> list[str]:
    return sorted({name for pair in pairs for run in (pair.before, pair.after) if run for name in run.checks})


def check_results(pairs: Sequence[Pair], *, is_small: bool, alpha: float = CHECK_ALPHA) -> tuple[CheckResult, ...]:
    """Each check before and after, tested for harm with Bonferroni's correction."""
    names = check_names(pairs)
    results = []
    for name in names:
        readings = _check_readings(pairs, name)
        if found := estimate(readings):
            test, gains = (anytime_p_value, pair_gains) if is_small else (p_value, task_gains)
            is_worse = found.after < found.before and test(-gain for gain in gains(readings)) <= alpha / len(names)
            results.append(CheckResult(name, found, is_worse))
    return tuple(results)


def failing_tasks(pairs: Sequence[Pair]) -> dict[str, int]:
    """Tasks whose score, or one check, mostly passed before and never since, with the number of pairs that show it."""
    scores = against_gain(pair for pair in pairs if pair.before)
    failing: dict[str, int] = {}
    for readings in (scores, *(_check_readings(pairs, name) for name in check_names(pairs))):
        for task, group in by_task(readings).items():
            if _keeps_failing(group):
                failing[task] = max(len(group), failing.get(task, 0))
    return failing


def _keeps_failing(group: Sequence[PairValues]) -> bool:
    best_after = max(reading.after for reading in group)
    return sum(reading.before - best_after >= FAILING_DROP for reading in group) >= FAILING_SHARE * len(group)


def _check_readings(pairs: Iterable[Pair], name: str) -> list[PairValues]:
    """A check that the change stops reporting has failed; one that the parent did not report earns nothing."""
    return [
        PairValues(pair.task, pair.before.checks[name], pair.after.checks.get(name, False))
        for pair in pairs
        if pair.before and pair.after and name in pair.before.checks
    ]
