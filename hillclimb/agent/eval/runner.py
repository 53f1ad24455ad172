"""Run trials, with the judge checked before and after. A command runs in a throwaway copy of its version."""

import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
from msgspec import Struct

from hillclimb.agent.eval.judge import FileSnapshot, Judge
from hillclimb.agent.results import TrialResult
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.config import Eval
from hillclimb.proof.paired.scores import Pair, Score, Slot
from hillclimb.services import process
from hillclimb.services.cache import Cache
from hillclimb.services.process import Finished
from hillclimb.text.escape import one_line
from hillclimb.text.redaction import redact
from hillclimb.types import Spend, digest

log = logging.getLogger("hillclimb.progress")
UNCHANGED = Change({})

_SHORTEST_SECRET = 8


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


class _Line(Struct):
    score: float | None = None
    checks: dict[str, bool] | None = None


def read_result(finished: Finished, settings: Eval) -> TrialResult:
    if finished.status is None:
        return TrialResult(fault=f"it ran past the timeout of {settings.timeout:g} s")
    if settings.result == "exit-status" and finished.status in (0, 1):
        return TrialResult(Score(1.0 - finished.status))
    if finished.status:
        said = _quoted(finished.stderr, settings) or "no message"
        return TrialResult(fault=f"it exited with status {finished.status} ({said})")
    try:
        line = msgspec.json.decode(_last_line(finished.stdout), type=_Line)
    except (ValueError, RecursionError):
        line = _Line()
    score = sum(line.checks.values()) / len(line.checks) if line.score is None and line.checks else line.score
    if score is None or not 0 <= score <= 1:
        wanted = '{"score": 0 to 1} or {"checks": {"NAME": true}}'
        said = _quoted(finished.stdout, settings)
        return TrialResult(
            fault=f"its last line was `{said}`, not {wanted}" if said else f"it printed nothing, not {wanted}"
        )
    return TrialResult(Score(score, line.checks or {}))


def _last_line(output: bytes) -> bytes:
    return output.rstrip().rpartition(b"\n")[2]


def _quoted(output: bytes, settings: Eval) -> str:
    """The last line, fit for the ledger and the pull request. The eval was given keys, and may print one."""
    line = _last_line(output)[:10_000].decode(errors="replace")
    for name in settings.env:
        if len(value := os.environ.get(name, "")) >= _SHORTEST_SECRET:
            line = line.replace(value, f"${name}")
    return one_line(redact(line), 160)
