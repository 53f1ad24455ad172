"""AddKeywords: make, judge and check such a proposal."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import msgspec

from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.errors import AbortError, InputError, suggest
from hillclimb.ledger.events import Looked
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Judgement, Proof, ProposeRequest, Stop, typed
from hillclimb.proof import receipt as receipts
from hillclimb.proof.receipt import Receipt
from hillclimb.proof.stats import ALPHA
from hillclimb.proposals.record import Record
from hillclimb.ranker import findings
from hillclimb.ranker.add_keywords import grade, ideas, record
from hillclimb.ranker.add_keywords.grade import criteria_for, earlier_moves, last_spending, spare_precision
from hillclimb.ranker.add_keywords.ideas import search
from hillclimb.ranker.add_keywords.replay import replay
from hillclimb.ranker.add_keywords.results import Idea, Replay, ReplayCriteria
from hillclimb.ranker.add_keywords.split import SplitItems
from hillclimb.ranker.formats.base import NotUnderstoodError, matching_of
from hillclimb.ranker.items.traces import canonical
from hillclimb.types import ChangeFingerprint, Keyword, digest

if TYPE_CHECKING:
    from hillclimb.ranker.loop import RankerLoop

_MEASURED = ("test", "held_out", "missed", "moved", "peeks", "rows", "buckets")
_BY_HAND = "Edit it yourself, and test the edit with `git diff | hillclimb try --patch -`."


def propose(loop: "RankerLoop", request: ProposeRequest) -> Proof | Stop:
    """Mine keywords on the exploring side, and replay them on both."""
    from hillclimb.ranker.mining.mine import mine  # NumPy is slow to import

    history, barred = request.history, request.barred
    split, earlier = _split(loop, history), earlier_moves(loop.config, receipts.merged(loop.base.tree))
    miner = partial(
        mine,
        matching=matching_of(loop.space.ranker),
        floor=loop.config.min_precision,
        max_keywords=loop.config.max_keywords,
        barred=[keyword for fingerprint in barred for keyword in (*fingerprint.keywords, *fingerprint.retired)],
        spare=spare_precision(earlier, loop.config.min_precision),
    )
    try:
        idea, mined = search(split, miner)
        if idea is None:
            return Stop(
                "nothing-found",
                findings.why_nothing(loop.space, mined, any_retired=any(it.retired for it in barred)),
            )
        return _measure(loop, split, ideas.to_change(loop.space, loop.base.tree, idea), idea, history)
    except NotUnderstoodError as error:
        cannot = f"hillclimb cannot edit {loop.config.path}: {str(error).rstrip('.')}"
        return Stop("nothing-found", f"{findings.survey(loop.space).findings[0].summary}. {cannot}. {_BY_HAND}")


def prove_keywords(loop: "RankerLoop", keywords: Sequence[Keyword], history: History, *, first: bool) -> Proof | Stop:
    spelled = [Keyword(canonical(k.bucket, loop.space.buckets), k.phrases, k.field) for k in keywords]
    if (bucket := spelled[0].bucket) not in loop.space.buckets:
        return Stop(
            "rejected", f"No person has put an item in the bucket {bucket}. {suggest(bucket, loop.space.buckets)}"
        )
    idea = ideas.from_keywords(loop.space, list(dict.fromkeys(spelled)), first=first)
    try:
        change = ideas.to_change(loop.space, loop.base.tree, idea)
    except NotUnderstoodError as error:
        raise InputError(loop.config.path, f"hillclimb cannot write this edit: {error}", _BY_HAND) from None
    return _measure(loop, _split(loop, history), change, idea, history)


def prove_patch(loop: "RankerLoop", change: Change, history: History) -> Proof:
    idea = ideas.from_patch(loop.space, loop.base.tree, change)
    return _measure(loop, _split(loop, history), change, idea, history)


class AddKeywords:
    name: ClassVar[str] = "keywords"

    def __init__(self, loop: "RankerLoop", results: Replay) -> None:
        self.loop, self.base, self.space, self.config = loop, loop.base, loop.space, loop.config
        self.results = results

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        then, criteria = self.results, typed(receipt.criteria, ReplayCriteria)
        now = _replay(self.loop, SplitItems(self.space, then.explored_before), change, then.idea, "")
        return grade.contradiction(then, now, criteria)

    def prove_again(self, receipt: Receipt, change: Change | None, history: History, budget: Budget) -> Proof | None:
        idea = self.results.idea
        if idea.is_patch:
            return prove_patch(self.loop, change, history) if change else None
        try:
            change = ideas.to_change(self.space, self.base.tree, idea)
        except NotUnderstoodError:
            return None
        return _measure(self.loop, _split(self.loop, history), change, idea, history)

    def judge(self, change: Change, history: History) -> Judgement:
        name, results = self.config.name, self.results
        key = digest(change.id(name, self.base.tree), self.loop.inputs)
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
        return record.write(self.results, typed(receipt.criteria, ReplayCriteria), receipt.grade)

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        results, criteria = self.results, typed(receipt.criteria, ReplayCriteria)
        expected = criteria_for(self.config, results, receipts.merged(self.base.tree), ())
        if msgspec.structs.replace(expected, may_prove=criteria.may_prove) != criteria:
            return Decision(
                "aborted",
                "The receipt's requirements differ from those that the base's configuration and receipts set.",
            )
        return grade.decide(results, criteria)

    def rerun(self, receipt: Receipt, change: Change, budget: Budget) -> tuple[bool, str]:
        then = self.results
        now = _replay(self.loop, SplitItems(self.space, then.explored_before), change, then.idea, "")
        differing = [name for name in _MEASURED if getattr(then, name) != getattr(now, name)]
        if not differing and not ideas.vouching_holds(self.space, then.idea):
            differing = ["people's reasons"]
        return (
            not differing,
            f"the replay differs from the receipt in: {', '.join(differing)}"
            if differing
            else "the replay gives the same counts",
        )


def _split(loop: "RankerLoop", history: History) -> SplitItems:
    return SplitItems(loop.space, history.explored(loop.config.name))


def _measure(loop: "RankerLoop", split: SplitItems, change: Change, idea: Idea, history: History) -> Proof:
    spent = last_spending(history.of(Looked, loop.config.name))
    results = _replay(loop, split, change, idea, spent.newest if spent else "")
    return Proof(change, "miner" if idea.mined else "person", msgspec.to_builtins(results), kind=AddKeywords.name)


def _replay(loop: "RankerLoop", split: SplitItems, change: Change, idea: Idea, spent_on: str) -> Replay:
    source = change.files.get(loop.config.path)
    if source is None:
        raise AbortError(f"The change deletes the ranker, {loop.config.path}. Edit it instead.")
    return replay(split, loop.space.version(source), idea, spent_on=spent_on)
