"""What a model wrote, kept in the ledger until its test has an answer, so that it is paid for once."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from hillclimb.agent.eval.looks import recent
from hillclimb.agent.eval.planning import EvalPlanner
from hillclimb.agent.results import CandidateEdit, Rationale
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.ledger.events import Looked
from hillclimb.services.git import write
from hillclimb.types import Claim, Kept, Spend, digest

EDITS, GROUPS = "edits", "groups"  # of a pass, and of `consolidate`


class PendingEdit(Struct, frozen=True):
    patch: bytes
    rationale: Rationale


class _Record(Struct, frozen=True):
    decisions: tuple[str, ...]
    looks: int  # at those decisions, when it was written. One more is its answer.
    value: Any


class Found(NamedTuple):
    value: Any  # outside text, to be checked as a model's reply is
    spent: Spend  # by the passes that have worked on it


class Pending:
    """One slot, which is empty once the harness or the judge has changed."""

    def __init__(self, planner: EvalPlanner, budget: Budget, what: str) -> None:
        self._planner, self._budget, self._what = planner, budget, what
        self._key = planner.key(Change({}))[:24]

    def keep(self, value: object, changes: Iterable[Change], claim: Claim = "gain") -> None:
        decisions = tuple(self._planner.key(change, claim) for change in changes)
        record = _Record(decisions, self._looks(decisions), value)
        if not (found := self.find()) or digest(found.value) != digest(msgspec.to_builtins(value)):
            self._budget.kept.append(Kept(self._what, self._key, msgspec.to_builtins(record)))

    def keep_edits(self, candidates: Iterable[CandidateEdit]) -> None:
        tree = self._planner.judge.base.tree
        written = [(it.change, it.rationale) for it in candidates if it.rationale]
        edits = [PendingEdit(write.diff(tree, change.files), rationale) for change, rationale in written]
        self.keep(edits, (change for change, _ in written))

    def drop(self) -> None:
        """For an answer that leaves no look."""
        self._budget.kept.append(Kept(self._what, self._key, None))

    def find(self) -> Found | None:
        history, loop = self._planner.history, self._planner.loop
        ours = [(at, kept.value) for at, kept in recent(history, loop, self._what) if kept.key == self._key]
        try:
            record = msgspec.convert(ours[-1][1], _Record) if ours else None
        except msgspec.ValidationError:  # it was dropped, or is a later release's
            return None
        if record is None or self._looks(record.decisions) > record.looks:
            return None
        command = "pass" if self._what == EDITS else "consolidate"
        passes = [event for event in history.passes(loop) if event.command == command]
        first = max((n for n, event in enumerate(passes) if event.at <= ours[-1][0]), default=0)
        return Found(record.value, sum((event.spent for event in passes[first:]), Spend()))

    def _looks(self, decisions: tuple[str, ...]) -> int:
        return sum(look.decision.startswith(decisions) for look in self._planner.history.of(Looked, self._planner.loop))
