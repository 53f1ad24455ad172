"""From a replay's counts to an outcome and a grade. Pure arithmetic, so that anyone can redo it.

`proven` is a fixed-sequence test. A look that ends in `proven` keeps the whole 5% for the next one; a look that
could have and did not uses it up. So however many looks are taken at the same cases, the chance that any false
claim is proven stays at 5%. The budget returns once half of the held-out cases are new.
"""

from collections.abc import Sequence
from math import sqrt

import msgspec

from hillclimb.config import RankerConfig
from hillclimb.ledger.events import Looked
from hillclimb.loop import Decision
from hillclimb.proof.receipt import Receipt
from hillclimb.proof.stats import ALPHA, at_least, at_most, by_luck, moves_to_prove
from hillclimb.ranker.add_keywords.results import Replay, ReplayCriteria, Row
from hillclimb.ranker.evidence import Tally
from hillclimb.ranker.findings import no_contrast
from hillclimb.text import count

_MORE_VERDICTS = "Record more verdicts with `hillclimb override`."

_RESERVE = 0.4  # standard errors


def decide(replay: Replay, criteria: ReplayCriteria) -> Decision:
    if objection := _objection(replay, criteria):
        return objection
    proven = stakes_budget(replay, criteria) and _bound_meets_floor(replay, criteria)
    return Decision("proposed", f"{replay.finding}. {summary(replay)}", "proven" if proven else "replayed")


def summary(replay: Replay) -> str:
    items, misses = replay.items, count(replay.missed, "wrongly sorted item")
    wrongly = f"moves {count(items.wrong, 'item')} wrongly" if items.wrong else "moves no item wrongly"
    if unknown := replay.moved - items.moved:
        wrongly += f" among those with a verdict. It also moves {count(unknown, 'item')} that nobody has judged"
    return f"The change fixes {items.right:,} of {misses} and {wrongly}."


def contradiction(then: Replay, now: Replay, criteria: ReplayCriteria) -> str | None:
    """Whether the cases that arrived between two replays of one change speak against it."""
    right, wrong = now.items.right - then.items.right, now.items.wrong - then.items.wrong
    if criteria.unreviewed == "stays":
        # Only a verdict contradicts; an item that nobody has seen yet does not.
        wrong -= now.unjudged - then.unjudged
    if not now.items.right:
        return "no verdict supports it any more"
    if wrong > 0 and (
        now.test == "small"
        or at_most(max(0, right), max(0, right) + wrong, criteria.floor) < ALPHA
        or now.items.right < criteria.floor * (now.items.right + then.items.wrong + wrong)
    ):
        return f"new verdicts say that it moves {count(wrong, 'more item')} wrongly"
    return None


def stakes_budget(replay: Replay, criteria: ReplayCriteria) -> bool:
    """Whether this look could end in `proven`. That depends on how many cases moved, not on how many were right."""
    return replay.test == "held-out" and criteria.may_prove and replay.tested.moved >= moves_to_prove(criteria.floor)


def chance(replay: Replay) -> float:
    """How often blind moves of the same sizes, between the same buckets, would do this well."""
    rows, tested = [row for row in replay.rows if row.tested.moved], replay.tested
    if not rows:
        return 1.0
    if len({(row.bucket, row.wanted, row.among) for row in rows}) == 1:
        return by_luck(tested.right, tested.moved, rows[0].wanted, rows[0].among)
    # A binomial at the mean rate has the heavier tail, so this errs toward "chance".
    rate = sum(row.tested.moved * row.wanted / row.among for row in rows) / tested.moved
    return at_least(tested.right, tested.moved, rate)


def _bound_meets_floor(replay: Replay, criteria: ReplayCriteria) -> bool:
    return at_least(replay.tested.right, replay.tested.moved, criteria.floor) <= ALPHA


def _objection(replay: Replay, criteria: ReplayCriteria) -> Decision | None:
    items = replay.items
    if not items.moved:
        hint = (
            ""
            if replay.idea.first or replay.idea.is_patch
            else " To move items that another rule already matches, add --first."
        )
        return Decision(
            "rejected",
            "The change moves none of the items that it can be tested on. "
            f"See their text with `hillclimb bucket`.{hint}",
        )
    if replay.peeks:
        reason = f"The change gets {count(replay.peeks, 'item')} right only by reading an id or a copy of the verdict"
        return Decision("rejected", f"{reason}, which will not work on new items. Have it use the item's text.")
    if items.right <= items.wrong or at_most(items.right, items.moved, criteria.floor) < ALPHA:
        return _too_broad(
            replay, f"The change moves {count(items.moved, 'item')}, only {items.right:,} of them correctly"
        )
    objection = {"small": _on_small_data, "all": _on_all, "held-out": _on_held_out}[replay.test](replay, criteria)
    if objection and not items.wrong and all(row.wanted == row.among > 0 for row in replay.rows):
        return Decision("inconclusive", f"{summary(replay)} {no_contrast(criteria.catch_all)}")
    return objection


