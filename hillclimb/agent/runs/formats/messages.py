"""Arrays of OpenAI or Anthropic messages: bare, or wrapped with a reward and a task, or a list of either."""

import re
from typing import Any

from hillclimb.agent.runs.run import Call, Outcome, Run, Step
from hillclimb.agent.runs.shared import claude
from hillclimb.agent.runs.shared.chat import ROLES
from hillclimb.agent.runs.shared.tool_calls import Transcript
from hillclimb.agent.runs.shared.values import outcome_of_reward, text_of, time_of, tool_input, unwrapped, word
from hillclimb.traces import fields

_MESSAGES = ("messages", "traj", "trajectory", "conversation")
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
    author, content = word(message["role"]), message.get("content")
    role = ROLES.get(author)
    if role == "system":
        transcript.say(Step("system", text_of(content)))
    elif role == "user":
        claude.add_user(transcript, content)
    elif author in ("tool", "function"):
        text = text_of(content)
        error = bool(message.get("is_error") or message.get("status") == "error" or _ERROR.match(text))
        transcript.answer(message.get("tool_call_id"), text, error=error)
    elif role == "assistant":
        calls = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
        for call in [*calls, *(part for part in claude.blocks_of(content) if part["type"] == "tool_use")]:
            transcript.abandon(call.get("id"))
        claude.add_assistant(transcript, content or message.get("refusal"))
        for call in calls:
            made = _call(call)
            transcript.call(call.get("id"), made.tool, made.input)
    else:
        raise ValueError(f"a message has the role {fields.describe(message['role'])}")


def _call(record: dict[str, Any]) -> Call:
    record = record.get("function") or record.get("custom") or record
    input = next((record[key] for key in ("arguments", "kwargs", "args", "input") if key in record), None)
    return Call(record.get("tool") or record["name"], tool_input(input))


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
