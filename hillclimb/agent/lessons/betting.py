"""Compare runs that had a lesson with runs from which it was withheld, even if the lesson changes what is recorded.

A gambler bets, run by run, on which arm a run is in. Since a coin chose the arm, the bet is fair whenever the lesson
does nothing, however the success rate drifts. So the chance that the gambler ever multiplies the stake by 1/alpha is
at most alpha, however often anyone looks.

A success rate rises when failures go missing. The number of passes does not, and the coin says that it should be the
same in both arms. So passes and failures are also counted apart: each count stays fair whatever is lost of the other.

Only arithmetic that IEEE 754 fixes exactly is used, so a receipt verifies on any machine.
"""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from hillclimb.agent.lessons.withholding import SMALLEST_EFFECT, Comparison, Gap, Observation, Verdict, summary
from hillclimb.proof.paired.scores import Z_90

Series = NDArray[np.float64]  # a value for each run
Flags = NDArray[np.bool_]

_EFFECTS = {0.05: 0.1, 0.1: 0.25, 0.2: 0.55, 0.5: 0.1}  # what gamblers hope for, each with its share of the money
_BOLDEST = 0.8  # the most that one run can cost a gambler
_MEMORY = 50  # runs in the recent average
_RATE_SHARE = 0.65  # of the money that is bet on harm; the rest is on the count
_FEW_PASSES = 0.1  # under this success rate, the record is taken to be one of failures
_FEWEST_ALIKE = 10  # outcomes, before it is worth saying that all are of one kind
_MOST_LEAKED = 0.05  # of the runs without the lesson; more would hide an effect
_NOTABLE = 100  # the winnings at which a difference in what is recorded is reported


def compare(
    runs: Sequence[Observation], alpha: float, *, is_check: bool = False, may_be_dormant: bool = True
) -> Comparison:
    """`runs` are oldest first. Those after the decision do not count."""
    with np.errstate(over="ignore", under="ignore"):
        # A check has no count to fall back on, so its rate needs more support.
        arms = _Arms(runs, Z_90 if is_check else 1)
        reached: dict[Verdict, Flags] = {"harms": arms.harms(1 / alpha, is_check), "helps": arms.helps(1 / alpha)}
        if may_be_dormant and not is_check:  # a lesson may matter in ways that no check asks about
            reached["nothing"] = arms.does_nothing(1 / alpha)
        ends = {verdict: int(flags.argmax()) + 1 for verdict, flags in reached.items() if flags.any()}
        verdict: Verdict = min(ends, key=ends.__getitem__) if ends else "undecided"
        read = runs[: ends.get(verdict)]
        if not read:
            return summary(verdict, read)
        scores, last = [it.score for it in read if it.score is not None], len(read) - 1
        kinds = set(scores) if len(scores) >= _FEWEST_ALIKE and not is_check else set()
        with_it, without = (sum(it.score is None for it in read if it.had_it == arm) for arm in (True, False))
        return replace(
            summary(verdict, read),
            missing=(with_it, without),
            own_word=sum(it.own_word for it in read if it.score is not None),
            uneven=bool(arms.uneven[last]),
            only="failures" if kinds == {0} else "passes" if kinds == {1} else None,
            gap=None if is_check else arms.gap(verdict, last),
            leaked=sum(it.leaked for it in read),
        )


