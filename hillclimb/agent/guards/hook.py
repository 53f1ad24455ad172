"""`hillclimb guard`: answer Claude Code's PreToolUse hook. It can stop a call, and never allows one."""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from hillclimb.agent.guards import file
from hillclimb.agent.guards.guard import Event, Guard, events, is_deliberate, objection, reason
from hillclimb.agent.guards.match import ToolCall
from hillclimb.agent.guards.session import LiveSession
from hillclimb.errors import InputError, suggest
from hillclimb.text.decoding import decode
from hillclimb.text.escape import one_line
from hillclimb.text.yaml import YamlFile

# Status 2 would stop the call, and an older hillclimb gives it for a command that it does not have.
COMMAND = "hillclimb guard || true"
SETTINGS_PATH = ".claude/settings.json"
SETTINGS = {"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [{"type": "command", "command": COMMAND}]}]}}

_CONFIG = ".github/hillclimb.yml"  # `config` has it too, and takes longer to import than the hook may take in all


def main(loop: str | None = None) -> None:
    """Whatever goes wrong, the call goes ahead."""
    try:
        if sys.stdin.isatty():
            raise InputError("stdin", "this is a hook", f"Add {json.dumps(SETTINGS)} to {SETTINGS_PATH}.")
        if told := _answer(_request(), loop):
            answer = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": told}
            print(json.dumps({"hookSpecificOutput": answer}), flush=True)
    except Exception as error:
        print(one_line(f"warning: no guard was checked. {error}"), file=sys.stderr)


def is_installed(settings: bytes | None) -> bool:
    """However the program is started, as with `uvx` or `python -m`."""
    return re.search(rb'"PreToolUse".*hillclimb[\\"\']* guard\b', settings or b"", re.DOTALL) is not None


def _request() -> dict[str, Any]:
    try:
        request = json.loads(sys.stdin.buffer.read())
    except ValueError:
        request = None
    if not isinstance(request, dict) or not isinstance(request.get("tool_name"), str):
        raise InputError("stdin", "not a tool call", "Give a JSON object with `tool_name` and `tool_input`.")
    return request


def _answer(request: dict[str, Any], loop: str | None) -> str | None:
    root = _root(request.get("cwd") or ".") or _root(os.environ.get("CLAUDE_PROJECT_DIR", "."))
    if request.get("hook_event_name", "PreToolUse") != "PreToolUse" or not root or not (guards := _guards(root, loop)):
        return None
    call = ToolCall(request["tool_name"], request.get("tool_input"))
    firsts = list(dict.fromkeys(first for guard in guards for first in guard.first))
    session = LiveSession(_git_dir(root) / "hillclimb" / "guard", request, firsts)
    objections = [it for guard in guards if (it := objection(guard, call, session.earlier()))]
    new = [
        it
        for it in objections
        if not is_deliberate(it, session.earlier(own=True) if it.guard.first else session.attempts())
    ]
    if new:
        session.note([Event("stopped", it.attempt) for it in objections])
        return reason(new)
    repeated = [Event("repeated", it.attempt) for it in objections if not it.guard.first]
    session.note([*repeated, *(events(call, firsts) if firsts else ())])
    return None


def _root(start: str) -> Path | None:
    folder = Path(start).absolute()
    return next((it for it in (folder, *folder.parents) if (it / _CONFIG).is_file()), None)


def _guards(root: Path, loop: str | None) -> list[Guard]:
    """Only the `guards` keys are read, so that a setting from a later hillclimb switches no guard off."""
    config = YamlFile(_CONFIG, decode(_CONFIG, (root / _CONFIG).read_bytes()))
    loops = config.mapping(config.root, "the configuration").get("loops") if config.root else None
    named = config.mapping(loops, "`loops`") if loops else {}
    if loop and loop not in named:
        raise InputError("--loop", f"no loop is named `{loop}`", suggest(loop, named))
    paths = {
        config.text(node, "`guards`").strip().replace("\\", "/"): None
        for name, settings in named.items()
        if loop in (None, name) and (node := config.mapping(settings, f"loop `{name}`").get("guards"))
    }
    return [guard for path in paths if (root / path).is_file() for guard in file.read(path, (root / path).read_bytes())]


def _git_dir(root: Path) -> Path:
    """Without starting git. In a linked work tree, `.git` is a file that names the folder."""
    dot_git = root / ".git"
    if not dot_git.exists():
        raise InputError(str(root), "not a git repository", "Use hillclimb in a clone.")
    return dot_git if dot_git.is_dir() else root / os.fsdecode(dot_git.read_bytes()).removeprefix("gitdir:").strip()
