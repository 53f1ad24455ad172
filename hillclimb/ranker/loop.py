"""The ranker loop, behind the protocol that a pass drives."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hillclimb import config as configuration
from hillclimb import globs
from hillclimb.base import Base
from hillclimb.config import RankerConfig
from hillclimb.gates.readiness import Readiness, unread
from hillclimb.harness.change import Change
from hillclimb.harness.function.imports import local_imports
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Errand, Judgement, Proof, Stop, Survey
from hillclimb.proof.receipt import Inputs, Receipt
from hillclimb.publish.record import Record
from hillclimb.purse import Purse
from hillclimb.ranker import findings
from hillclimb.ranker.readiness import readiness
from hillclimb.ranker.workspace import Workspace
from hillclimb.services.files import is_data
from hillclimb.traces import verdicts
from hillclimb.types import Keyword, Spend, Standing, digest

if TYPE_CHECKING:
    from hillclimb.ranker.audit import Upkeep
    from hillclimb.ranker.gains import Gains

_NO_ABLATION = "A ranker has no eval to ablate with. `hillclimb audit` holds each keyword against people's verdicts."


class RankerLoop:
    appetite = proof_appetite = Spend()

    def __init__(self, base: Base, config: RankerConfig) -> None:
        self.base, self.config = base, config
        self.space = Workspace(config, base.tree)

    @cached_property
    def inputs(self) -> Inputs:
        config, tree = self.config, self.base.tree
        imported = local_imports(config.path, tree.entries, tree.read) if config.function else []
        return Inputs(
            harness=self.base.hash((*config.harness, *map(globs.literal, imported))),
            judge=digest(config.ranker, config.select, config.catch_all, config.min_precision, config.unreviewed),
            cases=self.base.hash((*config.traces, verdicts.folder(config.name))),
        )

    def warnings(self) -> list[str]:
        return [*unread(self._uncommitted), *(self.space.warnings() if "traces" in vars(self.space) else ())]

    def readiness(self, history: History) -> Readiness:
        return readiness(self.base, self.space, self._uncommitted)

    def survey(self) -> Survey:
        survey = findings.survey(self.space)
        regressions = self._upkeep.regressions() if self.config.audit else ()
        return Survey(survey.residual, (*regressions, *survey.findings), len(regressions))

    def standings(self, history: History) -> list[Standing]:
        return self._upkeep.standings()

    def propose(self, errand: Errand) -> Proof | Stop:
        match errand.proposer:
            case "audit":
                return self._upkeep.audit(errand.barred)
            case "consolidate":
                return self._upkeep.consolidate(errand.barred)
            case "ablate":
                return Stop("nothing-found", _NO_ABLATION)
        if self.config.audit and isinstance(retirement := self._upkeep.audit(errand.barred), Proof):
            return retirement
        return self._gains.mine(errand.history, errand.barred)

    def prove_keywords(self, keywords: Sequence[Keyword], history: History, *, first: bool) -> Proof | Stop:
        return self._gains.prove_keywords(keywords, history, first=first)

    def prove(self, change: Change, history: History, purse: Purse) -> Proof:
        return self._gains.prove(change, history)

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        return self._maker_of(receipt.results).contradiction(receipt, change)

    def prove_again(self, receipt: Receipt, change: Change | None, history: History, purse: Purse) -> Proof | None:
        return self._maker_of(receipt.results).prove_again(receipt, change, history)

    def judge(self, proof: Proof, history: History) -> Judgement:
        return self._maker_of(proof.results).judge(proof, history)

    def record(self, receipt: Receipt) -> Record:
        return self._maker_of(receipt.results).record(receipt)

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        return self._maker_of(receipt.results).recheck(receipt, change)

    def rerun(self, receipt: Receipt, change: Change, purse: Purse) -> tuple[bool, str]:
        return self._maker_of(receipt.results).rerun(receipt, change)

    def _maker_of(self, results: dict[str, Any]) -> "Gains | Upkeep":
        """Only the results of an audit or a consolidation name their kind."""
        return self._upkeep if "kind" in results else self._gains

    # A pass with nothing new needs neither of these, and they are most of what there is to import.
    @cached_property
    def _gains(self) -> "Gains":
        from hillclimb.ranker.gains import Gains

        return Gains(self.base, self.space, self.inputs)

    @cached_property
    def _upkeep(self) -> "Upkeep":
        from hillclimb.ranker.audit import Upkeep

        return Upkeep(self.base, self.space)

    @cached_property
    def _uncommitted(self) -> list[str]:
        config = self.config
        read = (*config.traces, verdicts.folder(config.name), *config.harness, configuration.PATH)
        return [path for path in self.base.uncommitted(read) if is_data(path)]
