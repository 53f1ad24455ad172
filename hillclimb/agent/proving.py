"""Put a change through the eval gate: choose the tasks and the bar, then measure."""

import secrets
from collections import Counter
from collections.abc import Sequence
from math import ceil

import msgspec
from msgspec.structs import replace

from hillclimb.agent import wording
from hillclimb.agent.eval import looks, shards
from hillclimb.agent.eval.bench import UNCHANGED, Bench, Version
from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.screen import by_promise, screen
from hillclimb.agent.eval.shards import Sharding
from hillclimb.agent.eval.tasks import held_out
from hillclimb.agent.results import Candidate, Measured, Screened, Test
from hillclimb.errors import AbortError
from hillclimb.harness.change import Change
from hillclimb.ledger.events import Looked
from hillclimb.ledger.history import History
from hillclimb.loop import Stop
from hillclimb.proof import paired
from hillclimb.proof.paired.trials import SMALL_SUITE, Bar, Ruling
from hillclimb.purse import Purse
from hillclimb.text import count
from hillclimb.types import Claim, Spend, digest

_SCREENING_SHARE = 0.3


class Gate:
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
        can_prove = len(tasks) >= SMALL_SUITE and looks.stake(self.history.of(Looked, self.loop), tasks)
        return "held-out" if can_prove else "explored"

    def bar(self, key: str, test: Test, max_runs: int, attempt: int = 0, *, claim: Claim = "gain") -> Bar:
        """`key` sets the order of the tasks. "" will do for a bar that only sizes a proof."""
        tasks = self.held_out() if test == "held-out" else set(self.judge.tasks)
        bar = Bar(
            tasks=tuple(sorted(tasks, key=lambda task: digest(key, task))),
            max_runs=min(max_runs, self.judge.settings.max_runs),
            min_gain=self.judge.settings.min_gain,
            alpha=0,
            batch=self.batch,
            max_loss=self._max_loss(claim),
        )
        if test == "explored" or paired.is_small(bar):
            return bar
        return replace(bar, alpha=looks.stake(self.history.looks_before(self.loop, f"{key}-{attempt}"), tasks))

    def bar_of(self, change: Change, claim: Claim, measured: Measured) -> Bar:
        """The bar under which these runs were made."""
        bar = self.bar(self.key(change, claim), measured.test, measured.max_runs, measured.attempt, claim=claim)
        return replace(bar, batch=measured.batch)

    def cannot_prove(self, claim: Claim, purse: Purse) -> Stop | None:
        """Why nothing that a model might write could be proved, if so. Its fixes are screened first."""
        runs = int(purse.left.eval_runs * (1 - _SCREENING_SHARE)) if claim == "gain" else purse.left.eval_runs
        return self._cannot_start(self.bar("", self.test_for_chosen(), runs, claim=claim), purse)

    def choose_and_measure(self, candidates: Sequence[Candidate], purse: Purse) -> tuple[Candidate, Measured] | Stop:
        """Screen on the exploring tasks, and test only the winner."""
        test, runs = self.test_for_chosen(), purse.left.eval_runs
        candidates, screened = by_promise(candidates, self.history.of(Looked, self.loop)), list[Screened]()
        # Screening a lone candidate is worth it only to save a look.
        screening = int(runs * _SCREENING_SHARE) if len(candidates) > 1 or test == "held-out" else 0
        if stop := self._cannot_start(self.bar("", test, runs - screening), purse, screening):
            return stop
        if screening:
            with Bench(self.judge, purse, "screening", doing="screening") as bench:
                screened = screen(bench, candidates, sorted(set(self.judge.tasks) - self.held_out()), screening)
            if bench.faults and not any(entry.trials for entry in screened):
                bench.cache.clear()
                raise AbortError(wording.too_many_broken(self.judge.settings, bench.faults))
            if screened[0].trials and screened[0].gain <= 0:
                return Stop("rejected", wording.none_gained(screened))
        winner = candidates[screened[0].number if screened else 0]
        measured = self.measure(winner.change, test, purse)
        return measured if isinstance(measured, Stop) else (winner, replace(measured, screened=tuple(screened)))

    def measure(
        self,
        change: Change,
        test: Test,
        purse: Purse,
        sharding: Sharding | None = None,
        *,
        claim: Claim = "gain",
        most_runs: int | None = None,
    ) -> Measured | Stop:
        """The recorded runs if this decision was taken before, and otherwise new ones."""
        key, sides = self.key(change, claim), (Version("before", UNCHANGED), Version("after", change))
        bench = Bench(self.judge, purse, key, doing="proving")
        # Runs that finished before an interruption are paid for. Other machines do not have them.
        runs = purse.left.eval_runs + (0 if sharding else len(bench.cache.entries))
        runs = runs if most_runs is None else min(runs, most_runs)
        earlier = [look for look in self.history.of(Looked, self.loop) if look.decision.startswith(key)]
        if earlier and (taken := self._already_taken(earlier[-1], runs, claim)):
            if sharding and sharding.shard:
                return Stop("held", "This decision has been taken, so no shard need run.", "shard")
            return taken
        bar = self.bar(key, test, runs, len(earlier), claim=claim)
        if stop := self._cannot_start(bar, purse):
            return stop
        plan, slots = digest(key, self.judge.world, bar), paired.schedule(bar)
        if sharding and sharding.shard:
            with bench:
                file = shards.run_share(bench, sides, slots, plan, sharding)
            return Stop("held", f"Wrote {file}. With every shard's file there, leave out --shard to decide.", "shard")
        if sharding:
            lookup, ran = shards.merge(sharding.folder, sides, slots, plan)
            purse.pay(Spend(eval_runs=len(ran)))
            ruling, faults = paired.decide(bar, lookup), [each.fault for each in ran if each.fault]
        else:
            with bench:
                ruling, faults = paired.decide(bar, lambda asked: bench.pairs(*sides, asked)), bench.faults
        if ruling.why == "too-many-broken":
            bench.cache.clear()  # or mending the eval's surroundings would change nothing
            return self._blame(change, test, ruling, faults)
        commonest = tuple(fault for fault, _ in Counter(faults).most_common(3))
        return Measured(
            test=test,
            attempt=len(earlier),
            max_runs=bar.max_runs,
            batch=bar.batch,
            pairs=ruling.pairs,
            commit=self.judge.base.commit,
            world=self.judge.world,
            faults=commonest,
        )

    def afresh(self, before: Change, after: Change, bar: Bar, purse: Purse, *, doing: str) -> tuple[Ruling, list[str]]:
        """A comparison that reuses no run and is no look, with the faults of its broken runs."""
        with Bench(self.judge, purse, secrets.token_hex(), doing=doing) as bench:
            try:
                sides = Version("before", before), Version("after", after)
                return paired.decide(bar, lambda asked: bench.pairs(*sides, asked)), bench.faults
            finally:
                bench.cache.clear()

    def _blame(self, change: Change, test: Test, ruling: Ruling, faults: Sequence[str]) -> Stop:
        """Too many broken runs abort the proof, unless they are the fault of a proposer's edit alone."""
        if test == "all" or not all(pair.before for pair in ruling.pairs):
            raise AbortError(wording.too_many_broken(self.judge.settings, faults, ruling.pairs))
        reason = f"The change breaks the eval, which runs well without it: {faults[0]}."
        return Stop("rejected", reason, tried=(change.gist(self.judge.base.tree),))

    def _max_loss(self, claim: Claim) -> float:
        return self.judge.settings.max_loss if claim == "no-loss" else 0

    def _already_taken(self, look: Looked, runs: int, claim: Claim) -> Measured | None:
        """Only a proof that ran out of runs may go on, and only with more of them. That costs another look."""
        measured = msgspec.convert(look.results, Measured)
        now, then = (
            len(paired.schedule(self.bar("", measured.test, n, claim=claim))) for n in (runs, measured.max_runs)
        )
        return None if look.outcome == "inconclusive" and len(measured.pairs) == then < now else measured

    def _cannot_start(self, bar: Bar, purse: Purse, screening: int = 0) -> Stop | None:
        outlook = paired.outlook(bar)
        if self._is_month_too_short(bar, purse):
            return Stop("held", wording.month_too_short(purse.left.eval_runs), "monthly")
        if not outlook.can_succeed:
            return Stop("inconclusive", f"No proof was started. {wording.cannot_succeed(bar)}")
        if purse.dry_run:
            most = wording.runs_and_cost(outlook.most_runs + screening, self.judge.settings.cost_per_run)
            reason = f"Dry run: the proof would take at most {most}, on {count(len(bar.tasks), 'task')}."
            return Stop("held", reason, "dry-run")
        return None

    def _is_month_too_short(self, bar: Bar, purse: Purse) -> bool:
        """A proof cut short by the end of the month's runs would bury a real gain, and use up a look."""
        max_runs, cap = self.judge.settings.max_runs, self.judge.base.config.monthly.eval_runs
        allowed = purse.allowed.eval_runs
        more_next_month = max(0, (max_runs if cap is None else min(max_runs, cap)) - allowed)
        now = paired.outlook(bar)
        next_month = paired.outlook(replace(bar, max_runs=min(max_runs, bar.max_runs + more_next_month)))
        uncapped = paired.outlook(replace(bar, max_runs=bar.max_runs + max_runs - allowed))
        is_halved = next_month.can_succeed and 2 * now.most_runs <= next_month.most_runs
        return is_halved or (uncapped.can_succeed and not now.can_succeed)
