"""The agent loop, behind the protocol that a pass drives."""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from hillclimb import config as configuration
from hillclimb import globs
from hillclimb.agent import judging, record
from hillclimb.agent.controls import controls
from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.shards import Sharding
from hillclimb.agent.eval.tasks import copies
from hillclimb.agent.lessons import consolidate, retirement
from hillclimb.agent.lessons.audit import Audit, describe
from hillclimb.agent.proposing import Proposing, best_of, proof_of
from hillclimb.agent.proving import Gate
from hillclimb.agent.readiness import can_decide
from hillclimb.agent.results import Candidate, Results, Standard, Test, kind_of
from hillclimb.agent.study import Study
from hillclimb.base import Base
from hillclimb.config import AgentConfig
from hillclimb.decoding import decode
from hillclimb.errors import AbortError, InputError
from hillclimb.gates.readiness import Readiness, enough_runs, traces_committed, unread
from hillclimb.harness.change import Change
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Errand, Judgement, Proof, Stop, Survey, typed
from hillclimb.proof.receipt import Inputs, Receipt
from hillclimb.publish.record import Record
from hillclimb.purse import Purse
from hillclimb.services.files import is_data
from hillclimb.types import Check, Finding, Spend, Standing, digest


class AgentLoop:
    def __init__(self, base: Base, config: AgentConfig) -> None:
        self.base, self.config = base, config
        self.study = Study(base, config)
        self.audit = Audit(self.study)
        self._judge = Judge(base, config, config.eval) if config.eval else None
        self._harness_files = base.harness_files(config)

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
        return [*unread(self._uncommitted), *(space.warnings() if "runs" in vars(space) else ()), *self._copies()]

    def readiness(self, history: History) -> Readiness:
        config, space, gate = self.config, self.study.space, self._gate(history)
        answers = (
            enough_runs(len(space.runs), config.ready.runs),
            traces_committed(config.traces, len(space.trace_paths), globs.select(self._uncommitted, config.traces)),
        )
        return Readiness((*answers, *([can_decide(gate)] if gate else [])))

    def survey(self) -> Survey:
        survey, refuted = self.study.survey(), self.audit.with_verdict("harms")
        harms = (
            Finding(f"The lesson at {it.entry.place} does harm. {describe(self.audit.trials[it.id])}", 1)
            for it in refuted
        )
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
        results = typed(receipt.results, Results)
        if results.withheld and not retirement.propose(self.audit, only=results.withheld):
            return "the runs no longer refute the lesson"
        if not judging.evidence_holds(self.study, results):
            return "the runs that it quotes are gone from the traces"
        return None

    def prove_again(
        self, receipt: Receipt, change: Change | None, history: History, purse: Purse
    ) -> Proof | Stop | None:
        then, gate = typed(receipt.results, Results), self._gate(history)
        if then.withheld:
            return retirement.propose(self.audit, only=then.withheld)
        if change is None or not judging.evidence_holds(self.study, then) or not self._accounts_for(change, then):
            return None
        measured = gate.measure(change, _test_again(gate, then), purse, claim=then.claim) if gate else None
        found = proof_of(Candidate("", change, then.kind, receipt.proposer), measured, purse, then)
        writing = replace(receipt.spent, eval_runs=0)  # what the edit cost when it was written
        return replace(found, spent=found.spent + writing) if isinstance(found, Proof) else found

    def judge(self, proof: Proof, history: History) -> Judgement:
        results = typed(proof.results, Results)
        if results.withheld:
            return retirement.judge(self.audit, proof.change, results.withheld)
        if not self._accounts_for(proof.change, results):
            raise AbortError("The account of the entries does not fit the change.")
        judgement = judging.judge(self.study, self._gate(history), proof.change, results)
        if results.fates:
            return replace(judgement, title=consolidate.title(min(proof.change.files), results.fates))
        return judgement

    def record(self, receipt: Receipt) -> Record:
        results = typed(receipt.results, Results)
        if results.withheld:
            return retirement.record(typed(receipt.standard, retirement.Refutation))
        written = record.write(*_read(receipt), receipt.grade, receipt.spent)
        account = {"Every entry": consolidate.account(results.fates)} if results.fates else {}
        return replace(written, sections=account | written.sections)

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        results = typed(receipt.results, Results)
        if results.withheld:
            again = retirement.judge(self.audit, change, results.withheld)
            is_same = digest(again.standard) == digest(receipt.standard) or not again.decision.grade
            return again.decision if is_same else Decision("aborted", "The base's runs give other figures.")
        if not self._accounts_for(change, results):
            return Decision("aborted", "Its account of the entries does not fit the change.")
        return judging.recheck(self.study, self._gate(History(())), change, *_read(receipt))

    def rerun(self, receipt: Receipt, change: Change, purse: Purse) -> tuple[bool, str]:
        if typed(receipt.results, Results).withheld:
            return bool(self.recheck(receipt, change).grade), "the two arms were counted again from the base's runs"
        return judging.rerun(self._gate(History(())), change, *_read(receipt), purse)

    def check_judge(self, history: History, purse: Purse) -> Iterator[Check]:
        return controls(self._eval(history), dict(self.base.tree.read_all(self._harness_files)), purse)

    def _copies(self) -> list[str]:
        """Only a warning, since an id may be a pointer to what really differs."""
        found = copies(self._judge.tasks) if self._judge and "tasks" in vars(self._judge) else 0
        advice = "If they are one task, list it once: a test across tasks would take them for separate evidence."
        return [f"{found:,} tasks repeat another in all but their id. {advice}"] if found else []

    def _by_person(self, name: str, change: Change) -> Candidate:
        return Candidate(name, change, kind_of(change, self.base.tree))

    def _accounts_for(self, change: Change, results: Results) -> bool:
        if not results.fates:
            return True
        (path, data), *others = change.files.items()
        old, new = self.study.harness.get(path, ""), decode(path, data or b"")
        return not others and consolidate.fits(path, old, new, results.fates)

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


def _test_again(gate: Gate, then: Results) -> Test:
    if then.claim != "gain" and not then.fates:  # ablation may have chosen it on all the tasks
        return "explored"
    was_chosen = then.pitch or then.fates or (then.eval and then.eval.test != "all")
    return gate.test_for_chosen() if was_chosen else "all"


def _read(receipt: Receipt) -> tuple[Results, Standard]:
    return typed(receipt.results, Results), typed(receipt.standard, Standard)
