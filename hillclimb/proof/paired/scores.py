"""What the paired test is given and what it finds, and how pairs of runs become differences and means."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from math import fsum, sqrt
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from hillclimb.types import Grade

SMALL_SUITE = 30  # under this many tasks, a claim is about these very tasks

BROKEN_SHARE = 0.2  # of either side's runs
BROKEN_GRACE = 3  # tasks over that share, while later runs may yet dilute them
Z_90 = 1.645

# A receipt is checked by its own method. 1, which is release 0.2's, has no steady gain and no guard against rewording.
Method = Literal[1, 2]
METHOD: Method = 2


class Score(Struct, frozen=True, omit_defaults=True):
    """One run that finished."""

    score: Annotated[float, Meta(ge=0, le=1)]
    checks: dict[str, bool] = {}
    tokens: Annotated[float, Meta(ge=0)] | None = None
    cost: Annotated[float, Meta(ge=0)] | None = None


def result(run: Score | None) -> tuple[object, ...]:
    """All of a run but what it cost."""
    return (run.score, *sorted(run.checks.items())) if run else ()


class Slot(Struct, frozen=True):
    """One task, on its first, second or later trial."""

    task: str
    round: int  # from 0


class Pair(Struct, frozen=True):
    """A slot's two runs. None is a broken run, which is never a score."""

    task: str
    round: int
    before: Score | None
    after: Score | None


Measure = Callable[[Sequence[Slot]], Sequence[Pair]]


class EvalPlan(Struct, frozen=True, kw_only=True):
    """Everything that is fixed before the first run."""

    tasks: tuple[str, ...]  # already shuffled
    max_runs: Annotated[int, Meta(ge=0)]  # a pair is two runs
    min_gain: Annotated[float, Meta(ge=0, le=1)]
    alpha: Annotated[float, Meta(ge=0, le=0.05)]  # what this look may stake on `proven`; 0 rules that grade out
    batch: Annotated[int, Meta(ge=1)] = 1  # the fewest pairs worth asking for at once
    max_loss: Annotated[float, Meta(ge=0, lt=1)] = 0  # above 0, the test is for no loss this large, and not for a gain
    method: Method = 1
    cases: dict[str, str] = {}  # for each task that is like others, the case that they make together
    provable: Annotated[int, Meta(ge=0)] | None = None  # only this many of the first tasks count toward `proven`
    saving_loss: Annotated[float, Meta(ge=0, lt=1)] = 0  # above 0, a saving that rules out this loss passes too
    max_cost_ratio: float | None = None

    def as_cases(self, pairs: Iterable[Pair]) -> list[Pair]:
        """With like tasks as trials of one task."""
        return [Pair(self.cases.get(it.task, it.task), it.round, it.before, it.after) for it in pairs]


class Estimate(Struct, frozen=True):
    """Means over tasks, of complete pairs only, with a 90% interval on their difference."""

    before: float
    after: float
    low: float
    high: float


class CheckResult(Struct, frozen=True):
    name: str
    estimate: Estimate
    is_worse: bool  # significantly, corrected across the checks


class CostRatio(Struct, frozen=True):
    """What a run takes, on average, with a 90% interval on after over before."""

    unit: Literal["cost", "tokens"]
    before: float
    after: float
    low: float
    high: float

    @property
    def ratio(self) -> float:
        return self.after / self.before


Why = Literal[
    "gain",  # beyond noise between tasks
    "steady-gain",  # too even to be noise, but too small to outweigh a rare loss not yet seen
    "gain-on-these-tasks",  # a small suite: beyond rerun noise
    "no-loss",  # a loss of `max_loss` is ruled out across tasks
    "no-loss-on-these-tasks",
    "saving",  # a clearly lower cost, with no loss
    "saving-on-these-tasks",
    "harm",
    "no-gain",  # a gain of `min_gain` is ruled out
    "check-worse",
    "task-regressed",  # a small suite: a task that passed keeps failing
    "too-costly",
    "undecided",
    "could-be-rewording",  # a small suite: reruns repeat, and too few tasks gained
    "saving-may-lose",  # it costs less, but a loss is not ruled out
    "cost-unknown",  # there is a limit on the cost, and the runs do not report it
    "too-many-broken",
    "cannot-succeed",  # even a perfect change would not pass, so nothing was run
]


