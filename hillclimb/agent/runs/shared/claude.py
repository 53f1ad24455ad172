"""Anthropic's content blocks, and what Claude Code writes into them in a person's or a tool's place."""

import re
from typing import Any

from hillclimb.agent.guards import MARK
from hillclimb.agent.runs.run import CANCELLATIONS, Block, Step
from hillclimb.agent.runs.shared.blocks import as_blocks
from hillclimb.agent.runs.shared.tool_calls import Transcript
from hillclimb.agent.runs.shared.values import count, mapping, text_of

_REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)
_INJECTED = re.compile(
    r"<(?:command-|local-command-|bash-|ide_|task-notification|user-prompt-submit-hook|teammate-message)"
    r"|Caveat: The messages below|\[Request interrupted by user|This session is being continued from"
)
_EDITOR_CONTEXT = re.compile(r"(?:<(ide_\w+)>.*?</\1>\s*)+", re.DOTALL)
_COMMAND_NAME = re.compile(r"<command-name>([^<]*)")
_HOOK_FEEDBACK = re.compile(r"\w+ hook feedback:|\w* ?[Oo]peration (?:blocked|stopped) by hook")
# Matched at the start of an error, since a command's own output may say anything.
_BLOCKS: dict[Block, re.Pattern[str]] = {
    "refused": re.compile(r"The user doesn't want to|User rejected|(?:Exit code \d+\n)?\[Request interrupted by user"),
    "hook": re.compile(
        r"(?:Pre|Post)ToolUse\b|Hook \S+ (?:denied|blocked)|\S+ operation blocked by hook|Blocked by hook"
        f"|{MARK}"
    ),
    "denied": re.compile(
        r"Claude requested permissions? to|Permission (?:to|for) .{0,2000}?denied"
        r"|This (?:Bash )?command requires approval"
        r"|This Bash command contains multiple operations|.{0,300}? was blocked\. For security"
        r"|.{0,100}denied by your permission settings",
        re.DOTALL,
    ),
}
_USAGE = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_REASON_FOR_REFUSAL = "the user said:"


class Conversation:
    """The lines of one session. A reply is written as several lines, each of which repeats its usage."""

    def __init__(self) -> None:
        self.transcript = Transcript()
        self.calls: dict[str, int] = {}  # the step of each call's id
        self.api_error = False  # whether the last reply was one
        self._lines: set[str] = set()
        self._usage: dict[object, tuple[int, int]] = {}
        self._last_usage: object = None
        self._starts: dict[object, int] = {}  # each reply's first step

    def add(self, line: dict[str, Any], agent: str | None) -> None:
        if uuid := line.get("uuid"):
            if uuid in self._lines:
                return
            self._lines.add(uuid)
        message = line["message"]
        if line["type"] == "user":
            injected = agent or any(map(line.get, ("isMeta", "isSynthetic", "isCompactSummary")))
            injected = injected or ("origin" in line and mapping(line["origin"]).get("kind", "human") != "human")
            add_user(self.transcript, message["content"], agent, injected=bool(injected))
            return
        self.api_error = bool(line.get("isApiErrorMessage"))
        if self.api_error or message.get("model") == "<synthetic>":
            self.transcript.say(Step("system", text_of(message["content"]), agent=agent))
            return
        if (usage := message.get("usage")) and (message.get("id") or object(), usage) != self._last_usage:
            self._last_usage = message.get("id"), usage
            key = message.get("id") or len(self._usage)
            # The line with the most output is the last, and has the reply's final count.
            used, known = tokens(usage), self._usage.get(key, (0, 0))
            self._usage[key] = used if used[::-1] > known[::-1] else known
            self._starts.setdefault(key, len(self.transcript.steps))
        for block in blocks_of(message["content"]):
            if block["type"] != "tool_use":
                add_assistant(self.transcript, [block], agent)
            elif block["id"] not in self.calls:
                self.calls[block["id"]] = self.transcript.call(block["id"], block["name"], block.get("input"), agent)

    def charge_steps(self) -> None:
        for key, used in self._usage.items():
            self.transcript.charge(self._starts[key], used)

    def usage(self) -> tuple[int, int] | tuple[None, None]:
        if not self._usage:
            return None, None
        return sum(pair[0] for pair in self._usage.values()), sum(pair[1] for pair in self._usage.values())


def tokens(usage: dict[str, Any]) -> tuple[int, int]:
    """Input, with the cached tokens that Anthropic counts apart, and output."""
    fresh, written, read, output = [
        value if type(value := usage.get(name)) is int else count(value) or 0 for name in _USAGE
    ]
    return fresh + written + read, output


def blocks_of(content: Any) -> list[dict[str, Any]]:
    parts = content if isinstance(content, list) else [] if content is None else [content]
    return [
        part if isinstance(part, dict) and "type" in part else {"type": "text", "text": text_of(part)} for part in parts
    ]


def add_assistant(transcript: Transcript, content: Any, agent: str | None = None) -> None:
    for block in blocks_of(content):
        kind = block["type"]
        if kind.endswith("tool_use"):
            # The provider runs its own tools, so they are shown but are not the agent's calls.
            transcript.call(
                block.get("id"), block["name"], block.get("input"), agent, counted=kind != "server_tool_use"
            )
        elif kind.endswith("tool_result"):
            transcript.answer(
                block.get("tool_use_id"), text_of(block.get("content")), error=bool(block.get("is_error"))
            )
        elif kind in ("text", "output_text", "refusal"):
            transcript.say(Step("assistant", text_of(block), agent=agent))
        elif kind != "thinking" and (known := as_blocks(block)) != [block]:
            add_assistant(transcript, known, agent)


def add_user(transcript: Transcript, content: Any, agent: str | None = None, *, injected: bool = False) -> None:
    """Only what a person wrote becomes a `user` step."""
    words = []
    for block in blocks_of(content):
        if block["type"] == "tool_result":
            words.append(_add_result(transcript, block, agent))
            continue
        text = _REMINDER.sub("", text_of(block)).strip()
        if context := _EDITOR_CONTEXT.match(text):
            transcript.say(Step("system", context[0].strip(), agent=agent))
            text = text[context.end() :]
        if _HOOK_FEEDBACK.match(text):
            transcript.say(Step("system", text, block="hook", agent=agent))
        elif not injected and (command := _command(text)):
            words.append(command)
        elif injected or _INJECTED.match(text):
            transcript.say(Step("system", text, agent=agent))
        else:
            words.append(text)
    if any(words):
        transcript.say(Step("user", "\n".join(filter(None, words)), agent=agent))


def _add_result(transcript: Transcript, result: dict[str, Any], agent: str | None) -> str:
    """Returns what a person said as they refused the call."""
    text = _REMINDER.sub("", text_of(result.get("content"))).rstrip()
    error = bool(result.get("is_error")) and not text.startswith(CANCELLATIONS)
    start = text.removeprefix("<tool_use_error>").removeprefix("Error: ")
    block = next((kind for kind, pattern in _BLOCKS.items() if pattern.match(start)), None) if error else None
    transcript.answer(result.get("tool_use_id"), text, error=error, block=block, agent=agent)
    return text.partition(_REASON_FOR_REFUSAL)[2].strip() if block == "refused" else ""


def _command(text: str) -> str | None:
    """A slash command as it was typed, if the person gave it words of their own."""
    if not text.startswith("<command-") or not (name := _COMMAND_NAME.search(text)):
        return None
    words = text.partition("<command-args>")[2].partition("</command-args>")[0].strip()
    return f"{name[1]} {words}" if words else None
