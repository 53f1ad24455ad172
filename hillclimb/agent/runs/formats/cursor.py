"""Cursor's agent transcripts. They have no ids or tokens, and most have no tool results."""

import re
from datetime import datetime, timedelta
from pathlib import PurePath
from typing import Any

from hillclimb.agent.runs.run import INTERRUPTED, Run, Step
from hillclimb.agent.runs.shared import claude
from hillclimb.agent.runs.shared.blocks import as_blocks
from hillclimb.agent.runs.shared.tool_calls import Transcript
from hillclimb.agent.runs.shared.values import UUID, mapping, text_of, time_of, unwrapped

_TIME = re.compile(r"<timestamp>\w+, ([^<(]{10,40}) \(UTC(?:([-+])(\d\d?)(?::(\d\d))?)?\)</timestamp>")
_ABORTED = re.compile(r"user aborted|aborted$", re.IGNORECASE)


def recognises(values: list[Any]) -> bool:
    return any(
        isinstance(line, dict)
        and "role" in line
        and "content" in mapping(line.get("message"))
        and "content" not in line
        for line in unwrapped(values)
    )


def read(path: str, values: list[Any]) -> list[Run]:
    file = PurePath(path)
    agent = "subagent" if file.parent.name == "subagents" else None
    transcript = Transcript()
    has_results = False
    for line in unwrapped(values):
        if line.get("type") == "turn_ended":
            error = text_of(line.get("error"))
            is_stopped = _ABORTED.match(error) or line.get("status") == "aborted"
            transcript.say(Step("system", INTERRUPTED if is_stopped else error, agent=agent))
        elif "role" in line or "message" in line:
            for block in claude.blocks_of(as_blocks(line["message"]["content"])):
                has_results |= block["type"] == "tool_result"
                _add(transcript, line["role"], block, agent)
    session = file.stem if UUID.fullmatch(file.stem) else None
    run = Run(
        id=session or "",
        steps=tuple(transcript.steps),
        format="cursor",
        at=next(filter(None, (_time(step.text) for step in transcript.steps if step.role == "system")), None),
        tool_calls=transcript.calls,
        tool_errors=transcript.errors if has_results else None,
        session=session,
    )
    return [run]


def _add(transcript: Transcript, role: str, block: dict[str, Any], agent: str | None) -> None:
    if block["type"] == "tool_result":  # it may have an id where its call has none
        id = block.get("tool_use_id")
        claude.add_user(transcript, [block | {"tool_use_id": id if transcript.awaits(id) else None}], agent)
    elif role == "assistant":
        claude.add_assistant(transcript, [block], agent)
    else:
        before, tag, rest = text_of(block).partition("<user_query>")
        words, _, after = rest.rpartition("</user_query>") if "</user_query>" in rest else (rest, "", "")
        context, words = (before + after, words) if tag else ("", before)
        transcript.say(Step("system", context.strip(), agent=agent))
        transcript.say(Step("user" if role == "user" and not agent else "system", words.strip(), agent=agent))


def _time(context: str) -> str | None:
    if not (found := _TIME.search(context)):
        return None
    try:
        local = datetime.strptime(found[1], "%b %d, %Y, %I:%M %p")
    except ValueError:
        return None
    offset = timedelta(hours=int(found[3] or 0), minutes=int(found[4] or 0))
    return time_of((local + offset if found[2] == "-" else local - offset).isoformat())
