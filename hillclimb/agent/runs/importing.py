"""Work out the redacted copy of each run that is imported, and where it belongs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from hillclimb.agent.runs import Run, identity, read
from hillclimb.agent.runs.compact import compact
from hillclimb.agent.runs.formats import native
from hillclimb.agent.runs.lean import lean
from hillclimb.agent.runs.run import Outcome
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.base import hash_of
from hillclimb.traces.places import trace_path
from hillclimb.types import digest


class Copy(Struct, frozen=True):
    """A run as it is to be stored, at its `path`."""

    run: Run
    state: Literal["new", "updated", "unchanged", "waiting"]
    removed: Counter[str]


class Store(NamedTuple):
    """Where copies are kept."""

    path: Callable[[str], str]  # from a file's name
    read: Callable[[str], bytes | None]
    runs: Callable[[], Sequence[Run]]  # all that it holds, which is slow
    is_lean: bool = False

    def path_of(self, run: Run) -> str:
        return self.path(file_name(run))


def file_name(run: Run) -> str:
    """An id is outside text, so only its hash reaches the path."""
    return f"run-{digest(run.id)[:16]}"


def among_traces(space: AgentWorkspace) -> Store:
    return Store(lambda name: trace_path(space.config, name), space.files.read, lambda: space.in_traces)


def plan_import(
    space: AgentWorkspace, store: Store, runs: Sequence[Run], *, task: str | None, outcome: Outcome | None
) -> Iterator[Copy]:
    """Writes nothing."""
    harness_files = space.harness_blobs
    harness = hash_of(harness_files)
    known = _Known(store)
    for original in runs:
        removed: Counter[str] = Counter()
        run = known.updated(lean(compact(original, removed), removed) if store.is_lean else compact(original, removed))
        if run.harness is None:
            run = replace(run, harness=harness, harness_files=harness_files)
        if outcome:
            run = replace(run, outcome=outcome, score=run.score if outcome == run.outcome else None, judged_by="person")
        run = replace(run, task=task or run.task, path=store.path_of(run))
        before = store.read(run.path)
        if store.is_lean and before and before != native.dump(run):
            # A copy that was stored in full stays so, unless there is something new.
            (earlier, *_) = read([(run.path, before)])
            run = earlier if lean(earlier, Counter()) == run else run
        yield Copy(run, "new" if before is None else "unchanged" if before == native.dump(run) else "updated", removed)


class _Known:
    """The runs that a store already has. Each can be the earlier copy of one run that is imported."""

    def __init__(self, store: Store) -> None:
        self._store, self._new = store, set[str]()

    def updated(self, run: Run) -> Run:
        """The run together with its earlier copy, or else under an id that no other run has."""
        whole = self._session(run) or self._among_all(run)
        self._new.add(whole.id)
        return whole

    def _session(self, run: Run) -> Run | None:
        """A session's id is its own, so its earlier copy can be in one file only, and no other need be read."""
        if run.session != run.id or run.id in self._new:
            return None
        if (data := self._store.read(path := self._store.path_of(run))) is None:
            return run
        return next(filter(None, (identity.updated(earlier, run) for earlier in read([(path, data)]))), None)

    def _among_all(self, run: Run) -> Run:
        candidates = self._by_stem[identity.stem(run.id)]
        for earlier in (
            [candidates[run.id]] if run.id in candidates and identity.is_derived(run.id) else candidates.values()
        ):
            if earlier.id not in self._new and (whole := identity.updated(earlier, run)):
                return whole
        while run.id in self._new or run.id in self._by_stem[identity.stem(run.id)]:
            run = identity.told_apart(run)
        return run

    @cached_property
    def _by_stem(self) -> defaultdict[str, dict[str, Run]]:
        by_stem: defaultdict[str, dict[str, Run]] = defaultdict(dict)
        for run in self._store.runs():
            by_stem[identity.stem(run.id)][run.id] = run
        return by_stem
