"""Gemini CLI's chats: one object with `messages`, or a header and then a line for each message or change to one."""

import re
from collections.abc import Iterator
from typing import Any

from hillclimb.agent.runs.run import INTERRUPTED, Block, Run, Step
from hillclimb.agent.runs.shared.blocks import as_blocks
from hillclimb.agent.runs.shared.tool_calls import Transcript
from hillclimb.agent.runs.shared.values import mapping, objects, text_of, time_of, total, unwrapped

FORMAT = "gemini-cli"
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d+)", re.MULTILINE)
_CANCELLED = re.compile(r"(?:Request cancelled|User cancelled the request)\b")
_DENIED = re.compile(r".{0,200}denied by policy")
_CONTEXT = ("<session_context>", "<hook_context>", "Here is the user's editor context", "Here is a summary of changes")
_ATTACHED = "--- Content from referenced files ---"


def recognises(values: list[Any]) -> bool:
    return any(map(_is_header, unwrapped(values)))


def read(path: str, values: list[Any]) -> list[Run]:
    chats: dict[str, list[dict[str, Any]]] = {}
    session = next((line["sessionId"] for line in unwrapped(values) if _is_header(line)), "")
    for line in unwrapped(values):
        session = line["sessionId"] if _is_header(line) else session
        chats.setdefault(session, []).append(line)
    return [run for session, lines in chats.items() if (run := _run(session, lines)).steps]


def _is_header(line: Any) -> bool:
    if not isinstance(line, dict) or "sessionId" not in line:
        return False
    return "projectHash" in line or any(message.get("type") == "gemini" for message in objects(line.get("messages")))


def _run(session: str, lines: list[dict[str, Any]]) -> Run:
    header = next(filter(_is_header, lines), {})
    agent = "subagent" if header.get("kind") == "subagent" else None
    transcript = Transcript()
    usage = []
    for message, is_rewound in _messages(lines):
        transcript.source, transcript.time = message.get("id"), message.get("timestamp")
        before = len(transcript.steps)
        _add(transcript, message, agent)
        if is_rewound:
            transcript.rewind(range(before, len(transcript.steps)))
        if tokens := mapping(message.get("tokens")):
            sent, received = map(tokens.get, ("input", "tool")), map(tokens.get, ("output", "thoughts"))
            usage.append((total(sent) or 0, total(received) or 0))
            transcript.charge(before, usage[-1])
    return Run(
        id=session,
        steps=tuple(transcript.steps),
        format=FORMAT,
        at=time_of(header.get("startTime")),
        tool_calls=transcript.calls,
        tool_errors=transcript.errors,
        input_tokens=total(pair[0] for pair in usage),
        output_tokens=total(pair[1] for pair in usage),
        session=session,
    )


def _messages(lines: list[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], bool]]:
    """Each as it was last written, and whether a rewind took it back."""
    messages: dict[object, dict[str, Any]] = {}
    rewound: set[object] = set()
    for line in lines:
        if "$rewindTo" in line:
            ids = list(messages)
            rewound.update(ids[ids.index(line["$rewindTo"]) :] if line["$rewindTo"] in messages else ())
        elif "$patch" in line:
            for change in (line["$patch"], *objects(line["$patch"].get("updates"))):
                if change.get("id") in messages:
                    messages[change["id"]] = _patched(messages[change["id"]], change)
        elif "$set" in line or _is_header(line):
            for message in line.get("$set", line).get("messages") or ():
                messages.setdefault(message.get("id") or len(messages), message)
        else:
            messages[line.get("id") or len(messages)] = line
    return ((message, id in rewound) for id, message in messages.items())


def _patched(message: dict[str, Any], change: dict[str, Any]) -> dict[str, Any]:
    calls = {call.get("id"): call for call in objects(message.get("toolCalls"))}
    for call in objects(change.get("toolCalls")):
        calls[call.get("id")] = calls.get(call.get("id"), {}) | call
    return message | change | {"toolCalls": list(calls.values())}


def _add(transcript: Transcript, message: dict[str, Any], agent: str | None) -> None:
    kind = message["type"]
    parts = as_blocks(message.get("displayContent") or message.get("content"))
    # Calls and results among the parts repeat `toolCalls`.
    texts = [text_of(part) for part in parts if mapping(part).get("type") not in ("tool_use", "tool_result")]
    if kind == "user":
        words = "\n".join(text for text in texts if not text.startswith(_CONTEXT)).partition(_ATTACHED)[0]
        transcript.say(Step("system", "\n".join(text for text in texts if text.startswith(_CONTEXT)), agent=agent))
        transcript.say(Step("system" if agent else "user", words.strip(), agent=agent))
    elif kind == "gemini":
        transcript.say(Step("assistant", "\n".join(texts), agent=agent))
    else:
        text = "\n".join(texts)
        transcript.say(Step("system", INTERRUPTED if _CANCELLED.match(text) else text, agent=agent))
    for call in message.get("toolCalls") or ():
        transcript.abandon(call.get("id"))
        transcript.call(call.get("id"), call["name"], call.get("args"), agent)
        text, error, block = _result(call)
        transcript.answer(call.get("id"), text, error=error, block=block)


def _result(call: dict[str, Any]) -> tuple[str, bool, Block | None]:
    parts = as_blocks(call.get("result"))
    text = "\n".join(text_of(part["content"] if "tool_use_id" in mapping(part) else part) for part in parts)
    if call.get("status") == "cancelled":
        return text, True, "refused"
    codes = _EXIT_CODE.findall(text) if call["name"] == "run_shell_command" else []
    error = call.get("status") == "error" or any(mapping(part).get("is_error") for part in parts)
    return text, error or bool(codes and int(codes[-1])), "denied" if error and _DENIED.match(text) else None
