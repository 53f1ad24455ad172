"""Store redacted copies of runs among a loop's traces, for a person to commit."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from hillclimb.agent.runs import Run, identity
from hillclimb.agent.runs.compact import compact
from hillclimb.agent.runs.formats import native
from hillclimb.agent.runs.run import Outcome
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.base import hash_of
from hillclimb.services.git.files import WorkTree
from hillclimb.traces.places import trace_path
from hillclimb.types import digest


class Copy(Struct, frozen=True):
    """A run as it is to be stored, at its `path`."""

    run: Run
    state: Literal["new", "updated", "unchanged"]
    removed: Counter[str]


def plan_import(
    space: AgentWorkspace, runs: Sequence[Run], *, task: str | None, outcome: Outcome | None
) -> Iterator[Copy]:
    """Writes nothing."""
    harness_files = space.harness_blobs
    harness = hash_of(harness_files)
    known = _Known(space.recorded)
    for original in runs:
        removed: Counter[str] = Counter()
        run = known.updated(compact(original, removed))
        if run.harness is None:
            run = replace(run, harness=harness, harness_files=harness_files)
        if outcome:
            run = replace(run, outcome=outcome, score=run.score if outcome == run.outcome else None, judged_by="person")
        # An id is outside text, so only its hash reaches the path.
        run = replace(run, task=task or run.task, path=trace_path(space.config, f"run-{digest(run.id)[:16]}"))
        before = space.files.read(run.path)
        yield Copy(run, "new" if before is None else "unchanged" if before == native.dump(run) else "updated", removed)


def store(files: WorkTree, copy: Copy) -> None:
    if copy.state != "unchanged":
        files.replace(copy.run.path, native.dump(copy.run))


class _Known:
    """The runs that a loop already has. Each can be the earlier copy of one run that is imported."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._taken = {run.id for run in runs}
        self._by_stem: defaultdict[str, dict[str, Run]] = defaultdict(dict)
        for run in runs:
            self._by_stem[identity.stem(run.id)][run.id] = run

    def updated(self, run: Run) -> Run:
        """The run together with its earlier copy, or else under an id that no other run has."""
        candidates = self._by_stem[identity.stem(run.id)]
        for earlier in (
            [candidates[run.id]] if run.id in candidates and identity.is_derived(run.id) else candidates.values()
        ):
            if whole := identity.updated(earlier, run):
                del candidates[earlier.id]
                self._taken.add(whole.id)
                return whole
        while run.id in self._taken:
            run = identity.told_apart(run)
        self._taken.add(run.id)
        return run
