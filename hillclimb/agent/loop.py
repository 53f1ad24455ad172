"""The agent loop, behind the protocol that a pass drives."""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from hillclimb import config as configuration
from hillclimb.agent import edit_audit, unfinished
from hillclimb.agent.edit.kind import EditHarness, best_of, proof_of
from hillclimb.agent.eval.compare import EvalComparison
from hillclimb.agent.eval.controls import controls
from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.power import can_decide
from hillclimb.agent.eval.shards import Sharding
from hillclimb.agent.findings.finding import RunFinding
from hillclimb.agent.fixes import kind as fixes
from hillclimb.agent.fixes.trouble import KINDS, Fix
from hillclimb.agent.guards import file as guards_file
from hillclimb.agent.harness import structure
from hillclimb.agent.lessons import consolidate, retire
from hillclimb.agent.lessons.audit import LessonAudit
from hillclimb.agent.lessons.consolidate import ConsolidateLessons
from hillclimb.agent.lessons.retire import RetireLesson
from hillclimb.agent.propose import proposer
from hillclimb.agent.reader import learning
from hillclimb.agent.reader.readings import Readings
from hillclimb.agent.results import CandidateEdit, Results, edit_type
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.base import Base
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.config import AgentConfig
from hillclimb.errors import InputError
from hillclimb.ledger.history import History
from hillclimb.loop import Learned, Proof, ProposalKind, ProposeRequest, Stop, Survey, typed, unknown_kind
from hillclimb.proof.receipt import Inputs, Receipt
from hillclimb.readiness import Answer, Readiness, enough_runs, traces_committed, unread
from hillclimb.services.git import pins
from hillclimb.services.git.files import is_data
from hillclimb.text import count, globs
from hillclimb.types import Check, Finding, Question, Spend, Standing, digest

_FINDINGS = 10


