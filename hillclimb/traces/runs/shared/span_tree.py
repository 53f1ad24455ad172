"""Turn a tree of spans into one run. OpenTelemetry, LangSmith and Langfuse all record such trees."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, Literal

from msgspec import Struct

from hillclimb.traces.runs.run import Run, Step
from hillclimb.traces.runs.shared.chat import Item, Request, Result, Said, items, tool_result
from hillclimb.traces.runs.shared.content import text_of
from hillclimb.traces.runs.shared.span_steps import SpanSteps
from hillclimb.traces.runs.shared.values import decoded, mapping, tool_input, total

Kind = Literal["model", "tool", "agent", "other"]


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
        if any(isinstance(item, Request) for item in closing):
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


def _execution(span: Span) -> tuple[Request, Result]:
    arguments = tool_input(span.input)
    if mapping(arguments).keys() == {"input"} and isinstance(inner := tool_input(arguments["input"]), dict):
        arguments = inner
    answer = tool_result(span.output)
    if span.error is not None:
        answer = Result(span.error or answer.text, answer.id, error=True)
    return Request(span.name, arguments, span.call_id or answer.id), answer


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
