"""The text in a message's content or a tool's answer, which is a string, a list of parts, or data."""

import json
from typing import Any

from hillclimb.traces.runs.shared.values import first

_TEXTS = ("text", "input_text", "output_text", "refusal")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")
_MEDIA = ("image", "image_url", "input_image", "audio", "input_audio", "video", "document", "file", "blob")


def text_of(content: Any) -> str:
    """Thinking is left out, media are named, and data is written as JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and (any(map(is_part, content)) or all(isinstance(part, str) for part in content)):
        return "\n".join(filter(None, map(text_of, content)))
    if not is_part(content):
        return json.dumps(content, ensure_ascii=False)
    kind = content.get("type")
    if kind in _THOUGHTS:
        return ""
    return f"[{kind}]" if kind in _MEDIA else text_of(first(content, "text", "content", "refusal"))


def is_part(value: Any) -> bool:
    """Whether this is a piece of a message, and not an object that a tool returned."""
    if not isinstance(value, dict):
        return False
    if value.get("type") in ("file", "document"):  # also what a tool that lists files calls its entries
        return any(key in value for key in ("source", "file", "data", "document"))
    return value.get("type") in (*_TEXTS, *_THOUGHTS, *_MEDIA) or value.keys() == {"text"}
