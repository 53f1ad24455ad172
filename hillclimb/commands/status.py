"""The current state of every loop, derived from the ledger and the base."""

from msgspec import Struct

from hillclimb.climb.gates import limits, lock, schedule
from hillclimb.climb.loops import open_loop
from hillclimb.climb.session import Session
from hillclimb.errors import InputError
from hillclimb.ledger.events import Claimed, Ended, Looked
from hillclimb.ledger.history import History
from hillclimb.loop import Loop
from hillclimb.proposals import status
from hillclimb.proposals.status import State
from hillclimb.proposals.strays import Stray, strays
from hillclimb.types import Question, Spend, Standing, timestamp


class ProposalSummary(Struct, frozen=True):
    id: str
    state: State
    at: str | None
    branch: str
    url: str | None


class LoopState(Struct, frozen=True):
    loop: str
    last_pass: Ended | None
    paused: bool
    next_due: str | None  # None when it is due whatever the time
    passes: int
    looks: int
    spent: Spend
    proposals: tuple[ProposalSummary, ...]
    standings: tuple[Standing, ...]
    questions: tuple[str, ...]  # the ids of `asked`
    asked: tuple[Question, ...]


class Overview(Struct, frozen=True):
    base: str
    lock: Claimed | None
    heartbeat_stopped_since: str | None
    spent_this_month: Spend
    events: int
    loops: tuple[LoopState, ...]
    strays: tuple[Stray, ...] = ()


def overview(session: Session, only: str | None = None, opened: dict[str, Loop] | None = None) -> Overview:
    """The loops that it reads are left in `opened`, for a caller that needs more of them."""
    base, history = session.base, session.ledger.history
    config, names = base.config, [base.config.loop(only).name] if only else list(base.config.loops)
    statuses, news = (
        session.reviews.statuses(history) if session.pr else (status.in_this_clone(base, history, None), ())
    )
    history = history.plus(news)
    unclaimed = strays(base, history, statuses)
    session.warnings += [it.warning for it in unclaimed]
    loops = []
    for name in names:
        passes = history.passes(name)
        due = schedule.next_due(history, config.heartbeat, [name], shared=any(event.shared for event in passes))
        proposals = (ProposalSummary(o.id, o.state, o.at or None, o.branch, o.url) for o in statuses if o.loop == name)
        standings, asked = _from_traces(session, name, history, {} if opened is None else opened)
        loops.append(
            LoopState(
                loop=name,
                last_pass=passes[-1] if passes else None,
                paused=0 < config.pause_after <= limits.failures_in_a_row(history, name)
                or bool(limits.paused_for_aborts(history, name, config.pause_after, shared=session.pr)),
                next_due=timestamp(due) if due else None,
                passes=len(passes),
                looks=len(history.of(Looked, name)),
                spent=sum((event.spent for event in history.of(Ended, name)), Spend()),
                proposals=tuple(proposals),
                standings=standings,
                questions=tuple(question.id for question in asked),
                asked=asked,
            )
        )
    return Overview(
        base=base.commit,
        lock=lock.holder(base.repo, history),
        heartbeat_stopped_since=schedule.stopped_since(history, config.heartbeat),
        spent_this_month=limits.spent_this_month(history),
        events=len(history.events),
        loops=tuple(loops),
        strays=tuple(unclaimed),
    )


def _from_traces(
    session: Session, name: str, history: History, opened: dict[str, Loop]
) -> tuple[tuple[Standing, ...], tuple[Question, ...]]:
    try:
        loop = opened[name] = open_loop(session.base, name)
        return tuple(loop.standings(history)), tuple(loop.questions(history))
    except InputError as error:  # the rest of the status is most needed when something is broken
        session.warnings.append(str(error))
        return (), ()
