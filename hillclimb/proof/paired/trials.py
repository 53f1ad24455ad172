"""What the paired test is given, and what it finds."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from hillclimb.types import Grade

SMALL_SUITE = 30  # under this many tasks, a claim is about these very tasks


class Score(Struct, frozen=True, omit_defaults=True):
    """One run that finished."""

    score: Annotated[float, Meta(ge=0, le=1)]
    checks: dict[str, bool] = {}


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


class Bar(Struct, frozen=True, kw_only=True):
    """Everything that is fixed before the first run."""

    tasks: tuple[str, ...]  # already shuffled
    max_runs: Annotated[int, Meta(ge=0)]  # a pair is two runs
    min_gain: Annotated[float, Meta(ge=0, le=1)]
    alpha: Annotated[float, Meta(ge=0, le=0.05)]  # what this look may stake on `proven`; 0 rules that grade out
    batch: Annotated[int, Meta(ge=1)] = 1  # the fewest pairs worth asking for at once
    max_loss: Annotated[float, Meta(ge=0, lt=1)] = 0  # above 0, the test is for no loss this large, and not for a gain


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


Why = Literal[
    "gain",  # beyond noise between tasks
    "gain-on-these-tasks",  # a small suite: beyond rerun noise
    "no-loss",  # a loss of `max_loss` is ruled out across tasks
    "no-loss-on-these-tasks",
    "harm",
    "no-gain",  # a gain of `min_gain` is ruled out
    "check-worse",
    "task-regressed",  # a small suite: a task that passed keeps failing
    "undecided",
    "too-many-broken",
    "cannot-succeed",  # even a perfect change would not pass, so nothing was run
]


class Ending(Struct, frozen=True):
    """Where a sequential test stopped, before the scorecard has its say."""

    why: Why
    pairs: Sequence[Pair]
    p_value: float
    regressed: tuple[str, ...] = ()


class Ruling(Struct, frozen=True, kw_only=True):
    why: Why
    grade: Grade | None  # set where the change passed
    pairs: tuple[Pair, ...]  # all that were asked for, in order
    estimate: Estimate | None  # None without a complete pair
    p_value: float | None  # for the claim, allowing for the peeking
    checks: tuple[CheckResult, ...]
    regressed: tuple[str, ...]  # tasks that passed before and kept failing after
    tasks_needed: int | None  # how many tasks would decide it, or would reach `proven`


class Outlook(Struct, frozen=True):
    """What a proof could do, known before it starts."""

    most_runs: int
    can_succeed: bool
    detectable_gain: float | None  # found about four times in five
