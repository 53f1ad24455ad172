"""Tell runs that say nothing about a change from runs that speak against it. The first kind leave no record."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self

from hillclimb.agent.eval import wording
from hillclimb.agent.eval.missing import missing_from_runs
from hillclimb.agent.eval.runner import EvalRunner
from hillclimb.agent.results import Screened, Test, TrialResult
from hillclimb.change import Change
from hillclimb.errors import AbortError
from hillclimb.loop import Stop
from hillclimb.proof.paired import scores
from hillclimb.proof.paired.scores import Conclusion, Pair
from hillclimb.text import count


class NothingPassedError(AbortError):
    pass


class Unmeasured(NamedTuple):
    """Each finding drops the kept runs, or mending the eval's surroundings would change nothing."""

    runner: EvalRunner
    ran: Sequence[TrialResult]
    faults: Sequence[str]

    @classmethod
    def of(cls, runner: EvalRunner) -> Self:
        return cls(runner, list(runner.cache.entries.values()), runner.faults)

    def after_test(self, conclusion: Conclusion, change: Change, test: Test) -> Stop | None:
        pairs = conclusion.pairs
        if conclusion.why == "too-many-broken":
            if test == "all" or not all(pair.before for pair in pairs):
                raise self.too_many_broken(pairs)
            self.runner.cache.clear()
            reason = f"The change breaks the eval, which runs well without it: {self.faults[0]}."
            return Stop("rejected", reason, tried=(change.fingerprint(self.runner.judge.base.tree),))
        if stop := self.nothing_passed(is_proposers=test != "all"):
            return stop
        if conclusion.why == "cost-unknown":
            self.runner.cache.clear()
            raise AbortError(wording.COST_UNKNOWN)
        return None

    def after_screening(self, screened: Sequence[Screened]) -> Stop | None:
        if self.faults and not any(entry.trials for entry in screened):
            raise self.too_many_broken()
        if not screened[0].trials or screened[0].gain > 0:
            return None
        results = defaultdict(set)
        for key, ran in self.runner.cache.entries.items():
            results[key.partition(" ")[2]].add(scores.result(ran.score))
        is_identical = all(len(it) == 1 for it in results.values()) and not self.runner.judge.is_builtin
        reason = wording.none_gained(screened) + f" {wording.IDENTICAL}" * is_identical
        return self.nothing_passed(is_proposers=True) or Stop("rejected", reason)

    def after_control(self, pairs: Sequence[Pair]) -> Stop:
        if scores.too_many_broken(Pair(it.task, it.round, it.after, it.after) for it in pairs):
            raise self.too_many_broken()
        self.nothing_passed(is_proposers=False)
        self.runner.cache.clear()
        is_unread = scores.is_identical(pairs) and not self.runner.judge.is_builtin
        return Stop("inconclusive", wording.not_noticed(pairs, is_unread=is_unread), may_be_mended=is_unread)

    def too_many_broken(self, pairs: Sequence[Pair] = ()) -> AbortError:
        self.runner.cache.clear()
        reason = wording.too_many_broken(self.runner.judge.settings, self.faults, pairs)
        return AbortError(f"{reason} {self._missing()}".strip())

    def nothing_passed(self, *, is_proposers: bool) -> Stop | None:
        """A proposer's edit that mends none of a suite of failures, with no error in sight, is no fault of the eval."""
        finished = [ran.score for ran in self.ran if ran.score]
        said = Counter(ran.stderr for ran in self.ran if ran.stderr).most_common(1)
        # A check that always passes can keep the score above zero while another always crashes.
        is_stuck = bool(said) and said[0][1] == len(finished) and len(set(map(scores.result, finished))) == 1
        if not finished or (any(run.score for run in finished) and not is_stuck):
            return None
        self.runner.cache.clear()
        how = "fell short in the same way" if finished[0].score else "failed"
        reason = f"All {count(len(finished), 'run')} {how}, on both versions, so nothing was learned or recorded."
        if self.runner.judge.is_builtin:
            reason += " Check that the model can meet what the tasks `expect`."
        else:
            reason += f" The most common last line on stderr: {said[0][0]}." if said else " They wrote no stderr."
            reason += f" {self._missing() or 'Check that the eval can pass in a fresh clone.'}"
        if is_proposers and not said:
            return Stop("inconclusive", reason)
        raise NothingPassedError(reason)

    def _missing(self) -> str:
        return "" if self.runner.judge.is_builtin else missing_from_runs(self.runner.judge)
