"""From the runs with and without a part, to its standing."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillclimb.agent.ablate.parts import Part
from hillclimb.agent.wording import margin
from hillclimb.proof.paired import fixed, scores
from hillclimb.proof.paired.trials import Bar, Pair, Ruling
from hillclimb.proof.stats import ALPHA
from hillclimb.text import count
from hillclimb.types import Claim, Standing, Worth


def surveyed(part: Part, pairs: Sequence[Pair], no_loss: Bar, among: int) -> Standing:
    """`among` parts had the same chance to look helpful. No survey refutes one: that takes fresh runs."""
    standing = _unsettled(part, pairs, no_loss.max_loss)
    trials = count(len(pairs), "trial")
    if scores.too_many_broken(pairs):
        return replace(standing, worth=None, detail=f"Too many of {trials} broke without it to say what it is worth.")
    reversed_pairs = [Pair(pair.task, pair.round, pair.after, pair.before) for pair in pairs]
    if fixed.p_value(replace(no_loss, max_loss=0), reversed_pairs) <= ALPHA / among:
        return replace(standing, state="confirmed", detail=f"It helps: the score fell without it, in {trials}.")
    if fixed.p_value(no_loss, pairs) <= ALPHA:
        return replace(standing, state="dormant", detail=f"{trials} without it rule out {margin(no_loss.max_loss)}.")
    return standing


def retested(part: Part, ruling: Ruling, claim: Claim, max_loss: float) -> Standing:
    """The suspect's standing, from the fresh runs alone."""
    standing = _unsettled(part, ruling.pairs, max_loss)
    trials = count(len(ruling.pairs), "fresh trial")
    if ruling.grade and claim == "harm":
        return replace(standing, state="refuted", detail=f"It does harm: the score rose without it, in {trials}.")
    if ruling.grade:
        return replace(standing, state="dormant", detail=f"{trials} without it rule out {margin(max_loss)}.")
    if ruling.why == "harm":
        return replace(standing, state="confirmed", detail=f"It helps: the score fell without it, in {trials}.")
    if ruling.why in ("check-worse", "task-regressed"):
        return replace(standing, detail=f"A check or a task did worse without it, in {trials}.")
    return standing


def _unsettled(part: Part, pairs: Sequence[Pair], max_loss: float) -> Standing:
    found = scores.estimate(scores.complete(pairs))
    worth = Worth(found.before - found.after, -found.high, -found.low) if found else None
    trials = count(len(pairs), "trial")
    if worth and (worth.low > 0 or worth.high < 0):  # the test is stricter than the interval
        detail = f"It looks {'helpful' if worth.low > 0 else 'harmful'}, but {trials} do not settle that."
    else:
        detail = f"{trials} are too few to show that it helps or harms, or to rule out {margin(max_loss)} without it."
    return Standing(subject=part.subject, place=part.place, state="probation", detail=detail, worth=worth)
