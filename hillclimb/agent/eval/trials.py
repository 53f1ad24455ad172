"""Finished trials, kept in this clone against a kill, and in the ledger for a runner that keeps nothing."""

import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.looks import LIFETIME, recent
from hillclimb.agent.results import TrialResult
from hillclimb.budget import Budget
from hillclimb.ledger.history import History
from hillclimb.services.cache import Cache
from hillclimb.text.escape import one_line
from hillclimb.types import Amount, Kept, digest

WHAT = "trials"
_PARTNERS = {"before": "after", "after": "before", "emptied": "whole", "whole": "emptied"}


class _Batch(Struct, omit_defaults=True):
    """What one attempt added. Many trials end alike, so each names its result by its place in `results`."""

    commit: str
    world: str
    results: list[TrialResult] = []
    trials: dict[str, dict[str, Amount]] = {}  # by version, then by round and task
    runs: Amount | None = None  # that the work was planned with
    cut: float | None = None  # the seconds that the pass had, if its deadline cut a trial off
    clears: bool = False  # no earlier batch counts
    is_last: bool = False  # the work came to its end


class Trials:
    """Unfinished work goes on across commits that leave the harness and judge alone, or a busy repository would never
    finish any. Trials of finished work are reused only where a run would see the same files.
    """

    def __init__(self, judge: Judge, budget: Budget, scope: object, history: History | None) -> None:
        """Without a `history`, the ledger is neither read nor added to."""
        self._judge, self._budget, self._is_shared = judge, budget, history is not None
        self._key = digest(scope, judge.base.hash(judge.loop.harness), judge.hash, judge.surroundings)[:24]
        self._local = Cache(
            judge.base.repo,
            "trials",
            (scope, judge.world, judge.surroundings),
            TrialResult,
            seconds=LIFETIME.total_seconds(),
        )
        self._earlier = self._usable(history) if history else []
        self._batch: _Batch | None = None
        self._runs: int | None = None
        self._lock = threading.Lock()
        self.entries = dict(self._local.entries)
        self._sources: dict[str, _Batch] = {}
        for batch in self._earlier:
            for key, ran in _unpacked(batch):
                self.entries[key], self._sources[key] = ran, batch
        self._drop_halves()

    @property
    def origin(self) -> tuple[str, str]:
        """The commit and the world of the oldest trial that saw other files, or else today's."""
        others = (it for it in self._sources.values() if it.world != self._judge.world)
        return next(((it.commit, it.world) for it in others), (self._judge.base.commit, self._judge.world))

    @property
    def cuts(self) -> int:
        """How many earlier passes, with as much time as this one, had to cut a trial off."""
        return sum(it.cut is not None and it.cut >= self._budget.deadline.seconds for it in self._earlier)

    def plan_with(self, runs: int) -> int:
        """Work that goes on has the runs that it began with, so that it asks for the same trials."""
        began = self._earlier[-1].runs if self._earlier and not self._earlier[-1].is_last else None
        self._runs = min(self._judge.settings.max_runs, runs if began is None else began)
        return self._runs

    def put(self, key: str, ran: TrialResult) -> None:
        with self._lock:
            self._local.put(key, ran)
            self.entries[key], batch = ran, self._open()
            if ran not in batch.results:
                batch.results.append(ran)
            version, _, slot = key.partition(" ")
            batch.trials.setdefault(version, {})[slot] = batch.results.index(ran)

    def note_cut(self) -> None:
        with self._lock:
            self._open().cut = self._budget.deadline.seconds

    def finish(self) -> None:
        if self._batch or (self._earlier and not self._earlier[-1].is_last):
            self._open().is_last = True

    def clear(self) -> None:
        self._local.clear()
        if self._batch or self._earlier:
            batch = self._open()
            batch.trials, batch.results, batch.cut, batch.clears = {}, [], None, True
        self.entries.clear()
        self._sources, self._earlier = {}, []

    def _open(self) -> _Batch:
        """The budget holds the batch itself, so it has each trial however the attempt ends."""
        if self._batch is None:
            self._batch = _Batch(self._judge.base.commit, self._judge.world, [], {}, self._runs)
            if self._is_shared:
                self._budget.kept.append(Kept(WHAT, f"{self._key}-{secrets.token_hex(4)}", self._batch))
        return self._batch

    def _usable(self, history: History) -> list[_Batch]:
        batches: list[_Batch] = []
        for _, kept in recent(history, self._judge.loop.name, WHAT):
            if kept.key.startswith(self._key):
                with suppress(msgspec.ValidationError):  # such as a later release's
                    batch = msgspec.convert(msgspec.to_builtins(kept.value), _Batch)
                    if re.fullmatch("[0-9a-f]{40,64}", batch.commit):
                        batches = [batch] if batch.clears else [*batches, batch]
        finished = max((n for n, batch in enumerate(batches, 1) if batch.is_last), default=0)
        return [batch for n, batch in enumerate(batches, 1) if n > finished or batch.world == self._judge.world]

    def _drop_halves(self) -> None:
        """Both runs of a pair must see the same files, or another commit's effect would pass for the change's."""
        worlds = {key: self._sources[key].world if key in self._sources else self._judge.world for key in self.entries}
        for key, world in worlds.items():
            version, _, slot = key.partition(" ")
            partner = worlds.get(f"{_PARTNERS[version]} {slot}") if version in _PARTNERS else world
            if world not in (partner, self._judge.world):
                del self.entries[key], self._sources[key]


def _unpacked(batch: _Batch) -> Iterator[tuple[str, TrialResult]]:
    results = [replace(it, fault=one_line(it.fault, 400), stderr=one_line(it.stderr, 400)) for it in batch.results]
    for version, slots in batch.trials.items():
        for slot, number in slots.items():
            if number < len(results) and bool(results[number].score) != bool(results[number].fault):
                yield f"{version} {slot}", results[number]
