"""A made-up team's Claude Code sessions, written as the calls that each made."""

import json
from datetime import UTC, datetime, timedelta

from tests.support import CONFIG

ROOT = "/home/dev/shop"
GUARDS = ".claude/guards.yaml"
SETTINGS = f"loops:\n  team:\n    traces: traces/*.jsonl\n    harness: ['*.md']\n    guards: {GUARDS}\n"
TREE = {"src/cart.py": "", "src/api/orders.py": "", "tests/test_cart.py": "", "ruff.toml": ""}


def bash(command, error=None, *, says="ok"):
    return "Bash", {"command": command}, f"Exit code 1\n{error}" if error else says, bool(error)


def read(path, *, missing=False):
    return "Read", {"file_path": f"{ROOT}/{path}"}, "File does not exist." if missing else "text", missing


def edit(path="src/cart.py"):
    return "Edit", {"file_path": f"{ROOT}/{path}", "old_string": "a", "new_string": "b"}, "Updated.", False


def tool(name, error=None, **given):
    return name, given, error or "ok", bool(error)


def stopped(command, guard):
    return "Bash", {"command": command}, f"Stopped by the hillclimb guard `{guard}`. Do it another way.", True


ROUTINE = [read("src/cart.py"), *map(bash, ("git status", "git log -3", "ls src", "git diff", "cat ruff.toml"))]


def transcript(name, at, calls, request="Fix the cart."):
    messages = [("user", request)]
    for n, (tool_name, given, text, is_error) in enumerate(calls):
        use = {"type": "tool_use", "id": f"{name}-c{n}", "name": tool_name, "input": given}
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": text, "is_error": is_error}
        messages += [("assistant", [use]), ("user", [result])]
    lines = (
        {
            "type": role,
            "sessionId": name,
            "uuid": f"{name}-{n}",
            "parentUuid": f"{name}-{n - 1}" if n else None,
            "timestamp": (at + timedelta(seconds=n)).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "message": {"role": role, "content": content},
        }
        for n, (role, content) in enumerate(messages)
    )
    return "".join(json.dumps(line) + "\n" for line in lines)


def sessions(each, *, later=0, request="Fix the cart."):
    """One a day, each with some routine calls before its own. With `later`, they begin that many days from now."""
    start = datetime.now(UTC) + timedelta(days=later) if later else datetime(2026, 2, 1, 10, tzinfo=UTC)
    return {
        f"traces/s{later}-{n}.jsonl": transcript(
            f"s{later}-{n}", start + timedelta(days=n), [*ROUTINE, *calls], request
        )
        for n, calls in enumerate(each)
    }


def team(instructions, each, files=None, **options):
    return {CONFIG: SETTINGS, "CLAUDE.md": instructions, **TREE, **sessions(each, **options), **(files or {})}
