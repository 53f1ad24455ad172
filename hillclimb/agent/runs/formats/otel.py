"""OpenTelemetry traces, in the GenAI conventions or OpenInference's. A run is a trace.

The spans may come as OTLP, as Tempo's or Jaeger's export, or as a flat list.
"""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from hillclimb.agent.runs.run import Run
from hillclimb.agent.runs.shared.spans import Kind, Span, run_of
from hillclimb.agent.runs.shared.values import count, decoded, first, mapping, objects, records, text_of, time_of, total

_ENVELOPES = ("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans")
_CONTAINERS = (*_ENVELOPES, "instrumentationLibrarySpans", "data", "spans")
_BASE64_ID = re.compile(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==")

_KINDS: dict[str, Kind] = {"execute_tool": "tool", "tool": "tool", "invoke_agent": "agent", "agent": "agent"}


class RawSpan(Struct, frozen=True):
    trace: str
    id: str
    parent: str | None
    name: str
    start: str | None
    attributes: dict[str, Any]
    events: list[tuple[str, dict[str, Any]]]
    error: str | None


def raw_spans(values: list[Any]) -> Iterator[RawSpan]:
    for record in records(values):
        ids = mapping(record.get("context")) | record  # the Python SDK's exporter nests them
        if first(ids, "spanId", "spanID", "span_id"):
            yield _raw_span(ids)
        else:
            yield from raw_spans([first(record, *_CONTAINERS, "trace", "result")])


def _raw_span(span: dict[str, Any]) -> RawSpan:
    attributes = _attributes(first(span, "attributes", "tags"))
    events = [(str(event.get("name")), _attributes(event.get("attributes"))) for event in objects(span.get("events"))]
    logs = (_attributes(log.get("fields")) for log in objects(span.get("logs")))
    events += [(str(fields.get("event")), fields) for fields in logs]
    references = (link.get("spanID") for link in objects(span.get("references")) if link.get("refType") == "CHILD_OF")
    return RawSpan(
        trace=_id(first(span, "traceId", "traceID", "trace_id")),
        id=_id(first(span, "spanId", "spanID", "span_id")),
        parent=_id(first(span, "parentSpanId", "parent_span_id", "parent_id") or next(references, None)) or None,
        name=str(first(span, "name", "operationName") or ""),
        start=time_of(first(span, "startTimeUnixNano", "start_time_unix_nano", "startTime", "start_time")),
        attributes=attributes,
        events=events,
        error=_error(span, attributes, events),
    )


def _id(value: Any) -> str:
    """In hex, as tracing tools show it."""
    text = str(value or "")
    return base64.b64decode(text).hex() if _BASE64_ID.fullmatch(text) else text.removeprefix("0x").lower()


def _attributes(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    return {str(pair.get("key")): _value(pair.get("value")) for pair in objects(value)}


def _value(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    if not isinstance(value, dict):
        return value
    kind, inner = next(iter(value.items()), ("", None))
    if kind.startswith("array"):
        return [_value(element) for element in objects(mapping(inner).get("values"))]
    return _attributes(mapping(inner).get("values")) if kind.startswith("kvlist") else inner


def _error(span: dict[str, Any], attributes: dict[str, Any], events: list[tuple[str, dict[str, Any]]]) -> str | None:
    status = mapping(span.get("status"))
    code = first(status, "code", "status_code") or span.get("status_code") or attributes.get("otel.status_code")
    if code not in (2, "2", "STATUS_CODE_ERROR", "ERROR") and attributes.get("error") not in (True, "true"):
        return None
    stated = first(status, "message", "description") or span.get("status_message")
    raised = next((fields.get("exception.message") for name, fields in events if name == "exception"), None)
    return str(stated or attributes.get("otel.status_description") or raised or "")


_KINDS |= dict.fromkeys(("chat", "text_completion", "generate_content", "llm"), "model")
_CONVENTIONS = ("gen_ai.", "openinference.", "llm.")
_MODEL_ATTRIBUTES = ("gen_ai.prompt", "gen_ai.completion", "gen_ai.input.", "gen_ai.output.", "gcp.vertex.agent.llm_")
_TOOL_INPUT = ("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments")
_TOOL_OUTPUT = ("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response")
_INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_CACHE_READS = (
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
)
_CACHE_WRITES = (
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_creation_input_tokens",
    "llm.token_count.prompt_details.cache_write",
)
_FILLERS = ("message", "message_content", "tool_call")  # levels of OpenInference's keys that hold nothing else
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")


def recognises(values: list[Any]) -> bool:
    return any(map(_is_about_a_model, raw_spans(values)))


def read(path: str, values: list[Any]) -> list[Run]:
    traces: defaultdict[str, list[RawSpan]] = defaultdict(list)
    for span in raw_spans(values):
        traces[span.trace].append(span)
    return [
        run_of(_format(spans), trace, map(_span, spans))
        for trace, spans in traces.items()
        if any(map(_is_about_a_model, spans))  # an export also holds health checks and the like
    ]


def _is_about_a_model(span: RawSpan) -> bool:
    return any(key.startswith(_CONVENTIONS) for key in span.attributes)


def _format(spans: list[RawSpan]) -> str:
    return "otel-openinference" if any("openinference.span.kind" in s.attributes for s in spans) else "otel-genai"


def _span(span: RawSpan) -> Span:
    attributes, kind = span.attributes, _kind(span)
    given = first(attributes, "input.value", "traceloop.entity.input")
    produced = first(attributes, "output.value", "traceloop.entity.output")
    if kind == "tool":
        name = first(attributes, "gen_ai.tool.name", "tool.name", "traceloop.entity.name")
        given, produced = first(attributes, *_TOOL_INPUT) or given, first(attributes, *_TOOL_OUTPUT) or produced
    else:
        name = first(attributes, "gen_ai.agent.name", "agent.name") if kind == "agent" else None
        given, produced = _prompt(span) or given, _reply(span) or produced
    return Span(
        id=span.id,
        parent=span.parent,
        kind=kind,
        name=str(name or span.name.removeprefix("execute_tool ")),
        start=span.start,
        input=given,
        output=produced,
        call_id=text_of(first(attributes, "gen_ai.tool.call.id", "tool.id")) or None,
        error=span.error,
        input_tokens=_input_tokens(attributes),
        output_tokens=count(first(attributes, *_OUTPUT_TOKENS)),
    )


def _kind(span: RawSpan) -> Kind:
    if span.attributes.get("gen_ai.tool.name") == "(merged tools)":  # ADK's summary of parallel calls
        return "other"
    if stated := first(span.attributes, "openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind"):
        return _KINDS.get(str(stated).lower(), "other")
    has_messages = any(key.startswith(_MODEL_ATTRIBUTES) for key in span.attributes)
    return "model" if has_messages or any(_MESSAGE_EVENT.fullmatch(name) for name, _ in span.events) else "other"


def _input_tokens(attributes: dict[str, Any]) -> int | None:
    tokens = count(first(attributes, *_INPUT_TOKENS))
    cached = total([first(attributes, *_CACHE_READS), first(attributes, *_CACHE_WRITES)]) or 0
    # The count should include the cache. Where it is the smaller, it cannot have.
    return tokens + cached if tokens is not None and tokens < cached else tokens


def _prompt(span: RawSpan) -> list[Any]:
    attributes = span.attributes
    request = mapping(decoded(attributes.get("gcp.vertex.agent.llm_request")))
    messages = (
        decoded(first(attributes, "gen_ai.input.messages", "gen_ai.prompt"))
        or _numbered(attributes, "gen_ai.prompt.", "llm.input_messages.")
        or request.get("contents")
        or [_event(match[1], fields) for name, fields in span.events if (match := _MESSAGE_EVENT.fullmatch(name))]
    )
    system = attributes.get("gen_ai.system_instructions") or mapping(request.get("config")).get("system_instruction")
    if system:
        return [{"role": "system", "content": decoded(system)}, messages]
    return [messages] if messages else []


def _reply(span: RawSpan) -> Any:
    attributes = span.attributes
    return (
        decoded(first(attributes, "gen_ai.output.messages", "gen_ai.completion"))
        or _numbered(attributes, "gen_ai.completion.", "llm.output_messages.")
        or decoded(attributes.get("gcp.vertex.agent.llm_response"))
        or [decoded(first(fields, "message", "content")) for name, fields in span.events if name == "gen_ai.choice"]
    )


def _event(role: str, fields: dict[str, Any]) -> dict[str, Any]:
    return {"role": role} | {key: decoded(value) for key, value in fields.items()}


def _numbered(attributes: dict[str, Any], *prefixes: str) -> Any:
    """The messages that were flattened into keys such as `gen_ai.prompt.2.tool_calls.0.name`."""
    tree: dict[str, Any] = {}
    for key, value in attributes.items():
        if key.startswith(prefixes) and (names := [name for name in key.split(".")[2:] if name not in _FILLERS]):
            node = tree
            for name in names[:-1]:
                if not isinstance(node.get(name), dict):
                    node[name] = {}
                node = node[name]
            node[names[-1]] = _content(value) if names[-1] == "content" else value
    return _with_lists(tree)


def _content(value: Any) -> Any:
    """Content blocks are stored as JSON, which must be told from a message that is JSON."""
    blocks = decoded(value)
    return blocks if isinstance(blocks, list) and blocks and all("type" in mapping(b) for b in blocks) else value


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if all(key.isdecimal() for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=int)]
    return {key: _with_lists(value) for key, value in node.items()}
