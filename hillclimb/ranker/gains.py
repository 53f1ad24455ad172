"""The ranker loop's side of a pass, for proposals that put keywords in."""

from collections.abc import Sequence
from functools import partial

import msgspec

from hillclimb.base import Base
from hillclimb.errors import AbortError, InputError, suggest
from hillclimb.harness.change import Change
from hillclimb.harness.ranker_file import NotUnderstoodError
from hillclimb.ledger.events import Looked
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Judgement, Proof, Stop, typed
from hillclimb.proof import receipt as receipts
from hillclimb.proof.receipt import Inputs, Receipt
from hillclimb.proof.stats import ALPHA
from hillclimb.publish.record import Record
from hillclimb.ranker import findings, grade, ideas, record
from hillclimb.ranker.board import Board
from hillclimb.ranker.replay import replay
from hillclimb.ranker.results import Idea, Replay, Standard
from hillclimb.ranker.search import search
from hillclimb.ranker.standard import earlier_moves, last_spending, set_standard, spare_precision
from hillclimb.ranker.workspace import Workspace
from hillclimb.traces.buckets import canonical
from hillclimb.types import Gist, Keyword, digest

_MEASURED = ("test", "held_out", "missed", "moved", "peeks", "rows", "buckets")
_BY_HAND = "Edit it yourself, and prove the edit with `hillclimb try --patch`."


class Gains:
    def __init__(self, base: Base, space: Workspace, inputs: Inputs) -> None:
        self.base, self.space, self.config, self._inputs = base, space, space.config, inputs

    def mine(self, history: History, barred: Sequence[Gist]) -> Proof | Stop:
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
                return Stop(
                    "nothing-found",
                    findings.why_nothing(self.space, mined, any_retired=any(it.retired for it in barred)),
                )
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

    def prove(self, change: Change, history: History) -> Proof:
        idea = ideas.from_patch(self.space, self.base.tree, change)
        return self._measure(self._board(history), change, idea, history)

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        then, standard = self._read(receipt)
        now = self._replay(Board(self.space, then.explored_before), change, then.idea, "")
        return grade.contradiction(then, now, standard)

    def prove_again(self, receipt: Receipt, change: Change | None, history: History) -> Proof | None:
        idea = self._read(receipt)[0].idea
        if idea.is_patch:
            return self.prove(change, history) if change else None
        try:
            change = ideas.to_change(self.space, self.base.tree, idea)
        except NotUnderstoodError:
            return None
        return self._measure(self._board(history), change, idea, history)

    def judge(self, proof: Proof, history: History) -> Judgement:
        name, results = self.config.name, typed(proof.results, Replay)
        key = digest(proof.change.id(name, self.base.tree), self._inputs)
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
        return record.write(*self._read(receipt), receipt.grade)

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        results, standard = self._read(receipt)
        expected = set_standard(self.config, results, receipts.merged(self.base.tree), ())
        if msgspec.structs.replace(expected, may_prove=standard.may_prove) != standard:
            return Decision("aborted", "Its standard is not the one that the base's configuration and receipts set.")
        return grade.decide(results, standard)

    def rerun(self, receipt: Receipt, change: Change) -> tuple[bool, str]:
        then = self._read(receipt)[0]
        now = self._replay(Board(self.space, then.explored_before), change, then.idea, "")
        differing = [name for name in _MEASURED if getattr(then, name) != getattr(now, name)]
        if not differing and not ideas.vouching_holds(self.space, then.idea):
            differing = ["people's reasons"]
        return (
            not differing,
            f"the replay gives other {', '.join(differing)}" if differing else "the replay gives the same counts",
        )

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
