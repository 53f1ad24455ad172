"""Made-up Claude Code sessions, and refs that hold them."""

import json

from hillclimb.services.git import write
from hillclimb.services.git.repo import Repo
from tests.support import CONFIG

SOURCE = "def secret_sauce():\n    return 42\n" * 20
TEAM = {
    CONFIG: "loops:\n  team:\n    refs: [hillclimb-traces, entire/checkpoints/v1]\n    harness: [CLAUDE.md]\n",
    "CLAUDE.md": "Work well.\n",
}
OURS = TEAM | {CONFIG: TEAM[CONFIG].replace(", entire/checkpoints/v1", "")}


def session(name, calls=2, *, day="2026-02-01", cwd="/code"):
    """Its calls take turns: a file is read, and then `make` fails."""
    messages = [("user", f"Fix {name}.")]
    for n in range(calls):
        tool, given = ("Bash", {"command": "make lint"}) if n % 2 else ("Read", {"file_path": f"{name}{n}.py"})
        answer = {"content": "Exit code 2\nmake: *** No rule to make target 'lint'.", "is_error": True}
        messages += [
            ("assistant", [{"type": "tool_use", "id": f"{name}-c{n}", "name": tool, "input": given}]),
            (
                "user",
                [{"type": "tool_result", "tool_use_id": f"{name}-c{n}", **(answer if n % 2 else {"content": SOURCE})}],
            ),
        ]
    lines = (
        {
            "type": role,
            "sessionId": name,
            "uuid": f"{name}-{n}",
            "parentUuid": f"{name}-{n - 1}" if n else None,
            "cwd": str(cwd),
            "timestamp": f"{day}T10:00:{n:02}Z",
            "message": {"role": role, "content": content},
        }
        for n, (role, content) in enumerate(messages)
    )
    return "".join(json.dumps(line) + "\n" for line in lines)


def checkpoint(folder, name, text):
    about = {f"{folder}/metadata.json": json.dumps({"session_id": name})}
    return about | ({} if text is None else {f"{folder}/full.jsonl": text})


def put(project, ref, files):
    """Point a ref at a commit of these files alone."""
    contents = {path: text.encode() for path, text in files.items()}
    commit = write.commit(
        Repo(project.root, project.root / project.git("rev-parse", "--git-dir")), [], {}, contents, "Store\n"
    )
    project.git("update-ref", ref, commit)
    return commit


def steps_by_id(project):
    return {run["id"]: run["steps"] for run in project.lines("runs", "--json")}
