"""Chooses the keywords to show the held-out side, weighing what they clear against what a failure would forfeit."""

from collections.abc import Iterator, Sequence

from hillclimb.ranker.mining.corpus import Candidate
from hillclimb.ranker.mining.cover import Cover, Step, Temper
from hillclimb.ranker.mining.drift import is_drifting
from hillclimb.ranker.mining.index import Index
from hillclimb.ranker.mining.selection import Selection
from hillclimb.ranker.mining.terms import Term

# The surest come first where precision is what runs out, and the broadest where phrases are.
_TEMPERS = (Temper(3.0, broadest_first=False), *(Temper(errors, broadest_first=True) for errors in (2.0, 3.2, 5.0)))
# Under drift, a keyword that leans on the others' precision is the first to fail when its bucket grows rare.
_WARY = (Temper(1.0, broadest_first=True),)

_PLENTY = 30  # good phrases; with fewer in view, a few proposals have room for all
_PATIENCE = 0.65  # what a right move left to the next proposal is worth, against one in this
# A failure also stalls the passes after the next, until new cases arrive, so the chance of passing counts with a power.
# A loop's first proposal has the whole climb to lose, and nothing spare to fall back on.
_CAUTION, _MIN_CHANCE = 2.5, 0.25
_FIRST_CAUTION, _MIN_FIRST_CHANCE = 5.0, 0.5


def promising(start: Selection, terms: Sequence[Term], floor: float, *, spare: float, scale: float) -> list[Candidate]:
    """The keywords to add to `start`. Each case of its corpus stands for `scale` exploring cases."""
    if not terms or not start.corpus.wanting:
        return []
    index = Index(start.corpus, terms)
    drifting = is_drifting(index)
    cover = Cover(start, index, floor, spare, drifting=drifting)
    first, *others = _WARY if drifting else _TEMPERS
    plans = [list(cover.grow(first, 2 * start.room, scale, may_lean=False))]
    # `for` may be right on all that other keywords leave, but it is no keyword to merge while there is room for better.
    is_scarce = bool(plans[0]) and plans[0][-1].phrases >= max(2 * start.room - 1, _PLENTY)
    plans += [list(cover.grow(temper, 2 * start.room, scale, may_lean=is_scarce)) for temper in others]
    openings = (opening for plan in plans for opening in _openings(plan, start.room, floor, max(spare, 0)))
    _, steps = max(openings, key=lambda opening: opening[0], default=(0, []))
    return without_redundant([step.candidate for step in steps])


def without_redundant(candidates: list[Candidate]) -> list[Candidate]:
    """A broader keyword takes the place of a narrower one before it, if no other bucket's keyword loses by that."""
    kept: list[Candidate] = []
    for candidate in candidates:
        bucket, hits = candidate.keyword.bucket, candidate.hits
        narrower = [n for n, it in enumerate(kept) if it.keyword.bucket == bucket and it.hits & hits == it.hits]
        if narrower and not any(it.keyword.bucket != bucket and it.hits & hits for it in kept[narrower[0] :]):
            kept = [it for n, it in enumerate(kept) if n not in narrower]
        kept.append(candidate)
    return kept


def _openings(plan: list[Step], room: int, floor: float, spare: float) -> Iterator[tuple[float, list[Step]]]:
    """Each start of the plan that would do as a proposal, and its worth with the next proposal in view."""
    caution, min_chance = (_CAUTION, _MIN_CHANCE) if spare else (_FIRST_CAUTION, _MIN_FIRST_CHANCE)
    affordable = [step for step in plan if step.forecast.surplus(floor) + spare >= 0]
    for count, (_, phrases, forecast) in enumerate(plan, 1):
        if phrases <= room and (chance := forecast.chance(floor, spare)) >= min_chance:
            in_two = max((step.forecast.right for step in affordable if step.phrases <= phrases + room), default=0)
            yield chance**caution * (forecast.right + _PATIENCE * max(in_two - forecast.right, 0)), plan[:count]
