"""EditHarness: judge and check such a proposal."""

import secrets
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, ClassVar

import msgspec
from msgspec.structs import replace

from hillclimb.agent.edit import pieces, record
from hillclimb.agent.edit.flags import flagged
from hillclimb.agent.eval import families, grade, sensitivity, wording
from hillclimb.agent.eval.compare import EvalComparison
from hillclimb.agent.eval.runner import UNCHANGED, EvalRunner
from hillclimb.agent.eval.unmeasured import NothingPassedError
from hillclimb.agent.results import CandidateEdit, EvalCriteria, Measured, Results, Test, edit_type
from hillclimb.agent.runs import transcript
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.errors import AbortError, InputError
from hillclimb.ledger.events import Explored, Looked
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Judgement, Part, Proof, Stop, typed
from hillclimb.proof.paired import LOOKS
from hillclimb.proof.paired.scores import Conclusion, EvalPlan, is_identical
from hillclimb.proof.receipt import Receipt
from hillclimb.proof.split import stable_hash
from hillclimb.proposals.record import Record
from hillclimb.text.escape import one_line
from hillclimb.types import digest

if TYPE_CHECKING:
    from hillclimb.agent.loop import AgentLoop

_NO_EVAL = "The loop has no eval, so nothing has tested this change. Add `eval:` to have changes proved."
_DECIDED = "This result is from an earlier test: the same change is not tested twice, unless `try` has --fresh."


