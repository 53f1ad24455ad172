"""What a set of keywords is expected to do on the held-out cases, and how likely it is to pass there."""

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

from hillclimb.proof.stats import ALPHA

_HELD_OUT_PER_EXPLORING = 0.5
_CALIBRATION_ERROR = 0.018  # how far off an expected precision may be, however many cases it rests on
_SCATTER = 1.3  # over a binomial's variance, since each keyword's own precision is uncertain too
_LUCKY_MOVES = 1.5  # a keyword is also chosen for happening to match many
_MAX_ERRORS = 2.4  # times the rate that the floor allows, however much is spare

_NORMAL = NormalDist()
_Z = _NORMAL.inv_cdf(1 - ALPHA)


class Forecast(NamedTuple):
    """Expected counts on the held-out side."""

    right: float = 0.0
    moved: float = 0.0
    blind: float = 0.0  # the right moves that as many blind ones would make

    def adding(self, moved: float, precision: float, share: float) -> "Forecast":
        """With a keyword that moves so many exploring cases, to a bucket that has this share of them."""
        moved = (moved - _LUCKY_MOVES) * _HELD_OUT_PER_EXPLORING
        return Forecast(self.right + moved * precision, self.moved + moved, self.blind + moved * share)

    def surplus(self, floor: float) -> float:
        return self.right - floor * self.moved

    def chance(self, floor: float, spare: float) -> float:
        """The chance that it meets the floor pooled with `spare`, is not clearly under it, and beats blind moves."""
        wrong = self.moved - self.right
        if wrong > _MAX_ERRORS * (1 - floor) * self.moved:
            return 0.0
        spread = sqrt(_SCATTER * wrong * self.right / self.moved + (self.moved * _CALIBRATION_ERROR) ** 2) + 1e-9
        tolerated = _Z * sqrt(self.moved * floor * (1 - floor))
        is_precise = _NORMAL.cdf((self.surplus(floor) + min(spare, tolerated)) / spread)

        share = self.blind / self.moved
        needed = self.blind + _Z * sqrt(self.blind * (1 - share)) + 0.5
        is_no_fluke = _NORMAL.cdf((self.right - needed) / sqrt(self.right * (1 - share) ** 2 + wrong * share**2 + 1e-9))
        return is_precise * is_no_fluke
