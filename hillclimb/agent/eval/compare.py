"""Compare a change with its base on the eval: choose the candidate, and measure it within the budget."""

import secrets
from collections import Counter
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from hillclimb.agent.eval import looks, screening, sensitivity, shards, wording
from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.pending import EDITS, Pending
from hillclimb.agent.eval.planning import EvalPlanner, in_turns
from hillclimb.agent.eval.runner import UNCHANGED, EvalRunner, Version
from hillclimb.agent.eval.shards import Sharding
from hillclimb.agent.eval.snapshot import JudgeChangedError
from hillclimb.agent.eval.unmeasured import Unmeasured
from hillclimb.agent.results import CandidateEdit, Measured, Test
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.ledger.events import Looked
from hillclimb.ledger.history import History
from hillclimb.loop import Stop
from hillclimb.proof import paired
from hillclimb.proof.paired.scores import METHOD, Conclusion, EvalPlan, Pair
from hillclimb.text import count
from hillclimb.types import Claim, Spend


class EvalComparison(EvalPlanner):
    def __init__(self, judge: Judge, history: History, *, fresh: bool = False) -> None:
        """`fresh` sets aside the recorded results, but not what they cost of the error budget."""
        super().__init__(judge, history)
        self._fresh = fresh

    def cannot_prove(self, claim: Claim, budget: Budget) -> Stop | None:
        """Why nothing that a model might write could be proved, if so. Its fixes are screened first."""
        left = budget.left.eval_runs
        other = int(left * screening.SHARE) if claim == "gain" else min(left, sensitivity.FEWEST_RUNS)
        return self._cannot_start(self.test_plan("", self.test_for_chosen(), left - other, claim=claim), budget, other)

    def choose_and_measure(
        self, candidates: Sequence[CandidateEdit], budget: Budget
    ) -> tuple[CandidateEdit, Measured] | Stop:
        """Screen on the exploring tasks, and test only the winner. A model's edits are kept until that is done."""
        if not all(it.rationale for it in candidates):
            return self._choose_and_measure(candidates, budget)
        pending = Pending(self, budget, EDITS)
        pending.keep_edits(candidates)
        try:
            found = self._choose_and_measure(candidates, budget)
        except JudgeChangedError:  # an edit may be the cause
            pending.drop()
            raise
        if isinstance(found, Stop) and found.outcome != "held":
            pending.drop()
        return found

    def _choose_and_measure(
        self, candidates: Sequence[CandidateEdit], budget: Budget
    ) -> tuple[CandidateEdit, Measured] | Stop:
        test = self.test_for_chosen()
        candidates = screening.by_promise(candidates, self.history.of(Looked, self.loop))
        if len(candidates) == 1 and test != "held-out":  # screening a lone candidate is worth it only to save a look
            measured = self.measure(candidates[0].change, test, budget)
            return measured if isinstance(measured, Stop) else (candidates[0], measured)
        runner = EvalRunner(self.judge, budget, "screening", doing="screening", history=self.history)
        if self._fresh and not budget.dry_run:
            runner.cache.clear()
        runs = runner.cache.plan_with(budget.left.eval_runs)
        share = int(runs * screening.SHARE)
        if stop := self._cannot_start(self.test_plan("", test, runs - share), budget, share):
            return stop
        with runner:
            screened = screening.screen(runner, candidates, sorted(set(self.judge.tasks) - self.held_out()), share)
        winner = candidates[screened[0].number]
        # Bounded by the plan and not by what this pass has left, so that a test that goes on is the same test.
        found = Unmeasured.of(runner).after_screening(screened) or self.measure(
            winner.change, test, budget, most_runs=runs - len(runner.asked)
        )
        if not (isinstance(found, Stop) and found.outcome == "held"):
            runner.cache.finish()
        return found if isinstance(found, Stop) else (winner, replace(found, screened=tuple(screened)))

    def measure(
        self,
        change: Change,
        test: Test,
        budget: Budget,
        sharding: Sharding | None = None,
        *,
        claim: Claim = "gain",
        most_runs: int | None = None,
        telling: Sequence[str] = (),
    ) -> Measured | Stop:
        """The recorded runs if this decision was taken before, and otherwise new ones.

        `telling` are tasks on which an emptied harness has been seen to differ.
        """
        judge, key = self.judge, self.key(change, claim)
        earlier = [look for look in self.history.of(Looked, self.loop) if look.decision.startswith(key)]
        last = None if self._fresh else looks.standing(earlier, judge.surroundings, judge.world)
        last = last if last and self.still_answers(change, claim, last[1]) else None
        first_attempt = last[1].first_attempt if last else len(earlier)
        runner = EvalRunner(
            judge, budget, (key, first_attempt), doing="proving", history=None if sharding else self.history
        )
        # Runs that finished before an interruption are paid for. Other machines do not have them.
        runs = min(judge.settings.max_runs, budget.left.eval_runs + (0 if sharding else len(runner.cache.entries)))
        runs = runs if most_runs is None else min(runs, most_runs)
        if last and not self._may_go_on(*last, runs, claim):
            if sharding and sharding.shard:
                return Stop("held", "This change has already been tested, so no shard needs to run.", "shard")
            return last[1]
        plan_for = partial(self.test_plan, key, test, attempt=len(earlier), claim=claim)
        control: Sequence[Pair] | Stop = ()
        if claim == "no-loss":
            least = min(runs, sensitivity.FEWEST_RUNS)
            control = self._cannot_start(plan_for(runs - least), budget, least) or self.control(runner, runs, telling)
        if isinstance(control, Stop):
            return control
        test_plan = plan_for(runs - 2 * len(control))
        found = self._cannot_start(test_plan, budget) or self._run(runner, change, key, test_plan, budget, sharding)
        if isinstance(found, Stop):
            return found
        conclusion, unmeasured, surroundings = found
        commit, world = runner.cache.origin
        return unmeasured.after_test(conclusion, change, test) or Measured(
            test=test,
            attempt=len(earlier),
            max_runs=test_plan.max_runs,
            batch=test_plan.batch,
            pairs=conclusion.pairs,
            commit=commit,
            world=world,
            faults=tuple(fault for fault, _ in Counter(unmeasured.faults).most_common(3)),
            method=METHOD,
            surroundings=surroundings,
            first_attempt=first_attempt,
            control=tuple(control),
        )

    def control(self, runner: EvalRunner, runs: int, telling: Sequence[str] = ()) -> list[Pair] | Stop:
        """Runs that show the eval noticing an emptied harness, within a third of `runs`."""
        sides = Version("emptied", self.judge.emptied), Version("whole", UNCHANGED)
        tasks = list(dict.fromkeys([*telling, *in_turns(self.judge.tasks, "control", self.judge)]))
        most = min(runs, max(runs // 3, sensitivity.FEWEST_RUNS))
        with runner:
            pairs = sensitivity.search(tasks, most, self.batch, lambda asked: runner.pairs(*sides, asked))
        if not sensitivity.has_noticed(pairs):
            return Unmeasured.of(runner).after_control(pairs)
        runner.faults.clear()  # an emptied harness may well break
        return pairs

    def afresh(
        self, before: Change, after: Change, test_plan: EvalPlan, budget: Budget, *, doing: str
    ) -> tuple[Conclusion, list[str]]:
        """A comparison that reuses no run and is no look, with the faults of its broken runs."""
        with EvalRunner(self.judge, budget, secrets.token_hex(), doing=doing) as runner:
            try:
                sides = Version("before", before), Version("after", after)
                conclusion = paired.decide(test_plan, lambda asked: runner.pairs(*sides, asked))
                Unmeasured.of(runner).nothing_passed(is_proposers=False)
                return conclusion, runner.faults
            finally:
                runner.cache.clear()

    def _run(
        self,
        runner: EvalRunner,
        change: Change,
        key: str,
        test_plan: EvalPlan,
        budget: Budget,
        sharding: Sharding | None,
    ) -> tuple[Conclusion, Unmeasured, str] | Stop:
        """The last is the hash of the surroundings that the runs had."""
        sides = Version("before", UNCHANGED), Version("after", change)
        if not sharding:
            with runner:
                conclusion = paired.decide(test_plan, lambda asked: runner.pairs(*sides, asked))
            return conclusion, Unmeasured.of(runner), self.judge.surroundings
        plan, slots = shards.plan_hash(key, self.judge.world, test_plan), paired.schedule(test_plan)
        if sharding.shard:
            with runner:
                file = shards.run_share(runner, sides, slots, plan, sharding)
            reason = f"Wrote {file}. Once every shard's file is there, run again without --shard for the result."
            return Stop("held", reason, "shard")
        lookup, ran, surroundings = shards.merge(sharding.folder, sides, slots, plan)
        budget.pay(Spend(eval_runs=len(ran)))
        faults = [each.fault for each in ran if each.fault]
        return paired.decide(test_plan, lookup), Unmeasured(runner, ran, faults), surroundings

    def _may_go_on(self, look: Looked, measured: Measured, runs: int, claim: Claim) -> bool:
        """Only a proof that ran out of runs may go on, and only with more of them. That costs another look."""
        now, then = (
            len(paired.schedule(self.test_plan("", measured.test, n, claim=claim)))
            for n in (max(0, runs - 2 * len(measured.control)), measured.max_runs)
        )
        return look.outcome == "inconclusive" and len(measured.pairs) == then < now

    def _cannot_start(self, test_plan: EvalPlan, budget: Budget, other_runs: int = 0) -> Stop | None:
        outlook = paired.outlook(test_plan)
        if self._is_month_too_short(test_plan, budget):
            return Stop("held", wording.month_too_short(budget.left.eval_runs), "monthly")
        if not outlook.can_succeed:
            return Stop("inconclusive", f"No proof was started. {wording.cannot_succeed(test_plan)}")
        if budget.dry_run:
            most = wording.runs_and_cost(outlook.most_runs + other_runs, self.judge.settings.cost_per_run)
            reason = f"Dry run: the proof would take at most {most}, on {count(len(test_plan.tasks), 'task')}."
            return Stop("held", reason, "dry-run")
        return None

    def _is_month_too_short(self, test_plan: EvalPlan, budget: Budget) -> bool:
        """A proof cut short by the end of the month's runs would bury a real gain, and use up a look."""
        max_runs, cap = self.judge.settings.max_runs, self.judge.base.config.monthly.eval_runs
        allowed = budget.allowed.eval_runs
        more_next_month = max(0, (max_runs if cap is None else min(max_runs, cap)) - allowed)
        now = paired.outlook(test_plan)
        next_month = paired.outlook(replace(test_plan, max_runs=min(max_runs, test_plan.max_runs + more_next_month)))
        uncapped = paired.outlook(replace(test_plan, max_runs=test_plan.max_runs + max_runs - allowed))
        is_halved = next_month.can_succeed and 2 * now.most_runs <= next_month.most_runs
        return is_halved or (uncapped.can_succeed and not now.can_succeed)
