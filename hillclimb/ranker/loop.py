"""The ranker loop, behind the protocol that a pass drives."""

from collections.abc import Sequence
from functools import cached_property, partial

import msgspec

from hillclimb import config as configuration
from hillclimb import globs
from hillclimb.base import Base
from hillclimb.config import RankerConfig
from hillclimb.errors import AbortError, InputError, suggest
from hillclimb.gates.readiness import Readiness, unread
from hillclimb.harness.change import Change
from hillclimb.harness.function.imports import local_imports
from hillclimb.harness.ranker_file import NotUnderstoodError
from hillclimb.ledger.events import Looked
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Errand, Judgement, Proof, Stop, Survey, typed
from hillclimb.proof import receipt as receipts
from hillclimb.proof.receipt import Inputs, Receipt
from hillclimb.proof.stats import ALPHA
from hillclimb.publish.record import Record
from hillclimb.purse import Purse
from hillclimb.ranker import findings, grade, ideas, record
from hillclimb.ranker.audit import Upkeep, is_upkeep
from hillclimb.ranker.board import Board
from hillclimb.ranker.readiness import readiness
from hillclimb.ranker.replay import replay
from hillclimb.ranker.results import Idea, Replay, Standard
from hillclimb.ranker.search import search
from hillclimb.ranker.standard import earlier_moves, last_spending, set_standard, spare_precision
from hillclimb.ranker.workspace import Workspace
from hillclimb.services.files import is_data
from hillclimb.traces import verdicts
from hillclimb.traces.buckets import canonical
from hillclimb.types import Gist, Keyword, Spend, Standing, digest

_MEASURED = ("test", "held_out", "missed", "moved", "peeks", "rows", "buckets")
_BY_HAND = "Edit it yourself, and prove the edit with `hillclimb try --patch`."
_NO_ABLATION = "A ranker has no eval to ablate with. `hillclimb audit` holds each keyword against people's verdicts."


