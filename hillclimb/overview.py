"""The current state of every loop, derived from the ledger and the base. Reads no trace and runs no code."""

from msgspec import Struct

from hillclimb.base import Base
from hillclimb.gates import lock
from hillclimb.ledger.events import Claimed, Ended, Looked
from hillclimb.ledger.history import History
from hillclimb.publish import catalogue
from hillclimb.publish.offers import State
from hillclimb.types import Spend


class ProposalState(Struct, frozen=True):
    id: str
    state: State
    at: str | None
    branch: str
    url: str | None


class LoopState(Struct, frozen=True):
    loop: str
    last_pass: Ended | None
    passes: int
    looks: int
    spent: Spend
    proposals: tuple[ProposalState, ...]


class Overview(Struct, frozen=True):
    base: str
    lock: Claimed | None
    events: int
    loops: tuple[LoopState, ...]


def overview(base: Base, history: History, only: str | None = None) -> Overview:
    offers = catalogue.everything(base, history, only)
    loops = []
    for name in [only] if only else base.config.loops:
        passes = history.passes(name)
        proposals = (ProposalState(o.id, o.state, o.at or None, o.branch, o.url) for o in offers if o.loop == name)
        loops.append(
            LoopState(
                loop=name,
                last_pass=passes[-1] if passes else None,
                passes=len(passes),
                looks=len(history.of(Looked, name)),
                spent=sum((event.spent for event in history.of(Ended, name)), Spend()),
                proposals=tuple(proposals),
            )
        )
    return Overview(base.commit, lock.holder(base.repo, history), len(history.events), tuple(loops))
