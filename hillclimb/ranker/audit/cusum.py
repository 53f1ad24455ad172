"""Page's CUSUM over a keyword's verdicts: has its precision lately been under the floor?

Each verdict adds its log-likelihood ratio between a keyword at the floor and one with six times the odds of a
mistake (0.6, for a floor of 0.9). The sum never falls below zero, so a good past cannot hide a bad present.
"""

from collections.abc import Iterator
from math import log
from typing import NamedTuple

from hillclimb.proof.stats import ALPHA
from hillclimb.ranker.evidence import Tally

RIGHT, WRONG = "+", "-"
_WORSE = 6
_ALARM = log(400)  # at a floor of 0.9, five wrong verdicts in a row
_CEILING = 2 * _ALARM  # so that a keyword that recovers is cleared in a bounded time


class Alarm(NamedTuple):
    onset: int  # the position of the verdict with which the decline began
    is_conclusive: bool  # a keyword that always meets the floor gets this far in at most 5% of lifetimes


def tally(verdicts: str) -> Tally:
    return Tally(verdicts.count(RIGHT), verdicts.count(WRONG))


def alarm(verdicts: str, floor: float) -> Alarm | None:
    """The alarm that stands after the last verdict, if one does."""
    *_, onset = None, *onsets(verdicts, floor)
    if onset is None:
        return None
    # Ville's inequality, with the 5% shared among all possible onsets in parts that sum to one.
    since, share = tally(verdicts[onset:]), ALPHA / ((onset + 1) * (onset + 2))
    right, wrong = _weights(floor)
    return Alarm(onset, since.right * right + since.wrong * wrong >= -log(share))


def onsets(verdicts: str, floor: float) -> Iterator[int | None]:
    """After each verdict, the onset of the standing alarm, or None.

    An alarm stands until the sum is back at zero, so one right verdict does not withdraw a proposal.
    """
    right, wrong = _weights(floor)
    total, onset, is_raised = 0.0, 0, False
    for position, verdict in enumerate(verdicts):
        total = min(_CEILING, total + (right if verdict == RIGHT else wrong))
        is_raised |= total >= _ALARM
        if total <= 0:
            total, onset, is_raised = 0.0, position + 1, False
        yield onset if is_raised else None


def _weights(floor: float) -> tuple[float, float]:
    right = -log(floor + _WORSE * (1 - floor))
    return right, right + log(_WORSE)
