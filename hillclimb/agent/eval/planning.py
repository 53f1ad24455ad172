"""Settle, before any run, which tasks test a change, by which test, and what it may stake on `proven`."""

from collections import Counter
from collections.abc import Collection, Iterable
from math import ceil

from msgspec.structs import replace

from hillclimb.agent.eval import families, grade, looks
from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.results import Measured, Test
from hillclimb.change import Change
from hillclimb.errors import AbortError
from hillclimb.ledger.events import Looked
from hillclimb.ledger.history import History
from hillclimb.proof import paired
from hillclimb.proof.paired import these_tasks
from hillclimb.proof.paired.scores import METHOD, SMALL_SUITE, EvalPlan
from hillclimb.types import Claim, digest


class EvalPlanner:
    """A loop's eval, together with the ledger's memory of what was asked of it."""

    def __init__(self, judge: Judge, history: History) -> None:
        self.judge, self.history, self.loop = judge, history, judge.loop.name
        self.batch = ceil(judge.settings.jobs / 2)  # pairs that keep every job busy

    def key(self, change: Change, claim: Claim = "gain") -> str:
        """Names a decision by change, claim, harness, judge and tasks, whatever the commit."""
        key = digest(change, self.judge.base.hash(self.judge.loop.harness), self.judge.hash)
        return key if claim == "gain" else digest(key, claim, self._max_loss(claim))

    def held_out(self) -> set[str]:
        return families.held_out(self.judge.tasks, self.judge.families, self.history.explored(self.loop))

    def are_many(self, tasks: Iterable[str]) -> bool:
        """Whether they are enough to speak for others."""
        return families.count_cases(tasks, self.judge.families) >= SMALL_SUITE

    def test_for_chosen(self) -> Test:
        """How to test a change that the exploring tasks helped choose."""
        tasks = self.held_out()
        can_prove = self.are_many(tasks) and looks.stake(self.history.of(Looked, self.loop), tasks)
        return "held-out" if can_prove else "explored"

    def test_plan(
        self,
        key: str,
        test: Test,
        max_runs: int,
        attempt: int = 0,
        *,
        claim: Claim = "gain",
        within: Collection[str] | None = None,
    ) -> EvalPlan:
        """`key` sets the order of the tasks; "" will do for sizing a proof. Only tasks `within` count as held out."""
        judge, settings = self.judge, self.judge.settings
        provable = self.held_out() if test == "held-out" else families.not_from_runs(judge.tasks, judge.families)
        provable = provable.intersection(within) if test == "held-out" and within is not None else provable
        # The other tasks can add to a `replayed` grade only.
        tasks = in_turns(provable if test == "held-out" and judge.loop.require == "proven" else judge.tasks, key, judge)
        test_plan = EvalPlan(
            tasks=tasks,
            max_runs=min(max_runs, settings.max_runs),
            min_gain=settings.min_gain,
            alpha=0,
            batch=self.batch,
            max_loss=self._max_loss(claim),
            method=METHOD,
            cases={task: judge.families[task] for task in tasks if task in judge.families},
            saving_loss=settings.max_loss if claim == "gain" else 0,
            max_cost_ratio=settings.max_cost_ratio,
        )
        if paired.is_small(test_plan):
            # That test needs two whole rounds, so a few large families are sampled.
            return replace(test_plan, tasks=tasks[: max(paired.case_count(test_plan), test_plan.max_runs // 4)])
        if len(provable) < len(tasks):
            first = tuple(sorted(tasks, key=lambda task: task not in provable))
            test_plan = replace(test_plan, tasks=first, provable=len(provable))
        if test == "explored" or not paired.for_proof(test_plan):
            return test_plan
        return replace(test_plan, alpha=looks.stake(self.history.looks_before(self.loop, f"{key}-{attempt}"), provable))

    def test_plan_of(
        self, change: Change, claim: Claim, measured: Measured, within: Collection[str] | None = None
    ) -> EvalPlan:
        """The plan under which these runs were made."""
        key = self.key(change, claim)
        if measured.method == 1:
            return self._first_plan(key, claim, measured, within)
        test_plan = self.test_plan(key, measured.test, measured.max_runs, measured.attempt, claim=claim, within=within)
        return replace(test_plan, batch=measured.batch)

    def is_current(self, change: Change, claim: Claim, measured: Measured) -> bool:
        """Results of an older method still count, unless today's would have asked for more."""
        if measured.method == METHOD:
            return True
        judge = self.judge
        is_plain = not judge.families and families.not_from_runs(judge.tasks, {}) == set(judge.tasks)
        if not is_plain or claim == "no-loss" or judge.settings.max_cost_ratio:
            return False
        test_plan = self.test_plan_of(change, claim, measured)
        if not set(test_plan.tasks).issuperset(pair.task for pair in measured.pairs):
            return False
        return not (paired.is_small(test_plan) and these_tasks.could_be_rewording(test_plan, measured.pairs))

    def still_answers(self, change: Change, claim: Claim, measured: Measured) -> bool:
        """Not if today's settings, or today's held-out tasks, call for other trials."""
        try:
            grade.conclude(measured, self.test_plan_of(change, claim, measured))
        except AbortError:
            return False
        return self.is_current(change, claim, measured)

    def _first_plan(self, key: str, claim: Claim, measured: Measured, within: Collection[str] | None) -> EvalPlan:
        settings, tasks = self.judge.settings, set(self.judge.tasks)
        if measured.test == "held-out":
            tasks &= self.held_out() if within is None else set(within)
        test_plan = EvalPlan(
            tasks=tuple(sorted(tasks, key=lambda task: digest(key, task))),
            max_runs=min(measured.max_runs, settings.max_runs),
            min_gain=settings.min_gain,
            alpha=0,
            batch=measured.batch,
            max_loss=self._max_loss(claim),
        )
        if measured.test == "explored" or paired.is_small(test_plan):
            return test_plan
        before = self.history.looks_before(self.loop, f"{key}-{measured.attempt}")
        return replace(test_plan, alpha=looks.stake(before, tasks))

    def _max_loss(self, claim: Claim) -> float:
        return self.judge.settings.max_loss if claim == "no-loss" else 0


def in_turns(tasks: Iterable[str], key: str, judge: Judge) -> tuple[str, ...]:
    """Shuffled by `key`, with one task of every case before the second of any."""
    taken, turns = Counter[str](), {}
    for task in sorted(tasks, key=lambda task: digest(key, task)):
        case = judge.families.get(task, task)
        turns[task] = taken[case]
        taken[case] += 1
    return tuple(sorted(turns, key=turns.__getitem__))
