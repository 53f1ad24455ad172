"""Claude Code's session files, and those of its subagents, which carry their parent's session id."""

from typing import Any

from hillclimb.agent.runs.run import Run, Step
from hillclimb.agent.runs.shared.claude import Conversation
from hillclimb.agent.runs.shared.values import text_of, time_of, unwrapped

FORMAT = "claude-code-session"
_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")


def recognises(values: list[Any]) -> bool:
    lines = [line for line in unwrapped(values) if isinstance(line, dict)]
    if any("sessionId" in line and "type" in line and ("uuid" in line or "message" in line) for line in lines):
        return True
    return bool(lines) and all(line.get("type") in _BOOKKEEPING for line in lines)  # opened, and never used


def read(path: str, values: list[Any]) -> list[Run]:
    sessions: dict[str, list[dict[str, Any]]] = {}
    session = ""
    for line in unwrapped(values):
        if line.get("type") in ("user", "assistant", "system", "attachment"):
            session = line.get("sessionId") or session
            sessions.setdefault(session, []).append(line)
    return [run for session, lines in sessions.items() if (run := _run(session, lines)).steps]


def _run(session: str, lines: list[dict[str, Any]]) -> Run:
    conversation = Conversation()
    transcript = conversation.transcript
    for line in lines:
        agent = (line.get("agentId") or "subagent") if line.get("isSidechain") else None
        if line["type"] in ("user", "assistant"):
            conversation.add(line, agent)
        elif line.get("preventedContinuation"):
            reason = text_of(line.get("stopReason")) or "A hook stopped the run."
            transcript.say(Step("system", reason, block="hook", agent=agent))
        elif (queued := line.get("attachment") or {}).get("commandMode") == "prompt":  # typed while the agent worked
            conversation.add({"type": "user", "message": {"content": queued.get("prompt")}}, agent)
    input_tokens, output_tokens = conversation.usage()
    return Run(
        id=session,
        steps=tuple(transcript.steps),
        format=FORMAT,
        at=next(filter(None, (time_of(line.get("timestamp")) for line in lines)), None),
        status="api_error" if conversation.api_error else None,
        tool_calls=transcript.calls,
        tool_errors=transcript.errors,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        session=session or None,
    )
