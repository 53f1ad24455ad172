"""Which runs came after a proposal's merge."""

from functools import cached_property
from typing import TYPE_CHECKING

from hillclimb.agent.runs.run import Run
from hillclimb.proof import receipt as receipts
from hillclimb.services.git.files import Tree
from hillclimb.services.git.history import Arrival, arrivals
from hillclimb.types import timestamp

if TYPE_CHECKING:
    from hillclimb.agent.workspace import AgentWorkspace

SHALLOW = "This shallow clone cannot tell which runs came after the merge: run `git fetch --unshallow`."


class LaterRuns:
    def __init__(self, space: "AgentWorkspace") -> None:
        self.space = space
        self._found: dict[str, list[Run] | None] = {}

    def after(self, proposal: str) -> list[Run] | None:
        """In the order of their arrival, which later commits cannot reshuffle. None without the history."""
        if proposal not in self._found:
            self._found[proposal] = self._read_history(proposal)
        return self._found[proposal]

    def begun_after(self, proposal: str) -> list[Run] | None:
        """Less those whose own date shows that they are older, and were only committed late."""
        if (arrived := self.after(proposal)) is None:
            return None
        merged = timestamp(self._merges[receipts.path(proposal)].at)
        return [run for run in arrived if not run.at or run.at >= merged]

    def _read_history(self, proposal: str) -> list[Run] | None:
        space, repo, traces = self.space, self.space.files.repo, self.space.config.traces
        if (merge := self._merges.get(receipts.path(proposal))) is None or space.commit is None:
            return None
        arrived = arrivals(repo, space.commit, traces, since=merge.commit) if traces else {}
        known = {run.id for run in type(space)(space.config, Tree(repo, merge.commit)).in_traces} if arrived else set()
        later = [run for run in space.runs if run.path in arrived and run.id not in known]
        # Another ref's history may be cut short at any time, so there a run's own date has to do.
        elsewhere = {run.id for run in space.in_refs.runs if (run.at or "") > timestamp(merge.at)}
        dated = [run for run in space.runs if run.id in elsewhere - known and run.path not in arrived]
        ordered = sorted(later, key=lambda run: arrived[run.path].order)
        return [*ordered, *sorted(dated, key=lambda run: (run.at or "", run.id))]

    @cached_property
    def _merges(self) -> dict[str, Arrival]:
        commit = self.space.commit
        return arrivals(self.space.files.repo, commit, [receipts.FOLDER]) if commit else {}
