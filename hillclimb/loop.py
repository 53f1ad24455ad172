"""What a pass needs from a loop, and from each kind of proposal.

A `Loop` measures, which may run the user's code. A `ProposalKind` judges what was measured, which is arithmetic that
the step with the write token does for itself.
"""

from collections.abc import Collection
from typing import Any, ClassVar, Protocol, TypeVar, runtime_checkable

import msgspec
from msgspec import Struct
from msgspec.structs import force_setattr

from hillclimb.base import Base
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.config import LoopConfig
from hillclimb.errors import AbortError
from hillclimb.ledger.events import Looked
from hillclimb.ledger.history import History
from hillclimb.proof.receipt import Inputs, Receipt, kind_before_it_was_stored
from hillclimb.proposals.record import Record
from hillclimb.readiness import Readiness
from hillclimb.text.escape import one_line
from hillclimb.types import ChangeFingerprint, Claim, Finding, Grade, Outcome, Proposer, Question, Spend, Standing

T = TypeVar("T")


class Survey(Struct, frozen=True):
    residual: int  # known wrong verdicts, or failed runs, not yet addressed
    findings: tuple[Finding, ...]
    regressions: int = 0  # parts of the harness that later cases have refuted


class Redo(Struct, frozen=True):
    """A reviewer wants another try at a model's edit."""

    guidance: str
    receipt: Receipt
    change: Change | None  # None if its patch no longer applies


class Part(Struct, frozen=True):
    """Something in a proposal that a reviewer can have left out."""

    label: str  # as the record shows it
    barred: ChangeFingerprint = ChangeFingerprint()  # what keeps it from coming back


class ProposeRequest(Struct, frozen=True):
    """What a pass gives a loop to propose with."""

    history: History
    budget: Budget
    barred: tuple[ChangeFingerprint, ...] = ()  # declined, reverted or merged, and not to be offered again
    goals: tuple[str, ...] = ()
    proposer: Proposer = "any"
    redo: Redo | None = None


class Stop(Struct, frozen=True, tag="stop"):
    """An outcome reached with no change to judge."""

    outcome: Outcome
    reason: str
    gate: str | None = None
    standings: tuple[Standing, ...] = ()  # measured on the way
    tried: tuple[ChangeFingerprint, ...] = ()  # candidates that failed before any look
    questions: tuple[Question, ...] = ()
    may_be_mended: bool = False  # by something outside git, so the same evidence is worth another try


class Learned(Struct, frozen=True):
    """What came of paying to look at the cases."""

    summary: str
    has_more: bool = False  # another pass would get further
    stop: Stop | None = None  # why it broke off


class Proof(Struct, frozen=True, tag="proof"):
    """A change and what was measured on it. It holds no grade."""

    change: Change
    proposer: str
    results: dict[str, Any]
    spent: Spend = Spend()
    standings: tuple[Standing, ...] = ()
    kind: str = ""  # the `name` of its ProposalKind

    def __post_init__(self) -> None:
        force_setattr(self, "kind", self.kind or kind_before_it_was_stored(self.results))


class Decision(Struct, frozen=True):
    outcome: Outcome
    reason: str
    grade: Grade | None = None
    claim: Claim = "gain"
    questions: tuple[Question, ...] = ()  # where verdicts are what is missing


class Judgement(Struct, frozen=True):
    decision: Decision
    title: str
    criteria: dict[str, Any]  # what the results had to meet
    look: Looked | None = None
    fingerprint: ChangeFingerprint | None = None


class ProposalKind(Protocol):
    """One kind of proposal, holding the results of one proof or receipt.

    Only `contradiction`, `prove_again` and `rerun` may run the user's code. Results may have been tampered with.
    """

    name: ClassVar[str]  # stored in receipts, so never changed

    def judge(self, change: Change, history: History) -> Judgement:
        """Whether the results support this change, and with what grade."""

    def record(self, receipt: Receipt) -> Record:
        """What a reviewer needs to know."""

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        """For `verify`: the decision that the receipt's own results and criteria give, with no ledger."""

    def rerun(self, receipt: Receipt, change: Change, budget: Budget) -> tuple[bool, str]:
        """For `verify --rerun`: measure again on the receipt's base. Whether the claim holds, and what came out."""

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        """For a waiting proposal: how the cases that arrived since speak against it, if they do."""

    def prove_again(
        self, receipt: Receipt, change: Change | None, history: History, budget: Budget
    ) -> Proof | Stop | None:
        """For a waiting proposal whose harness or judge has changed: measure it on this base, or None to withdraw it.

        `change` is None when its patch no longer applies.
        """


@runtime_checkable
class HasParts(Protocol):
    """A ProposalKind whose parts a reviewer can drop. Any other is one part."""

    def parts(self, change: Change) -> list[Part]:
        """Runs none of the user's code."""

    def without(
        self, labels: Collection[str], receipt: Receipt, change: Change, history: History, budget: Budget
    ) -> Proof | Stop | None:
        """The rest, measured again. None if nothing would be left."""


class Loop(Protocol):
    """A configured loop, as one commit has it."""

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

    def recall(self, history: History, goals: tuple[str, ...]) -> None:
        """Take what was paid for earlier from this history, and not from this clone's ledger."""

    def learn(self, request: ProposeRequest) -> Learned | None:
        """Pay to look at cases that nothing has looked at, which may change the survey. None if there is no need."""

    def survey(self) -> Survey:
        """What is going wrong. Spends nothing."""

    def propose(self, request: ProposeRequest) -> Proof | Stop:
        """Find one change and measure it. With any proposer, a regression goes before a new idea."""

    def standings(self, history: History) -> list[Standing]:
        """How each part of the harness has held up. Spends nothing."""

    def questions(self, history: History) -> list[Question]:
        """What the last pass, and any `try` since, asked and nobody has answered."""

    def prove(self, change: Change, history: History, budget: Budget) -> Proof | Stop:
        """Measure a person's own change."""

    def objection(self, change: Change, proposer: str) -> str | None:
        """Why the change is refused whatever it scores, with the place and the fix. Runs none of the user's code."""

    def kind_of(self, stored: Proof | Receipt) -> ProposalKind:
        """The kind that it names, holding its results. Raises `unknown_kind` for one that this loop does not make."""


def unknown_kind(stored: Proof | Receipt) -> AbortError:
    return AbortError(
        f"This loop makes no proposal of the kind `{one_line(stored.kind, 40)}`. "
        "If a later hillclimb made it, upgrade this one."
    )


def typed(fields: dict[str, Any], kind: type[T]) -> T:
    """A kind's own view of its results or criteria, which the rest of a pass only carries."""
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise AbortError(f"These are not results of this kind of proposal ({error}).") from None
