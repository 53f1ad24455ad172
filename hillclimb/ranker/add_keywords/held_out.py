"""The test of keywords on held-out cases, which allows for those cases having chosen among them."""

from collections.abc import Sequence
from math import comb, fsum, sqrt
from typing import NamedTuple

from hillclimb.proof.stats import ALPHA, at_least, at_most, by_luck
from hillclimb.ranker.add_keywords.counting import SAMPLE
from hillclimb.ranker.add_keywords.results import Counts, ReplayCriteria, Row, Shortlist
from hillclimb.ranker.evidence import Tally
from hillclimb.ranker.mining.cases import Pick
from hillclimb.text import count
from hillclimb.types import Outcome

_CLEARLY = 0.1  # a keyword at the floor looks this bad this seldom
_PRIOR_CASES = 20  # what an expectation counts for, beside a keyword's held-out record
# As shares of the errors that the floor allows:
_MOST_MARGIN = 0.25
_MOST_LEANING = 0.3  # how far under the floor a change may be, where merged ones make up for it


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
        moves = (
            count(items.moved, "item with a verdict", "items with a verdict")
            if counts.sample
            else count(items.moved, "item")
        )
        return Objection("rejected", f"The change moves {moves}, only {items.right:,} correctly.")
    if counts.shortlist and (bad := next((row for row in counts.rows if is_clearly_under(row.tested, floor)), None)):
        record = f"{bad.tested.right:,} of {count(bad.tested.moved, 'held-out item')}"
        return Objection("inconclusive", f"{name(bad)} is right on only {record}, and the rest did not pass alone.")
    pooled = tested + criteria.earlier
    if pooled.right < floor * pooled.moved:
        also = f" ({pooled.right:,} of {pooled.moved:,}, counting merged changes too)" if criteria.earlier.moved else ""
        return Objection("inconclusive", f"{result}{also}, under {required}.")
    # A person's reasons were not chosen by luck.
    if counts.shortlist and tested.moved and (tested.wrong or not all(row.vouched for row in counts.rows)):
        precision = likely_precision(counts.rows, counts.shortlist.optimism, floor)
        if precision < _needed(tested.moved, criteria) and not proves(counts, floor):
            expect = f"Allowing for luck in choosing it, expect about {precision:.0%} on new items"
            return Objection("inconclusive", f"{result}. {expect}, which is not safely above {required}.")
    return too_small_a_sample(counts) or could_be_chance(counts, "held-out item") or _may_not_last(counts)


def _may_not_last(counts: Counts) -> Objection | None:
    dropped = counts.shortlist.dropped if counts.shortlist else ()
    doubtful = {it.keyword for it in dropped if it.why == "may-not-last"}
    for row in (row for row in counts.rows if row.keyword in doubtful):
        return Objection("inconclusive", f"{name(row)} may not last: {few_newer(row.tested.moved)}.")
    return None


def few_newer(matches: int) -> str:
    return f"the items change over time, and it matches {f'only {matches:,}' if matches else 'none'} of the newest"


def _needed(moved: int, criteria: ReplayCriteria) -> float:
    """The floor and a margin, less what merged changes have to spare."""
    floor, errors = criteria.floor, 1 - criteria.floor
    margin = min(sqrt(floor * errors / moved), _MOST_MARGIN * errors)
    return floor + max(margin - spare(criteria.earlier, floor) / moved, -_MOST_LEANING * errors)


def spare(earlier: Tally, floor: float) -> float:
    """Right moves of merged changes beyond the floor and one standard error."""
    return max(0, earlier.right - floor * earlier.moved - sqrt(floor * (1 - floor) * earlier.moved))


def optimism(listed: Sequence[tuple[Pick | None, Tally]], floor: float) -> float:
    """Taken over the whole list, it is free of the luck that flatters the part that is kept."""
    known = [
        (pick.expected, _doubtful_at_worst(tally, floor))
        for pick, tally in listed
        if pick and pick.expected is not None
    ]
    missing = fsum(expected * tally.moved - tally.right for expected, tally in known)
    return round(missing / (sum(tally.moved for _, tally in known) + _PRIOR_CASES), 4)


def _doubtful_at_worst(tally: Tally, floor: float) -> Tally:
    """The best record with which it would still be dropped, so that a very bad keyword costs the others no more."""
    while tally.wrong and is_clearly_under(better := Tally(tally.right + 1, tally.wrong - 1), floor):
        tally = better
    return tally


def likely(tally: Tally, expected: float | None, optimism: float, floor: float) -> float:
    """A keyword's precision on new items: its record, drawn toward what the list suggests (empirical Bayes)."""
    prior = (1 + floor) / 2 if expected is None else min(1, expected - optimism)
    return (tally.right + _PRIOR_CASES * prior) / (tally.moved + _PRIOR_CASES)


def likely_precision(rows: Sequence[Row], optimism: float, floor: float) -> float:
    right = fsum(likely(row.tested, row.expected, optimism, floor) * row.items.moved for row in rows)
    return right / max(1, sum(row.items.moved for row in rows))


def without_luck(counts: Counts, floor: float) -> Tally:
    """The tested moves, with no more of them right than can be expected again."""
    tested = counts.tested
    if not counts.shortlist:
        return tested
    right = min(tested.right, round(tested.moved * likely_precision(counts.rows, counts.shortlist.optimism, floor)))
    return Tally(right, tested.moved - right)


def error_rate(counts: Counts) -> float:
    """This change's part of the 5%, which is shared among all the changes that the held-out side could have chosen.

    The list as offered has half. The rest goes to its starts, in parts that halve with each dropped keyword.
    """
    shortlist = counts.shortlist
    if shortlist is None or shortlist.length == 1:
        return ALPHA
    if shortlist.is_whole:
        return ALPHA / 2
    return ALPHA / 2 / (2 << shortlist.passed_over) / _choices(shortlist)


def _choices(shortlist: Shortlist | None) -> int:
    """How many changes pass over as many of the list's keywords."""
    return max(1, comb(shortlist.length, shortlist.passed_over + 1)) if shortlist else 1


def proves(counts: Counts, floor: float) -> bool:
    return at_least(counts.tested.right, counts.tested.moved, floor) <= error_rate(counts)


def too_small_a_sample(counts: Counts) -> Objection | None:
    """It was drawn for a whole list, and must still hold enough cases for the keywords that are left."""
    sample, tested = counts.sample, counts.tested
    unjudged = sample.rest_unjudged / sample.rest if sample and sample.rest else 1
    if sample is None or 2 * tested.moved * unjudged >= SAMPLE:
        return None
    return Objection("inconclusive", f"Only {count(tested.moved, 'item')} in the sample can test the change.")


def could_be_chance(counts: Counts, unit: str) -> Objection | None:
    tested, tries = counts.tested, _choices(counts.shortlist)
    if _chance(counts) * tries <= ALPHA or (not tested.wrong and all(row.vouched for row in counts.rows)):
        return None
    if not tested.moved:
        return Objection("inconclusive", f"The change moves no {unit}, so nothing tests it.")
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
