"""AddKeywords: make, judge and check such a proposal."""

from collections.abc import Sequence
from functools import partial

import msgspec

from hillclimb.base import Base
from hillclimb.change import Change
from hillclimb.errors import AbortError, InputError, suggest
from hillclimb.ledger.events import Looked
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Judgement, Proof, Stop, typed
from hillclimb.proof import receipt as receipts
from hillclimb.proof.receipt import Inputs, Receipt
from hillclimb.proof.stats import ALPHA
from hillclimb.proposals.record import Record
from hillclimb.ranker import findings
from hillclimb.ranker.add_keywords import grade, ideas, record
from hillclimb.ranker.add_keywords.grade import criteria_for, earlier_moves, last_spending, spare_precision
from hillclimb.ranker.add_keywords.ideas import search
from hillclimb.ranker.add_keywords.replay import SplitItems, replay
from hillclimb.ranker.add_keywords.results import Idea, Replay, ReplayCriteria
from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.items.traces import canonical
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.types import ChangeFingerprint, Keyword, digest

_MEASURED = ("test", "held_out", "missed", "moved", "peeks", "rows", "buckets")
_BY_HAND = "Edit it yourself, and test the edit with `git diff | hillclimb try --patch -`."


class AddKeywords:
    def __init__(self, base: Base, space: RankerWorkspace, inputs: Inputs) -> None:
        self.base, self.space, self.config, self._inputs = base, space, space.config, inputs

    def mine(self, history: History, barred: Sequence[ChangeFingerprint]) -> Proof | Stop:
        from hillclimb.ranker.mining.mine import mine  # NumPy is slow to import

        split, earlier = self._split(history), earlier_moves(self.config, receipts.merged(self.base.tree))
        miner = partial(
            mine,
            matching=self.space.ranker.matching,
            floor=self.config.min_precision,
            max_keywords=self.config.max_keywords,
            barred=[keyword for fingerprint in barred for keyword in (*fingerprint.keywords, *fingerprint.retired)],
            spare=spare_precision(earlier, self.config.min_precision),
        )
        try:
            idea, mined = search(split, miner)
            if idea is None:
                return Stop(
                    "nothing-found",
                    findings.why_nothing(self.space, mined, any_retired=any(it.retired for it in barred)),
                )
            return self._measure(split, ideas.to_change(self.space, self.base.tree, idea), idea, history)
        except NotUnderstoodError as error:
            cannot = f"hillclimb cannot edit {self.config.path}: {str(error).rstrip('.')}"
            return Stop("nothing-found", f"{findings.survey(self.space).findings[0].summary}. {cannot}. {_BY_HAND}")

    def prove_keywords(self, keywords: Sequence[Keyword], history: History, *, first: bool) -> Proof | Stop:
        spelled = [Keyword(canonical(k.bucket, self.space.buckets), k.phrases, k.field) for k in keywords]
        if (bucket := spelled[0].bucket) not in self.space.buckets:
            return Stop(
                "rejected", f"No person has put an item in the bucket {bucket}. {suggest(bucket, self.space.buckets)}"
            )
        idea = ideas.from_keywords(self.space, list(dict.fromkeys(spelled)), first=first)
        try:
            change = ideas.to_change(self.space, self.base.tree, idea)
        except NotUnderstoodError as error:
            raise InputError(self.config.path, f"hillclimb cannot write this edit: {error}", _BY_HAND) from None
        return self._measure(self._split(history), change, idea, history)

    def prove(self, change: Change, history: History) -> Proof:
        idea = ideas.from_patch(self.space, self.base.tree, change)
        return self._measure(self._split(history), change, idea, history)

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        then, criteria = self._read(receipt)
        now = self._replay(SplitItems(self.space, then.explored_before), change, then.idea, "")
        return grade.contradiction(then, now, criteria)

    def prove_again(self, receipt: Receipt, change: Change | None, history: History) -> Proof | None:
        idea = self._read(receipt)[0].idea
        if idea.is_patch:
            return self.prove(change, history) if change else None
        try:
            change = ideas.to_change(self.space, self.base.tree, idea)
        except NotUnderstoodError:
            return None
        return self._measure(self._split(history), change, idea, history)

    def judge(self, proof: Proof, history: History) -> Judgement:
        name, results = self.config.name, typed(proof.results, Replay)
        key = digest(proof.change.id(name, self.base.tree), self._inputs)
        criteria = criteria_for(self.config, results, receipts.merged(self.base.tree), history.looks_before(name, key))
        decision = grade.decide(results, criteria)
        look = None
        if results.idea.mined:
            alpha = ALPHA if grade.stakes_budget(results, criteria) and decision.grade != "proven" else 0
            look = Looked(
                loop=name,
                decision=key,
                explored=results.explored,
                cases=results.held_out,
                newest=results.newest,
                alpha=alpha,
            )
        fingerprint = (
            None
            if results.idea.is_patch
            else ChangeFingerprint(keywords=tuple(pick.keyword for pick in results.idea.picks))
        )
        title = record.title(results, self.config.catch_all)
        return Judgement(decision, title, msgspec.to_builtins(criteria), look, fingerprint)

    def record(self, receipt: Receipt) -> Record:
        return record.write(*self._read(receipt), receipt.grade)

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        results, criteria = self._read(receipt)
        expected = criteria_for(self.config, results, receipts.merged(self.base.tree), ())
        if msgspec.structs.replace(expected, may_prove=criteria.may_prove) != criteria:
            return Decision(
                "aborted",
                "The receipt's requirements differ from those that the base's configuration and receipts set.",
            )
        return grade.decide(results, criteria)

    def rerun(self, receipt: Receipt, change: Change) -> tuple[bool, str]:
        then = self._read(receipt)[0]
        now = self._replay(SplitItems(self.space, then.explored_before), change, then.idea, "")
        differing = [name for name in _MEASURED if getattr(then, name) != getattr(now, name)]
        if not differing and not ideas.vouching_holds(self.space, then.idea):
            differing = ["people's reasons"]
        return (
            not differing,
            f"the replay differs from the receipt in: {', '.join(differing)}"
            if differing
            else "the replay gives the same counts",
        )

    def _split(self, history: History) -> SplitItems:
        return SplitItems(self.space, history.explored(self.config.name))

    def _measure(self, split: SplitItems, change: Change, idea: Idea, history: History) -> Proof:
        spent = last_spending(history.of(Looked, self.config.name))
        results = self._replay(split, change, idea, spent.newest if spent else "")
        return Proof(change, "miner" if idea.mined else "person", msgspec.to_builtins(results))

    def _replay(self, split: SplitItems, change: Change, idea: Idea, spent_on: str) -> Replay:
        source = change.files.get(self.config.path)
        if source is None:
            raise AbortError(f"The change deletes the ranker, {self.config.path}. Edit it instead.")
        return replay(split, self.space.version(source), idea, spent_on=spent_on)

    def _read(self, receipt: Receipt) -> tuple[Replay, ReplayCriteria]:
        return typed(receipt.results, Replay), typed(receipt.criteria, ReplayCriteria)
