"""Release 0.2's comparison, kept to verify the retirements that it proposed. It trusts the record to be whole."""

from collections.abc import Sequence

from hillclimb.agent.lessons.withholding import Comparison, Observation, summary
from hillclimb.proof.receipt import Receipt

_MOST_RUNS = 1000
_BETS = {0.15: 0.2, 0.4: 0.6, 0.7: 0.2}  # each size with its share of the stake
_MEMORY = 50  # runs in the recent average


def may_have_decided(origin: Receipt) -> bool:
    """If so, it stopped withholding the lesson, and the runs from then on make any lesson look dormant."""
    return origin.hillclimb.startswith(("0.1.", "0.2."))


def compare(runs: Sequence[Observation], alpha: float) -> Comparison:
    wealth = {(side, bet): share for side in (1, -1) for bet, share in _BETS.items()}
    average, seen = 0.5, 0
    for read, (had_it, score, *_) in enumerate(runs, 1):
        if score is None:
            continue
        swing, seen = (score - average) * (1 if had_it else -1), seen + 1
        average += (score - average) / min(seen + 4, _MEMORY)
        wealth = {(side, bet): amount * (1 + side * bet * swing) for (side, bet), amount in wealth.items()}
        if sum(wealth[1, bet] for bet in _BETS) >= 1 / alpha:
            return summary("helps", runs[:read])
        if sum(wealth[-1, bet] for bet in _BETS) >= 1 / alpha:
            return summary("harms", runs[:read])
        if seen == _MOST_RUNS:
            return summary("nothing", runs[:read])
    return summary("undecided", runs)
