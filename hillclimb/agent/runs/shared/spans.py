"""Turn a tree of spans into one run. OpenTelemetry, LangSmith and Langfuse all record such trees."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Literal

from msgspec import Struct

from hillclimb.agent.runs.run import Run, Step
from hillclimb.agent.runs.shared.chat import Item, Said, ToolRequest, ToolResult, items, tool_result
from hillclimb.agent.runs.shared.tool_calls import Waiting, tool_step
from hillclimb.agent.runs.shared.values import decoded, mapping, text_of, tool_input, total

Kind = Literal["model", "tool", "agent", "other"]

# Agents that act through plain text are given the result as a user's message.
_OBSERVATION = re.compile(r"(Call id: \S+\s+)?Observation:\s*")
_REPLY_OPENING = 200  # identifies a reply, since some agents append to it before they send it back


class Span(Struct, frozen=True, kw_only=True):
    id: str
    parent: str | None
    kind: Kind
    name: str
    start: str | None
    input: Any = None
    output: Any = None
    call_id: str | None = None
    error: str | None = None  # the message, which may be empty, if the span failed
    input_tokens: int | None = None
    output_tokens: int | None = None


def run_of(format: str, id: str, spans: Iterable[Span]) -> Run:
    """Tool calls and errors are counted by tool span. The steps also show calls that have none."""
    by_id = {span.id: span for span in spans}
    ordered = sorted(by_id.values(), key=lambda span: span.start or "")
    roots = [span for span in ordered if span.parent not in by_id]
    tools = [span for span in ordered if span.kind == "tool"]
    # A parent repeats the usage of its children.
    metered = _deepest(by_id, lambda span: span.input_tokens is not None or span.output_tokens is not None)
    return Run(
        id=id,
        format=format,
        steps=_steps(by_id, ordered, roots),
        at=next((span.start for span in ordered if span.start), None),
        status="error" if any(root.error is not None for root in roots) else None,
        tool_calls=len(tools),
        tool_errors=sum(span.error is not None or tool_result(span.output).error for span in tools),
        input_tokens=total(span.input_tokens for span in metered),
        output_tokens=total(span.output_tokens for span in metered),
    )


def _steps(by_id: dict[str, Span], ordered: list[Span], roots: list[Span]) -> tuple[Step, ...]:
    models = {span.id for span in _deepest(by_id, lambda s: s.kind == "model" and bool(s.input or s.output))}
    work = [span for span in ordered if span.id in models or (span.kind == "tool" and not _is_echo(by_id, span))]
    agents = _subagents(by_id, roots, work[0]) if work else {}
    outer = next((s for s in ordered if s.kind in ("agent", "other") and (s.input or s.output)), None)
    story = SpanSteps()
    closing: list[Item] = []
    if outer and models:
        story.add_history([item for item in items(outer.input) if isinstance(item, Said) and item.role == "system"])
    elif outer:  # with no model spans, only the outermost span has the conversation
        story.add_history(_conversation(outer.input, "user"))
        closing = _conversation(outer.output, "assistant")
        if any(isinstance(item, ToolRequest) for item in closing):
            story.add_history(closing)
    for span in work:
        story.agent = agents.get(span.id)
        if span.kind == "tool":
            story.add_execution(*_execution(span))
        else:
            story.add_history(items(span.input, "user"))
            story.add_reply([Said("system", span.error)] if span.error else items(span.output, "assistant"))
    story.agent = None
    story.add_history(closing)
    return tuple(story.steps)


def _conversation(value: Any, role: Literal["user", "assistant"]) -> list[Item]:
    """An application's input or output: messages, or else data such as {"question": "..."}."""
    value = decoded(value)
    if (found := items(value, role)) or not value:
        return found
    return [Said(role, text_of(next(iter(value.values())) if len(mapping(value)) == 1 else value))]


def _execution(span: Span) -> tuple[ToolRequest, ToolResult]:
    arguments = tool_input(span.input)
    if mapping(arguments).keys() == {"input"} and isinstance(inner := tool_input(arguments["input"]), dict):
        arguments = inner
    answer = tool_result(span.output)
    if span.error is not None:
        answer = ToolResult(span.error or answer.text, answer.id, error=True)
    return ToolRequest(span.name, arguments, span.call_id or answer.id), answer


