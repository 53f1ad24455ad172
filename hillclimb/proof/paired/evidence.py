"""Tests that differences of -1 or more lie above zero, whatever their distribution.

They use only arithmetic that IEEE 754 fixes exactly, so a receipt verifies on any machine.
"""

from collections.abc import Iterable
from math import fsum

STAKES = (0.25, 0.5, 0.75, 0.95)
STEADY_Z = 3


def p_value(differences: Iterable[float]) -> float:
    """Gaffke's test, for a sample of fixed size. On wins and losses alone it is the exact sign test.

    It adds the worst possible loss to the sample, to stand for a rare one not yet seen, and gives each difference
    an exponential weight. The result is the chance that the weighted losses then outweigh the weighted gains.
    """
    ordered = sorted(differences)
    gains = [difference for difference in ordered if difference > 0]
    losses = [1.0, *(-difference for difference in ordered if difference < 0)]
    # Exponentials have no memory, so the two sums race one term at a time.
    # chances[j] is the chance that exactly j losses are used up once the gains so far are.
    chances = [1.0] + [0.0] * (len(losses) - 1)
    for gain in gains:
        carried = 0.0
        for j, loss in enumerate(losses):
            reached = chances[j] + carried
            chances[j] = reached * loss / (gain + loss)
            carried = reached - chances[j]
    return min(1.0, fsum(chances))


def anytime_p_value(differences: Iterable[float]) -> float:
    """A betting test, valid however the next difference is chosen and whenever the sampling stops.

    Each gambler stakes a fixed share of their wealth on every difference. If the game is fair, their mean wealth
    ever grows k-fold with a chance of at most 1/k (Ville's inequality).
    """
    return rounds_p_value([difference] for difference in differences)


def rounds_p_value(rounds: Iterable[Iterable[float]]) -> float:
    """The betting test, read only as each round ends. Then it is enough that a round is fair on average."""
    wealth = [1.0] * len(STAKES)
    richest = 1.0
    for differences in rounds:
        for difference in filter(None, differences):
            wealth = [amount * (1 + stake * difference) for amount, stake in zip(wealth, STAKES, strict=True)]
        richest = max(richest, fsum(wealth) / len(wealth))
    return 1 / richest


def is_steady(differences: Iterable[float]) -> bool:
    """A test of "changes nothing", under which each difference is as likely to have had the other sign.

    That puts their sum this far out at most 1.1% of the time (Hoeffding), and about 0.1% for many of like size.
    """
    values = list(differences)
    total = fsum(values)
    return total > 0 and total * total >= STEADY_Z * STEADY_Z * fsum(value * value for value in values)


def signs(differences: Iterable[float]) -> list[float]:
    return [float((round(each, 9) > 0) - (round(each, 9) < 0)) for each in differences]
