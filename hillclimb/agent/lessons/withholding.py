"""The coin that gives a run a lesson or not, and what a comparison of the two arms holds."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean, variance
from typing import Literal, NamedTuple

from msgspec import Struct

from hillclimb.proof.paired.scores import Z_90
from hillclimb.types import Worth, digest

SMALLEST_EFFECT = 0.05  # what `nothing` rules out, either way

# A receipt is checked by the method that made it. 1 is in `first_method`, and 2 in `betting`.
Method = Literal[1, 2]
METHOD: Method = 2

Verdict = Literal["helps", "harms", "nothing", "undecided"]
# Which count differs beyond chance, where the other does not bear it out.
Gap = Literal["fewer passes", "fewer failures", "more failures"]


class Observation(NamedTuple):
    """One recorded run."""

    had_it: bool
    score: float | None
    own_word: bool = False  # nothing says that anyone but the agent gave the score
    leaked: bool = False  # the lesson was withheld, and is in the trace all the same


class Comparison(Struct, frozen=True, omit_defaults=True):
    """Each pair is with the lesson, then without it. Defaults are omitted because older receipts lack those fields."""

    verdict: Verdict
    last: int  # the place of the run that decided it
    runs: tuple[int, int]  # those with a score
    means: tuple[float, float] | None
    worth: Worth | None
    missing: tuple[int, int] = (0, 0)  # recorded runs with no score
    own_word: int = 0
    uneven: bool = False  # the arms differ beyond chance in how many scores they have, or lack
    only: Literal["passes", "failures"] | None = None  # all that the scores hold
    gap: Gap | None = None
    leaked: int = 0

    @property
    def is_skewed(self) -> bool:
        """Whether what was recorded, and not the lesson, may account for `worth`."""
        return self.uneven or self.only is not None or self.gap is not None


class Withholding(Struct, frozen=True):
    """One lesson's two arms."""

    deciding: str  # the outcome or check that came to a decision first, or else the main one
    comparisons: dict[str, Comparison]

    @property
    def result(self) -> Comparison:
        return self.comparisons[self.deciding]


def is_withheld(lesson_id: str, run_id: str) -> bool:
    return digest("withhold", lesson_id, run_id) < "8"  # the first hex digit is a fair coin


def summary(verdict: Verdict, runs: Sequence[Observation]) -> Comparison:
    """The arms' sizes and means. `runs` end with the one that decided."""
    had, lacked = ([it.score for it in runs if it.had_it == arm and it.score is not None] for arm in (True, False))
    last, sizes = len(runs) - 1, (len(had), len(lacked))
    if min(sizes) < 2:
        return Comparison(verdict, last, sizes, None, None)
    # A pass and a fail are added to each arm, or a few equal scores would give an interval of no width.
    reach = Z_90 * sqrt(sum(variance([*arm, 0, 1]) / (len(arm) + 2) for arm in (had, lacked)))
    gap = fmean(had) - fmean(lacked)
    worth = Worth(gap, max(-1, gap - reach), min(1, gap + reach))
    return Comparison(verdict, last, sizes, (fmean(had), fmean(lacked)), worth)
