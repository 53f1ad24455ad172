"""From a replay's counts to an outcome and a grade. Pure arithmetic, so that anyone can redo it.

A look that ends in `proven` keeps the whole 5% for the next one; a look that could have and did not uses it up. So
however many looks are taken at the same cases, the chance that any false claim is proven stays at 5%. The budget
returns once half of the held-out cases are new.
"""

from collections.abc import Sequence

import msgspec

from hillclimb.config import RankerConfig
from hillclimb.ledger.events import Looked
from hillclimb.loop import Decision
from hillclimb.proof.receipt import Receipt
from hillclimb.proof.stats import ALPHA, at_most, by_luck, moves_to_prove
from hillclimb.ranker.add_keywords import held_out
from hillclimb.ranker.add_keywords.held_out import Objection, name
from hillclimb.ranker.add_keywords.results import Replay, ReplayCriteria
from hillclimb.ranker.evidence import Tally
from hillclimb.ranker.findings import no_contrast
from hillclimb.ranker.review import please_judge
from hillclimb.text import count


def decide(replay: Replay, criteria: ReplayCriteria) -> Decision:
    if objection := _objection(replay, criteria):
        if not replay.questions:
            return Decision(objection.outcome, f"{objection.why} {objection.fix}")
        # What is missing is verdicts, unless the loop says that having none is a verdict.
        is_refuted = criteria.unreviewed == "stays" and not replay.idea.mined
        reason = f"{objection.why} {please_judge(replay.questions)}"
        return Decision(objection.outcome if is_refuted else "inconclusive", reason, questions=replay.questions)
    proven = stakes_budget(replay, criteria) and held_out.proves(replay.counts, criteria.floor)
    return Decision(
        "proposed",
        f"{replay.finding}. {summary(replay)}",
        "proven" if proven else "replayed",
        questions=replay.questions,
    )


def summary(replay: Replay) -> str:
    misses, wrong = count(replay.missed, "wrongly sorted item"), replay.misjudged
    wrongly = f"moves {count(wrong, 'item')} wrongly" if wrong else "moves no item wrongly"
    if replay.unjudged:
        wrongly += f" among those with a verdict. It also moves {count(replay.unjudged, 'item')} that nobody has judged"
    return f"The change fixes {replay.items.right:,} of {misses} and {wrongly}."


def contradiction(then: Replay, now: Replay, criteria: ReplayCriteria) -> str | None:
    """Whether the cases that arrived between two replays of one change speak against it."""
    if then.method == 1 and then.left_out and then.test != "small":
        return f"its precision leaves out {count(then.left_out, 'item')} that it moves and nobody has judged"
    # Only a verdict contradicts; an item that nobody has seen yet does not.
    right, wrong = now.items.right - then.items.right, now.misjudged - then.misjudged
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
    shortlist = replay.idea.shortlist
    moves = max(replay.tested.moved, shortlist.moves if shortlist else 0)
    is_blind = replay.test == "held-out" and not replay.idea.is_revised
    return is_blind and criteria.may_prove and moves >= moves_to_prove(criteria.floor)


def _objection(replay: Replay, criteria: ReplayCriteria) -> Objection | None:
    items = replay.items
    if not items.moved:
        is_last = not (replay.idea.first or replay.idea.is_patch)
        hint = " To move items that another rule already matches, add --first." * is_last
        why = "The change moves none of the items that it can be tested on."
        return Objection("rejected", why, f"See their text with `hillclimb bucket`.{hint}")
    if replay.peeks:
        why = f"The change gets {count(replay.peeks, 'item')} right only by reading an id or a copy of the verdict"
        return Objection("rejected", f"{why}, which will not work on new items.", "Have it use the item's text.")
    is_poor = items.right <= items.wrong or at_most(items.right, items.moved, criteria.floor) < ALPHA
    if is_poor and not replay.idea.shortlist and replay.sample:
        # The sample speaks for the moves, and verdicts that people chose to give do not.
        sampled = f"{replay.tested.right:,} of a sample of {replay.tested.moved:,}"
        judged = f"people say that {count(items.wrong, 'move')} in all {'is' if items.wrong == 1 else 'are'} wrong"
        why = f"The change moves {count(replay.moved, 'item')}. It is right on {sampled}, and {judged}"
        return _too_broad(replay, why)
    if is_poor and not replay.idea.shortlist:
        return _too_broad(
            replay, f"The change moves {count(items.moved, 'item')}, only {items.right:,} of them correctly"
        )
    if replay.test == "held-out":
        objection = held_out.objection(replay.counts, criteria)
        if objection and replay.tested.wrong:
            objection = objection._replace(why=objection.why + _unjudged(replay))
    else:
        objection = _on_small_data(replay) if replay.test == "small" else _on_all(replay, criteria)
    if objection and not items.wrong and all(row.wanted == row.among > 0 for row in replay.rows):
        return Objection("inconclusive", summary(replay), no_contrast(criteria.catch_all))
    return objection


