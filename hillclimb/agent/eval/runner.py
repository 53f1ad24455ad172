"""Run trials, with the judge checked before and after. A command runs in a clean copy of its version."""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import NamedTuple, Self

import msgspec

from hillclimb.agent.eval import wording
from hillclimb.agent.eval.folders import Folders
from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.output import check_credit, read_result
from hillclimb.agent.eval.snapshot import FileSnapshot
from hillclimb.agent.eval.trials import Trials
from hillclimb.agent.results import TrialResult
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.deadline import CutOffError, OutOfTimeError
from hillclimb.errors import AbortError
from hillclimb.ledger.history import History
from hillclimb.proof.paired.scores import Pair, Slot
from hillclimb.services import process
from hillclimb.services.model.call import ModelError
from hillclimb.types import Spend, digest

log = logging.getLogger("hillclimb.progress")
UNCHANGED = Change({})
_OUTPUT_KEPT = 8 * 2**20  # bytes, from the end of stdout and of stderr
_WAKE = 0.2  # seconds
_FITS = 0.8  # of a pass's time; the rest is for setting up


class Version(NamedTuple):
    name: str  # two versions with one name share their results
    change: Change


class Trial(NamedTuple):
    version: Version
    slot: Slot

    @property
    def key(self) -> str:
        return f"{self.version.name} {self.slot.round} {self.slot.task}"


def both_sides(before: Version, after: Version, slots: Sequence[Slot]) -> list[Trial]:
    """Interleaved, and each side first half of the time, so that drift in the world favours neither."""
    return [Trial(side, slot) for slot in slots for side in (before, after)[:: 1 if digest(slot) < "8" else -1]]


def pair_of(slot: Slot, before: TrialResult, after: TrialResult) -> Pair:
    """Where the score is the share of checks that pass, the change is scored on its parent's checks.

    Otherwise skipping a check that fails, or reporting an extra one that passes, would count as a gain.
    """
    old, new = before.score, after.score
    if old and new and old.checks and new.checks and new.score == sum(new.checks.values()) / len(new.checks):
        share = sum(new.checks.get(name, False) for name in old.checks) / len(old.checks)
        new = msgspec.structs.replace(new, score=min(new.score, share))
    return Pair(slot.task, slot.round, old, new)


