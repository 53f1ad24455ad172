"""Pair each tool call with its result, and notice a failure that shows only in the result's text."""

import re
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable
from hashlib import blake2b
from typing import Any

from msgspec.structs import replace

from hillclimb.agent.guards import MARK
from hillclimb.agent.runs.run import UNKNOWN_TOOL, Block, Step
from hillclimb.agent.runs.shared.values import time_of

_ERROR = re.compile(
    r"""\s*(?:
        (?:\w+\ )?[\w.]*(?:Error|ERROR|error|Exception)[:(]  # "SQL Error: no such table", "KeyError('id')"
        | Error\ (?:executing|calling|running|invoking|while|in\ call)
        | An\ error\ occurred
        | \{\s*"error":\s*(?:"[^"]|\{\s*"|true)
        | Exit\ code\ -?[1-9]
    )""",
    re.VERBOSE,
)
_CRASH = re.compile(
    r"^(?:Traceback \(most recent call last\):|(?:\S*/)?(?:ba)?sh: .{1,200}: command not found)", re.MULTILINE
)
_REFUSED = re.compile(r"(?:The )?user (?:rejected|declined|doesn't want to proceed)", re.IGNORECASE)
# Only in the first line of an error, since a command's own output may say anything.
_GATES: dict[Block, re.Pattern[str]] = {
    "hook": re.compile(rf"(?:Pre|Post)ToolUse\b|.{{0,200}}(?:blocked by hook|{MARK})", re.IGNORECASE),
    "denied": re.compile(r".{0,200}(?:permission denied|not permitted|requested permissions? to)", re.IGNORECASE),
}


class Transcript:
    """A run's steps so far, for a format in which each result has its call's id."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.calls = self.errors = 0
        self.source: str | None = None  # the id of the record being read, if copies keep it. Steps then get a `uid`
        self.time: Any = None  # and that record's time
        self._uids: set[str] = set()
        self._unanswered: defaultdict[object, deque[int]] = defaultdict(deque)

    def say(self, step: Step) -> None:
        if step.text.strip():
            self._append(step, f"{self.source} {step.text[:200]}")

    def call(self, id: object, tool: str, input: Any, agent: str | None = None, *, counted: bool = True) -> int:
        """Returns the step's index."""
        self._unanswered[id].append(len(self.steps))
        self._append(Step("tool", tool=tool, input=input, agent=agent), id or self.source)
        self.calls += counted
        return len(self.steps) - 1

    def answer(
        self, id: object, text: str, *, error: bool = False, block: Block | None = None, agent: str | None = None
    ) -> None:
        self.errors += error
        if waiting := self._unanswered.get(id):
            index = waiting.popleft()
            self.steps[index] = replace(self.steps[index], text=text, error=error, block=block)
        else:  # its call was cut from the trace
            self._append(
                Step("tool", text, tool=UNKNOWN_TOOL, error=error, block=block, agent=agent), id or self.source
            )

    def add_inner(
        self, tool: str, input: Any, text: str, agent: str | None, *, error: bool, block: Block | None
    ) -> None:
        """A call that another call made, which is shown and not counted."""
        self.steps.append(Step("tool", text, tool, input, error, block, agent))

    def awaits(self, id: object) -> bool:
        return bool(self._unanswered.get(id))

    def rewind(self, indexes: Iterable[int]) -> None:
        """What the agent did there still happened, but what the person asked no longer stands."""
        for index in indexes:
            if (step := self.steps[index]).role == "user":
                self.steps[index] = replace(step, role="system", text=f"[Rewound] {step.text}")

    def charge(self, index: int, tokens: tuple[int, int]) -> None:
        """Note a reply's tokens on its first step, or on the last one before it if it left none."""
        if self.steps and (step := self.steps[index := min(index, len(self.steps) - 1)]).uid:
            before = step.tokens or (0, 0)
            self.steps[index] = replace(step, tokens=(before[0] + tokens[0], before[1] + tokens[1]))

    def abandon(self, id: object) -> None:
        """Ids get reused, and a result belongs to the nearest call, not to an older one that had no answer."""
        self._unanswered.pop(id, None)

    def _append(self, step: Step, identity: object) -> None:
        if self.source:
            uid = _hashed(identity)
            if uid in self._uids:  # an id was used again, or a record says the same twice
                uid = _hashed((identity, self.source, len(self.steps)))
            self._uids.add(uid)
            step = replace(step, uid=uid, at=time_of(self.time) if step.role == "user" or not self.steps else None)
        self.steps.append(step)


def _hashed(identity: object) -> str:
    return blake2b(str(identity).encode(), digest_size=6).hexdigest()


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


def tool_step(tool: str | None, input: Any, text: str, *, error: bool = False, agent: str | None = None) -> Step:
    """`error` is the format's own flag, where it has one."""
    if _REFUSED.match(text):
        return Step("tool", text, tool, input, error=True, block="refused", agent=agent)
    error = error or bool(_ERROR.match(text) or _CRASH.search(text))
    block = next((kind for kind, pattern in _GATES.items() if pattern.match(text)), None) if error else None
    return Step("tool", text, tool, input, error=error, block=block, agent=agent)
