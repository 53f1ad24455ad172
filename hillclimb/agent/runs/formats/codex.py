"""Codex CLI's rollout files. They have no error flag, so failure is read from the head of a tool's output."""

import re
from typing import Any

from hillclimb.agent.runs.run import Block, Run, Step
from hillclimb.agent.runs.shared.tool_calls import Transcript
from hillclimb.agent.runs.shared.values import decoded, mapping, text_of, time_of, tool_input, total, unwrapped

FORMAT = "codex-rollout"
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<(?:environment_context|user_instructions|turn_aborted|user_shell_command"
    r"|skill|subagent_notification)\b)"
)
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)
_FAILURE = re.compile(r"failed in sandbox|failed to parse function arguments|[\w.]+ (?:verification )?failed:")
_REFUSAL = re.compile(r"[^\n]{0,200}(?:rejected|aborted) by user")
_POLICY = re.compile(r"[^\n]{0,200}(?:rejected by user approval settings|blocked by policy|approval policy is)")
_SANDBOX = re.compile(r"operation not permitted|permission denied|read-only file system", re.IGNORECASE)


def recognises(values: list[Any]) -> bool:
    return any(
        isinstance(line, dict) and line.get("type") in ("session_meta", "response_item") and "payload" in line
        for line in unwrapped(values)
    )


def read(path: str, values: list[Any]) -> list[Run]:
    return [_run(lines) for lines in _rollouts(unwrapped(values))]


def _rollouts(lines: list[Any]) -> list[list[Any]]:
    """There are several where files were joined with `cat`."""
    rollouts: list[list[Any]] = [[]]
    meta: dict[str, Any] = {}
    for line in lines:
        if line.get("type") == "session_meta":
            if not meta:
                meta = line["payload"]
            elif not _is_replayed(line["payload"], meta, after=rollouts[-1][-1]):
                meta = line["payload"]
                rollouts.append([])
        rollouts[-1].append(line)
    return rollouts


def _is_replayed(other: dict[str, Any], meta: dict[str, Any], after: dict[str, Any]) -> bool:
    """Whether a second `session_meta` is the session's own again, or that of an older one which it was forked from."""
    if other.get("id") == meta.get("id") or after.get("type") == "session_meta":
        return True
    return bool(meta.get("forked_from_id")) and other["id"] < meta["id"]


def _run(lines: list[Any]) -> Run:
    meta: dict[str, Any] = next((line["payload"] for line in lines if line.get("type") == "session_meta"), {})
    transcript = Transcript()
    instructions = meta.get("base_instructions") or meta.get("instructions")
    transcript.say(Step("system", text_of(mapping(instructions).get("text", instructions))))
    events = []
    for line in _own_lines(lines, meta):
        if line.get("type") == "response_item":
            _add_item(transcript, line["payload"])
        elif line.get("type") == "event_msg":
            events.append(line["payload"])
    usage = _usage(events)
    endings = [event["type"] for event in events if event.get("type") in ("task_complete", "turn_aborted")]
    return Run(
        id=meta.get("id") or "",
        steps=tuple(transcript.steps),
        format=FORMAT,
        at=time_of(meta.get("timestamp") or lines[0].get("timestamp")),
        status=endings[-1] if endings else None,
        tool_calls=transcript.calls,
        tool_errors=transcript.errors,
        input_tokens=total(call["input_tokens"] for call in usage),
        output_tokens=total(call["output_tokens"] for call in usage),
        session=meta.get("id"),
    )


def _own_lines(lines: list[Any], meta: dict[str, Any]) -> list[Any]:
    """A fork first replays its parent. Ids are UUIDv7, which sort by time, so its own turns sort after its id."""
    if meta.get("forked_from_id"):
        for index, line in enumerate(lines):
            event = line["payload"] if line.get("type") == "event_msg" else {}
            if event.get("type") == "task_started" and (event.get("turn_id") or "") >= meta["id"]:
                return lines[index:]
    return lines


def _usage(events: list[dict[str, Any]]) -> list[dict[str, int]]:
    """Of each model call. The running total restarts at times, and an event may be repeated."""
    calls, so_far = [], None
    for event in events:
        if event.get("type") == "token_count" and (info := event.get("info")) and info["total_token_usage"] != so_far:
            so_far = info["total_token_usage"]
            calls.append(info["last_token_usage"])
    return calls


def _add_item(transcript: Transcript, item: dict[str, Any]) -> None:
    kind = item["type"]
    if kind == "message":
        parts = item["content"] if isinstance(item["content"], list) else [item["content"]]
        texts = [text_of(part) for part in parts]
        if item["role"] == "user":
            transcript.say(Step("system", "\n".join(text for text in texts if _INJECTED.match(text))))
            transcript.say(Step("user", "\n".join(text for text in texts if not _INJECTED.match(text))))
        else:
            transcript.say(Step("assistant" if item["role"] == "assistant" else "system", "\n".join(texts)))
    elif kind in _CALLS:
        input = tool_input(item["arguments"]) if "arguments" in item else item.get("input", item.get("action"))
        transcript.call(item.get("call_id"), item.get("name") or kind.removesuffix("_call"), input)
    elif kind.endswith("_call_output"):
        text, error = _result(text_of(item.get("output")))
        block = _block(text)
        transcript.answer(item.get("call_id"), text, error=error or block is not None, block=block)


def _result(output: str) -> tuple[str, bool]:
    wrapped = decoded(output) if output.startswith("{") else None
    if isinstance(wrapped, dict) and isinstance(wrapped.get("metadata"), dict) and "output" in wrapped:
        return text_of(wrapped["output"]), bool(wrapped["metadata"].get("exit_code"))
    code = _EXIT_CODE.search(output.partition("Output:")[0][:1000])
    return output, int(code[1]) != 0 if code else bool(_FAILURE.match(output))


def _block(text: str) -> Block | None:
    # "failed in sandbox" is also written for an ordinary non-zero exit.
    if _POLICY.match(text) or (text.startswith("failed in sandbox") and _SANDBOX.search(text)):
        return "denied"
    return "refused" if _REFUSAL.match(text) else None
