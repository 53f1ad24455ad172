"""The agent loop, behind the protocol that a pass drives."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from hillclimb import config as configuration
from hillclimb import globs
from hillclimb.agent.controls import controls
from hillclimb.agent.edit import Edit
from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.shards import Sharding
from hillclimb.agent.eval.tasks import copies
from hillclimb.agent.lessons.audit import Audit
from hillclimb.agent.lessons.consolidation import Consolidation
from hillclimb.agent.lessons.retirement import Retirement
from hillclimb.agent.proposing import Proposing, best_of, proof_of
from hillclimb.agent.proving import Gate
from hillclimb.agent.readiness import can_decide
from hillclimb.agent.results import Candidate, Results, kind_of
from hillclimb.agent.study import Study
from hillclimb.base import Base
from hillclimb.config import AgentConfig
from hillclimb.errors import InputError
from hillclimb.gates.readiness import Readiness, enough_runs, traces_committed, unread
from hillclimb.harness.change import Change
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Errand, Judgement, Proof, Stop, Survey, typed
from hillclimb.proof.receipt import Inputs, Receipt
from hillclimb.publish.record import Record
from hillclimb.purse import Purse
from hillclimb.services.files import is_data
from hillclimb.types import Check, Finding, Spend, Standing, digest

_NO_HISTORY = History(())  # a receipt is checked with no ledger


class AgentLoop:
    def __init__(self, base: Base, config: AgentConfig) -> None:
        self.base, self.config = base, config
        self.study = Study(base, config)
        self.audit = Audit(self.study)
        self._judge = Judge(base, config, config.eval) if config.eval else None
        self._harness_files = base.harness_files(config)  # now, so that one which is off limits stops every command

    @cached_property
    def inputs(self) -> Inputs:
        judge = self._judge.hash if self._judge else digest(None)
        return Inputs(self.base.hash(self.config.harness), judge, self.base.hash(self._cases))

    @property
    def appetite(self) -> Spend:
        if (model := self.base.config.model) is None:
            return self.proof_appetite
        # A built-in eval draws on the same tokens.
        return replace(self.proof_appetite + Spend(model_calls=model.max_calls), tokens=model.max_tokens)

    @property
    def proof_appetite(self) -> Spend:
        return self._judge.appetite if self._judge else Spend()

    def warnings(self) -> list[str]:
        space = self.study.space
        of_runs = space.warnings() if "runs" in vars(space) else ()  # only if they were read anyway
        return [*unread(self._uncommitted), *self._missing_harness(), *of_runs, *self._copies()]

    def readiness(self, history: History) -> Readiness:
        config, space, gate = self.config, self.study.space, self._gate(history)
        answers = (
            enough_runs(len(space.runs), config.ready.runs),
            traces_committed(config.traces, len(space.trace_paths), globs.select(self._uncommitted, config.traces)),
        )
        return Readiness((*answers, *([can_decide(gate)] if gate else [])))

    def survey(self) -> Survey:
        survey, refuted = self.study.survey(), self.audit.with_verdict("harms")
        harms = (Finding(self.audit.harm_of(lesson), 1) for lesson in refuted)
        return Survey(survey.residual, (*harms, *survey.findings), len(refuted))

    def standings(self, history: History) -> list[Standing]:
        return self.audit.standings(history)

    def propose(self, errand: Errand) -> Proof | Stop:
        return Proposing(self.audit, self._gate(errand.history), errand).run()

    def prove(self, change: Change, history: History, purse: Purse, sharding: Sharding | None = None) -> Proof | Stop:
        gate = self._eval(history) if sharding else self._gate(history)
        measured = gate.measure(change, "all", purse, sharding) if gate else None
        return proof_of(self._by_person("the patch", change), measured, purse)

    def prove_best(self, changes: dict[str, Change], history: History, purse: Purse) -> Proof | Stop:
        """Of several changes, by name, the one that does best on the exploring tasks."""
        return best_of([self._by_person(*change) for change in changes.items()], self._eval(history), purse)

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        return self._read(receipt.results).contradiction()

    def prove_again(
        self, receipt: Receipt, change: Change | None, history: History, purse: Purse
    ) -> Proof | Stop | None:
        return self._read(receipt.results, history).prove_again(receipt, change, purse)

    def judge(self, proof: Proof, history: History) -> Judgement:
        return self._read(proof.results, history).judge(proof.change)

    def record(self, receipt: Receipt) -> Record:
        return self._read(receipt.results).record(receipt)

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        return self._read(receipt.results).recheck(receipt, change)

    def rerun(self, receipt: Receipt, change: Change, purse: Purse) -> tuple[bool, str]:
        return self._read(receipt.results).rerun(receipt, change, purse)

    def check_judge(self, history: History, purse: Purse) -> Iterator[Check]:
        texts = [path for path in self._harness_files if path in self.study.harness]
        return controls(self._eval(history), dict(self.base.tree.read_all(texts)), purse)

    def _read(self, fields: dict[str, Any], history: History = _NO_HISTORY) -> Edit | Retirement:
        """The kind of proposal that these results are of."""
        results = typed(fields, Results)
        if results.withheld:
            return Retirement(self.audit, results.withheld)
        return (Consolidation if results.fates else Edit)(self.study, self._gate(history), results)

    def _missing_harness(self) -> list[str]:
        """A wildcard may stand for files yet to come, but a plain name that matches nothing is likely a typo."""
        names = [pattern for pattern in self.config.patterns if globs.root(pattern) == pattern]
        known = [*self._harness_files, *self._uncommitted, self.config.lessons or ""]
        place = self.config.place("harness")
        return [f"{place}: there is no {name}. Correct the path." for name in names if not globs.select(known, [name])]

    def _copies(self) -> list[str]:
        """Only a warning, since an id may be a pointer to what really differs."""
        found = copies(self._judge.tasks) if self._judge and "tasks" in vars(self._judge) else 0
        advice = "If they are one task, list it once: a test across tasks would take them for separate evidence."
        return [f"{found:,} tasks repeat another in all but their id. {advice}"] if found else []

    def _by_person(self, name: str, change: Change) -> Candidate:
        return Candidate(name, change, kind_of(change, self.base.tree))

    def _gate(self, history: History) -> Gate | None:
        return Gate(self._judge, history) if self._judge else None

    def _eval(self, history: History) -> Gate:
        if gate := self._gate(history):
            return gate
        raise InputError(self.config.place(), f"the loop {self.config.name} has no eval", "Add `eval:` to it.")

    @property
    def _cases(self) -> tuple[str, ...]:
        return (*self.config.traces, f".hillclimb/{self.config.name}")

    @cached_property
    def _uncommitted(self) -> list[str]:
        read = (*self._cases, *self.config.evidence, *self.config.harness, configuration.PATH)
        return [path for path in self.base.uncommitted(read) if is_data(path) and "__pycache__" not in path]
