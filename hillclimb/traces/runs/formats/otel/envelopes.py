"""Take OpenTelemetry spans out of their envelopes: OTLP, Tempo, Jaeger, or a flat list."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from hillclimb.traces.runs.shared.values import first, mapping, objects, records, time_of

_ENVELOPES = ("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans")
_CONTAINERS = (*_ENVELOPES, "instrumentationLibrarySpans", "data", "spans")
_BASE64_ID = re.compile(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==")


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
            yield _span(ids)
        else:
            yield from raw_spans([first(record, *_CONTAINERS, "trace", "result")])


def _span(span: dict[str, Any]) -> RawSpan:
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
