"""Codex's tool calls. They have no error flag, so failure is read from exit codes and the head of the output."""

import json
import re
from typing import Any

from hillclimb.agent.runs.run import Block
from hillclimb.agent.runs.shared.tool_calls import Transcript
from hillclimb.agent.runs.shared.values import decoded, first, mapping, text_of, tool_input

_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)
_FAILURE = re.compile(r"failed in sandbox|failed to parse function arguments|[\w.]+ (?:verification )?failed:")
_REFUSAL = re.compile(r"[^\n]{0,200}(?:rejected|aborted) by user")
_POLICY = re.compile(r"[^\n]{0,200}(?:rejected by user approval settings|blocked by policy|approval policy is)")
_SANDBOX = re.compile(r"operation not permitted|permission denied|read-only file system", re.IGNORECASE)
_SCRIPT_HEAD = re.compile(r"Script (completed|failed|running|terminated).*?Output:\s*(?:Script error:\s*)?", re.DOTALL)
_PRINTED_FAILURE = re.compile(r'^\{(?:"\w+":\s*(?:"\w*"|[\w.-]+),\s*)*"exit_code":\s*-?[1-9]', re.MULTILINE)
_COMMAND = re.compile(r"""\b(?:cmd|command)["']?\s*:\s*("(?:[^"\\]|\\.)*"|'[^'\\]*'|`[^`$\\]*`)""")


class Calls:
    """A script counts as one call, and each command that Codex reports it ran is a step after it."""

    def __init__(self, transcript: Transcript, agent: str | None, *, reports_commands: bool) -> None:
        self._transcript, self._agent, self._reports_commands = transcript, agent, reports_commands
        self._ids: set[object] = set()
        self._failed: set[object] = set()  # calls whose exit code came before their output
        self._has_scripts = self._has_failed_inside = False

    def add_call(self, item: dict[str, Any]) -> None:
        name = item.get("name") or item["type"].removesuffix("_call")
        input = tool_input(item["arguments"]) if "arguments" in item else item.get("input", item.get("action"))
        if (item["type"], name) == ("custom_tool_call", "exec") and isinstance(input, str):
            self._has_scripts = True
            input = {"script": input} | ({} if self._reports_commands else _only_command(input))
        self._ids.add(item.get("call_id"))
        self._transcript.call(item.get("call_id"), name, input, self._agent)

    def add_output(self, item: dict[str, Any]) -> None:
        text = text_of(first(item, "output", "tools"))
        if head := _SCRIPT_HEAD.match(text):
            text = text[head.end() :]
            error = head[1] == "failed" or (not self._reports_commands and bool(_PRINTED_FAILURE.search(text)))
            self._transcript.errors += self._has_failed_inside and not error
            self._has_failed_inside = False
        else:
            text, error = _result(text)
            error |= item.get("call_id") in self._failed
        block = _block(text) if error or not head else None
        self._transcript.answer(item.get("call_id"), text, error=error or block is not None, block=block)

    def add_completed(self, item: dict[str, Any]) -> None:
        """An `item_completed` event, which is the only record of what a script did."""
        if (
            item.get("type") not in ("CommandExecution", "McpToolCall", "FileChange")
            or item.get("source") == "user_shell"
        ):
            return
        is_declined = item.get("status") == "declined"
        error = bool(item.get("exit_code")) or item.get("status") == "failed" or is_declined
        if item.get("id") in self._ids:
            self._failed.update([item["id"]] if error else [])
        elif self._has_scripts:
            text = text_of(
                first(item, "aggregated_output", "error", "result") or item.get("stderr") or item.get("stdout")
            )
            self._transcript.add_inner(
                *_call_of(item), text, self._agent, error=error, block="refused" if is_declined else None
            )
            self._has_failed_inside |= error


def _call_of(item: dict[str, Any]) -> tuple[str, Any]:
    if item["type"] == "CommandExecution":
        return "exec_command", {"cmd": item.get("command")}
    if item["type"] == "McpToolCall":
        return f"mcp__{item.get('server')}__{item.get('tool')}", item.get("arguments")
    return "apply_patch", {"path": next(iter(mapping(item.get("changes"))), None)}


def _only_command(script: str) -> dict[str, str]:
    """The command line, if the script spells out just one."""
    if len(literals := _COMMAND.findall(script)) != 1:
        return {}
    try:
        return {"cmd": json.loads(literals[0])}
    except ValueError:
        return {"cmd": literals[0][1:-1]}


def _result(output: str) -> tuple[str, bool]:
    wrapped = decoded(output) if output.startswith("{") else None
    if isinstance(wrapped, dict) and isinstance(wrapped.get("metadata"), dict) and "output" in wrapped:
        return text_of(wrapped["output"]), bool(wrapped["metadata"].get("exit_code"))
    code = _EXIT_CODE.search(output.partition("Output:")[0][:1000])
    return output, int(code[1]) != 0 if code else bool(_FAILURE.match(output) or output.startswith("Script failed"))


def _block(text: str) -> Block | None:
    # "failed in sandbox" is also written for an ordinary non-zero exit.
    if _POLICY.match(text) or (text.startswith("failed in sandbox") and _SANDBOX.search(text)):
        return "denied"
    return "refused" if _REFUSAL.match(text) else None
