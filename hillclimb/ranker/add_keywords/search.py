"""One pass's search for keywords: first those that the verdicts already support, then those that need more."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from hillclimb.ledger.history import History
from hillclimb.proof.stats import moves_to_prove
from hillclimb.ranker.add_keywords import held_out, ideas, questions
from hillclimb.ranker.add_keywords.barred import barred_keywords
from hillclimb.ranker.add_keywords.counting import SAMPLE, WHOLE_SIDE, Counting
from hillclimb.ranker.add_keywords.results import Idea, ReplayCriteria
from hillclimb.ranker.add_keywords.shortlist import Listed
from hillclimb.ranker.add_keywords.split import SplitItems
from hillclimb.ranker.mining.cases import Barred, Mined
from hillclimb.ranker.mining.mine import mine
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.types import ChangeFingerprint, Question


class Found(NamedTuple):
    split: SplitItems
    idea: Idea | None  # it may have failed its test, which is then on record
    mined: Mined
    has_failed: bool = False
    questions: tuple[Question, ...] = ()

    @property
    def tested(self) -> int:
        """How many keywords were shown to the held-out side."""
        return self.idea.shortlist.length if self.idea and self.idea.shortlist else 0


def search(
    space: RankerWorkspace, history: History, refused: Sequence[ChangeFingerprint], criteria: ReplayCriteria
) -> Found:
    """May raise NotUnderstoodError."""
    config = space.config

    def barred(split: SplitItems, *, for_leads: bool = False) -> Barred:
        return barred_keywords(
            config.name, refused, history, held_out=len(split.distinct(split.held_out)), for_leads=for_leads
        )

    def attempt(split: SplitItems, tested: int) -> Found:
        miner = partial(
            mine,
            matching=space.editor.matching,
            floor=criteria.floor,
            max_keywords=config.max_keywords,
            spare=held_out.spare(criteria.earlier, criteria.floor),
        )
        idea, mined = ideas.from_miner(split, miner, barred(split))
        if idea and not (split.shortfall or idea.narrows):
            idea, passes = Listed(split, idea, drifts=mined.drifts).cut(criteria, tested_before=tested)
            return Found(split, idea, mined, has_failed=not passes)
        return Found(split, idea, mined, has_failed=not idea)

    split = SplitItems(space, history.explored(config.name))
    if not (failed := attempt(split, 0)).has_failed:
        return failed
    tested = failed.tested
    for later in filter(None, (another() for another in (split.later, split.whole))):
        if not (found := attempt(later, tested)).has_failed:
            return found
        tested = max(tested, found.tested)
    if all(split.items[n].human for n in split.counted if split.buckets[n] == config.catch_all):
        return failed
    split = split.for_sample()
    return _with_more_verdicts(
        split, failed, barred(split, for_leads=True), questions.trust(space, history), criteria, tested
    )


def _with_more_verdicts(
    split: SplitItems, failed: Found, barred: Barred, trust: float, criteria: ReplayCriteria, tested: int
) -> Found:
    from hillclimb.ranker.mining.leads import find_leads  # NumPy is slow to import

    space = split.space
    leads = find_leads(
        split.exploring(),
        space.editor.matching,
        floor=criteria.floor,
        max_keywords=space.config.max_keywords,
        barred=barred,
        trust=trust,
    )
    if leads.ready and not split.shortfall:
        listed = Listed(split, Idea(leads.ready, mined=True, from_leads=True))
        moved = [n for positions in listed.moves.values() for n in positions]
        # `proven` takes a larger sample, with room for a wrong move or two.
        size = 2 * moves_to_prove(criteria.floor) if space.config.require == "proven" else SAMPLE
        through, drawn = Counting(split, "held-out").draw(moved, size)
        if drawn:
            return failed._replace(questions=questions.on_sample(split, listed.moves, drawn))
        idea, passes = listed.cut(criteria, through or WHOLE_SIDE, tested_before=tested)
        if passes:
            return Found(split, idea, failed.mined)
        failed = Found(split, idea, failed.mined, has_failed=True)
    return failed._replace(questions=questions.on_leads(split, leads.pending))