class _Arms:
    """The evidence as it stood after each run. No value depends on a later run."""

    def __init__(self, runs: Sequence[Observation], support: float) -> None:
        self.side = np.array([1.0 if it.had_it else -1.0 for it in runs])
        self.scored = np.array([float(it.score is not None) for it in runs])
        self.leaked = np.array([float(it.leaked) for it in runs])
        self.passes = np.array([it.score or 0.0 for it in runs])
        self.failures = self.scored - self.passes
        self.average = _recent_averages(runs)
        self.spread = self.average * (1 - self.average)
        self.surprise = self.side * self.scored * (self.passes - self.average)

        self.fewer_failures = _wealth(-self.side * self.failures, 1 - self.average)
        sizes = (*_both_ways(self.side * self.scored, 1.0), *_both_ways(self.side * (1 - self.scored), 0.3))
        self.uneven = np.max(sizes, axis=0) >= _NOTABLE
        # These decide nothing. They only keep the success rate from deciding where the counts do not bear it out.
        self.lacks_passes = _leans(-self.side * self.passes, support)
        self.both_worse = self.lacks_passes & _leans(self.side * self.failures, support)

    def helps(self, goal: float) -> Flags:
        """Both counts must show it, since hiding failures moves one and recording more passes moves the other."""
        more_passes = _wealth(self.side * self.passes, self.average)
        return _ever(more_passes >= goal) & _ever(self.fewer_failures >= goal)

    def harms(self, goal: float, is_check: bool) -> Flags:
        """By the success rate, which is quick, together with a count, which needs no whole record."""
        reveals_failures = _leans(self.side * self.scored, Z_90)
        by_rate = np.where(self.both_worse & ~reveals_failures, _wealth(-self.surprise, self.spread), 0)
        if is_check:
            # Where only failed runs are kept, a helpful lesson leaves fewer runs, and so fewer that pass a check.
            return by_rate >= goal
        # Failures stand in for the passes that are not recorded.
        stand_in = self.average < _FEW_PASSES
        worse = np.where(stand_in, self.failures, 0) - self.passes
        by_count = _wealth(self.side * worse, np.where(stand_in, 0.5, self.average))
        return _RATE_SHARE * by_rate + (1 - _RATE_SHARE) * by_count >= goal

    def does_nothing(self, goal: float) -> Flags:
        """An effect of SMALLEST_EFFECT is ruled out each way, in the success rate and in the number of passes."""
        half = SMALLEST_EFFECT / 2 * self.scored  # what such an effect adds to a swing, on average
        # Recording mostly one kind of outcome squeezes the rate towards 0 or 1, and any effect on it as much.
        # Each stake is about the best one against a lesson that does nothing, where half of the runs pass.
        margins = [(self.surprise, half * 4 * self.spread, 0.1), (self.side * self.passes, half, 0.045)]
        bounds = [
            _ever(np.cumprod(1 + stake * (margin + way * swings)) >= goal)
            for swings, margin, stake in margins
            for way in (1, -1)
        ]
        was_withheld = np.cumsum(self.leaked) <= _MOST_LEAKED * np.cumsum(self.side < 0)
        return np.asarray(np.all([*bounds, was_withheld, ~self.uneven], axis=0))

    def gap(self, verdict: Verdict, place: int) -> Gap | None:
        if verdict == "harms" and not self.both_worse[place]:
            return "fewer passes" if self.lacks_passes[place] else "more failures"
        cannot_confirm = verdict == "undecided" and self.average[place] < _FEW_PASSES
        return "fewer failures" if cannot_confirm and self.fewer_failures[place] >= _NOTABLE else None


def _recent_averages(runs: Sequence[Observation]) -> Series:
    """Of the scores before each run."""
    averages, average, seen = [], 0.5, 0
    for run in runs:
        averages.append(average)
        if run.score is not None:
            seen += 1
            average += (run.score - average) / min(seen + 4, _MEMORY)
    return np.array(averages)


def _wealth(swings: Series, spread: Series | float) -> Series:
    """Of gamblers who bet that swings are positive. `spread` is their expected square, which sets the best stake."""
    total = np.zeros(len(swings))
    for effect, share in _EFFECTS.items():
        stake = effect / 2 / np.maximum(spread, effect / 2 / _BOLDEST)
        total += share * np.cumprod(1 + stake * swings)
    return total


def _both_ways(swings: Series, spread: Series | float) -> tuple[Series, Series]:
    return _wealth(swings, spread), _wealth(-swings, spread)


def _leans(swings: Series, errors: float) -> Flags:
    """Whether their sum is that many standard errors above zero."""
    return np.cumsum(swings) > errors * np.sqrt(np.cumsum(swings * swings))


def _ever(flags: Flags) -> Flags:
    return np.logical_or.accumulate(flags)
