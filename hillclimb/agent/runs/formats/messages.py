"""Arrays of messages from a model's API or SDK: bare, or wrapped with a reward and a task, or a list of either."""

import re
from typing import Any

from hillclimb.agent.runs.run import Call, Outcome, Run, Step
from hillclimb.agent.runs.shared import claude
from hillclimb.agent.runs.shared.blocks import as_blocks, call_block, holds_call, is_action, unknown_call
from hillclimb.agent.runs.shared.chat import ROLES
from hillclimb.agent.runs.shared.tool_calls import Transcript
from hillclimb.agent.runs.shared.values import first, mapping, outcome_of_reward, text_of, time_of, unwrapped, word
from hillclimb.traces import fields

_MESSAGES = ("messages", "traj", "trajectory", "conversation")
_CONTENT = ("content", "parts", "text", "refusal")
_CALLS = ("tool_calls", "toolCalls", "function_call")
_ERROR = re.compile(r"\s*(?:Error|ERROR|error:)(?![a-z])")  # OpenAI's format has no flag


def recognises(values: list[Any]) -> bool:
    records = unwrapped(values)
    return _are_messages(records) or any(_are_messages(record) or _messages_in(record) for record in records)


def read(path: str, values: list[Any]) -> list[Run]:
    records = unwrapped(values)
    if _are_messages(records):
        records = [records]
    return [_run({"messages": record} if isinstance(record, list) else record) for record in records]


def _are_messages(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(message, dict) and "role" in message for message in value)


def _messages_in(wrapper: Any) -> list[Any] | None:
    if not isinstance(wrapper, dict):
        return None
    return next((wrapper[key] for key in _MESSAGES if _are_messages(wrapper.get(key))), None)


def _run(wrapper: dict[str, Any]) -> Run:
    messages = _messages_in(wrapper)
    if messages is None and not any(wrapper.get(key) == [] for key in _MESSAGES):  # a crashed run has an empty list
        raise KeyError("messages")
    transcript = Transcript()
    transcript.say(Step("system", text_of(wrapper.get("system"))))
    for message in messages or ():
        _add(transcript, message)
    score = _score(wrapper)
    has_blocks = "system" in wrapper or any(_has_tool_blocks(message.get("content")) for message in messages or ())
    return Run(
        id=fields.name(wrapper, "run_id") or fields.name(wrapper, "id") or "",
        steps=tuple(transcript.steps),
        format="anthropic-messages" if has_blocks else "openai-messages",
        at=time_of(wrapper.get("at") or wrapper.get("timestamp")),
        task=_task(wrapper),
        trial=fields.name(wrapper, "trial"),
        outcome=_stated_outcome(wrapper) or outcome_of_reward(score),
        score=score,
        tool_calls=transcript.calls,
        tool_errors=transcript.errors,
        expected=_expected(wrapper),
    )


def _has_tool_blocks(content: Any) -> bool:
    return isinstance(content, list) and any(isinstance(part, dict) and "input" in part for part in content)


def _add(transcript: Transcript, message: dict[str, Any]) -> None:
    if "role" not in message and is_action(message):
        message = {"role": "assistant", "content": [message]}
    elif "role" not in message and message.get("type") == "reasoning":
        return
    author = word(message["role"])
    role = ROLES.get(author)
    content = message.get("parts") or next(
        (message[key] for key in _CONTENT if message.get(key)), message.get("content")
    )
    if author in ("tool", "function", "toolresult"):
        _add_results(transcript, message, content)
        return
    if role is None:
        raise ValueError(f"a message has the role {fields.describe(message['role'])}")
    blocks = claude.blocks_of(as_blocks(content) + _listed_calls(message))
    _check_all_was_read(message, blocks)
    if role == "system":
        transcript.say(Step("system", text_of(content)))
    elif role == "user":
        claude.add_user(transcript, blocks)
    else:
        for block in blocks:
            if block["type"] == "tool_use":
                transcript.abandon(block.get("id"))
        claude.add_assistant(transcript, blocks)


def _listed_calls(message: dict[str, Any]) -> list[dict[str, Any]]:
    places = (message, mapping(message.get("additional_kwargs")))
    calls: Any = next((place[key] for place in places for key in _CALLS if place.get(key)), [])
    blocks = [call_block(call) for call in (calls if isinstance(calls, list) else [calls])]
    if not message.get("parts"):  # which would repeat them
        blocks += as_blocks([{"toolInvocation": call} for call in message.get("toolInvocations") or ()])
    return blocks


def _check_all_was_read(message: dict[str, Any], blocks: list[dict[str, Any]]) -> None:
    if any(block["type"] == "tool_use" for block in blocks):
        return  # any other field about calls repeats these
    rest = {key: value for key, value in message.items() if value and key not in (*_CONTENT, "role", "tools")}
    if unread := [key for key, value in rest.items() if holds_call(key, value)]:
        raise unknown_call(f"the field {fields.listed(unread)}")
    if rest and not message.keys() & {*_CONTENT, *_CALLS}:
        raise ValueError(f"a message has no `content`, only {fields.listed(list(rest))}")


def _add_results(transcript: Transcript, message: dict[str, Any], content: Any) -> None:
    is_wrapped = isinstance(content, list) and any(_is_result(mapping(part)) for part in content)
    if is_wrapped:
        claude.add_user(transcript, as_blocks(content), injected=True)
        return
    text = text_of(first(message, "output", "result") if content is None else content)
    error = bool(first(message, "is_error", "isError") or message.get("status") == "error" or _ERROR.match(text))
    transcript.answer(first(message, "tool_call_id", "toolCallId"), text, error=error)


def _is_result(part: dict[str, Any]) -> bool:
    return is_action(part) or part.get("type") == "tool_result" or "functionResponse" in part


def _call(record: dict[str, Any]) -> Call:
    block = call_block(record)
    return Call(block["name"], block["input"])


def _task(wrapper: dict[str, Any]) -> str | None:
    has_name = isinstance(wrapper.get("task"), str | int)
    return fields.name(wrapper, "task" if has_name and "task_id" not in wrapper else "task_id")


def _stated_outcome(wrapper: dict[str, Any]) -> Outcome | None:
    """Any other word may be the application's own, such as `escalated`."""
    stated = word(wrapper.get("outcome"))
    return "pass" if stated == "pass" else "fail" if stated == "fail" else None


def _score(wrapper: dict[str, Any]) -> float | None:
    found = (wrapper.get("reward"), _under(wrapper, "reward_info", "reward"), wrapper.get("score"))
    return next((float(value) for value in found if value is not None), None)


def _expected(wrapper: dict[str, Any]) -> tuple[Call, ...] | None:
    """Only the right actions. The rest of a task's answer is left behind."""
    found = (_under(wrapper, "info", "task", "actions"), wrapper.get("expected_actions"))
    return next((tuple(map(_call, actions)) for actions in found if isinstance(actions, list)), None)


def _under(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