class EditHarness:
    name: ClassVar[str] = "edit"

    def __init__(self, loop: "AgentLoop", results: Results) -> None:
        self.loop, self.space, self.tree, self.results = loop, loop.space, loop.base.tree, results
        self.comparison = loop.comparison(History(()))  # a receipt is checked with no ledger

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        return None if self._evidence_holds() else "the runs that it quotes are gone from the traces"

    def prove_again(
        self, receipt: Receipt, change: Change | None, history: History, budget: Budget
    ) -> Proof | Stop | None:
        if change is None or self._misfit(change) or self.loop.objection(change, receipt.proposer):
            return None
        comparison, then = self.loop.comparison(history), self.results
        measured = (
            comparison.measure(change, self._test_again(comparison), budget, claim=then.claim) if comparison else None
        )
        found = proof_of(CandidateEdit("", change, then.kind, receipt.proposer), measured, budget, then, kind=self.name)
        writing = replace(receipt.spent, eval_runs=0)  # what the edit cost when it was written
        return replace(found, spent=found.spent + writing) if isinstance(found, Proof) else found

    def parts(self, change: Change) -> list[Part]:
        labels = pieces.labels(change, self.tree)
        return [Part(it, pieces.only(change, self.tree, it).fingerprint(self.tree)) for it in labels]

    def without(
        self, labels: Collection[str], receipt: Receipt, change: Change, history: History, budget: Budget
    ) -> Proof | Stop | None:
        rest = pieces.without(change, self.tree, labels)
        if objection := self.loop.objection(rest, receipt.proposer):
            return Stop("held", f"The rest would be refused. {objection}")
        results = replace(self.results, kind=edit_type(rest, self.tree))
        return type(self)(self.loop, results).prove_again(receipt, rest, history, budget) if rest.files else None

    def judge(self, change: Change, history: History) -> Judgement:
        self._check(change)
        comparison, results, measured = self.loop.comparison(history), self.results, self.results.eval
        kind, shown = (
            edit_type(change, self.tree),
            Explored(hashes=results.rationale.shown if results.rationale else ()),
        )
        look = Looked(loop=self.space.config.name, decision=digest(change), explored=shown, change_kind=kind)
        if comparison is None or measured is None:
            criteria, conclusion, decision = self._criteria(None), None, self._untested()
        else:
            if not comparison.is_current(change, results.claim, measured):
                raise AbortError("The results are from an older version of hillclimb. Run the test again.")
            test_plan = comparison.test_plan_of(change, results.claim, measured)
            criteria, conclusion = self._criteria(test_plan), grade.conclude(measured, test_plan)
            decision = grade.decide(conclusion, criteria, results.claim)
            key = f"{comparison.key(change, results.claim)}-{measured.attempt}"
            sentences = (
                self._what_was_tried(change),
                decision.reason,
                wording.IDENTICAL if self._may_be_unread(conclusion) else "",
                _DECIDED if any(it.decision == key for it in comparison.history.of(Looked, comparison.loop)) else "",
                wording.stale(criteria.measured_on) if criteria.measured_on else "",
            )
            decision = replace(decision, reason=" ".join(filter(None, sentences)))
            explored = set(comparison.judge.tasks) - comparison.held_out() if measured.test != "all" else set()
            staked = test_plan.tasks[: test_plan.provable]
            look = replace(
                look,
                decision=key,
                explored=shown | Explored(hashes=tuple(map(stable_hash, explored))),
                cases=len(staked),
                tasks=tuple(sorted(map(stable_hash, staked))),
                alpha=0 if decision.grade == "proven" else test_plan.alpha,
                outcome="inconclusive" if decision.grade == "unproven" else decision.outcome,
                results=msgspec.to_builtins(measured),
                fingerprint=change.fingerprint(self.tree),
            )
        criteria = flagged(criteria, change, self.space, self.tree)
        return Judgement(
            decision, record.title(kind, results, criteria, conclusion), msgspec.to_builtins(criteria), look
        )

    def record(self, receipt: Receipt) -> Record:
        return record.write(self.results, typed(receipt.criteria, EvalCriteria), receipt.grade, receipt.spent)

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        self._check(change)
        criteria, measured = typed(receipt.criteria, EvalCriteria), self.results.eval
        expected = self._criteria(self._expected_plan(change, criteria.test_plan))
        # What gets flagged may differ between versions, and decides nothing.
        unflagged = replace(criteria, flags=(), loosened=(), unfound=())
        if bool(self.comparison) != bool(criteria.test_plan) or unflagged != expected:
            return Decision(
                "aborted", "The receipt's requirements differ from those that the base's configuration and tasks set."
            )
        if measured is None or criteria.test_plan is None:
            return self._untested()
        return grade.decide(grade.conclude(measured, criteria.test_plan), criteria, self.results.claim)

    def rerun(self, receipt: Receipt, change: Change, budget: Budget) -> tuple[bool, str]:
        try:
            return self._rerun(receipt, change, budget)
        except NothingPassedError as error:
            return False, str(error)

    def _rerun(self, receipt: Receipt, change: Change, budget: Budget) -> tuple[bool, str]:
        criteria, measured, claim = typed(receipt.criteria, EvalCriteria), self.results.eval, self.results.claim
        if self.comparison is None or measured is None or criteria.test_plan is None:
            return True, "there is no eval to run, and the receipt claims no measurement"
        if budget.left.eval_runs < criteria.test_plan.max_runs:
            raise InputError("monthly.eval_runs", "too few runs are left this month for a rerun", "Wait, or raise it.")
        then, test_plan = grade.conclude(measured, criteria.test_plan).estimate, criteria.test_plan
        if claim == "no-loss":
            runner = EvalRunner(self.comparison.judge, budget, secrets.token_hex(), doing="rerunning")
            control = self.comparison.control(runner, budget.left.eval_runs, [it.task for it in measured.control[::-1]])
            runner.cache.clear()
            if isinstance(control, Stop):
                return False, control.reason
            test_plan = replace(test_plan, max_runs=min(test_plan.max_runs, budget.left.eval_runs))
        now, _ = self.comparison.afresh(UNCHANGED, change, test_plan, budget, doing="rerunning")
        if now.grade:
            return True, f"it passes again. {grade.summary(now)}"
        # A true claim does not pass every time, so one inside the receipt's interval stands.
        least = then.low if then else 1
        is_saving = receipt.claim == "saving"
        least = (
            least if claim == "no-loss" or is_saving else max(least, criteria.test_plan.min_gain, 1e-9)
        )  # no gain confirms none
        is_within = now.estimate and now.estimate.after - now.estimate.before >= least
        if now.why == ("saving-may-lose" if is_saving else "undecided") and is_within and not now.regressed:
            return (
                True,
                "the new result is within the receipt's interval, though it would not pass by itself. "
                f"{grade.summary(now)}",
            )
        return False, grade.decide(now, replace(criteria, allows_unproven=False), claim).reason

    def _check(self, change: Change) -> None:
        if misfit := self._misfit(change):
            raise AbortError(misfit)
        if (self.comparison is None) != (self.results.eval is None):
            raise AbortError("The results do not fit the loop: one has an eval, and the other has none.")
        measured = self.results.eval
        needs_control = measured and measured.method > 1 and self.results.claim == "no-loss"
        if measured and needs_control and not sensitivity.has_noticed(measured.control):
            raise AbortError("The results claim no loss, but do not show that the eval notices an emptied harness.")

    def _may_be_unread(self, conclusion: Conclusion) -> bool:
        if (
            conclusion.grade
            or not self.comparison
            or self.comparison.judge.is_builtin
            or self.results.claim == "no-loss"
        ):
            return False
        is_same_cost = not conclusion.cost or conclusion.cost.low <= 1 <= conclusion.cost.high
        return is_same_cost and is_identical(conclusion.pairs)

    def _misfit(self, change: Change) -> str | None:
        """What the results say of the change, or of the traces, that is not so."""
        if self.results.claim == "harm" and not self._only_removes(change):
            return "The results claim that something removed did harm, but the change adds lines."
        return None if self._evidence_holds() else "The proposal quotes words that are not in the committed traces."

    def _evidence_holds(self) -> bool:
        if self.results.rationale is None:
            return True
        runs, quotes = {run.id: run for run in self.space.runs}, self.results.rationale.evidence
        return all(quote.run in runs and transcript.holds(runs[quote.run], quote.step, quote.words) for quote in quotes)

    def _only_removes(self, change: Change) -> bool:
        return not any(line[0] == "+" and line[1:].strip() for _, line in change.edits(self.tree))

    def _test_again(self, comparison: EvalComparison) -> Test:
        then = self.results
        if then.claim != "gain":  # ablation may have chosen it on all the tasks
            return "explored"
        was_chosen = then.rationale or (then.eval and then.eval.test != "all")
        return comparison.test_for_chosen() if was_chosen else "all"

    def _what_was_tried(self, change: Change) -> str:
        if rationale := self.results.rationale:
            return f'{rationale.finding} Tried "{rationale.title}".'
        if self.results.claim == "gain" or not self._only_removes(change):
            return ""
        removed = one_line(" ".join(line[1:] for line in change.fingerprint(self.tree).lines).lstrip("-*+ "), 80)
        return f'Tried the harness without "{removed}"' + ("" if removed.endswith(".") else ".")

    def _untested(self) -> Decision:
        finding = f"{self.results.rationale.finding} " if self.results.rationale else ""
        return Decision("proposed", finding + _NO_EVAL, "unproven", self.results.claim)

    def _expected_plan(self, change: Change, stated: EvalPlan | None) -> EvalPlan | None:
        """The base's own plan. Which look it was, and which tasks were still held out, only that day's ledger knew."""
        if self.comparison is None or self.results.eval is None or stated is None:
            return None
        within = set(stated.tasks[: stated.provable])
        test_plan = self.comparison.test_plan_of(change, self.results.claim, self.results.eval, within)
        return replace(test_plan, alpha=stated.alpha if test_plan.alpha and stated.alpha in LOOKS else 0)

    def _criteria(self, test_plan: EvalPlan | None) -> EvalCriteria:
        judge, measured = self.comparison.judge if self.comparison else None, self.results.eval
        picked = set[str]()
        if judge and test_plan and test_plan.method > 1:
            picked = set(test_plan.tasks) - families.not_from_runs(judge.tasks, judge.families)
        return EvalCriteria(
            test_plan=test_plan,
            suite=len(judge.tasks) if judge else 0,
            allows_unproven=self.space.config.require == "unproven",
            cost_per_run=judge.settings.cost_per_run if judge else None,
            measured_on=measured.commit if judge and measured and measured.world != judge.world else "",
            from_runs=tuple(sorted(picked)),
        )


def best_of(candidates: Sequence[CandidateEdit], comparison: EvalComparison | None, budget: Budget) -> Proof | Stop:
    found = comparison.choose_and_measure(candidates, budget) if comparison else (candidates[0], None)
    return found if isinstance(found, Stop) else proof_of(found[0], found[1], budget)


def proof_of(
    candidate: CandidateEdit,
    measured: Measured | Stop | None,
    budget: Budget,
    like: Results | None = None,
    *,
    kind: str = EditHarness.name,
) -> Proof | Stop:
    """`like` gives all of the results but the eval's, where the candidate alone does not."""
    if isinstance(measured, Stop):
        return measured
    results = replace(like or Results(kind=candidate.kind, rationale=candidate.rationale), eval=measured)
    # A decision that was taken before cost its runs then.
    spent = replace(
        budget.spent,
        eval_runs=max(budget.spent.eval_runs, 2 * len(measured.pairs + measured.control) if measured else 0),
    )
    return Proof(candidate.change, candidate.proposer, msgspec.to_builtins(results), spent, kind=kind)
