"""Run trials, with the judge checked before and after. A command runs in a throwaway copy of its version."""

import logging
import shutil
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.output import read_result
from hillclimb.agent.eval.snapshot import FileSnapshot
from hillclimb.agent.results import TrialResult
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.proof.paired.scores import Pair, Score, Slot
from hillclimb.services import process
from hillclimb.services.cache import Cache
from hillclimb.types import Spend, digest

log = logging.getLogger("hillclimb.progress")
UNCHANGED = Change({})


class Version(NamedTuple):
    name: str  # two versions with one name share their results
    change: Change


class Trial(NamedTuple):
    version: Version
    slot: Slot

    @property
    def key(self) -> str:
        return f"{self.version.name} {self.slot.round} {self.slot.task}"


class _Template(NamedTuple):
    """A version's checkout, of which each run gets a copy."""

    folder: Path
    as_built: FileSnapshot  # the judge and the harness
    judge: FileSnapshot  # a run may write to its own copy of the harness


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
        new = Score(min(new.score, share), new.checks)
    return Pair(slot.task, slot.round, old, new)


class EvalRunner:
    """Finished trials are kept by `scope`, so that an interrupted proof repeats none."""

    def __init__(self, judge: Judge, budget: Budget, scope: object, *, doing: str) -> None:
        self.judge, self._budget, self._doing = judge, budget, doing
        self.cache = Cache(judge.base.repo, "trials", (scope, judge.world), TrialResult)
        self.faults: list[str] = []
        self._templates: dict[str, _Template] = {}
        self._prompts: dict[str, str] = {}
        self._builtin = judge.builtin(budget) if judge.is_builtin else None
        self._stack, self._stopping = ExitStack(), threading.Event()

    def __enter__(self) -> Self:
        self._own_checkout = FileSnapshot(self.judge.base.repo.root, self.judge.protected)
        self._pool = self._stack.enter_context(ThreadPoolExecutor(self.judge.settings.jobs))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def pairs(self, before: Version, after: Version, slots: Sequence[Slot]) -> list[Pair]:
        self.run(both_sides(before, after, slots))
        ran = self.cache.entries
        return [pair_of(slot, ran[Trial(before, slot).key], ran[Trial(after, slot).key]) for slot in slots]

    def run(self, trials: Sequence[Trial]) -> list[TrialResult]:
        missing = [trial for trial in trials if trial.key not in self.cache.entries]
        for trial in missing:
            self._prepare(trial.version)
        try:
            for _ in self._pool.map(self._run_and_keep, missing):
                done, most = self._budget.spent.eval_runs, self._budget.allowed.eval_runs
                log.info("%s: run %d of at most %d", self._doing, done, most)
        except BaseException:
            self._stopping.set()
            process.stop_all()
            self._pool.shutdown(cancel_futures=True)
            raise
        finished = [self.cache.entries[trial.key] for trial in trials]
        self.faults += [ran.fault for ran in finished if ran.fault]
        return finished

    def _prepare(self, version: Version) -> None:
        judge = self.judge
        if version.name in self._templates or version.name in self._prompts:
            return
        if self._builtin:
            self._prompts[version.name] = judge.system_prompt(version.change)
        else:
            folder = self._stack.enter_context(judge.base.tree.checkout(judge.omitted, version.change.files))
            as_built = FileSnapshot(folder, (*judge.protected, *judge.loop.harness))
            self._templates[version.name] = _Template(folder, as_built, FileSnapshot(folder, judge.protected))

    def _run_and_keep(self, trial: Trial) -> None:
        if self._stopping.is_set():
            return
        try:
            if self._builtin:
                self._budget.pay(Spend(eval_runs=1))
                ran = self._builtin.run(self._prompts[trial.version.name], self.judge.cases[trial.slot.task])
            else:
                ran = self._run_in_copy(trial)
            self._own_checkout.check(self.judge.base.repo.root, "in your checkout during the proof")
        except BaseException:
            self._stopping.set()  # at once, not when the main thread gets to this trial
            raise
        if not self._stopping.is_set():  # a run that we cut short is not a broken one
            self.cache.put(trial.key, ran)

    def _run_in_copy(self, trial: Trial) -> TrialResult:
        template = self._templates[trial.version.name]
        with tempfile.TemporaryDirectory(prefix="hillclimb-", ignore_cleanup_errors=True) as scratch:
            folder = shutil.copytree(template.folder, Path(scratch, "checkout"), symlinks=True)
            template.as_built.check(folder, "between runs")
            self._budget.pay(Spend(eval_runs=1))
            ran = self._run_command(trial.slot, folder)
            template.judge.check(folder, f"during a run of task {trial.slot.task}")
        return ran

    def _run_command(self, slot: Slot, folder: Path) -> TrialResult:
        settings = self.judge.settings
        assert settings.run is not None
        env = process.clean_environment(settings.env) | {"HILLCLIMB_TRIAL": str(slot.round)}
        task = msgspec.json.encode(self.judge.tasks[slot.task]) + b"\n"
        finished = process.run(
            ["/bin/sh", "-c", settings.run], stdin=task, env=env, timeout=settings.timeout, cwd=folder
        )
        return read_result(finished, settings)