class AgentLoop:
    def __init__(self, base: Base, config: AgentConfig) -> None:
        self.base, self.config = base, config
        self.space = AgentWorkspace(config, base.tree, base)
        self.audit = LessonAudit(base, self.space)
        self._judge = Judge(base, config, config.eval) if config.eval else None
        self._harness_files = base.harness_files(config)  # now, so that one which is off limits stops every command
        self._reading_warnings: list[str] = []

    @cached_property
    def inputs(self) -> Inputs:
        judge = self._judge.hash if self._judge else digest(None)
        harness, cases = self.base.hash(self.config.harness), self.base.hash(self._cases)
        return Inputs(harness, judge, cases, self.space.pins, self.space.reached_hash)

    @property
    def max_spend(self) -> Spend:
        if (model := self.base.config.model) is None:
            return self.max_proof_spend
        # A built-in eval draws on the same tokens.
        return replace(self.max_proof_spend + Spend(model_calls=model.max_calls), tokens=model.max_tokens)

    @property
    def max_proof_spend(self) -> Spend:
        return self._judge.max_spend if self._judge else Spend()

    def warnings(self) -> list[str]:
        space = self.space
        of_runs = space.warnings() if "runs" in vars(space) else ()  # only if they were read anyway
        if self.config.asked_checks and not (self.base.config.model and self.base.config.model.max_reads):
            place = self.config.place("checks")
            of_runs = [
                *of_runs,
                f"{place}: a check with `ask` needs a `model:` that reads runs. Until then it is skipped.",
            ]
        of_harness = (*self._missing_harness(), *space.harness_warnings())
        return [*unread(self._uncommitted), *of_harness, *of_runs, *self._reading_warnings]

    def readiness(self, history: History) -> Readiness:
        config, space, comparison = self.config, self.space, self.comparison(history)
        answers = (
            enough_runs(len(space.runs), config.ready.runs),
            self._committed(),
        )
        return Readiness((*answers, *([can_decide(comparison)] if comparison else [])))

    def recall(self, history: History, goals: tuple[str, ...]) -> None:
        if self.base.config.model:
            self.space.readings, self.space.other_goals = Readings(history.kept(self.config.name)), goals

    def learn(self, request: ProposeRequest) -> Learned | None:
        if unfinished.waiting(self, request)[0]:  # the time goes to what is already paid for
            return None
        learned, self._reading_warnings = learning.in_pass(self, request)
        if learned:
            self.space.forget_findings()
        return learned

    def survey(self) -> Survey:
        found, refuted = self.space.findings, self.audit.with_verdict("harms")
        harms = (Finding(self.audit.harm_of(lesson), 1) for lesson in refuted)
        regressions = len(refuted) + sum(bool(it.fix) for it in self.space.search.next_steps)
        residual = len({run for it in found for run in it.runs})
        return Survey(residual, (*harms, *map(_brief, found[:_FINDINGS])), regressions)

    def standings(self, history: History) -> list[Standing]:
        return [*edit_audit.with_counts(self.audit.standings(history), self.space), *self.space.search.standings]

    def propose(self, request: ProposeRequest) -> Proof | Stop:
        if request.redo:
            return unfinished.go_on(self, request) or proposer.propose(self, request)
        match request.proposer:
            case "audit":
                retirement = retire.propose(self, request)
                return retirement if isinstance(retirement, Proof) else fixes.propose(self, request) or retirement
            case "consolidate":
                return consolidate.propose(self, request)
            case "ablate":
                from hillclimb.agent.ablate import proposer as ablate  # no other pass needs it

                return ablate.propose(self, request)
        if isinstance(retirement := retire.propose(self, request), Proof):
            return retirement
        return unfinished.go_on(self, request) or fixes.propose(self, request) or proposer.propose(self, request)

    def objection(self, change: Change, proposer: str) -> str | None:
        if (path := self.space.covered.guards) in change.files:
            try:
                guards_file.read(path, change.files[path] or b"")
            except InputError as error:
                return str(error)
        return structure.objection(self.space.covered, change, proposer)

    def changes_only_guards(self, change: Change) -> bool:
        return list(change.files) == [self.space.covered.guards]

    def kind_of(self, stored: Proof | Receipt) -> ProposalKind:
        match stored.kind:
            case EditHarness.name:
                return EditHarness(self, typed(stored.results, Results))
            case RetireLesson.name:
                return RetireLesson(self, typed(stored.results, Results))
            case ConsolidateLessons.name:
                return ConsolidateLessons(self, typed(stored.results, Results))
            case name if name in KINDS and name == stored.results.get("kind"):
                return fixes.NoteOrGuard(self, typed(stored.results, Fix))
        raise unknown_kind(stored)

    def questions(self, history: History) -> list[Question]:
        return []

    def prove(
        self, change: Change, history: History, budget: Budget, sharding: Sharding | None = None, *, fresh: bool = False
    ) -> Proof | Stop:
        if stop := self._refused({"The change": change}):
            return stop
        if self.changes_only_guards(change) and not sharding:
            return fixes.replay(self, change)
        comparison = self._eval(history, fresh=fresh) if sharding or self._judge else None
        measured = comparison.measure(change, "all", budget, sharding) if comparison else None
        return proof_of(self._by_person("the patch", change), measured, budget)

    def prove_best(self, changes: dict[str, Change], history: History, budget: Budget, *, fresh: bool) -> Proof | Stop:
        """Of several changes, by name, the one that does best on the exploring tasks."""
        return self._refused(changes) or best_of(
            [self._by_person(*change) for change in changes.items()], self._eval(history, fresh=fresh), budget
        )

    def check_judge(self, history: History, budget: Budget) -> Iterator[Check]:
        texts = [path for path in self._harness_files if path in self.space.harness]
        return controls(self._eval(history), dict(self.base.tree.read_all(texts)), budget)

    def _committed(self) -> Answer:
        config, space = self.config, self.space
        answer = traces_committed(config.traces, len(space.trace_paths), globs.select(self._uncommitted, config.traces))
        if not config.refs or (answer.ok and not space.in_refs.runs):
            return answer
        if found := len(space.in_refs.runs):
            present = ", ".join(ref for ref in config.refs if pins.matching(space.pins, [ref]))
            detail = f"{count(found, 'run')} in {present}" + f", and {answer.detail}" * answer.ok
            return replace(answer, ok=True, detail=detail, fix=None)
        fix = "Add some with `hillclimb import --push`, or fetch the branch that has them."
        return replace(answer, detail=f"No run is committed in {config.sources}", fix=fix)

    def _missing_harness(self) -> list[str]:
        """A wildcard may stand for files yet to come, but a plain name that matches nothing is likely a typo."""
        names = [pattern for pattern in self.config.patterns if globs.root(pattern) == pattern]
        covered = self.space.covered
        known = [name for path in (*self._harness_files, *covered.links) for name in covered.names(path)]
        known += [*self._uncommitted, self.config.lessons or "", self.config.guards or ""]
        place = self.config.place("harness")
        return [f"{place}: there is no {name}. Correct the path." for name in names if not globs.select(known, [name])]

    def _refused(self, changes: dict[str, Change]) -> Stop | None:
        for name, change in changes.items():
            if objection := self.objection(change, "person"):
                return Stop("rejected", f"{name} is refused, and nothing was run. {objection}")
        return None

    def _by_person(self, name: str, change: Change) -> CandidateEdit:
        return CandidateEdit(name, change, edit_type(change, self.base.tree))

    def comparison(self, history: History) -> EvalComparison | None:
        return EvalComparison(self._judge, history) if self._judge else None

    def _eval(self, history: History, *, fresh: bool = False) -> EvalComparison:
        if self._judge:
            return EvalComparison(self._judge, history, fresh=fresh)
        raise InputError(self.config.place(), f"the loop {self.config.name} has no eval", "Add `eval:` to it.")

    @property
    def _cases(self) -> tuple[str, ...]:
        return (*self.config.traces, *(f".hillclimb/{name}" for name in self.config.names))

    @cached_property
    def _uncommitted(self) -> list[str]:
        read = (*self._cases, *self.config.evidence, *self.config.harness, *self.space.reached, configuration.PATH)
        return [path for path in self.base.uncommitted(read) if is_data(path) and "__pycache__" not in path]


def _brief(finding: RunFinding) -> Finding:
    places = (f"{it.run} step {it.step}" if it.step else it.run for it in finding.citations[:5])
    return Finding(f"{finding.summary} {finding.advice}".strip(), len(finding.runs), tuple(places))