def _on_small_data(replay: Replay, criteria: ReplayCriteria) -> Decision | None:
    if replay.items.wrong:
        return _too_broad(replay, "With so few verdicts, a change must not move any item wrongly")
    for row in replay.rows:
        luck = by_luck(row.tested.right, row.tested.moved, row.wanted, row.among) * replay.idea.tried
        if not row.vouched and not row.items.moved:
            return Decision(
                "inconclusive", f"{_name(row)} moves no item that the other keywords do not already move. Leave it out."
            )
        if not row.vouched and luck > ALPHA:
            return Decision(
                "inconclusive",
                f"{_name(row)} moves {count(row.tested.right, 'distinct item')} correctly, which could be luck. "
                "Record more verdicts, or give this phrase as your reason for one: "
                "`hillclimb override ID BUCKET --because PHRASE`.",
            )
    return None


def _on_all(replay: Replay, criteria: ReplayCriteria) -> Decision | None:
    tested = replay.tested
    if tested.right < criteria.floor * tested.moved:
        return _too_broad(
            replay,
            f"The change is right on {tested.right:,} of the {count(tested.moved, 'distinct item')} that it moves, "
            f"under the required precision of {criteria.floor:.0%} (`min_precision`)",
        )
    return _could_be_chance(replay)


def _on_held_out(replay: Replay, criteria: ReplayCriteria) -> Decision | None:
    tested, pooled = replay.tested, replay.tested + criteria.earlier
    result = f"The best change moved {count(tested.moved, 'held-out item')}, {tested.right:,} of them correctly"
    if at_most(tested.right, tested.moved, criteria.floor) < ALPHA:
        return Decision(
            "rejected",
            f"{result}, clearly under the required precision of {criteria.floor:.0%} (`min_precision`). "
            f"{_MORE_VERDICTS}",
        )
    if pooled.right < criteria.floor * pooled.moved:
        also = f" ({pooled.right:,} of {pooled.moved:,}, counting merged changes too)" if criteria.earlier.moved else ""
        return Decision(
            "inconclusive",
            f"{result}{also}, under the required precision of {criteria.floor:.0%} (`min_precision`). {_MORE_VERDICTS}",
        )
    return _could_be_chance(replay)


def _could_be_chance(replay: Replay) -> Decision | None:
    tested = replay.tested
    if chance(replay) <= ALPHA or (not tested.wrong and all(row.vouched for row in replay.rows)):
        return None
    side = "held-out item" if replay.test == "held-out" else "distinct item"
    return Decision(
        "inconclusive",
        f"The change moves {count(tested.moved, side)}, {tested.right:,} of them correctly, which could be luck. "
        f"{_MORE_VERDICTS}",
    )


def _too_broad(replay: Replay, why: str) -> Decision:
    worst = max(replay.rows, key=lambda row: row.items.wrong)
    example = "".join(f", such as {item.id} ({item.title or item.excerpt})" for item in worst.wrong[:1])
    fix = "Try a more specific phrase."
    if replay.unjudged and any(item.human is None for row in replay.rows for item in row.wrong):
        fix = (
            f"Moving an item that has no verdict counts as wrong, and the change moves {replay.unjudged:,} of those. "
            "Judge them with `hillclimb review`, set `unreviewed: ignore`, or try a more specific phrase."
        )
    moves = count(worst.items.wrong, "item")
    return Decision("rejected", f"{why}. {_name(worst)} wrongly moves {moves}{example}. {fix}")


def _name(row: Row) -> str:
    return f"`{row.keyword.label}`" if row.keyword else f"The change to {row.bucket}"


def criteria_for(
    config: RankerConfig, replay: Replay, merged: Sequence[Receipt], looks: Sequence[Looked]
) -> ReplayCriteria:
    """What the results must meet, from the configuration, the merged receipts and the ledger."""
    spent = last_spending(looks)
    fresh = max(replay.fresh, replay.held_out - spent.cases) if spent else replay.held_out
    return ReplayCriteria(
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
        replay, criteria = msgspec.convert(receipt.results, Replay), msgspec.convert(receipt.criteria, ReplayCriteria)
    except msgspec.ValidationError:  # from when this name belonged to another kind of loop
        return Tally()
    # A change that met a lower floor would hold every later one back.
    return replay.tested if replay.test == "held-out" and criteria.floor >= config.min_precision else Tally()
