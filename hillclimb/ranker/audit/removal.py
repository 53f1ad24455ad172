"""What the two kinds of proposal that take keywords out have in common."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, Generic, TypeVar

import msgspec
from msgspec import Meta, Struct

from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Judgement, Proof, typed
from hillclimb.proof.receipt import Receipt
from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.workspace import Method
from hillclimb.types import ChangeFingerprint
from hillclimb.version import __version__

if TYPE_CHECKING:
    from hillclimb.ranker.loop import RankerLoop


class Measured(Struct, frozen=True, kw_only=True):
    method: Method = 1


R = TypeVar("R", bound=Measured)


class AuditCriteria(Struct, frozen=True):
    floor: Annotated[float, Meta(gt=0, lt=1)]


class Removal(ABC, Generic[R]):
    """Its results say exactly what to take out, so the change can be worked out from them and compared."""

    name: ClassVar[str]
    proposer: ClassVar[str]

    def __init__(self, loop: "RankerLoop", results: R) -> None:
        self.loop, self.results, self.floor = loop, results, loop.config.min_precision

    def proof(self) -> Proof:
        change = Change({self.loop.config.path: self.edit()})
        return Proof(change, self.proposer, msgspec.to_builtins(self.results), kind=self.name)

    def judge(self, change: Change, history: History) -> Judgement:
        criteria = msgspec.to_builtins(AuditCriteria(self.floor))
        return Judgement(self._decide_on(change), self.title(), criteria, fingerprint=self.fingerprint())

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        if typed(receipt.criteria, AuditCriteria).floor != self.floor:
            return Decision(
                "aborted", "The receipt's required precision differs from `min_precision` in the base's configuration."
            )
        return self._decide_on(change)

    def rerun(self, receipt: Receipt, change: Change, budget: Budget) -> tuple[bool, str]:
        then = self.results
        if (now := type(self)(self.loop.by_method(then.method), then).measure_again()) is None:
            return False, "the recorded items do not support this change"
        # How examples are quoted is wording, which another version may do otherwise.
        quotes = () if receipt.hillclimb == __version__ else ("mistakes", "losses")
        fields = (field for field in then.__struct_fields__ if field not in quotes)
        if differing := [field for field in fields if getattr(then, field) != getattr(now, field)]:
            return False, f"the replay differs from the receipt in: {', '.join(differing)}"
        return True, "the replay gives the same results"

    def prove_again(self, receipt: Receipt, change: Change | None, history: History, budget: Budget) -> Proof | None:
        now = self.measure_again()
        return None if now is None else type(self)(self.loop, now).proof()

    def _decide_on(self, change: Change) -> Decision:
        try:
            if self.proof().change == change:
                return self.decide()
        except NotUnderstoodError:
            pass
        return Decision("aborted", "The change is not the edit that its results describe.")

    @abstractmethod
    def edit(self) -> bytes:
        """The ranker's new source. May raise NotUnderstoodError."""

    @abstractmethod
    def decide(self) -> Decision: ...

    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def fingerprint(self) -> ChangeFingerprint:
        """It has no `keywords`, which would make it resemble the gain that it undoes."""

    @abstractmethod
    def measure_again(self) -> R | None:
        """The same removal on this base, unless nothing speaks for it any more."""
