"""Choose the few items whose verdicts would decide most."""

from collections.abc import Sequence
from itertools import islice

from hillclimb.ledger.events import Ended
from hillclimb.ledger.history import History
from hillclimb.ranker.add_keywords.counting import Moves
from hillclimb.ranker.add_keywords.split import SplitItems
from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.cases import Lead
from hillclimb.ranker.review import ask, by_reach
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.types import Question


def on_sample(split: SplitItems, moves: Moves, drawn: Sequence[int]) -> tuple[Question, ...]:
    keywords = {n: pick.keyword if pick else None for (_, pick), positions in moves.items() for n in positions}
    return tuple(ask(split.items[n], keywords[n], is_sample=True, fields=split.fields) for n in drawn)


def on_leads(split: SplitItems, leads: Sequence[Lead]) -> tuple[Question, ...]:
    """All are on the exploring side, since their answers help to choose keywords."""
    catch_all = split.space.config.catch_all
    left = {
        split.items[n].id: split.items[n] for n in split.distinct(split.explorable) if split.buckets[n] == catch_all
    }
    asked = [
        ask(left[id], lead.keyword)
        for lead in leads[: tuning.LEADS_ASKED]
        for id in lead.unjudged[: tuning.QUESTIONS_EACH]
    ]
    matched = {id for lead in leads for id in lead.unjudged}
    others = by_reach([item for item in left.values() if item.id not in matched], catch_all)
    return (*asked, *(ask(item, fields=split.fields) for item, _ in islice(others, tuning.QUESTIONS - len(asked))))


def trust(space: RankerWorkspace, history: History) -> float:
    """How far verdicts have told of unjudged items: fully, while half the answers go their keyword's way."""
    asked = {
        it.id: it.keyword.bucket for event in history.of(Ended, space.config.name) for it in event.asked if it.keyword
    }
    answers = [item.human == asked[item.id] for item in space.traces.items if item.human and item.id in asked]
    return min(1, (sum(answers) + 2) / (len(answers) / 2 + 2))
