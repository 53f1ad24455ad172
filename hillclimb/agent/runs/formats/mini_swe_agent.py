"""mini-swe-agent's trajectories, where a call is a fenced command and its result is the next message."""

import re
from pathlib import PurePath
from typing import Any

from hillclimb.agent.runs.run import Run, Step
from hillclimb.agent.runs.shared.chat import ToolRequest, items
from hillclimb.agent.runs.shared.values import first, mapping, objects, records, text_of, time_of, total

_FENCE = re.compile(r"```(?:bash|mswea_bash_command)[ \t]*\r?\n(.*?)(?:\n```|\Z)", re.DOTALL)
_RETURN_CODE = re.compile(r"(?:<exception>.*?</exception>\s*)?<returncode>(-?\d+)</returncode>\s*", re.DOTALL)
_TIMEOUT = re.compile(r"The last command <command>.*</command> timed out", re.DOTALL)
_FORMAT_ERROR = re.compile(r"Please always provide EXACTLY ONE action|Format error|Tool call error")


def recognises(values: list[Any]) -> bool:
    return bool(_trajectories(values))


def read(path: str, values: list[Any]) -> list[Run]:
    return [_run(path, trajectory) for trajectory in _trajectories(values)]


def _trajectories(values: list[Any]) -> list[dict[str, Any]]:
    found = records(values)
    if any(message.get("role") == "user" and _RETURN_CODE.match(text_of(message.get("content"))) for message in found):
        # Early versions saved only the messages, as one array a run.
        arrays = values if all(isinstance(value, list) for value in values) else [found]
        return [{"messages": messages} for messages in arrays]
    return [record for record in found if str(record.get("trajectory_format")).startswith("mini-swe-agent")]


def _run(path: str, trajectory: dict[str, Any]) -> Run:
    messages = objects(trajectory["messages"])
    extras = [mapping(message.get("extra")) for message in messages]
    responses = [mapping(extra.get("response")) for extra in extras]
    usages = [mapping(response.get("usage")) for response in responses]
    times = (extra.get("timestamp") or mapping(extra.get("response")).get("created") for extra in extras)
    status = mapping(trajectory.get("info")).get("exit_status") or (extras[-1].get("exit_status") if extras else None)
    steps = _steps(messages)
    calls = [step for step in steps if step.tool == "bash"]
    name = PurePath(path).name
    task = trajectory.get("instance_id") or (name.removesuffix(".traj.json") if "__" in name else None)
    return Run(
        id="",
        format="mini-swe-agent",
        steps=tuple(steps),
        at=next(filter(None, map(time_of, times)), None),
        task=None if task is None else str(task),
        status=status or None,
        tool_calls=len(calls),
        tool_errors=sum(call.error for call in calls),
        input_tokens=total(first(usage, "prompt_tokens", "input_tokens") for usage in usages),
        output_tokens=total(first(usage, "completion_tokens", "output_tokens") for usage in usages),
    )


def _steps(messages: list[dict[str, Any]]) -> list[Step]:
    steps: list[Step] = []
    waiting: list[Any] = []  # the inputs of the last reply's unanswered calls, the next one last
    for message in messages:
        role, text = message["role"], text_of(message.get("content"))
        if role == "assistant":
            steps += (Step("tool", tool="bash", input=input) for input in reversed(waiting))
            waiting = _commands(message, text)[::-1]
            if said := (_FENCE.sub("", text) if waiting else text).strip():
                steps.append(Step("assistant", said))
        elif role == "user" and _FORMAT_ERROR.match(text):
            # Nothing ran, but the model's turn was lost, and it is not a person who says so.
            steps.append(Step("tool", text, tool="format", error=True))
            waiting = []
        elif waiting:
            steps.append(_answered(waiting.pop(), message, text))
        elif role in ("system", "user"):
            steps.append(Step(role, text))
    return steps + [Step("tool", tool="bash", input=input) for input in reversed(waiting)]


def _commands(message: dict[str, Any], text: str) -> list[Any]:
    if actions := objects(mapping(message.get("extra")).get("actions")):
        return [{"command": first(action, "command", "action")} for action in actions]
    if message.get("tool_calls"):
        return [item.input for item in items(message) if isinstance(item, ToolRequest)]
    blocks = _FENCE.findall(text)
    return [{"command": blocks[0].strip()}] if len(blocks) == 1 else []


def _answered(input: Any, message: dict[str, Any], text: str) -> Step:
    code = mapping(message.get("extra")).get("returncode")
    if header := _RETURN_CODE.match(text):
        code = int(header[1])
        if text.startswith("<returncode>"):
            text = text[header.end() :].removeprefix("<output>").removesuffix("</output>").strip("\n")
    return Step("tool", text, tool="bash", input=input, error=bool(code or _TIMEOUT.match(text)))
