"""Messages as tracing tools pass them on: OpenAI's, Anthropic's, Gemini's, LangChain's and OpenTelemetry's."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from hillclimb.agent.runs.shared.values import decoded, first, is_part, mapping, objects, text_of, tool_input

Role = Literal["system", "user", "assistant"]

ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "agent"), "assistant"),
}
_CALLS = ("tool_use", "server_tool_use", "tool_call", "tool-call", "function_call")
_RESULTS = ("tool_result", "tool-result", "tool_call_response", "function_call_output")
_WRAPPERS = ("messages", "generations", "choices", "candidates", "contents", "message", "output", "input", "prompt")


class Said(Struct, frozen=True):
    role: Role
    text: str


class ToolRequest(Struct, frozen=True):
    tool: str
    input: Any = None
    id: str | None = None


class ToolResult(Struct, frozen=True):
    text: str
    id: str | None = None
    tool: str | None = None
    error: bool = False


Item = Said | ToolRequest | ToolResult


def items(value: Any, role: Role | None = None) -> list[Item]:
    """What was said, asked and answered in any nesting of messages. Bare text counts only if given a `role`."""
    return list(_walk(decoded(value), role))


def tool_result(output: Any) -> ToolResult:
    """A tool's answer, out of the LangChain message or MCP result that may wrap it."""
    value = decoded(output)
    body = mapping(mapping(value).get("kwargs") if "lc" in mapping(value) else value)
    if "content" in body and ("tool_call_id" in body or (objects(body["content"]) and is_part(body["content"][0]))):
        return _result(body)
    return ToolResult(text_of(value))


def _walk(value: Any, role: Role | None) -> Iterator[Item]:
    if isinstance(value, list):
        if len(value) == 2 and isinstance(value[0], str) and value[0] in ROLES:  # LangChain's (role, text)
            value = [{"role": value[0], "content": value[1]}]
        for element in value:
            yield from _walk(element, role)
    elif isinstance(value, dict):
        yield from _object(value, role)
    elif role and (text := text_of(value)).strip():
        yield Said(role, text)


def _object(value: dict[str, Any], role: Role | None) -> Iterator[Item]:
    if "lc" in value and "kwargs" in value:  # the last part of its id is a class, such as AIMessageChunk
        kind = str(value["id"][-1]).partition("Message")[0].lower()
        yield from _message(value["kwargs"].get("role") or kind, value["kwargs"])
    elif value.get("type") in _CALLS or value.get("type") in _RESULTS:
        yield from _parts("assistant", [value])
    elif isinstance(value.get("role"), str):
        yield from _message(value["role"], value)
    elif value.get("type") in ("system", "human", "ai", "tool"):
        yield from _message(value["type"], mapping(value.get("data")) or value)
    elif wrapper := next((name for name in _WRAPPERS if value.get(name)), None):
        if system := text_of(first(value, "system", "instructions") if role != "assistant" else None):
            yield Said("system", system)
        yield from _walk(value[wrapper], role)
    elif role and (value.get("tool_calls") or "parts" in value):
        yield from _message(role, value)
    elif role and isinstance(value.get("content"), list):
        yield from _parts(role, value["content"])
    elif isinstance(value.get("content"), dict):
        yield from _walk(value["content"], role)
    else:
        yield from _walk(first(value, "text", "completion", "prompts"), role)


def _message(author: str, message: dict[str, Any]) -> Iterator[Item]:
    content = first(message, "parts", "content", "contents")
    role = ROLES.get(author.lower())
    if role is None and not any(part.get("type") in _RESULTS for part in objects(content)):
        # Langfuse lists a tool's definition as a message, and may put the tool's name where the role belongs.
        if "function" not in mapping(content) and "input_schema" not in mapping(content):
            yield _result({"name": None if author == "tool" else author} | message)
        return
    calls = objects(message.get("tool_calls") or mapping(message.get("additional_kwargs")).get("tool_calls"))
    for item in _parts(role or "user", content if isinstance(content, list) else [content]):
        if not (calls and isinstance(item, ToolRequest)):  # LangChain keeps Anthropic's calls in both places
            yield item
    yield from map(_request, calls or objects([message.get("function_call")]))


def _parts(role: Role, parts: list[Any]) -> Iterator[Item]:
    texts: list[str] = []
    actions: list[Item] = []
    for part in parts:
        fields = mapping(part)
        if fields.get("type") in _CALLS:
            actions.append(_request(fields))
        elif fields.get("type") in _RESULTS:
            actions.append(_result(fields))
        elif call := first(fields, "function_call", "functionCall"):
            actions.append(_request(call))
        elif response := first(fields, "function_response", "functionResponse"):
            actions.append(_result(response))
        elif not fields.get("thought"):
            texts.append(fields["text"] if isinstance(fields.get("text"), str) else text_of(part))
    if (text := "\n".join(filter(None, texts))).strip():
        yield Said(role, text)
    yield from actions


def _request(call: dict[str, Any]) -> ToolRequest:
    body = mapping(call.get("function")) or call
    name = first(body, "name", "toolName", "function") or "unknown"
    arguments = tool_input(first(body, "arguments", "args", "input"))
    return ToolRequest(str(name), arguments, _id(first(call, "call_id", "toolCallId", "id")))


def _result(fields: dict[str, Any]) -> ToolResult:
    return ToolResult(
        text_of(first(fields, "content", "contents", "parts", "response", "result", "output")),
        _id(first(fields, "tool_call_id", "tool_use_id", "call_id", "toolCallId", "id")),
        _id(first(fields, "name", "toolName")),
        bool(first(fields, "is_error", "isError")) or fields.get("status") == "error",
    )


def _id(value: Any) -> str | None:
    return str(value) if value else None
