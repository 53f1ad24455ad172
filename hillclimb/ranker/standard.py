"""Set the bar for a ranker change, from the configuration, the merged receipts and the ledger.

`proven` is a fixed-sequence test. A look that ends in `proven` keeps the whole 5% for the next one; a look that
could have and did not uses it up. So however many looks are taken at the same cases, the chance that any false
claim is proven stays at 5%. The budget returns once half of the held-out cases are new.
"""

from collections.abc import Sequence
from math import sqrt

import msgspec

from hillclimb.config import RankerConfig
from hillclimb.ledger.events import Looked
from hillclimb.proof.receipt import Receipt
from hillclimb.ranker.results import Replay, Standard, Tally

_RESERVE = 0.4  # standard errors


def set_standard(config: RankerConfig, replay: Replay, merged: Sequence[Receipt], looks: Sequence[Looked]) -> Standard:
    spent = last_spending(looks)
    fresh = max(replay.fresh, replay.held_out - spent.cases) if spent else replay.held_out
    return Standard(
        floor=config.min_precision,
        catch_all=config.catch_all,
        unreviewed=config.unreviewed,
        earlier=earlier_moves(config, merged),
        may_prove=2 * fresh >= replay.held_out,
    )


def earlier_moves(config: RankerConfig, merged: Sequence[Receipt]) -> Tally:
    return sum((_held_out_moves(receipt, config) for receipt in merged if receipt.loop == config.name), Tally())


def spare_precision(earlier: Tally, floor: float) -> float:
    """The right moves that merged changes made beyond the floor, less a reserve, since some were luck."""
    above = earlier.right - floor * earlier.moved
    return max(min(above, 1), above - _RESERVE * sqrt(earlier.moved * floor * (1 - floor)))


def last_spending(looks: Sequence[Looked]) -> Looked | None:
    return next((look for look in reversed(looks) if look.alpha), None)


def _held_out_moves(receipt: Receipt, config: RankerConfig) -> Tally:
    try:
        replay, standard = msgspec.convert(receipt.results, Replay), msgspec.convert(receipt.standard, Standard)
    except msgspec.ValidationError:  # from when this name belonged to another kind of loop
        return Tally()
    # A change that met a lower floor would hold every later one back.
    return replay.tested if replay.test == "held-out" and standard.floor >= config.min_precision else Tally()
