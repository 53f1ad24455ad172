"""What a pass needs from a loop of either kind.

A loop measures (`survey`, `propose`, `prove`) apart from judging (`judge`), because measuring may run the user's
code while judging is arithmetic that the step with the write token does for itself.
"""

from typing import Any, Protocol, TypeVar

import msgspec
from msgspec import Struct

from hillclimb.base import Base
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.config import LoopConfig
from hillclimb.errors import AbortError
from hillclimb.ledger.events import Looked
from hillclimb.ledger.history import History
from hillclimb.proof.receipt import Inputs, Receipt
from hillclimb.proposals.record import Record
from hillclimb.readiness import Readiness
from hillclimb.types import ChangeFingerprint, Claim, Finding, Grade, Outcome, Proposer, Spend, Standing

T = TypeVar("T")


class Survey(Struct, frozen=True):
    residual: int  # known wrong verdicts, or failed runs, not yet addressed
    findings: tuple[Finding, ...]
    regressions: int = 0  # parts of the harness that later cases have refuted


class ProposeRequest(Struct, frozen=True):
    """What a pass gives a loop to propose with."""

    history: History
    budget: Budget
    barred: tuple[ChangeFingerprint, ...] = ()  # declined, reverted or merged, and not to be offered again
    goals: tuple[str, ...] = ()
    proposer: Proposer = "any"


class Stop(Struct, frozen=True, tag="stop"):
    """An outcome reached with no change to judge."""

    outcome: Outcome
    reason: str
    gate: str | None = None
    standings: tuple[Standing, ...] = ()  # measured on the way
    tried: tuple[ChangeFingerprint, ...] = ()  # candidates that failed before any look


class Proof(Struct, frozen=True, tag="proof"):
    """A change and what was measured on it. It holds no grade."""

    change: Change
    proposer: str
    results: dict[str, Any]
    spent: Spend = Spend()
    standings: tuple[Standing, ...] = ()


class Decision(Struct, frozen=True):
    outcome: Outcome
    reason: str
    grade: Grade | None = None
    claim: Claim = "gain"


class Judgement(Struct, frozen=True):
    decision: Decision
    title: str
    criteria: dict[str, Any]  # what the results had to meet
    look: Looked | None = None
    fingerprint: ChangeFingerprint | None = None


class Loop(Protocol):
    @property
    def base(self) -> Base: ...

    @property
    def config(self) -> LoopConfig: ...

    @property
    def inputs(self) -> Inputs: ...

    @property
    def max_spend(self) -> Spend:
        """The most that one pass could spend."""

    @property
    def max_proof_spend(self) -> Spend:
        """The part of that which goes on proving."""

    def warnings(self) -> list[str]:
        """What a person should know about the files that were, and were not, read."""

    def readiness(self, history: History) -> Readiness: ...

    def survey(self) -> Survey: ...

    def propose(self, request: ProposeRequest) -> Proof | Stop:
        """Find one change and measure it. With any proposer, a regression goes before a new idea."""

    def standings(self, history: History) -> list[Standing]:
        """How each part of the harness has held up. Spends nothing."""

    def prove(self, change: Change, history: History, budget: Budget) -> Proof | Stop:
        """Measure a person's own change."""

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        """How cases that arrived since the receipt speak against its change, if they do."""

    def prove_again(
        self, receipt: Receipt, change: Change | None, history: History, budget: Budget
    ) -> Proof | Stop | None:
        """Measure an outdated proposal on this base. `change` is None when its patch no longer applies."""

    def judge(self, proof: Proof, history: History) -> Judgement: ...

    def record(self, receipt: Receipt) -> Record:
        """What a reviewer needs to know of its results."""

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        """The decision that a receipt's own results and standard give."""

    def rerun(self, receipt: Receipt, change: Change, budget: Budget) -> tuple[bool, str]:
        """Measure again, on the receipt's base: whether that supports the claim, and what came out."""


def typed(fields: dict[str, Any], kind: type[T]) -> T:
    """A loop's own view of results or a standard, which the rest of a pass only carries."""
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise AbortError(f"These are not results of this kind of loop ({error}).") from None