class Ending(Struct, frozen=True):
    """Where a sequential test stopped, before the scorecard has its say."""

    why: Why
    pairs: Sequence[Pair]
    p_value: float
    regressed: tuple[str, ...] = ()
    proves: bool = False


class Conclusion(Struct, frozen=True, kw_only=True):
    why: Why
    grade: Grade | None  # set where the change passed
    pairs: tuple[Pair, ...]  # all that were asked for, in order
    estimate: Estimate | None  # None without a complete pair
    p_value: float | None  # for the claim, allowing for the peeking
    checks: tuple[CheckResult, ...]
    regressed: tuple[str, ...]  # tasks that passed before and kept failing after
    tasks_needed: int | None  # how many tasks would decide it, or would reach `proven`
    cost: CostRatio | None


class Outlook(Struct, frozen=True):
    """What a proof could do, known before it starts."""

    most_runs: int
    can_succeed: bool
    detectable_gain: float | None  # found about four times in five


class PairValues(NamedTuple):
    """One number from each run of a pair."""

    task: str
    before: float
    after: float


def mean(values: Sequence[float]) -> float:
    return fsum(values) / len(values) if values else 0.0


def complete(pairs: Iterable[Pair]) -> list[PairValues]:
    return [PairValues(pair.task, pair.before.score, pair.after.score) for pair in pairs if pair.before and pair.after]


def against_gain(pairs: Iterable[Pair]) -> list[PairValues]:
    """The scores, with each broken run given the value that least favours the change."""
    return [
        PairValues(pair.task, pair.before.score if pair.before else 1.0, pair.after.score if pair.after else 0.0)
        for pair in pairs
        if pair.before or pair.after
    ]


def against_harm(pairs: Iterable[Pair]) -> list[PairValues]:
    """The same with the sides swapped, so that a test for gain finds harm."""
    return against_gain(Pair(pair.task, pair.round, pair.after, pair.before) for pair in pairs)


def by_task(readings: Iterable[PairValues]) -> dict[str, list[PairValues]]:
    groups = defaultdict(list)
    for reading in readings:
        groups[reading.task].append(reading)
    return groups


def pair_gains(readings: Iterable[PairValues]) -> list[float]:
    return [reading.after - reading.before for reading in readings]


def task_gains(readings: Iterable[PairValues]) -> list[float]:
    return [mean(pair_gains(group)) for group in by_task(readings).values()]


def over_margin(gains: Iterable[float], max_loss: float) -> list[float]:
    """Gains counted from a loss of `max_loss`, and scaled so that the worst is still -1."""
    return [(gain + max_loss) / (1 - max_loss) for gain in gains]


def estimate(readings: Sequence[PairValues]) -> Estimate | None:
    """Means over tasks, and Agresti and Min's interval, whose half a win and half a loss keep it from collapsing."""
    groups = by_task(readings).values()
    if not groups:
        return None
    before = mean([mean([reading.before for reading in group]) for group in groups])
    after = mean([mean([reading.after for reading in group]) for group in groups])
    gain = after - before
    squares = fsum((each - gain) * (each - gain) for each in task_gains(readings))
    margin = Z_90 * sqrt(squares + 1) / len(groups)
    return Estimate(before, after, max(-1.0, gain - margin), min(1.0, gain + margin))


def reaches(min_gain: float, pairs: Sequence[Pair]) -> bool:
    """Whether the gain is `min_gain` or more, both as reported and with broken runs counted against it."""
    gain = min(mean(task_gains(complete(pairs))), mean(task_gains(against_gain(pairs))))
    return gain > 0 and round(gain, 9) >= min_gain


def is_identical(pairs: Iterable[Pair]) -> bool:
    """Whether the two versions gave the same result on every run that finished, and some did."""
    return {result(pair.before) == result(pair.after) for pair in pairs if pair.before and pair.after} == {True}


def too_many_broken(pairs: Iterable[Pair], grace: int = 0) -> bool:
    """Whether either side broke too often. Each task weighs the same, however often it was rerun."""
    groups = by_task(PairValues(pair.task, pair.before is None, pair.after is None) for pair in pairs).values()
    before = fsum(mean([reading.before for reading in group]) for group in groups)
    after = fsum(mean([reading.after for reading in group]) for group in groups)
    return max(before, after) > BROKEN_SHARE * len(groups) + grace