def _on_small_data(replay: Replay) -> Objection | None:
    if replay.items.wrong:
        return _too_broad(replay, "With so few verdicts, a change must not move any item wrongly")
    for row in (row for row in replay.rows if not row.vouched):
        if not row.items.moved:
            why = f"{name(row)} moves no item that the other keywords do not already move."
            return Objection("inconclusive", why, "Leave it out.")
        luck = by_luck(row.tested.right, row.tested.moved + row.elsewhere, row.wanted, row.among)
        if luck * replay.idea.tried_beside(row.keyword) > ALPHA:
            return Objection(
                "inconclusive",
                f"{name(row)} moves {count(row.tested.right, 'distinct item')} correctly, which could be luck.",
                "Record more verdicts, or give this phrase as your reason for one: "
                "`hillclimb override ID BUCKET --because PHRASE`.",
            )
    return None


def _on_all(replay: Replay, criteria: ReplayCriteria) -> Objection | None:
    tested, floor = replay.tested, criteria.floor
    required = f"the required precision of {floor:.0%} (`min_precision`)"
    if tested.right < floor * tested.moved:
        moves = count(tested.moved, "sampled item" if replay.sample else "distinct item")
        return _too_broad(
            replay, f"The change is right on {tested.right:,} of the {moves} that it moves, under {required}"
        )
    for row in replay.rows if replay.method > 1 else ():
        if row.keyword and at_most(row.tested.right, row.tested.moved, floor) < ALPHA:
            why = f"{name(row)} is right on {row.tested.right:,} of {row.tested.moved:,}, clearly under {required}."
            return Objection("rejected", why, "Try the other keywords without it.")
    return held_out.too_small_a_sample(replay.counts) or held_out.could_be_chance(replay.counts, "distinct item")


def _too_broad(replay: Replay, why: str) -> Objection:
    worst = max(replay.rows, key=lambda row: row.items.wrong)
    example = "".join(
        f", such as {item.id} ({item.line if item.fields else item.title or item.excerpt})" for item in worst.wrong[:1]
    )
    why = f"{why}. {name(worst)} wrongly moves {count(worst.items.wrong, 'item')}{example}."
    return Objection("rejected", why + _unjudged(replay), "Try a more specific phrase.")


def _unjudged(replay: Replay) -> str:
    if counted := replay.unjudged - replay.left_out:
        return f" Moving an item that has no verdict counts as wrong, and the change moves {counted:,} of those."
    return ""


def criteria_for(
    config: RankerConfig, replay: Replay | None, merged: Sequence[Receipt], looks: Sequence[Looked]
) -> ReplayCriteria:
    """What the results must meet, from the configuration, the merged receipts and the ledger."""
    spent = last_spending(looks)
    may_prove = not replay or not spent or 2 * max(replay.fresh, replay.held_out - spent.cases) >= replay.held_out
    return ReplayCriteria(
        floor=config.min_precision,
        catch_all=config.catch_all,
        unreviewed=config.unreviewed,
        earlier=earlier_moves(config, merged),
        may_prove=may_prove,
    )


def earlier_moves(config: RankerConfig, merged: Sequence[Receipt]) -> Tally:
    return sum((_held_out_moves(receipt, config) for receipt in merged if receipt.loop in config.names), Tally())


def last_spending(looks: Sequence[Looked]) -> Looked | None:
    return next((look for look in reversed(looks) if look.alpha), None)


def _held_out_moves(receipt: Receipt, config: RankerConfig) -> Tally:
    try:
        replay, criteria = msgspec.convert(receipt.results, Replay), msgspec.convert(receipt.criteria, ReplayCriteria)
    except msgspec.ValidationError:  # from when this name belonged to another kind of loop
        return Tally()
    # A change that met a lower floor would hold every later one back.
    counts = replay.test == "held-out" and criteria.floor >= config.min_precision
    return held_out.without_luck(replay.counts, criteria.floor) if counts else Tally()
