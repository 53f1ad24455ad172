"""Compare runs that had a lesson with runs from which it was withheld at random.

A gambler bets, run by run, that having the lesson goes with doing better (or worse) than the recent average. Since a
coin chose the arm, the bet is fair whenever the lesson does nothing, however the success rate drifts. So the chance
that the gambler ever multiplies the stake by 1/alpha is at most alpha, however often anyone looks.
"""

from collections.abc import Iterable
from math import sqrt
from statistics import fmean, variance
from typing import Literal

from msgspec import Struct

from hillclimb.proof.paired.scores import Z_90
from hillclimb.types import Worth, digest

MOST_RUNS = 1000
_BETS = {0.15: 0.2, 0.4: 0.6, 0.7: 0.2}  # each size with its share of the stake; 0.4 suits an effect of 20 points
_MEMORY = 50  # runs in the recent average

Verdict = Literal["helps", "harms", "nothing", "undecided"]


class Comparison(Struct, frozen=True):
    verdict: Verdict
    last: int  # the place of the run that decided it
    runs: tuple[int, int]  # with and without
    means: tuple[float, float] | None
    worth: Worth | None


def is_withheld(lesson_id: str, run_id: str) -> bool:
    return digest("withhold", lesson_id, run_id) < "8"  # the first hex digit is a fair coin


def compare(runs: Iterable[tuple[bool, float | None]], alpha: float) -> Comparison:
    """`runs` are, oldest first, whether each had the lesson and its score. Those after the decision are not read."""
    wealth = {(side, bet): share for side in (1, -1) for bet, share in _BETS.items()}
    scores: tuple[list[float], list[float]] = [], []
    average, seen, place = 0.5, 0, -1
    for place, (had_it, score) in enumerate(runs):
        if score is None:
            continue
        scores[not had_it].append(score)
        swing, seen = (score - average) * (1 if had_it else -1), seen + 1
        average += (score - average) / min(seen + 4, _MEMORY)
        wealth = {(side, bet): amount * (1 + side * bet * swing) for (side, bet), amount in wealth.items()}
        if sum(wealth[1, bet] for bet in _BETS) >= 1 / alpha:
            return _summary("helps", place, *scores)
        if sum(wealth[-1, bet] for bet in _BETS) >= 1 / alpha:
            return _summary("harms", place, *scores)
        if seen == MOST_RUNS:
            return _summary("nothing", place, *scores)
    return _summary("undecided", place, *scores)


def _summary(verdict: Verdict, last: int, had: list[float], lacked: list[float]) -> Comparison:
    if min(len(had), len(lacked)) < 2:
        return Comparison(verdict, last, (len(had), len(lacked)), None, None)
    # A pass and a fail are added to each arm, or a few equal scores would give an interval of no width.
    reach = Z_90 * sqrt(sum(variance([*arm, 0, 1]) / (len(arm) + 2) for arm in (had, lacked)))
    gap = fmean(had) - fmean(lacked)
    worth = Worth(gap, max(-1, gap - reach), min(1, gap + reach))
    return Comparison(verdict, last, (len(had), len(lacked)), (fmean(had), fmean(lacked)), worth)
