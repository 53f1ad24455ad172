"""Questions that the events answer."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from hillclimb.ledger import clocks
from hillclimb.ledger.events import Claimed, Ended, Event, Explored, Known, Looked, LoopEvent, Paid, Released
from hillclimb.types import Kept, Question, now

E = TypeVar("E", bound=Event)


class History:
    def __init__(self, events: Iterable[Known], renamed: Mapping[str, str] | None = None) -> None:
        """`events` are in order. `renamed` has a loop's name for each of its former names."""
        self.events, self.renamed = list(events), renamed or {}
        self._kinds: dict[type, list[Any]] = {}

    def plus(self, events: Iterable[Known]) -> "History":
        return History([*self.events, *events], self.renamed)

    def of(self, kind: type[E], loop: str | None = None) -> list[E]:
        """Events of one kind, oldest first. A loop's include those under its former names."""
        if kind not in self._kinds:
            self._kinds[kind] = [event for event in self.events if isinstance(event, kind)]
        if loop is None:
            return list(self._kinds[kind])
        names = {loop, *(old for old, new in self.renamed.items() if new == loop)}
        return [event for event in self._kinds[kind] if getattr(event, "loop", None) in names]

    def under_current_names(self) -> tuple[Known, ...]:
        """The events, for a reader that knows of no renaming."""
        return tuple(
            replace(it, loop=self.renamed[it.loop]) if isinstance(it, LoopEvent) and it.loop in self.renamed else it
            for it in self.events
        )

    def follows(self, event: Known, other: Known) -> bool:
        return next(it for it in reversed(self.events) if it is event or it is other) is not other

    def this_month(self) -> "History":
        return History(clocks.in_month(self.events, now()), self.renamed)

    def unreleased_locks(self) -> list[Claimed]:
        claims = self.of(Claimed)
        ended = {event.claim for event in self.of(Released)} | {it for claim in claims for it in claim.replaces}
        return [claim for claim in claims if claim.deadline and claim.id not in ended]

    def open_claims(self) -> list[Claimed]:
        """Locks that are not released, taken over or out of time."""
        return [claim for claim in self.unreleased_locks() if clocks.is_running(claim, self.events, now())]

    def passes(self, loop: str | None = None) -> list[Ended]:
        return [event for event in self.of(Ended, loop) if event.command != "try"]

    def questions(self, loop: str) -> list[Question]:
        """Those of the last pass that did any work, after those of each `try` since. One for each item."""
        found: dict[str, Question] = {}
        for event in reversed(self.of(Ended, loop)):
            if event.gate is None and event.outcome != "aborted":
                found |= {question.id: question for question in event.asked if question.id not in found}
                if event.command == "pass":
                    break
        return list(found.values())

    def kept(self, loop: str) -> list[Kept]:
        return [it for event in self.of(Paid, loop) for it in event.kept]

    def looks_before(self, loop: str, decision: str) -> list[Looked]:
        """The looks up to that decision's own, so that taking it again gives the same answer."""
        looks = self.of(Looked, loop)
        return looks[: next((n for n, look in enumerate(looks) if look.decision == decision), len(looks))]

    def explored(self, loop: str) -> Explored:
        explored = Explored()
        for look in self.of(Looked, loop):
            explored |= look.explored
        return explored
