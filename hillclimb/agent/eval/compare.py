"""Compare a change with its base on the eval: choose the candidate, the tasks and the test, then measure."""

import secrets
from collections import Counter
from collections.abc import Collection, Sequence
from math import ceil, log2

import msgspec
from msgspec.structs import replace

from hillclimb.agent.eval import shards, wording
from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.runner import UNCHANGED, EvalRunner, Trial, Version
from hillclimb.agent.eval.shards import Sharding
from hillclimb.agent.eval.tasks import held_out
from hillclimb.agent.results import CandidateEdit, Measured, Screened, Test
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.errors import AbortError
from hillclimb.ledger.events import Looked
from hillclimb.ledger.history import History
from hillclimb.loop import Stop
from hillclimb.proof import paired
from hillclimb.proof.paired import LOOKS
from hillclimb.proof.paired.scores import SMALL_SUITE, Conclusion, EvalPlan, Slot
from hillclimb.proof.split import stable_hash
from hillclimb.text import count
from hillclimb.types import Claim, Spend, digest

_SCREENING_SHARE = 0.3

_FEWEST_TASKS = 4  # for each candidate, in the first stage
_MOST_ROUNDS = 2


class EvalComparison:
    """A loop's eval, together with the ledger's memory of what was asked of it."""

    def __init__(self, judge: Judge, history: History) -> None:
        self.judge, self.history, self.loop = judge, history, judge.loop.name
        self.batch = ceil(judge.settings.jobs / 2)  # pairs that keep every job busy

    def key(self, change: Change, claim: Claim = "gain") -> str:
        """Names a decision by change, claim, harness, judge and tasks, whatever the commit."""
        key = digest(change, self.judge.base.hash(self.judge.loop.harness), self.judge.hash)
        return key if claim == "gain" else digest(key, claim, self._max_loss(claim))

    def held_out(self) -> set[str]:
        return held_out(self.judge.tasks, self.history.explored(self.loop))

    def test_for_chosen(self) -> Test:
        """How to test a change that the exploring tasks helped choose."""
        tasks = self.held_out()
        can_prove = len(tasks) >= SMALL_SUITE and stake(self.history.of(Looked, self.loop), tasks)
        return "held-out" if can_prove else "explored"

    def test_plan(self, key: str, test: Test, max_runs: int, attempt: int = 0, *, claim: Claim = "gain") -> EvalPlan:
        """`key` sets the order of the tasks. "" will do for a plan that only sizes a proof."""
        tasks = self.held_out() if test == "held-out" else set(self.judge.tasks)
        test_plan = EvalPlan(
            tasks=tuple(sorted(tasks, key=lambda task: digest(key, task))),
            max_runs=min(max_runs, self.judge.settings.max_runs),
            min_gain=self.judge.settings.min_gain,
            alpha=0,
            batch=self.batch,
            max_loss=self._max_loss(claim),
        )
        if test == "explored" or paired.is_small(test_plan):
            return test_plan
        return replace(test_plan, alpha=stake(self.history.looks_before(self.loop, f"{key}-{attempt}"), tasks))

    def test_plan_of(self, change: Change, claim: Claim, measured: Measured) -> EvalPlan:
        """The plan under which these runs were made."""
        test_plan = self.test_plan(
            self.key(change, claim), measured.test, measured.max_runs, measured.attempt, claim=claim
        )
        return replace(test_plan, batch=measured.batch)

    def cannot_prove(self, claim: Claim, budget: Budget) -> Stop | None:
        """Why nothing that a model might write could be proved, if so. Its fixes are screened first."""
        runs = int(budget.left.eval_runs * (1 - _SCREENING_SHARE)) if claim == "gain" else budget.left.eval_runs
        return self._cannot_start(self.test_plan("", self.test_for_chosen(), runs, claim=claim), budget)

    def choose_and_measure(
        self, candidates: Sequence[CandidateEdit], budget: Budget
    ) -> tuple[CandidateEdit, Measured] | Stop:
        """Screen on the exploring tasks, and test only the winner."""
        test, runs = self.test_for_chosen(), budget.left.eval_runs
        candidates, screened = by_promise(candidates, self.history.of(Looked, self.loop)), list[Screened]()
        # Screening a lone candidate is worth it only to save a look.
        screening = int(runs * _SCREENING_SHARE) if len(candidates) > 1 or test == "held-out" else 0
        if stop := self._cannot_start(self.test_plan("", test, runs - screening), budget, screening):
            return stop
        if screening:
            with EvalRunner(self.judge, budget, "screening", doing="screening") as runner:
                screened = screen(runner, candidates, sorted(set(self.judge.tasks) - self.held_out()), screening)
            if runner.faults and not any(entry.trials for entry in screened):
                runner.cache.clear()
                raise AbortError(wording.too_many_broken(self.judge.settings, runner.faults))
            if screened[0].trials and screened[0].gain <= 0:
                return Stop("rejected", wording.none_gained(screened))
        winner = candidates[screened[0].number if screened else 0]
        measured = self.measure(winner.change, test, budget)
        return measured if isinstance(measured, Stop) else (winner, replace(measured, screened=tuple(screened)))

    def measure(
        self,
        change: Change,
        test: Test,
        budget: Budget,
        sharding: Sharding | None = None,
        *,
        claim: Claim = "gain",
        most_runs: int | None = None,
    ) -> Measured | Stop:
        """The recorded runs if this decision was taken before, and otherwise new ones."""
        key, sides = self.key(change, claim), (Version("before", UNCHANGED), Version("after", change))
        runner = EvalRunner(self.judge, budget, key, doing="proving")
        # Runs that finished before an interruption are paid for. Other machines do not have them.
        runs = budget.left.eval_runs + (0 if sharding else len(runner.cache.entries))
        runs = runs if most_runs is None else min(runs, most_runs)
        earlier = [look for look in self.history.of(Looked, self.loop) if look.decision.startswith(key)]
        if earlier and (taken := self._already_taken(earlier[-1], runs, claim)):
            if sharding and sharding.shard:
                return Stop("held", "This change has already been tested, so no shard needs to run.", "shard")
            return taken
        test_plan = self.test_plan(key, test, runs, len(earlier), claim=claim)
        if stop := self._cannot_start(test_plan, budget):
            return stop
        plan, slots = digest(key, self.judge.world, test_plan), paired.schedule(test_plan)
        if sharding and sharding.shard:
            with runner:
                file = shards.run_share(runner, sides, slots, plan, sharding)
            return Stop(
                "held",
                f"Wrote {file}. Once every shard's file is there, run again without --shard for the result.",
                "shard",
            )
        if sharding:
            lookup, ran = shards.merge(sharding.folder, sides, slots, plan)
            budget.pay(Spend(eval_runs=len(ran)))
            conclusion, faults = paired.decide(test_plan, lookup), [each.fault for each in ran if each.fault]
        else:
            with runner:
                conclusion, faults = paired.decide(test_plan, lambda asked: runner.pairs(*sides, asked)), runner.faults
        if conclusion.why == "too-many-broken":
            runner.cache.clear()  # or mending the eval's surroundings would change nothing
            return self._blame(change, test, conclusion, faults)
        commonest = tuple(fault for fault, _ in Counter(faults).most_common(3))
        return Measured(
            test=test,
            attempt=len(earlier),
            max_runs=test_plan.max_runs,
            batch=test_plan.batch,
            pairs=conclusion.pairs,
            commit=self.judge.base.commit,
            world=self.judge.world,
            faults=commonest,
        )

    def afresh(
        self, before: Change, after: Change, test_plan: EvalPlan, budget: Budget, *, doing: str
    ) -> tuple[Conclusion, list[str]]:
        """A comparison that reuses no run and is no look, with the faults of its broken runs."""
        with EvalRunner(self.judge, budget, secrets.token_hex(), doing=doing) as runner:
            try:
                sides = Version("before", before), Version("after", after)
                return paired.decide(test_plan, lambda asked: runner.pairs(*sides, asked)), runner.faults
            finally:
                runner.cache.clear()

    def _blame(self, change: Change, test: Test, conclusion: Conclusion, faults: Sequence[str]) -> Stop:
        """Too many broken runs abort the proof, unless they are the fault of a proposer's edit alone."""
        if test == "all" or not all(pair.before for pair in conclusion.pairs):
            raise AbortError(wording.too_many_broken(self.judge.settings, faults, conclusion.pairs))
        reason = f"The change breaks the eval, which runs well without it: {faults[0]}."
        return Stop("rejected", reason, tried=(change.fingerprint(self.judge.base.tree),))

    def _max_loss(self, claim: Claim) -> float:
        return self.judge.settings.max_loss if claim == "no-loss" else 0

    def _already_taken(self, look: Looked, runs: int, claim: Claim) -> Measured | None:
        """Only a proof that ran out of runs may go on, and only with more of them. That costs another look."""
        measured = msgspec.convert(look.results, Measured)
        now, then = (
            len(paired.schedule(self.test_plan("", measured.test, n, claim=claim))) for n in (runs, measured.max_runs)
        )
        return None if look.outcome == "inconclusive" and len(measured.pairs) == then < now else measured

    def _cannot_start(self, test_plan: EvalPlan, budget: Budget, screening: int = 0) -> Stop | None:
        outlook = paired.outlook(test_plan)
        if self._is_month_too_short(test_plan, budget):
            return Stop("held", wording.month_too_short(budget.left.eval_runs), "monthly")
        if not outlook.can_succeed:
            return Stop("inconclusive", f"No proof was started. {wording.cannot_succeed(test_plan)}")
        if budget.dry_run:
            most = wording.runs_and_cost(outlook.most_runs + screening, self.judge.settings.cost_per_run)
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


