"""The ranker loop, behind the protocol that a pass drives."""

import shlex
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hillclimb import config as configuration
from hillclimb.base import Base
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.config import RankerConfig
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Judgement, Proof, ProposeRequest, Stop, Survey
from hillclimb.proof.receipt import Inputs, Receipt
from hillclimb.proposals.record import Record
from hillclimb.ranker import findings
from hillclimb.ranker.formats.python.scan import local_imports
from hillclimb.ranker.items import verdicts
from hillclimb.ranker.items.verdicts import folder
from hillclimb.ranker.review import look_first
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.readiness import Answer, Readiness, enough_runs, traces_committed, unread
from hillclimb.services.git.files import is_data
from hillclimb.text import count, globs
from hillclimb.types import Keyword, Spend, Standing, digest

if TYPE_CHECKING:
    from hillclimb.ranker.add_keywords.kind import AddKeywords
    from hillclimb.ranker.audit.upkeep import Upkeep

_NO_ABLATION = (
    "`ablate` needs an eval, and a ranker loop has none. "
    "To check each keyword against people's verdicts, run `hillclimb audit`."
)


class RankerLoop:
    max_spend = max_proof_spend = Spend()

    def __init__(self, base: Base, config: RankerConfig) -> None:
        self.base, self.config = base, config
        self.space = RankerWorkspace(config, base.tree)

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

    def propose(self, request: ProposeRequest) -> Proof | Stop:
        match request.proposer:
            case "audit":
                return self._upkeep.audit(request.barred)
            case "consolidate":
                return self._upkeep.consolidate(request.barred)
            case "ablate":
                return Stop("nothing-found", _NO_ABLATION)
        if self.config.audit and isinstance(retirement := self._upkeep.audit(request.barred), Proof):
            return retirement
        return self._gains.mine(request.history, request.barred)

    def prove_keywords(self, keywords: Sequence[Keyword], history: History, *, first: bool) -> Proof | Stop:
        return self._gains.prove_keywords(keywords, history, first=first)

    def prove(self, change: Change, history: History, budget: Budget) -> Proof:
        return self._gains.prove(change, history)

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        return self._maker_of(receipt.results).contradiction(receipt, change)

    def prove_again(self, receipt: Receipt, change: Change | None, history: History, budget: Budget) -> Proof | None:
        return self._maker_of(receipt.results).prove_again(receipt, change, history)

    def judge(self, proof: Proof, history: History) -> Judgement:
        return self._maker_of(proof.results).judge(proof, history)

    def record(self, receipt: Receipt) -> Record:
        return self._maker_of(receipt.results).record(receipt)

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        return self._maker_of(receipt.results).recheck(receipt, change)

    def rerun(self, receipt: Receipt, change: Change, budget: Budget) -> tuple[bool, str]:
        return self._maker_of(receipt.results).rerun(receipt, change)

    def _maker_of(self, results: dict[str, Any]) -> "AddKeywords | Upkeep":
        """Only the results of an audit or a consolidation name their kind."""
        return self._upkeep if "kind" in results else self._gains

    # A pass with nothing new needs neither of these, and they are most of what there is to import.
    @cached_property
    def _gains(self) -> "AddKeywords":
        from hillclimb.ranker.add_keywords.kind import AddKeywords

        return AddKeywords(self.base, self.space, self.inputs)

    @cached_property
    def _upkeep(self) -> "Upkeep":
        from hillclimb.ranker.audit.upkeep import Upkeep

        return Upkeep(self.base, self.space)

    @cached_property
    def _uncommitted(self) -> list[str]:
        config = self.config
        read = (*config.traces, verdicts.folder(config.name), *config.harness, configuration.PATH)
        return [path for path in self.base.uncommitted(read) if is_data(path)]


def readiness(base: Base, space: RankerWorkspace, uncommitted: list[str]) -> Readiness:
    config, traces = space.config, space.traces
    runs, lacks_history = traces.runs, False
    if traces.files == 1 and runs <= 1:  # one state file that grows in place
        runs, lacks_history = base.repo.count_versions(base.commit, space.trace_paths[0]), base.repo.is_shallow()
    answers = (
        enough_runs(runs, config.ready.runs, lacks_history=lacks_history),
        traces_committed(config.traces, traces.files, globs.select(uncommitted, config.traces)),
    )
    overrides = sum(item.overridden for item in traces.items)
    ok = overrides >= config.ready.overrides
    unjudged = () if ok else [item for item in traces.items if item.bucket == config.catch_all and not item.human]
    suggested = look_first(unjudged) if all(answer.ok for answer in answers) else ()
    command = [
        "hillclimb override",
        *([f"--loop {config.name}"] if len(base.config.loops) > 1 else []),
        shlex.quote(suggested[0].id) if suggested else "ID",
        'BUCKET --because "words from its text"',
    ]
    fix = f"Record one with `{' '.join(command)}`, and commit .hillclimb/."
    if waiting := globs.select(uncommitted, [folder(config.name)]):
        fix = f"Commit the {count(len(waiting), 'verdict')} in {folder(config.name)}."
    verdicts = Answer(
        "verdicts",
        "Has a person corrected the ranker?",
        ok,
        f"{count(overrides, 'override')} ({config.ready.overrides} needed)",
        None if ok else fix,
    )
    return Readiness((*answers, verdicts), suggested)
