"""The agent loop, behind the protocol that a pass drives."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from hillclimb import config as configuration
from hillclimb import globs
from hillclimb.agent import grade, record
from hillclimb.agent.controls import controls
from hillclimb.agent.eval.bench import UNCHANGED
from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.shards import Sharding
from hillclimb.agent.proving import Gate
from hillclimb.agent.readiness import can_decide
from hillclimb.agent.results import Candidate, Measured, Results, Standard, kind_of
from hillclimb.base import Base
from hillclimb.config import AgentConfig
from hillclimb.errors import AbortError, InputError
from hillclimb.gates.readiness import Readiness, enough_runs, traces_committed, unread
from hillclimb.harness.change import Change
from hillclimb.ledger.events import Explored, Looked
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Judgement, Proof, Stop, Survey, typed
from hillclimb.proof.paired import LOOKS
from hillclimb.proof.receipt import Inputs, Receipt
from hillclimb.proof.split import stable_hash
from hillclimb.publish.record import Record
from hillclimb.purse import Purse
from hillclimb.services.files import is_data
from hillclimb.types import Check, Gist, Spend, digest


class AgentLoop:
    def __init__(self, base: Base, config: AgentConfig) -> None:
        self.base, self.config = base, config
        self._judge = Judge(base, config, config.eval) if config.eval else None
        self.harness = base.harness_files(config)

    @cached_property
    def inputs(self) -> Inputs:
        judge = self._judge.hash if self._judge else digest(None)
        return Inputs(self.base.hash(self.config.harness), judge, self.base.hash(self.config.traces))

    @property
    def appetite(self) -> Spend:
        model = self.base.config.model
        return self.proof_appetite + (Spend(0, model.max_calls, model.max_tokens) if model else Spend())

    @property
    def proof_appetite(self) -> Spend:
        return self._judge.appetite if self._judge else Spend()

    def warnings(self) -> list[str]:
        return unread(self._uncommitted)

    def readiness(self, history: History) -> Readiness:
        config = self.config
        files = sum(map(is_data, self.base.tree.glob(config.traces)))
        answers = (
            enough_runs(files, config.ready.runs),
            traces_committed(config.traces, files, globs.select(self._uncommitted, config.traces)),
        )
        return Readiness((*answers, *([can_decide(self._gate(history))] if self._judge else [])))

    def survey(self) -> Survey:
        return Survey(0, ())

    def propose(self, history: History, barred: Sequence[Gist], purse: Purse) -> Proof | Stop:
        return Stop("nothing-found", "Prove a change of your own with `hillclimb try --patch`.")

    def prove(self, change: Change, history: History, purse: Purse, sharding: Sharding | None = None) -> Proof | Stop:
        candidate = Candidate("the patch", change, kind_of(change, self.base.tree))
        measured = self._gate(history).measure(change, "all", purse, sharding)
        return measured if isinstance(measured, Stop) else _proof(candidate, measured, purse)

    def prove_best(self, changes: dict[str, Change], history: History, purse: Purse) -> Proof | Stop:
        """Of several changes, by name, the one that does best on the exploring tasks."""
        candidates = [Candidate(name, change, kind_of(change, self.base.tree)) for name, change in changes.items()]
        found = self._gate(history).choose_and_measure(candidates, purse)
        return found if isinstance(found, Stop) else _proof(*found, purse)

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        return None  # new runs are no verdict on a change that they did not run with

    def prove_again(
        self, receipt: Receipt, change: Change | None, history: History, purse: Purse
    ) -> Proof | Stop | None:
        if change is None:
            return None
        then, gate = typed(receipt.results, Results), self._gate(history)
        measured = gate.measure(
            change, "all" if then.eval and then.eval.test == "all" else gate.test_for_chosen(), purse
        )
        return (
            measured
            if isinstance(measured, Stop)
            else _proof(Candidate("", change, then.kind, receipt.proposer), measured, purse)
        )

    def judge(self, proof: Proof, history: History) -> Judgement:
        results, gate = typed(proof.results, Results), self._gate(history)
        if (measured := results.eval) is None:
            raise AbortError("The loop has an eval, and the results hold none of its runs.")
        key, kind = gate.key(proof.change), kind_of(proof.change, self.base.tree)
        bar = replace(gate.bar(key, measured.test, measured.max_runs, measured.attempt), batch=measured.batch)
        standard = Standard(
            bar=bar,
            suite=len(gate.judge.tasks),
            allows_unproven=self.config.require == "unproven",
            cost_per_run=gate.judge.settings.cost_per_run,
        )
        ruling = grade.rule(measured, bar)
        decision = grade.decide(ruling, standard)
        exploring = set(gate.judge.tasks) - gate.held_out() if measured.test != "all" else set()
        look = Looked(
            loop=self.config.name,
            decision=f"{key}-{measured.attempt}",
            explored=Explored(hashes=tuple(sorted(map(stable_hash, exploring)))),
            cases=len(bar.tasks),
            tasks=tuple(sorted(map(stable_hash, bar.tasks))),
            alpha=0 if decision.grade == "proven" else bar.alpha,
            change_kind=kind,
            outcome="inconclusive" if decision.grade == "unproven" else decision.outcome,
            results=msgspec.to_builtins(measured),
        )
        return Judgement(decision, record.title(kind, ruling), msgspec.to_builtins(standard), look)

    def record(self, receipt: Receipt) -> Record:
        measured, standard = _read(receipt)
        assert standard.bar
        return record.write(measured, grade.rule(measured, standard.bar), standard, receipt.grade)

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        (measured, standard), gate = _read(receipt), self._gate(History(()))
        expected, bar = gate.bar(gate.key(change), measured.test, measured.max_runs), standard.bar
        assert bar
        # Which tasks were still held out, and which look it was, only the ledger of that day could say.
        tasks = tuple(task for task in expected.tasks if measured.test != "held-out" or task in bar.tasks)
        alpha = bar.alpha if expected.alpha and bar.alpha in LOOKS else 0
        if bar != replace(expected, tasks=tasks, alpha=alpha, batch=measured.batch):
            return Decision("aborted", "Its standard is not the one that the base's configuration and tasks set.")
        return grade.decide(grade.rule(measured, bar), standard)

    def rerun(self, receipt: Receipt, change: Change, purse: Purse) -> tuple[bool, str]:
        (measured, standard), gate = _read(receipt), self._gate(History(()))
        assert standard.bar
        if purse.left.eval_runs < standard.bar.max_runs:
            raise InputError("monthly.eval_runs", "too few runs are left this month for a rerun", "Wait, or raise it.")
        then = grade.rule(measured, standard.bar).estimate
        now, _ = gate.afresh(UNCHANGED, change, standard.bar, purse, doing="rerunning")
        if now.grade:
            return True, f"it passes again. {grade.summary(now)}"
        # A true gain does not pass every time, so one inside the receipt's interval stands.
        if now.why == "undecided" and now.estimate and then and now.estimate.after - now.estimate.before >= then.low:
            return True, f"it is within the receipt's interval, though it does not pass by itself. {grade.summary(now)}"
        return False, grade.decide(now, replace(standard, allows_unproven=False)).reason

    def check_judge(self, history: History, purse: Purse) -> Iterator[Check]:
        return controls(self._gate(history), dict(self.base.tree.read_all(self.harness)), purse)

    def _gate(self, history: History) -> Gate:
        if self._judge is None:
            fix = "Add `eval:` with `tasks` and `run` to the loop."
            raise InputError(self.config.place(), f"the loop {self.config.name} has no eval to prove a change on", fix)
        return Gate(self._judge, history)

    @cached_property
    def _uncommitted(self) -> list[str]:
        read = (*self.config.evidence, *self.config.harness, configuration.PATH)
        return [path for path in self.base.uncommitted(read) if is_data(path) and "__pycache__" not in path]


def _proof(candidate: Candidate, measured: Measured, purse: Purse) -> Proof:
    results = Results(kind=candidate.kind, eval=measured)
    # A decision that was taken before cost its runs then.
    spent = replace(purse.spent, eval_runs=max(purse.spent.eval_runs, 2 * len(measured.pairs)))
    return Proof(candidate.change, candidate.proposer, msgspec.to_builtins(results), spent)


def _read(receipt: Receipt) -> tuple[Measured, Standard]:
    results, standard = typed(receipt.results, Results), typed(receipt.standard, Standard)
    if results.eval is None or standard.bar is None:
        raise AbortError("The receipt holds no runs of the eval.")
    return results.eval, standard
