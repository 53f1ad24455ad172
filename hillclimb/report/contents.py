"""Gather what a report says, from the base and the ledger. Nothing is spent or written."""

import logging
from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from hillclimb.agent.loop import AgentLoop
from hillclimb.base import Base
from hillclimb.config import Monthly, RankerConfig
from hillclimb.errors import InputError
from hillclimb.ledger.events import Ended, Merged
from hillclimb.ledger.history import History
from hillclimb.loop import Survey
from hillclimb.overview import LoopState, overview
from hillclimb.proof import receipt as receipts
from hillclimb.publish import catalogue
from hillclimb.publish.offers import Offer
from hillclimb.publish.proposal import Proposal
from hillclimb.ranker.loop import RankerLoop
from hillclimb.report.arrivals import arrivals
from hillclimb.report.cases import Cases, of_agent, of_ranker
from hillclimb.steps.session import Session
from hillclimb.types import Spend, Standing, now

_progress = logging.getLogger("hillclimb.progress")
_STATES = ("refuted", "probation", "dormant", "confirmed")
_PASSES = 10


class Story(Struct, frozen=True):
    """A proposal, and what became of it."""

    offer: Offer
    proposal: Proposal | None  # None where this clone no longer holds it
    standings: list[Standing]
    number: int | None  # of its mark on the charts
    merged_at: datetime | None


class LoopReport(Struct, frozen=True):
    state: LoopState
    stories: list[Story]  # newest first
    own: list[Standing]  # of what a person wrote
    passes: list[Ended]  # the latest, newest first
    survey: Survey | None = None
    cases: Cases | None = None
    problem: str | None = None  # why those two are missing


class Report(Struct, frozen=True):
    repository: str
    base: str
    at: datetime
    spent_this_month: Spend
    caps: Monthly
    loops: list[LoopReport]


def gather(session: Session, only: str | None = None) -> Report:
    _progress.info("Weighing what was merged")
    state, base = overview(session, only), session.base
    loops = [_loop(session, loop) for loop in state.loops]
    return Report(base.repo.root.name, base.commit, now(), state.spent_this_month, base.config.monthly, loops)


def _loop(session: Session, state: LoopState) -> LoopReport:
    _progress.info("Reading the traces of %s", state.loop)
    base, history = session.base, session.ledger.history
    config = base.config.loop(state.loop)
    arrived = arrivals(base, [*config.traces, receipts.FOLDER])
    standings = sorted(state.standings, key=lambda it: _STATES.index(it.state))
    stories = _stories(base, history, state.loop, standings, arrived)
    merges = {story.number: story.merged_at for story in stories if story.number and story.merged_at}
    own, passes = [it for it in standings if not it.proposal], history.passes(state.loop)[::-1][:_PASSES]
    loop: RankerLoop | AgentLoop
    try:
        if isinstance(config, RankerConfig):
            loop = RankerLoop(base, config)
            shown = of_ranker(loop.space, arrived, merges)
        else:
            loop = AgentLoop(base, config)
            shown = of_agent(loop.study.space, arrived, merges)
        survey = loop.survey()
    except InputError as error:  # the other loops, and this one's proposals, are still worth a page
        session.warnings.append(str(error))
        return LoopReport(state, stories, own, passes, problem=str(error))
    session.warnings += loop.warnings()
    return LoopReport(state, stories, own, passes, survey, shown)


def _stories(
    base: Base, history: History, loop: str, standings: list[Standing], arrived: Mapping[str, datetime]
) -> list[Story]:
    offers = catalogue.everything(base, history, loop)
    noticed = {event.proposal: datetime.fromisoformat(event.at) for event in reversed(history.of(Merged, loop))}
    merged_at = {
        offer.id: moment
        for offer in offers
        if offer.state in ("merged", "reverted")
        and (moment := arrived.get(receipts.path(offer.id)) or noticed.get(offer.id))
    }
    numbers = {proposal: number for number, proposal in enumerate(sorted(merged_at, key=merged_at.__getitem__), 1)}
    return [
        Story(
            offer=offer,
            proposal=_read(base, offer),
            standings=[it for it in standings if it.proposal == offer.id],
            number=numbers.get(offer.id),
            merged_at=merged_at.get(offer.id),
        )
        for offer in reversed(offers)
    ]


def _read(base: Base, offer: Offer) -> Proposal | None:
    try:
        return catalogue.read(base, offer)
    except InputError:
        return None