class RankerLoop:
    appetite = proof_appetite = Spend()

    def __init__(self, base: Base, config: RankerConfig) -> None:
        self.base, self.config = base, config
        self.space = Workspace(config, base.tree)
        self.upkeep = Upkeep(base, self.space)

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
        regressions = self.upkeep.regressions() if self.config.audit else ()
        return Survey(survey.residual, (*regressions, *survey.findings), len(regressions))

    def standings(self, history: History) -> list[Standing]:
        return self.upkeep.standings()

    def propose(self, errand: Errand) -> Proof | Stop:
        match errand.proposer:
            case "audit":
                return self.upkeep.audit(errand.barred)
            case "consolidate":
                return self.upkeep.consolidate(errand.barred)
            case "ablate":
                return Stop("nothing-found", _NO_ABLATION)
        if self.config.audit and isinstance(retirement := self.upkeep.audit(errand.barred), Proof):
            return retirement
        return self._mine(errand.history, errand.barred)

    def _mine(self, history: History, barred: Sequence[Gist]) -> Proof | Stop:
        from hillclimb.ranker.mining import mine  # NumPy is slow to import

        board, earlier = self._board(history), earlier_moves(self.config, receipts.merged(self.base.tree))
        miner = partial(
            mine,
            matching=self.space.ranker.matching,
            floor=self.config.min_precision,
            max_keywords=self.config.max_keywords,
            barred=[keyword for gist in barred for keyword in (*gist.keywords, *gist.retired)],
            spare=spare_precision(earlier, self.config.min_precision),
        )
        try:
            idea, mined = search(board, miner)
            if idea is None:
                return Stop("nothing-found", findings.why_nothing(self.space, mined))
            return self._measure(board, ideas.to_change(self.space, self.base.tree, idea), idea, history)
        except NotUnderstoodError as error:
            cannot = f"hillclimb cannot edit {self.config.path}: {str(error).rstrip('.')}"
            return Stop("nothing-found", f"{findings.survey(self.space).findings[0].summary}. {cannot}. {_BY_HAND}")

    def prove_keywords(self, keywords: Sequence[Keyword], history: History, *, first: bool) -> Proof | Stop:
        spelled = [Keyword(canonical(k.bucket, self.space.buckets), k.phrases, k.field) for k in keywords]
        if (bucket := spelled[0].bucket) not in self.space.buckets:
            return Stop("rejected", f"No verdict names the bucket {bucket}. {suggest(bucket, self.space.buckets)}")
        idea = ideas.from_keywords(self.space, list(dict.fromkeys(spelled)), first=first)
        try:
            change = ideas.to_change(self.space, self.base.tree, idea)
        except NotUnderstoodError as error:
            raise InputError(self.config.path, f"hillclimb cannot write this edit: {error}", _BY_HAND) from None
        return self._measure(self._board(history), change, idea, history)

    def prove(self, change: Change, history: History, purse: Purse) -> Proof:
        return self._measure(
            self._board(history), change, ideas.from_patch(self.space, self.base.tree, change), history
        )

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        if is_upkeep(receipt.results):
            return self.upkeep.contradiction(receipt)
        then, standard = self._read(receipt)
        now = self._replay(Board(self.space, then.explored_before), change, then.idea, "")
        return grade.contradiction(then, now, standard)

    def prove_again(self, receipt: Receipt, change: Change | None, history: History, purse: Purse) -> Proof | None:
        if is_upkeep(receipt.results):
            return self.upkeep.prove_again(receipt)
        idea = self._read(receipt)[0].idea
        if idea.is_patch:
            return self.prove(change, history, purse) if change else None
        try:
            change = ideas.to_change(self.space, self.base.tree, idea)
        except NotUnderstoodError:
            return None
        return self._measure(self._board(history), change, idea, history)

    def judge(self, proof: Proof, history: History) -> Judgement:
        if is_upkeep(proof.results):
            return self.upkeep.judge(proof.results, proof.change)
        name, results = self.config.name, typed(proof.results, Replay)
        key = digest(proof.change.id(name, self.base.tree), self.inputs)
        standard = set_standard(self.config, results, receipts.merged(self.base.tree), history.looks_before(name, key))
        decision = grade.decide(results, standard)
        look = None
        if results.idea.mined:
            alpha = ALPHA if grade.stakes_budget(results, standard) and decision.grade != "proven" else 0
            look = Looked(
                loop=name,
                decision=key,
                explored=results.explored,
                cases=results.held_out,
                newest=results.newest,
                alpha=alpha,
            )
        gist = None if results.idea.is_patch else Gist(keywords=tuple(pick.keyword for pick in results.idea.picks))
        title = record.title(results, self.config.catch_all)
        return Judgement(decision, title, msgspec.to_builtins(standard), look, gist)

    def record(self, receipt: Receipt) -> Record:
        if is_upkeep(receipt.results):
            return self.upkeep.record(receipt)
        return record.write(*self._read(receipt), receipt.grade)

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        if is_upkeep(receipt.results):
            return self.upkeep.recheck(receipt, change)
        results, standard = self._read(receipt)
        expected = set_standard(self.config, results, receipts.merged(self.base.tree), ())
        if msgspec.structs.replace(expected, may_prove=standard.may_prove) != standard:
            return Decision("aborted", "Its standard is not the one that the base's configuration and receipts set.")
        return grade.decide(results, standard)

    def rerun(self, receipt: Receipt, change: Change, purse: Purse) -> tuple[bool, str]:
        if is_upkeep(receipt.results):
            return self.upkeep.rerun(receipt)
        then = self._read(receipt)[0]
        now = self._replay(Board(self.space, then.explored_before), change, then.idea, "")
        differing = [name for name in _MEASURED if getattr(then, name) != getattr(now, name)]
        if not differing and not ideas.vouching_holds(self.space, then.idea):
            differing = ["people's reasons"]
        return (
            not differing,
            f"the replay gives other {', '.join(differing)}" if differing else "the replay gives the same counts",
        )

    @cached_property
    def _uncommitted(self) -> list[str]:
        config = self.config
        read = (*config.traces, verdicts.folder(config.name), *config.harness, configuration.PATH)
        return [path for path in self.base.uncommitted(read) if is_data(path)]

    def _board(self, history: History) -> Board:
        return Board(self.space, history.explored(self.config.name))

    def _measure(self, board: Board, change: Change, idea: Idea, history: History) -> Proof:
        spent = last_spending(history.of(Looked, self.config.name))
        results = self._replay(board, change, idea, spent.newest if spent else "")
        return Proof(change, "miner" if idea.mined else "person", msgspec.to_builtins(results))

    def _replay(self, board: Board, change: Change, idea: Idea, spent_on: str) -> Replay:
        source = change.files.get(self.config.path)
        if source is None:
            raise AbortError(f"The change deletes the ranker, {self.config.path}. Edit it instead.")
        return replay(board, self.space.version(source), idea, spent_on=spent_on)

    def _read(self, receipt: Receipt) -> tuple[Replay, Standard]:
        return typed(receipt.results, Replay), typed(receipt.standard, Standard)
