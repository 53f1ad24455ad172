"""What only the order and links of a Claude Code session's lines show: rewinds, and messages typed mid-turn."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from hillclimb.agent.runs.shared.values import mapping, text_of

Line = dict[str, Any]


def with_typed_ahead(lines: list[Line]) -> Iterator[Line]:
    """A message that the agent took up mid-turn is an attachment, or only an entry that left the queue."""
    attached = Counter(
        text_of(typed["prompt"]) for line in lines if "attachment" in line and (typed := _attached(line))
    )
    queue: list[str] = []
    for index, line in enumerate(lines):
        if line["type"] == "queue-operation":
            text = _taken(queue, line)
            if attached[text]:
                attached[text] -= 1
            elif text and text != _next_prompt(lines, index):
                uuid = f"queued at {line.get('timestamp') or index}"
                yield {"type": "user", "message": {"content": text}, "uuid": uuid, "timestamp": line.get("timestamp")}
        elif "attachment" in line and (typed := _attached(line)):
            marks = {"isMeta": typed.get("isMeta"), "origin": typed.get("origin")}
            yield line | marks | {"type": "user", "message": {"content": typed["prompt"]}}
        else:
            yield line


def rewound(lines: list[Line], prompts: Collection[str]) -> set[str]:
    """The lines that a rewind left behind: a prompt that a later one replaced, and all that followed from it."""
    if len(prompts) < 2:
        return set()
    by_uuid = {line["uuid"]: line for line in lines if "uuid" in line and "parentUuid" in line}
    # A reply with no parent means that the writer did not link its lines.
    is_linked = all(line["parentUuid"] for line in by_uuid.values() if line["type"] == "assistant")
    rivals: defaultdict[str | None, list[str]] = defaultdict(list)
    for uuid, line in by_uuid.items():
        if uuid in prompts and line["type"] == "user" and ((start := _start(line, by_uuid)) or is_linked):
            rivals[start].append(uuid)
    left = {uuid for group in rivals.values() for uuid in group[:-1]}
    if not left:
        return left
    for uuid, line in by_uuid.items():
        if _parent(line) in left:
            left.add(uuid)
    return left


def _attached(line: Line) -> Line | None:
    attachment = mapping(line.get("attachment")) if line["type"] == "attachment" else {}
    return attachment if attachment.get("commandMode") == "prompt" and attachment.get("prompt") else None


def _taken(queue: list[str], line: Line) -> str:
    """What this operation handed to the agent mid-turn. One that is dequeued gets a line of its own."""
    operation, text = line.get("operation"), text_of(line.get("content"))
    if operation == "enqueue":
        queue.append(text)
    elif operation == "popAll":  # back into the editor
        queue.clear()
    elif text in queue:
        queue.remove(text)
    elif queue and not text:
        text = queue.pop(0)
    return text if operation == "remove" and "absorbed" in (line.get("reason") or "absorbed") else ""


def _next_prompt(lines: list[Line], start: int) -> str | None:
    """The last user line before the agent goes on."""
    text = None
    for index in range(start, len(lines)):
        if lines[index]["type"] == "assistant":
            break
        if lines[index]["type"] == "user":
            text = text_of(lines[index]["message"]["content"])
    return text


def _parent(line: Line) -> str | None:
    return line["parentUuid"] or line.get("logicalParentUuid")


def _start(prompt: Line, by_uuid: dict[str, Line]) -> str | None:
    """The message that a prompt answers, past any bookkeeping. None at the start of the session."""
    line = prompt
    for _ in by_uuid:  # bounded, since links may form a circle
        if (uuid := _parent(line)) is None or uuid not in by_uuid:
            return uuid
        line = by_uuid[uuid]
        is_message = line["type"] in ("user", "assistant") and not line.get("isMeta")
        if is_message or line.get("subtype") == "compact_boundary" or _attached(line):
            return uuid
    return str(prompt["uuid"])
