"""The test of keywords on held-out cases, which allows for those cases having chosen among them."""

from math import comb, sqrt
from typing import NamedTuple

from hillclimb.proof.stats import ALPHA, at_least, at_most, by_luck
from hillclimb.ranker.add_keywords.counting import SAMPLE
from hillclimb.ranker.add_keywords.results import Counts, ReplayCriteria, Row
from hillclimb.ranker.evidence import Tally
from hillclimb.text import count
from hillclimb.types import Outcome

_CLEARLY = 0.1  # a keyword at the floor looks this bad this seldom


class Objection(NamedTuple):
    outcome: Outcome
    why: str
    fix: str = "Record more verdicts with `hillclimb override`."


def is_clearly_under(tally: Tally, floor: float) -> bool:
    return tally.right < floor * tally.moved and round(at_most(tally.right, tally.moved, floor), 9) <= _CLEARLY


def objection(counts: Counts, criteria: ReplayCriteria) -> Objection | None:
    floor, tested, items = criteria.floor, counts.tested, counts.items
    required = f"the required precision of {floor:.0%} (`min_precision`)"
    result = f"The best change moved {count(tested.moved, 'held-out item')}, {tested.right:,} of them correctly"
    if at_most(tested.right, tested.moved, floor) < ALPHA:
        return Objection("rejected", f"{result}, clearly under {required}.")
    if items.right <= items.wrong or at_most(items.right, items.moved, floor) < ALPHA:
        return Objection("rejected", f"The change moves {count(items.moved, 'item')}, only {items.right:,} correctly.")
    pooled, needs_margin = with_dropped(counts, floor) + criteria.earlier, False
    if counts.shortlist:
        if bad := next((row for row in counts.rows if is_clearly_under(row.tested, floor)), None):
            record = f"{bad.tested.right:,} of {count(bad.tested.moved, 'held-out item')}"
            return Objection("inconclusive", f"{name(bad)} is right on only {record}, and the rest did not pass alone.")
        # A person's reasons were not chosen by luck.
        needs_margin = bool(tested.wrong) or not all(row.vouched for row in counts.rows)
    if pooled.right < floor * pooled.moved or (needs_margin and spare(pooled, floor) < 0):
        also = f" ({pooled.right:,} of {pooled.moved:,}, counting merged changes too)" if criteria.earlier.moved else ""
        how = "under" if pooled.right < floor * pooled.moved else "too close to"
        return Objection("inconclusive", f"{result}{also}, {how} {required}.")
    return too_small_a_sample(counts) or could_be_chance(counts, "held-out item")


def spare(tally: Tally, floor: float) -> float:
    """Right moves beyond the floor and a margin, since the longest start that passes has had some luck.

    The margin is one standard error or, if that is less, a quarter of the errors that the floor allows.
    """
    errors = (1 - floor) * tally.moved
    return tally.right - floor * tally.moved - min(sqrt(floor * errors), errors / 4)


def with_dropped(counts: Counts, floor: float) -> Tally:
    """The tested moves, and for each dropped keyword the best record with which it would still have been dropped.

    Leaving out the unlucky keywords flatters the rest, and this takes that back. A very bad one costs no more.
    """
    total = counts.tested
    for it in counts.shortlist.dropped if counts.shortlist else ():
        tally = Tally(it.right, it.wrong)
        while tally.wrong and is_clearly_under(better := Tally(tally.right + 1, tally.wrong - 1), floor):
            tally = better
        total += tally
    return total


def error_rate(counts: Counts) -> float:
    """This change's part of the 5%, which is shared among all the changes that the held-out side could have chosen.

    The list as offered has half. The rest goes to its starts, in parts that halve with each dropped keyword.
    """
    shortlist = counts.shortlist
    if shortlist is None or shortlist.length == 1:
        return ALPHA
    if shortlist.is_whole:
        return ALPHA / 2
    dropped = len(shortlist.dropped)
    return ALPHA / 2 / (2 << dropped) / max(1, comb(shortlist.length, dropped + 1))


def proves(counts: Counts, floor: float) -> bool:
    return at_least(counts.tested.right, counts.tested.moved, floor) <= error_rate(counts)


def too_small_a_sample(counts: Counts) -> Objection | None:
    """It was drawn for a whole list, and must still hold enough cases for the keywords that are left."""
    sample, tested = counts.sample, counts.tested
    if sample is None or 2 * tested.moved * sample.rest_unjudged >= SAMPLE * max(1, sample.rest):
        return None
    return Objection("inconclusive", f"Only {count(tested.moved, 'item')} in the sample can test the change.")


def could_be_chance(counts: Counts, unit: str) -> Objection | None:
    tested, tries = counts.tested, counts.shortlist.length if counts.shortlist else 1
    if _chance(counts) * tries <= ALPHA or (not tested.wrong and all(row.vouched for row in counts.rows)):
        return None
    moves = f"The change moves {count(tested.moved, unit)}, {tested.right:,} of them correctly"
    return Objection("inconclusive", f"{moves}, which could be luck.")


def _chance(counts: Counts) -> float:
    """How often blind moves of the same sizes, between the same buckets, would do this well."""
    rows, right = [row for row in counts.rows if row.tested.moved], counts.tested.right
    if not rows:
        return 1.0
    matched = [row.tested.moved + row.elsewhere for row in rows]
    if len({(row.bucket, row.wanted, row.among) for row in rows}) == 1:
        return by_luck(right, min(sum(matched), rows[0].among), rows[0].wanted, rows[0].among)
    # A binomial at the mean rate has the heavier tail, so this errs toward "chance".
    rate = sum(number * row.wanted / row.among for number, row in zip(matched, rows, strict=True)) / sum(matched)
    return at_least(right, sum(matched), rate)


def name(row: Row) -> str:
    return f"`{row.keyword.label}`" if row.keyword else f"The change to {row.bucket}"
