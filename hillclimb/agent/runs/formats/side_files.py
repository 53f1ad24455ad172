"""What agents keep beside their sessions: indexes, prompt histories, and sessions that were opened and never used."""

from typing import Any

from hillclimb.agent.runs.shared.values import unwrapped

_WITHOUT_SESSION = ("summary", "file-history-snapshot", "queue-operation")
# The fields that each record of such a file has.
_SHAPES = (
    {"display", "pastedContents", "timestamp"},  # Claude Code's history.jsonl
    {"session_id", "ts", "text"},  # Codex's history.jsonl
    {"id", "thread_name", "updated_at"},  # Codex's session_index.jsonl
    {"sessionId", "messageId", "type", "message"},  # Gemini CLI's logs.json
)


def is_side_file(values: list[Any]) -> bool:
    lines = unwrapped(values)
    return bool(lines) and all(isinstance(line, dict) and _is_aside(line) for line in lines)


def _is_aside(line: dict[str, Any]) -> bool:
    if line.keys() - {"originalPath"} == {"version", "entries"}:  # Claude Code's sessions-index.json
        return isinstance(line["entries"], list) and all("sessionId" in str(entry) for entry in line["entries"][:1])
    if any(shape <= line.keys() for shape in _SHAPES):
        return not isinstance(line.get("message"), dict)
    # Claude Code adds kinds of bookkeeping often, so these go by what they lack: anything said or done.
    if line.get("type") in _WITHOUT_SESSION:
        return True
    is_plain = not any(isinstance(value, list) for value in line.values())
    return (
        is_plain and {"type", "sessionId"} <= line.keys() and not line.keys() & {"uuid", "message", "content", "role"}
    )
