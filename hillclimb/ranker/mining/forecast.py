"""What a set of keywords is expected to do on the held-out cases, and what that makes it worth."""

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

from hillclimb.proof.stats import ALPHA

_HELD_OUT_PER_EXPLORING = 0.5
_CALIBRATION_ERROR = 0.015  # how far off an expected precision may be, however many cases it rests on
_SPARE_SPENT = 0.9  # the rest is kept, since the earlier record had its share of luck too
_MAX_ERRORS = 2.4  # times the rate that the floor allows, however much is spare
_FEW_MOVES = 8  # with so few, the held-out moves are as likely as not too few to beat chance
_MIN_CHANCE = 0.25
_MIN_FIRST_CHANCE = 0.6

# Each chance discounts a proposal's value with a power. A failure ends the climb, while what a wary proposal leaves
# can go in the next. The first proposal has all the climb to lose, and nothing spare to fall back on.
_FIRST_CAUTION = 12.0
_CAUTION = 1.5

_NORMAL = NormalDist()


class Forecast(NamedTuple):
    """Expected moves, in as many cases as the exploring side has."""

    right: float = 0.0
    moved: float = 0.0

    def adding(self, moved: float, precision: float) -> "Forecast":
        return Forecast(self.right + moved * precision, self.moved + moved)

    def value(self, floor: float, spare: float) -> float:
        """The right moves, discounted by the risk of failing the test; nothing if that risk is too great."""
        tolerated = _NORMAL.inv_cdf(1 - ALPHA) * sqrt(self.moved * _HELD_OUT_PER_EXPLORING * floor * (1 - floor))
        pool_meets_floor = self._chance(floor, leeway=spare * _SPARE_SPENT)
        not_clearly_under = self._chance(floor, leeway=tolerated)
        errs_too_often = self.moved - self.right > _MAX_ERRORS * (1 - floor) * self.moved
        pool_caution, min_chance = (_CAUTION, _MIN_CHANCE) if spare > 0 else (_FIRST_CAUTION, _MIN_FIRST_CHANCE)
        if errs_too_often or min(pool_meets_floor, not_clearly_under) < min_chance:
            return 0.0
        beats_chance = self.moved / (self.moved + _FEW_MOVES)
        return float(self.right * pool_meets_floor**pool_caution * (not_clearly_under * beats_chance) ** _CAUTION)

    def _chance(self, floor: float, leeway: float) -> float:
        """The chance that the held-out right moves fall short of the floor by `leeway` at most."""
        moved, precision = self.moved * _HELD_OUT_PER_EXPLORING, self.right / self.moved
        spread = sqrt(moved * precision * (1 - precision) + (moved * _CALIBRATION_ERROR) ** 2)
        return _NORMAL.cdf((moved * (precision - floor) + leeway) / spread)
