"""Turn the parts of a message, as any SDK writes them, into Anthropic's blocks. An unknown call is an error."""

import re
from collections.abc import Iterator
from typing import Any

from hillclimb.agent.runs.shared.values import first, mapping, text_of, tool_input
from hillclimb.traces import fields
from hillclimb.traces.fields import FieldError

_CALLS = ("tool_call", "tool-call", "toolCall", "function_call", "custom_tool_call")
_RESULTS = ("tool-result", "tool-error", "tool_call_response", "function_call_output", "custom_tool_call_output")
_APPROVALS = ("tool-approval-request", "tool-approval-response")  # about a call that has a part of its own
_IDS = ("call_id", "toolCallId", "toolUseId", "tool_call_id", "id")
_NAMES = ("tool", "name", "toolName", "tool_name")
_ARGUMENTS = ("arguments", "kwargs", "args", "input", "parameters")
_ABOUT_CALLS = re.compile(r"tool|function|(?<![a-z])(?:call|action)|executable|execution", re.IGNORECASE)


def as_blocks(content: Any) -> list[Any]:
    parts = content if isinstance(content, list) else [] if content is None else [content]
    return [block for part in parts for block in (_blocks(part) if isinstance(part, dict) else [part])]


def is_action(part: dict[str, Any]) -> bool:
    """Whether this is a call or a result, which OpenAI's Responses list among the messages."""
    return part.get("type") in (*_CALLS, *_RESULTS)


def call_block(call: dict[str, Any]) -> dict[str, Any]:
    body = mapping(call.get("function") or call.get("custom")) or call
    if not (name := first(body, *_NAMES, "function")):
        raise unknown_call("a call with no name")
    return {"type": "tool_use", "id": first(call, *_IDS), "name": name, "input": tool_input(first(body, *_ARGUMENTS))}


def holds_call(name: str, value: Any) -> bool:
    """Whether a field that no reader took looks like a call or its result, by its name or by its shape."""
    members = [member for member in (value if isinstance(value, list) else [value]) if member]
    records = [member for member in members if isinstance(member, dict)]
    if records and _ABOUT_CALLS.search(name):
        return True
    return any(record.keys() & _NAMES and record.keys() & _ARGUMENTS for record in records)


def unknown_call(what: str) -> FieldError:
    fix = "Convert it to a format in docs/traces.md, so that no call is lost, or move the file out of the traces."
    return FieldError(f"a message has a tool call in a shape that hillclimb does not know: {what}", fix)


def _blocks(part: dict[str, Any]) -> Iterator[dict[str, Any]]:
    kind = str(part.get("type", ""))
    if kind.endswith(("tool_use", "tool_result")):
        yield part
    elif kind in _CALLS:
        yield call_block(part)
    elif kind in _RESULTS:
        yield _result_block(part)
    elif call := first(part, "functionCall", "function_call", "toolUse"):  # Gemini, Bedrock
        yield call_block(call)
    elif result := first(part, "functionResponse", "function_response", "toolResult"):
        yield _result_block(result)
    elif "toolCallId" in (both := part.get("toolInvocation") or part) and "state" in both:  # the AI SDK's UI
        yield call_block({"toolName": kind.removeprefix("tool-")} | both)
        if first(both, "output", "result", "errorText") is not None:
            yield _result_block(both)
    elif kind in _APPROVALS or part.get("thought"):
        return
    elif holds_call(kind, part) or (not kind and any(holds_call(*field) for field in part.items())):
        raise unknown_call(f"the part {fields.listed([kind] if kind else list(part))}")
    else:
        yield {"type": "text", "text": part["text"]} if not kind and isinstance(part.get("text"), str) else part


def _result_block(result: dict[str, Any]) -> dict[str, Any]:
    output = first(result, "output", "result", "response", "content", "errorText", "error")
    error = any(map(result.get, ("isError", "is_error", "errorText", "error"))) or result.get("status") == "error"
    if (wrapper := mapping(output)).keys() == {"type", "value"}:  # the AI SDK
        output, error = wrapper["value"], error or str(wrapper["type"]).startswith("error")
    elif wrapper.keys() in ({"output"}, {"error"}):  # Gemini
        output, error = first(wrapper, "output", "error"), error or bool(wrapper.get("error"))
    return {"type": "tool_result", "tool_use_id": first(result, *_IDS), "content": text_of(output), "is_error": error}