def by_promise(candidates: Sequence[CandidateEdit], looks: Sequence[Looked]) -> list[CandidateEdit]:
    """The kinds of change that have passed most often come first. A kind never tried counts as even odds."""
    tried = Counter(look.change_kind for look in looks)
    passed = Counter(look.change_kind for look in looks if look.outcome == "proposed")
    return sorted(candidates, key=lambda candidate: -(passed[candidate.kind] + 1) / (tried[candidate.kind] + 2))


def screen(runner: EvalRunner, candidates: Sequence[CandidateEdit], tasks: Sequence[str], runs: int) -> list[Screened]:
    """Successive halving within `runs`. The best comes first; those that the budget did not reach, last."""
    slots = [Slot(task, n) for n in range(_MOST_ROUNDS) for task in sorted(tasks, key=digest)]
    alive = list(range(len(candidates)))
    while len(alive) > 1 and runs // _stages(len(alive)) < _FEWEST_TASKS * (len(alive) + 1):
        alive.pop()
    gains: list[list[float]] = [[] for _ in candidates]
    parent, stage_runs = Version("parent", UNCHANGED), runs // _stages(len(alive))
    for _ in range(_stages(len(alive))):
        size = stage_runs // (len(alive) + 1)
        stage, slots = slots[:size], slots[size:]
        before = runner.run([Trial(parent, slot) for slot in stage])
        for n in alive:
            version = Version(digest(candidates[n].change), candidates[n].change)
            after = runner.run([Trial(version, slot) for slot in stage])
            # A broken run gives the candidate no credit.
            pairs = zip(before, after, strict=True)
            gains[n] += [(new.score.score if new.score else 0) - old.score.score for old, new in pairs if old.score]
        alive = sorted(alive, key=lambda n: -sum(gains[n]))[: ceil(len(alive) / 2)]
    ranked = sorted(range(len(candidates)), key=lambda n: (n != alive[0], -len(gains[n]), -sum(gains[n])))
    return [Screened(n, candidates[n].name, len(gains[n]), sum(gains[n]) / max(1, len(gains[n]))) for n in ranked]


def _stages(candidates: int) -> int:
    return max(1, ceil(log2(candidates)))


def stake(looks: Sequence[Looked], tasks: Collection[str]) -> float:
    """The error budget for `proven`, which looks at the same tasks use up and only fresh tasks renew.

    The alpha of the next look at these tasks: 0 once the budget is used up.
    """
    used, seen = 0, set[str]()
    for look in looks:
        if look.alpha:
            used = 1 + (0 if _is_fresh(look.tasks, seen) else used)
            seen.update(look.tasks)
    if _is_fresh([stable_hash(task) for task in tasks], seen):
        used = 0
    return LOOKS[used] if used < len(LOOKS) else 0


def _is_fresh(hashes: Sequence[str], seen: set[str]) -> bool:
    return 2 * len(set(hashes) - seen) >= len(hashes)
