"""Exact tests on counts. Plain Python, because importing SciPy would cost more than any of them."""

from math import ceil, exp, lgamma, log, log1p

ALPHA = 0.05


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def at_least(k: int, n: int, p: float) -> float:
    """The chance of `k` or more successes in `n` trials."""
    if k <= 0 or (p >= 1 and k <= n):
        return 1.0
    if k > n or p <= 0:
        return 0.0
    return min(1.0, sum(exp(_log_choose(n, i) + i * log(p) + (n - i) * log1p(-p)) for i in range(k, n + 1)))


def at_most(k: int, n: int, p: float) -> float:
    """The chance of `k` or fewer successes in `n` trials."""
    return at_least(n - k, n, 1 - p)


def lower_bound(k: int, n: int, alpha: float = ALPHA) -> float:
    """The one-sided Clopper-Pearson bound on a rate of `k` in `n`."""
    low, high = 0.0, 1.0
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if at_least(k, n, middle) <= alpha else (low, middle)
    return low


def by_luck(right: int, moved: int, wanted: int, total: int) -> float:
    """The chance that `moved` of `total` cases, drawn blindly, hold `right` or more of the `wanted` ones."""
    first, last = max(right, moved - (total - wanted)), min(moved, wanted)
    ways = (_log_choose(wanted, i) + _log_choose(total - wanted, moved - i) for i in range(first, last + 1))
    return min(1.0, sum(exp(way - _log_choose(total, moved)) for way in ways))


def moves_to_prove(floor: float) -> int:
    """The fewest moves, all right, that put the 95% bound at or above `floor`."""
    return ceil(log(ALPHA) / log(min(floor, 0.9999)))
