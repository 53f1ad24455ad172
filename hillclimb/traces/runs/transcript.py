"""Build a run's steps from messages, pairing each tool call with its result."""

import json
from collections import defaultdict, deque
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from hillclimb.traces.dates import DateError, Dates
from hillclimb.traces.runs.run import Step

Block = Literal["refused", "denied", "hook"]


class Transcript:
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


def text_of(content: Any) -> str:
    """A message's content, which is a string or a list of parts."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        if isinstance(text := content.get("text", content.get("refusal")), str):
            return text
        if content.get("type") in ("image", "image_url", "input_image", "input_audio", "document", "file"):
            return f"[{content['type']}]"
    return json.dumps(content, ensure_ascii=False)


def arguments_of(value: Any) -> Any:
    """Arguments come as a string of JSON, which a model does not always get right."""
    try:
        return msgspec.json.decode(value) if isinstance(value, str) else value
    except msgspec.DecodeError:
        return value


def records_of(values: list[Any]) -> list[Any]:
    """The same records, whether they were saved one a line or as one array."""
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def time_of(value: Any) -> str | None:
    """A run is worth reading even when its date is not."""
    try:
        return Dates()[value] if isinstance(value, str | int | float) else None
    except DateError:
        return None
