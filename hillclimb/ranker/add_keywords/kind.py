"""AddKeywords: make, judge and check such a proposal."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, ClassVar

import msgspec
from msgspec.structs import replace

from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.errors import AbortError, InputError, suggest
from hillclimb.ledger.events import Declined, Explored, Looked
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Judgement, Part, Proof, ProposeRequest, Stop, typed
from hillclimb.proof import receipt as receipts
from hillclimb.proof.receipt import Receipt
from hillclimb.proof.stats import ALPHA
from hillclimb.proposals.record import Record
from hillclimb.ranker import findings
from hillclimb.ranker.add_keywords import grade, ideas, questions, record, trial
from hillclimb.ranker.add_keywords.counting import WHOLE_SIDE, Counting, Moves
from hillclimb.ranker.add_keywords.grade import criteria_for, last_spending
from hillclimb.ranker.add_keywords.replay import replay
from hillclimb.ranker.add_keywords.results import Idea, Replay, ReplayCriteria
from hillclimb.ranker.add_keywords.search import search
from hillclimb.ranker.add_keywords.split import SplitItems
from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.items.traces import canonical
from hillclimb.types import ChangeFingerprint, Keyword, Question, digest
from hillclimb.version import __version__

if TYPE_CHECKING:
    from hillclimb.ranker.loop import RankerLoop

_MEASURED = ("test", "held_out", "missed", "moved", "peeks", "rows", "buckets", "sample")


def propose(loop: "RankerLoop", request: ProposeRequest, audit_asks: Sequence[Question]) -> Proof | Stop:
    """Mine keywords on the exploring side, let the held-out side choose among them, and replay the result."""
    criteria = criteria_for(loop.config, None, receipts.merged(loop.base.tree), ())
    split, idea, mined, _, search_asks = search(loop.space, request.history, request.barred, criteria)
    asked = (*audit_asks, *search_asks)
    if idea is None:
        any_retired = any(it.retired for it in request.barred)
        present = {placed.keyword for placed in loop.space.editor.keywords()}
        declined = [k for it in request.history.of(Declined, loop.config.name) for k in it.fingerprint.keywords]
        skipped = [keyword for keyword in dict.fromkeys(declined) if keyword not in present]
        reason = findings.why_nothing(loop.space, mined, search_asks, skipped, any_retired=any_retired)
        return Stop(
            "nothing-found", (mined.unwritten and trial.to_paste(split, mined.unwritten)) or reason, questions=asked
        )
    try:
        change = ideas.to_change(loop.space, loop.base.tree, idea)
    except NotUnderstoodError as error:
        cannot = f"hillclimb cannot edit {loop.config.path}: {str(error).rstrip('.')}. {trial.BY_HAND}"
        return Stop("nothing-found", trial.to_paste(split, idea.picks) or cannot, questions=asked)
    results, _ = _measure(loop, split, change, idea, request.history)
    passes = grade.decide(results, criteria).grade in ("proven", *["replayed"] * (loop.config.require != "proven"))
    return _proof(change, results if passes else replace(results, questions=asked))


def prove_keywords(loop: "RankerLoop", keywords: Sequence[Keyword], history: History, *, first: bool) -> Proof | Stop:
    spelled = [replace(k, bucket=canonical(k.bucket, loop.space.buckets)) for k in keywords]
    if (bucket := spelled[0].bucket) not in loop.space.buckets:
        return Stop(
            "rejected", f"No person has put an item in the bucket {bucket}. {suggest(bucket, loop.space.buckets)}"
        )
    idea = ideas.from_keywords(loop.space, list(dict.fromkeys(spelled)), first=first)
    try:
        change = ideas.to_change(loop.space, loop.base.tree, idea)
    except NotUnderstoodError as error:
        loop.space.replay(loop.space.ranker)  # if the classifier is broken as it stands, its own error says more
        raise InputError(loop.config.path, f"hillclimb cannot write this edit: {error}", trial.BY_HAND) from None
    return _prove(loop, change, idea, history)


def prove_patch(loop: "RankerLoop", change: Change, history: History) -> Proof:
    idea = ideas.from_patch(loop.space, loop.base.tree, change)
    return _prove(loop, change, idea, history)


class AddKeywords:
    name: ClassVar[str] = "keywords"

    def __init__(self, loop: "RankerLoop", results: Replay) -> None:
        self.loop, self.base, self.space, self.config = loop, loop.base, loop.space, loop.config
        self.results = results

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        then, criteria = self.results, typed(receipt.criteria, ReplayCriteria)
        now, _ = _replay(self.loop, _split(self.loop, then.explored_before, then.idea), change, then.idea, "")
        return grade.contradiction(then, now, criteria)

    def prove_again(self, receipt: Receipt, change: Change | None, history: History, budget: Budget) -> Proof | None:
        idea = self.results.idea
        if idea.is_patch:
            return prove_patch(self.loop, change, history) if change else None
        try:
            change = ideas.to_change(self.space, self.base.tree, idea, receipt.id if receipt.revision else None)
        except NotUnderstoodError:
            return None
        return _prove(self.loop, change, idea, history)

    def parts(self, change: Change) -> list[Part]:
        idea = self.results.idea
        keywords = self.results.added if idea.is_patch else [pick.keyword for pick in idea.picks]
        return [Part(it.label, ChangeFingerprint(keywords=(it,))) for it in keywords]

    def without(
        self, labels: Collection[str], receipt: Receipt, change: Change, history: History, budget: Budget
    ) -> Proof | Stop | None:
        idea = self.results.idea
        try:
            if idea.is_patch:
                editor, dropped = (
                    self.space.changed(change.files).editor,
                    {it for it in self.results.added if it.label in labels},
                )
                source = editor.remove([n for n, it in enumerate(editor.keywords()) if it.keyword in dropped])
                return (
                    prove_patch(self.loop, Change(change.files | {self.config.path: source}), history)
                    if change.files
                    else None
                )
            picks = tuple(pick for pick in idea.picks if pick.keyword.label not in labels)
            shortlist = idea.shortlist and replace(idea.shortlist, is_whole=False)
            idea = replace(idea, picks=picks, shortlist=shortlist, is_revised=True)
            return _prove(self.loop, ideas.to_change(self.space, self.base.tree, idea, receipt.id), idea, history)
        except NotUnderstoodError as error:
            return Stop("held", f"hillclimb cannot edit {self.config.path}: {error}.")

    def judge(self, change: Change, history: History) -> Judgement:
        name, results = self.config.name, self.results
        key = digest(change.id(name, self.base.tree), self.loop.inputs)
        criteria = criteria_for(self.config, results, receipts.merged(self.base.tree), history.looks_before(name, key))
        decision = grade.decide(results, criteria)
        look = None
        if results.idea.mined:
            # Testing the same list again gives the same answer. Testing it without its unlucky keywords would not.
            shortlist = results.idea.shortlist if decision.grade or results.idea.from_leads else None
            alpha = ALPHA if grade.stakes_budget(results, criteria) and decision.grade != "proven" else 0
            look = Looked(
                loop=name,
                decision=key,
                explored=results.explored,
                cases=results.held_out,
                newest=results.newest,
                alpha=alpha,
                dropped=tuple(it.keyword for it in shortlist.dropped) if shortlist else (),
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
        if replace(expected, may_prove=criteria.may_prove) != criteria:
            return Decision(
                "aborted",
                "The receipt's requirements differ from those that the base's configuration and receipts set.",
            )
        return grade.decide(results, criteria)

    def rerun(self, receipt: Receipt, change: Change, budget: Budget) -> tuple[bool, str]:
        then, loop = self.results, self.loop.by_method(self.results.method)
        now, _ = _replay(loop, _split(loop, then.explored_before, then.idea), change, then.idea, "")
        if receipt.hillclimb != __version__:  # which examples are quoted, and how, is wording
            then, now = (
                replace(it, rows=tuple(replace(row, right=(), wrong=()) for row in it.rows)) for it in (then, now)
            )
        differing = [name for name in _MEASURED if getattr(then, name) != getattr(now, name)]
        if not differing and not ideas.vouching_holds(loop.space, then.idea):
            differing = ["people's reasons"]
        return (
            not differing,
            f"the replay differs from the receipt in: {', '.join(differing)}"
            if differing
            else "the replay gives the same counts",
        )


def _split(loop: "RankerLoop", explored: Explored, idea: Idea) -> SplitItems:
    split = SplitItems(loop.space, explored)
    return split.for_sample() if idea.from_leads else split


def _prove(loop: "RankerLoop", change: Change, idea: Idea, history: History) -> Proof:
    """Test a given change: with its unjudged moves counted as wrong, or if it fails so, on a sample of its moves."""
    idea = replace(idea, sample_through=None)
    split = _split(loop, history.explored(loop.config.name), idea)
    results, moves = _measure(loop, split, change, idea, history)
    criteria = criteria_for(loop.config, None, receipts.merged(loop.base.tree), ())
    if results.peeks or not results.unjudged or grade.decide(results, criteria).grade:
        return _proof(change, results)
    through, drawn = Counting(split, results.test).draw(n for positions in moves.values() for n in positions)
    through = through or (WHOLE_SIDE if results.test == "held-out" else None)
    if drawn or not through or (idea.mined and split.shortfall):
        return _proof(change, replace(results, questions=questions.on_sample(split, moves, drawn)))
    return _proof(change, _measure(loop, split, change, replace(idea, sample_through=through), history)[0])


def _proof(change: Change, results: Replay) -> Proof:
    return Proof(
        change, "miner" if results.idea.mined else "person", msgspec.to_builtins(results), kind=AddKeywords.name
    )


def _measure(
    loop: "RankerLoop", split: SplitItems, change: Change, idea: Idea, history: History
) -> tuple[Replay, Moves]:
    spent = last_spending(history.of(Looked, loop.config.name))
    return _replay(loop, split, change, idea, spent.newest if spent else "")


def _replay(loop: "RankerLoop", split: SplitItems, change: Change, idea: Idea, spent_on: str) -> tuple[Replay, Moves]:
    if deleted := [path for path, source in change.files.items() if source is None]:
        raise AbortError(f"The change deletes the ranker, {deleted[0]}. Edit it instead.")
    return replay(split, loop.space.changed(change.files), idea, spent_on=spent_on)
