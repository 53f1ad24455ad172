"""Questions that the events answer."""

from collections.abc import Iterable
from typing import TypeVar

from hillclimb.ledger.events import Claimed, Ended, Event, Explored, Known, Looked, LoopEvent, Paid, Released
from hillclimb.types import Kept, Question, now, timestamp

E = TypeVar("E", bound=Event)


class History:
    def __init__(self, events: Iterable[Known]) -> None:
        self.events = sorted(events, key=lambda event: (event.at, event.id))

    def plus(self, events: Iterable[Known]) -> "History":
        return History([*self.events, *events])

    def of(self, kind: type[E], loop: str | None = None) -> list[E]:
        """Events of one kind, oldest first."""
        return [
            event
            for event in self.events
            if isinstance(event, kind) and (loop is None or (isinstance(event, LoopEvent) and event.loop == loop))
        ]

    def open_claims(self) -> list[Claimed]:
        """Claims that are neither released nor past their deadline."""
        released, moment = {event.claim for event in self.of(Released)}, timestamp(now())
        return [claim for claim in self.of(Claimed) if claim.id not in released and claim.deadline > moment]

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
