"""Make one list of steps from spans that each retell the conversation so far."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Hashable

from hillclimb.traces.runs.run import Step
from hillclimb.traces.runs.shared.chat import Item, Request, Result, Said
from hillclimb.traces.runs.shared.pairing import Waiting
from hillclimb.traces.runs.shared.tool_errors import tool_step

# Agents that act through plain text are given the result as a user's message.
_OBSERVATION = re.compile(r"(Call id: \S+\s+)?Observation:\s*")
_REPLY_OPENING = 200  # identifies a reply, since some agents append to it before they send it back


class SpanSteps:
    """Items are recognised by content, since ids are often missing or differ from one span to the next."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.agent: str | None = None  # who takes the steps that are added next
        self._places: defaultdict[Hashable, list[int]] = defaultdict(list)
        self._unexecuted = Waiting()
        self._unanswered: dict[int, None] = {}  # in order
        self._has_replied = False

    def add_history(self, history: list[Item]) -> None:
        """Add what is new in a history. The second "yes" in it is new if only one is known."""
        occurrences: Counter[Hashable] = Counter()
        calls = Waiting()
        # A conversation that starts afresh in the middle of a run was written by the program, not by a person.
        by_a_person = not self._has_replied
        for item in history:
            if isinstance(item, Result):
                self._answer(calls.take(item.id, ("tool", item.tool), "any"), item)
                continue
            key = _key(item)
            known, position = self._places[key], occurrences[key]
            occurrences[key] += 1
            if position == len(known):
                self._append(item, by_a_person=by_a_person)
            elif self.steps[known[position]].role != "system":
                by_a_person = True
            if isinstance(item, Request):
                calls.put(known[position], item.id, ("tool", item.tool), "any")

    def add_reply(self, reply: list[Item]) -> None:
        """A model's reply is new even if it said the same before."""
        self._has_replied |= bool(reply)
        calls = Waiting()
        for item in reply:
            if isinstance(item, Result):  # of a tool that the provider ran
                self._answer(calls.take(item.id, "any"), item)
            elif isinstance(item, Request):
                calls.put(self._append(item), item.id, "any")
            else:
                self._append(item)

    def add_execution(self, request: Request, result: Result) -> None:
        """Give a tool span's result to the call that asked for it, or make it a step of its own."""
        keys = (request.id, _key(request), ("tool", request.tool))
        index = self._unexecuted.take(*keys)
        if index is None:
            index = self._append(request)
            self._unexecuted.take(*keys)
        if result.text or result.error:  # a span may leave out content that a history has
            self._unanswered[index] = None
            self._answer(index, result)

    def _append(self, item: Said | Request, *, by_a_person: bool = False) -> int:
        index = len(self.steps)
        if isinstance(item, Request):
            self.steps.append(Step("tool", tool=item.tool, input=item.input, agent=self.agent))
            self._unexecuted.put(index, item.id, _key(item), ("tool", item.tool))
            self._unanswered[index] = None
        elif item.role == "user" and (prefix := _OBSERVATION.match(item.text)):
            result = Result(item.text[prefix.end() :])
            if self._unanswered:
                self._answer(next(reversed(self._unanswered)), result)
            else:
                self.steps.append(tool_step("observation", None, result.text, agent=self.agent))
        else:
            scripted = item.role == "user" and (self.agent or not by_a_person)
            self.steps.append(Step("system" if scripted else item.role, item.text, agent=self.agent))
        self._places[_key(item)].append(index)
        return index

    def _answer(self, index: int | None, result: Result) -> None:
        if index in self._unanswered:
            del self._unanswered[index]
            call = self.steps[index]
            error = result.error or call.error
            self.steps[index] = tool_step(call.tool, call.input, result.text, error=error, agent=call.agent)


def _key(item: Said | Request) -> Hashable:
    if isinstance(item, Said):
        return item.role, item.text.strip()[: _REPLY_OPENING if item.role == "assistant" else None]
    return "call", item.tool, json.dumps(item.input or None, sort_keys=True)
