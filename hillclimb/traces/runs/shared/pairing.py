"""Pair each tool call with its result."""

from collections import defaultdict, deque
from collections.abc import Hashable
from typing import Any

from msgspec.structs import replace

from hillclimb.traces.runs.run import Block, Step


class Transcript:
    """A run's steps so far, for a format in which each result has its call's id."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.calls = self.errors = 0
        self._unanswered: defaultdict[object, deque[int]] = defaultdict(deque)

    def say(self, step: Step) -> None:
        if step.text.strip():
            self.steps.append(step)

    def call(self, id: object, tool: str, input: Any, agent: str | None = None, *, counted: bool = True) -> int:
        """Returns the step's index."""
        self._unanswered[id].append(len(self.steps))
        self.steps.append(Step("tool", tool=tool, input=input, agent=agent))
        self.calls += counted
        return len(self.steps) - 1

    def answer(self, id: object, text: str, *, error: bool = False, block: Block | None = None) -> None:
        self.errors += error
        if waiting := self._unanswered.get(id):
            index = waiting.popleft()
            self.steps[index] = replace(self.steps[index], text=text, error=error, block=block)
        else:  # its call was cut from the trace
            self.steps.append(Step("tool", text, tool="unknown", error=error, block=block))

    def abandon(self, id: object) -> None:
        """Ids get reused, and a result belongs to the nearest call, not to an older one that had no answer."""
        self._unanswered.pop(id, None)


class Waiting:
    """Calls, for a format that may lack ids. Each is taken once, by any of its keys, the oldest first."""

    def __init__(self) -> None:
        self._queues: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        self._taken: set[int] = set()

    def put(self, index: int, *keys: Hashable) -> None:
        for key in filter(None, keys):
            self._queues[key].append(index)

    def take(self, *keys: Hashable) -> int | None:
        for key in keys:
            queue = self._queues.get(key)
            while queue:
                if (index := queue.popleft()) not in self._taken:
                    self._taken.add(index)
                    return index
        return None
