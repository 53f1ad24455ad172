"""What passes between the steps: a ticket from claim to work, a bundle from work to publish, and the results."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from hillclimb.ledger.events import Known
from hillclimb.loop import Proof, Stop, Survey
from hillclimb.proposals.conversation import Request
from hillclimb.proposals.proposal import Proposal
from hillclimb.proposals.status import ProposalStatus
from hillclimb.types import (
    Claim,
    Finding,
    Grade,
    Kept,
    Outcome,
    Proposer,
    Question,
    SensorReading,
    Spend,
    Standing,
    digest,
    now,
)


class LoopPlan(Struct, frozen=True):
    """What one loop is to do."""

    loop: str
    evidence: str | None = None
    stop: Stop | None = None  # set when a gate has already decided
    survey: Survey | None = None  # the last one, if nothing has changed since
    reserved: Spend = field(name="allowance", default=Spend())
    waiting: Proposal | None = None  # to be checked against what has changed
    requests: tuple[Request, ...] = ()  # a reviewer's, to be answered in place of all else
    about: str = ""  # the proposal that they are on


class Ticket(Struct, frozen=True, kw_only=True):
    v: Literal[1] = 1
    claim: str | None  # None when nothing may be proposed
    base: str
    pins: dict[str, str] = {}  # the commit of each ref that holds runs
    proposer: Proposer = "any"
    slots: int = 0
    plans: tuple[LoopPlan, ...] = field(name="briefs")
    sensors: tuple[SensorReading, ...] = ()
    goals: tuple[str, ...] = ()
    statuses: tuple[ProposalStatus, ...] = field(name="offers", default=())
    events: tuple[Known, ...] = ()
    at: datetime = field(default_factory=now)  # when the claim was made

    @property
    def pins_hash(self) -> str:
        return digest(self.pins) if self.pins else ""


class Attempt(Struct, frozen=True):
    """What one loop did. Its outcome is `stop`, or else the decision on its last proof."""

    loop: str
    stop: Stop | None = None
    proofs: tuple[Proof, ...] = ()
    survey: Survey | None = None
    standings: tuple[Standing, ...] = ()
    outdated: str | None = None  # why the waiting proposal no longer stands
    stands: bool = False  # or that it does
    spent: Spend = Spend()
    evidence: str | None = None
    is_final: bool = False  # another try on the same evidence would end the same way
    kept: tuple[Kept, ...] = ()


class Bundle(Struct, frozen=True, kw_only=True):
    v: Literal[1] = 1
    claim: str | None
    base: str
    attempts: tuple[Attempt, ...]


class Proposed(Struct, frozen=True):
    id: str
    branch: str | None
    kind: str
    claim: Claim
    grade: Grade
    files: tuple[str, ...]
    url: str | None
    title: str
    record: str


class Result(Struct, frozen=True):
    loop: str
    outcome: Outcome
    reason: str
    proposal: Proposed | None = None
    spent: Spend = Spend()
    gate: str | None = None
    residual: int | None = None
    findings: tuple[Finding, ...] = ()
    standings: tuple[Standing, ...] = ()
    sensors: tuple[SensorReading, ...] = ()
    asked: tuple[Question, ...] = ()