def _is_echo(by_id: dict[str, Span], span: Span) -> bool:
    """Two libraries that trace the same call nest one span in the other."""
    parent = by_id.get(span.parent or "")
    return parent is not None and parent.kind == "tool" and parent.name == span.name


def _deepest(by_id: dict[str, Span], wanted: Callable[[Span], bool]) -> list[Span]:
    """The wanted spans that have no wanted descendant."""
    candidates = [span for span in by_id.values() if wanted(span)]
    above: set[str] = set()
    for span in candidates:
        _mark_ancestors(by_id, span, above)
    return [span for span in candidates if span.id not in above]


def _mark_ancestors(by_id: dict[str, Span], span: Span, marked: set[str]) -> None:
    while span.parent in by_id and span.parent not in marked:
        span = by_id[span.parent]
        marked.add(span.id)


def _subagents(by_id: dict[str, Span], roots: list[Span], opening: Span) -> dict[str, str | None]:
    """For each span, the nearest agent or tool around it, unless that is the agent that opened the run."""
    around_opening: set[str] = set()
    _mark_ancestors(by_id, opening, around_opening)
    main = {by_id[id].name for id in around_opening}
    children: defaultdict[str | None, list[Span]] = defaultdict(list)
    for span in by_id.values():
        children[span.parent].append(span)
    agents: dict[str, str | None] = {}
    stack = list(roots)
    while stack:
        span = stack.pop()
        delegates = span.kind in ("agent", "tool") and span.name not in main
        for child in children[span.id]:
            agents[child.id] = span.name if delegates else agents.get(span.id)
            stack.append(child)
    return agents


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
            if isinstance(item, ToolResult):
                self._answer(calls.take(item.id, ("tool", item.tool), "any"), item)
                continue
            key = _key(item)
            known, position = self._places[key], occurrences[key]
            occurrences[key] += 1
            if position == len(known):
                self._append(item, by_a_person=by_a_person)
            elif self.steps[known[position]].role != "system":
                by_a_person = True
            if isinstance(item, ToolRequest):
                calls.put(known[position], item.id, ("tool", item.tool), "any")

    def add_reply(self, reply: list[Item]) -> None:
        """A model's reply is new even if it said the same before."""
        self._has_replied |= bool(reply)
        calls = Waiting()
        for item in reply:
            if isinstance(item, ToolResult):  # of a tool that the provider ran
                self._answer(calls.take(item.id, "any"), item)
            elif isinstance(item, ToolRequest):
                calls.put(self._append(item), item.id, "any")
            else:
                self._append(item)

    def add_execution(self, request: ToolRequest, result: ToolResult) -> None:
        """Give a tool span's result to the call that asked for it, or make it a step of its own."""
        keys = (request.id, _key(request), ("tool", request.tool))
        index = self._unexecuted.take(*keys)
        if index is None:
            index = self._append(request)
            self._unexecuted.take(*keys)
        if result.text or result.error:  # a span may leave out content that a history has
            self._unanswered[index] = None
            self._answer(index, result)

    def _append(self, item: Said | ToolRequest, *, by_a_person: bool = False) -> int:
        index = len(self.steps)
        if isinstance(item, ToolRequest):
            self.steps.append(Step("tool", tool=item.tool, input=item.input, agent=self.agent))
            self._unexecuted.put(index, item.id, _key(item), ("tool", item.tool))
            self._unanswered[index] = None
        elif item.role == "user" and (prefix := _OBSERVATION.match(item.text)):
            result = ToolResult(item.text[prefix.end() :])
            if self._unanswered:
                self._answer(next(reversed(self._unanswered)), result)
            else:
                self.steps.append(tool_step("observation", None, result.text, agent=self.agent))
        else:
            scripted = item.role == "user" and (self.agent or not by_a_person)
            self.steps.append(Step("system" if scripted else item.role, item.text, agent=self.agent))
        self._places[_key(item)].append(index)
        return index

    def _answer(self, index: int | None, result: ToolResult) -> None:
        if index in self._unanswered:
            del self._unanswered[index]
            call = self.steps[index]
            error = result.error or call.error
            self.steps[index] = tool_step(call.tool, call.input, result.text, error=error, agent=call.agent)


def _key(item: Said | ToolRequest) -> Hashable:
    if isinstance(item, Said):
        return item.role, item.text.strip()[: _REPLY_OPENING if item.role == "assistant" else None]
    return "call", item.tool, json.dumps(item.input or None, sort_keys=True)
