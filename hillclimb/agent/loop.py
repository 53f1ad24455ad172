"""The agent loop, behind the protocol that a pass drives."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from hillclimb import config as configuration
from hillclimb import globs
from hillclimb.agent import judging, record, wording
from hillclimb.agent.controls import controls
from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.shards import Sharding
from hillclimb.agent.propose.proposer import Proposer
from hillclimb.agent.proving import Gate
from hillclimb.agent.readiness import can_decide
from hillclimb.agent.results import Candidate, Measured, Results, Standard, kind_of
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
from hillclimb.types import Check, Spend, Standing, digest

_NO_MODEL = (
    "With a `model:` section, a pass would interview the agent, write a small fix and prove it. "
    "Or edit the harness yourself, and prove that with `hillclimb try --patch`."
)


class AgentLoop:
    def __init__(self, base: Base, config: AgentConfig) -> None:
        self.base, self.config = base, config
        self.study = Study(base, config)
        self._judge = Judge(base, config, config.eval) if config.eval else None
        self._harness_files = base.harness_files(config)

    @cached_property
    def inputs(self) -> Inputs:
        judge = self._judge.hash if self._judge else digest(None)
        return Inputs(self.base.hash(self.config.harness), judge, self.base.hash(self._cases))

    @property
    def appetite(self) -> Spend:
        model = self.base.config.model
        # A built-in eval draws on the same tokens.
        return (
            replace(self.proof_appetite + Spend(0, model.max_calls), tokens=model.max_tokens)
            if model
            else self.proof_appetite
        )

    @property
    def proof_appetite(self) -> Spend:
        return self._judge.appetite if self._judge else Spend()

    def warnings(self) -> list[str]:
        space = self.study.space
        return [*unread(self._uncommitted), *(space.warnings() if "runs" in vars(space) else ())]

    def readiness(self, history: History) -> Readiness:
        config, space, gate = self.config, self.study.space, self._gate(history)
        answers = (
            enough_runs(len(space.runs), config.ready.runs),
            traces_committed(config.traces, len(space.trace_paths), globs.select(self._uncommitted, config.traces)),
        )
        return Readiness((*answers, *([can_decide(gate)] if gate else [])))

    def survey(self) -> Survey:
        return self.study.survey()

    def standings(self, history: History) -> list[Standing]:
        return []

    def propose(self, errand: Errand) -> Proof | Stop:
        history, barred, purse, goals = errand.history, errand.barred, errand.purse, errand.goals
        model, gate = self.base.config.model, self._gate(history)
        if model is None:
            return Stop("nothing-found", f"{self.survey().findings[0].summary} {_NO_MODEL}")
        tasks, held_out = (gate.judge.tasks, gate.held_out()) if gate else ({}, set())
        exploring = self.study.exploring(tasks, held_out, history, barred, goals)
        if not exploring.findings:
            return Stop("nothing-found", "Only runs of held-out tasks show trouble. Record runs of other tasks too.")
        if purse.dry_run:
            return Stop("held", wording.dry_pass(purse.allowed, self.config.eval), "dry-run")
        if gate and (stop := gate.cannot_choose(purse)):  # before the model is paid for an edit that cannot be proved
            return stop
        candidates = Proposer(exploring, self.config, model, self.base.tree, purse).candidates()
        return candidates if isinstance(candidates, Stop) else self._prove_best(candidates, gate, purse)

    def prove(self, change: Change, history: History, purse: Purse, sharding: Sharding | None = None) -> Proof | Stop:
        gate = self._eval(history) if sharding else self._gate(history)
        return _proof(
            self._by_person("the patch", change), gate.measure(change, "all", purse, sharding) if gate else None, purse
        )

    def prove_best(self, changes: dict[str, Change], history: History, purse: Purse) -> Proof | Stop:
        """Of several changes, by name, the one that does best on the exploring tasks."""
        return self._prove_best([self._by_person(*change) for change in changes.items()], self._eval(history), purse)

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        holds = judging.evidence_holds(self.study, typed(receipt.results, Results))
        return None if holds else "the runs that it quotes are gone from the traces"

    def prove_again(
        self, receipt: Receipt, change: Change | None, history: History, purse: Purse
    ) -> Proof | Stop | None:
        then, gate = typed(receipt.results, Results), self._gate(history)
        if change is None or not judging.evidence_holds(self.study, then):
            return None
        was_chosen = then.pitch or (then.eval and then.eval.test != "all")
        measured = gate.measure(change, gate.test_for_chosen() if was_chosen else "all", purse) if gate else None
        return _proof(Candidate("", change, then.kind, receipt.proposer, then.pitch), measured, purse)

    def judge(self, proof: Proof, history: History) -> Judgement:
        return judging.judge(self.study, self._gate(history), proof.change, typed(proof.results, Results))

    def record(self, receipt: Receipt) -> Record:
        return record.write(*_read(receipt), receipt.grade, receipt.spent)

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        return judging.recheck(self.study, self._gate(History(())), change, *_read(receipt))

    def rerun(self, receipt: Receipt, change: Change, purse: Purse) -> tuple[bool, str]:
        return judging.rerun(self._gate(History(())), change, *_read(receipt), purse)

    def check_judge(self, history: History, purse: Purse) -> Iterator[Check]:
        return controls(self._eval(history), dict(self.base.tree.read_all(self._harness_files)), purse)

    def _by_person(self, name: str, change: Change) -> Candidate:
        return Candidate(name, change, kind_of(change, self.base.tree))

    def _prove_best(self, candidates: Sequence[Candidate], gate: Gate | None, purse: Purse) -> Proof | Stop:
        found = gate.choose_and_measure(candidates, purse) if gate else (candidates[0], None)
        return found if isinstance(found, Stop) else _proof(found[0], found[1], purse)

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


def _proof(candidate: Candidate, measured: Measured | Stop | None, purse: Purse) -> Proof | Stop:
    if isinstance(measured, Stop):
        return measured
    results = Results(kind=candidate.kind, eval=measured, pitch=candidate.pitch)
    # A decision that was taken before cost its runs then.
    spent = replace(purse.spent, eval_runs=max(purse.spent.eval_runs, 2 * len(measured.pairs) if measured else 0))
    return Proof(candidate.change, candidate.proposer, msgspec.to_builtins(results), spent)


def _read(receipt: Receipt) -> tuple[Results, Standard]:
    return typed(receipt.results, Results), typed(receipt.standard, Standard)
