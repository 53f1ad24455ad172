"""Failures that show only in a tool's answer, since many tools catch an error and return it as text."""

import re
from typing import Any

from hillclimb.traces.runs.run import Block, Step

_ERROR = re.compile(
    r"""\s*(?:
        (?:\w+\ )?[\w.]*(?:Error|ERROR|error|Exception)[:(]  # "SQL Error: no such table", "KeyError('id')"
        | Error\ (?:executing|calling|running|invoking|while|in\ call)
        | An\ error\ occurred
        | \{\s*"error":\s*(?:"[^"]|\{\s*"|true)
        | Exit\ code\ -?[1-9]
    )""",
    re.VERBOSE,
)
_CRASH = re.compile(
    r"^(?:Traceback \(most recent call last\):|(?:\S*/)?(?:ba)?sh: .{1,200}: command not found)", re.MULTILINE
)
_REFUSED = re.compile(r"(?:The )?user (?:rejected|declined|doesn't want to proceed)", re.IGNORECASE)
# Only in the first line of an error, since a command's own output may say anything.
_GATES: dict[Block, re.Pattern[str]] = {
    "hook": re.compile(r"(?:Pre|Post)ToolUse\b|.{0,200}blocked by hook", re.IGNORECASE),
    "denied": re.compile(r".{0,200}(?:permission denied|not permitted|requested permissions? to)", re.IGNORECASE),
}


def tool_step(tool: str | None, input: Any, text: str, *, error: bool = False, agent: str | None = None) -> Step:
    """`error` is the format's own flag, where it has one."""
    if _REFUSED.match(text):
        return Step("tool", text, tool, input, error=True, block="refused", agent=agent)
    error = error or bool(_ERROR.match(text) or _CRASH.search(text))
    block = next((kind for kind, pattern in _GATES.items() if pattern.match(text)), None) if error else None
    return Step("tool", text, tool, input, error=error, block=block, agent=agent)
