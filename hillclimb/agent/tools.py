"""What a tool's name and arguments say, in any agent's vocabulary. The hook uses it too, so it imports little."""

import re
from functools import lru_cache
from typing import Any

_SHELLS = frozenset({"bash", "shell", "sh", "terminal", "exec", "command", "cmd", "powershell", "execute"})
_EDITORS = frozenset({"edit", "editor", "write", "replace", "patch", "create", "insert"})
_PATCHED = re.compile(r"^\*\*\* (?:Update|Add|Delete) File: (.+)$", re.MULTILINE)
PATH_KEYS = ("file_path", "path", "filename", "file", "notebook_path", "filePath", "target_file")


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The words of a tool's name, without the server that provides it."""
    return tuple(word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name.rpartition("__")[2]))


@lru_cache(maxsize=4096)
def is_shell(tool: str) -> bool:
    return not _SHELLS.isdisjoint(words(tool))


def command_line(tool: str, given: Any) -> str | None:
    """The whole line, if the tool is a shell."""
    if not is_shell(tool):
        return None
    line = given.get("command", given.get("cmd")) if isinstance(given, dict) else given
    if isinstance(line, list):
        line = line[2] if len(line) == 3 and line[1] in ("-c", "-lc") else " ".join(map(str, line))
    return line if isinstance(line, str) else None


def text_argument(given: Any, *names: str) -> str | None:
    """The first of these arguments that is text."""
    named = given if isinstance(given, dict) else {}
    return next((named[name] for name in names if isinstance(named.get(name), str)), None)


def patch_text(tool: str, given: Any) -> str | None:
    """The text of a patch in the `apply_patch` format."""
    text = given if isinstance(given, str) else text_argument(given, "input", "patch") or command_line(tool, given)
    return text if text and "*** Begin Patch" in text else None


def named_files(tool: str, given: Any) -> list[str]:
    if path := text_argument(given, *PATH_KEYS):
        return [path]
    return _PATCHED.findall(patch_text(tool, given) or "")


def edited_files(tool: str, given: Any) -> list[str]:
    """Those that an editing tool or a patch writes."""
    is_editor = not _EDITORS.isdisjoint(words(tool)) and text_argument(given, "command") != "view"
    return named_files(tool, given) if is_editor or patch_text(tool, given) else []
