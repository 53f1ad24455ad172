"""SWE-agent's .traj files. They have no exit codes, so errors show only in the text."""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import PurePath
from typing import Any

from hillclimb.agent.runs.run import Run, Step
from hillclimb.agent.runs.shared.chat import ToolRequest, items
from hillclimb.agent.runs.shared.tool_calls import tool_step
from hillclimb.agent.runs.shared.values import count, decoded, mapping, objects, records, text_of

_COMMANDS = {"open", "goto", "scroll_up", "scroll_down", "create", "edit", "insert", "submit", "str_replace_editor"}
_COMMANDS |= {"search_dir", "search_file", "find_file"}
_FAILURE = re.compile(
    r"Your proposed edit has introduced new syntax error|No replacement was performed|Your output was not formatted"
    r"|Your (bash )?command contained syntax errors|EXECUTION TIMED OUT|The command .* was cancelled because it took"
)


def recognises(values: list[Any]) -> bool:
    return any(map(_is_trajectory, records(values)))


def read(path: str, values: list[Any]) -> list[Run]:
    return [_run(path, record) for record in records(values) if _is_trajectory(record)]


def _is_trajectory(record: dict[str, Any]) -> bool:
    if not isinstance(turns := record.get("trajectory"), list):
        return False
    return {"action", "observation"} <= mapping(turns[0]).keys() if turns else "history" in record


def _run(path: str, record: dict[str, Any]) -> Run:
    info = mapping(record.get("info"))
    stats = mapping(info.get("model_stats"))
    history = [message for message in objects(record.get("history")) if not message.get("is_demo")]
    turns = objects(record["trajectory"])
    return Run(
        id="",
        format="swe-agent",
        steps=tuple(_steps(history, turns)),
        task=_task(path, record),
        status=info.get("exit_status"),
        tool_calls=sum(bool(text_of(turn.get("action")).strip()) for turn in turns),
        input_tokens=count(stats.get("tokens_sent")),
        output_tokens=count(stats.get("tokens_received")),
    )


def _task(path: str, record: dict[str, Any]) -> str | None:
    """The instance, after which SWE-agent also names the file."""
    problem = mapping(mapping(decoded(record.get("replay_config"))).get("problem_statement"))
    file = PurePath(path)
    return str(problem.get("id") or (file.stem if file.suffix == ".traj" else "")) or None


def _steps(history: list[dict[str, Any]], turns: list[dict[str, Any]]) -> Iterator[Step]:
    for message in takewhile(lambda message: message["role"] != "assistant", history):
        yield Step("system" if message["role"] == "system" else "user", text_of(message.get("content")))
    # With function calling, the history has the arguments that an action was rendered from.
    requests = {
        text_of(message.get("action")).strip(): item
        for message in history
        if message.get("tool_calls")
        for item in items(message)
        if isinstance(item, ToolRequest)
    }
    for turn in turns:
        if (thought := text_of(turn.get("thought"))).strip():
            yield Step("assistant", thought.strip())
        if action := text_of(turn.get("action")).strip():
            word = action.split(maxsplit=1)[0]
            request = requests.get(action) or ToolRequest(word if word in _COMMANDS else "bash", {"command": action})
            text = text_of(turn.get("observation"))
            yield tool_step(request.tool, request.input, text, error=bool(_FAILURE.match(text.lstrip())))