class EvalRunner:
    """Finished trials are kept by `scope`, so that an interrupted proof repeats none."""

    def __init__(
        self, judge: Judge, budget: Budget, scope: object, *, doing: str, history: History | None = None
    ) -> None:
        """With a `history`, they are kept in the ledger too."""
        self.judge, self._budget, self._doing = judge, budget, doing
        self.cache = Trials(judge, budget, scope, history)
        self.faults: list[str] = []
        self.asked: set[str] = set()  # every trial that was needed, whoever paid for it
        self._folders: Folders | None = None
        self._prompts: dict[str, str] = {}
        self._stack, self._stopping = ExitStack(), threading.Event()
        self._builtin = judge.builtin(budget, self._stopping) if judge.is_builtin else None
        self._longest, self._is_ending = 0.0, False  # once it is ending, no run starts
        self._error: ModelError | None = None

    def __enter__(self) -> Self:
        self._own_checkout = FileSnapshot(self.judge.base.repo.root, self.judge.protected)
        self._pool, self._folders = ThreadPoolExecutor(self.judge.settings.jobs), None
        self._stopping.clear()
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:  # the folders go last, when nothing can write to them any more
            self._stop()

    def pairs(self, before: Version, after: Version, slots: Sequence[Slot]) -> list[Pair]:
        self.run(both_sides(before, after, slots))
        ran = self.cache.entries
        return [pair_of(slot, ran[Trial(before, slot).key], ran[Trial(after, slot).key]) for slot in slots]

    def run(self, trials: Sequence[Trial]) -> list[TrialResult]:
        self.asked.update(trial.key for trial in trials)
        missing = [trial for trial in trials if trial.key not in self.cache.entries]
        for trial in missing:
            self._prepare(trial.version)
        try:
            for future in [self._pool.submit(self._run_and_keep, trial) for trial in missing]:
                # A signal that lands in another thread is handled only once this one wakes.
                while not wait([future], timeout=_WAKE).done:
                    pass
                future.result()
                done, most = self._budget.spent.eval_runs, self._budget.allowed.eval_runs
                log.info("%s: run %d of at most %d", self._doing, done, most)
        except BaseException:
            self._stop()
            raise
        if self._error:
            raise self._error
        if any(trial.key not in self.cache.entries for trial in missing):
            raise OutOfTimeError(
                wording.out_of_time(self._doing, len(self.cache.entries), self.judge.settings.max_runs)
            )
        finished = [self.cache.entries[trial.key] for trial in trials]
        self.faults += [ran.fault for ran in finished if ran.fault]
        return finished

    def _stop(self) -> None:
        self._stopping.set()
        process.stop_all()
        self._pool.shutdown(cancel_futures=True)

    def _prepare(self, version: Version) -> None:
        if not self._builtin:
            self._folders = self._folders or self._stack.enter_context(Folders(self.judge))
            self._folders.prepare(*version)
        elif version.name not in self._prompts:
            self._prompts[version.name] = self.judge.system_prompt(version.change)

    def _run_and_keep(self, trial: Trial) -> None:
        if self._stopping.is_set() or self._is_ending:
            return
        deadline = self._budget.deadline
        began = deadline.elapsed
        try:
            ran = self._run_builtin(trial) if self._builtin else self._run_command(trial)
            self._own_checkout.check(self.judge.base.repo.root, "in your checkout during the proof")
        except OutOfTimeError as error:
            self._is_ending = True  # those under way may finish
            if isinstance(error, CutOffError):
                self.cache.note_cut()
            return
        except ModelError as error:
            self._error, self._is_ending = self._error or error, True  # those under way are paid for
            return
        except BaseException:
            self._stopping.set()  # at once, not when the main thread gets to this trial
            raise
        self._longest = max(self._longest, deadline.elapsed - began)
        if ran.score or not self._stopping.is_set():  # a run that we cut short is not a broken one
            self.cache.put(trial.key, ran)

    def _start(self, timeout: float) -> None:
        """Pay for a run that will end by itself before the deadline.

        To cut off a slow run and draw it again would favour the version that is slow when it fails. So that is risked
        only where the timeout is over half of a pass's time, and a test goes on after it only once.
        """
        deadline, cuts = self._budget.deadline, self.cache.cuts
        if cuts > 1:
            raise AbortError(wording.too_slow(timeout, deadline.seconds))
        needed = timeout if cuts and timeout <= _FITS * deadline.seconds else min(timeout, 2 * self._longest)
        if not deadline.has_room(timeout) or deadline.left < needed:
            raise OutOfTimeError
        self._budget.pay(Spend(eval_runs=1))

    def _run_builtin(self, trial: Trial) -> TrialResult:
        assert self._builtin
        case = self.judge.cases[trial.slot.task]
        self._start(self._builtin.longest(case))
        return self._builtin.run(self._prompts[trial.version.name], case)

    def _run_command(self, trial: Trial) -> TrialResult:
        settings, slot = self.judge.settings, trial.slot
        assert settings.run is not None
        assert self._folders
        with self._folders.lend(trial.version.name, f"during a run of task {slot.task}") as folder:
            if self._stopping.is_set():  # making the folder can take a while
                return TrialResult(fault="it was not started")
            self._start(settings.timeout)
            timeout = min(settings.timeout, self._budget.deadline.left)
            finished = process.run(
                ["/bin/sh", "-c", settings.run],
                stdin=msgspec.json.encode(self.judge.tasks[slot.task]) + b"\n",
                env=self._folders.environment(folder) | {"HILLCLIMB_TRIAL": str(slot.round)},
                timeout=timeout,
                cwd=folder,
                tail=_OUTPUT_KEPT,
                end_daemons=True,  # one would go on writing to the folder during the next run
                stopping=self._stopping,
            )
        if finished.status is None and timeout < settings.timeout and not self._stopping.is_set():
            raise CutOffError
        if (ran := read_result(finished, settings)).fault:
            check_credit(finished, settings)
        return ran
