"""The walk-through in docs/notes.md, as it is written there, through the installed command."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.coding import TREE, bash, edit, sessions
from tests.support import CHECKOUT, Project

PYTHON = [bash("python seed.py", "python: command not found"), bash("python3 seed.py")]
UNTESTED = [edit(), bash("git commit -am Fix")]


def test_from_init_to_a_merged_note_and_a_working_guard(tmp_path):
    project = Project.create(tmp_path / "shop", {"CLAUDE.md": "Run `make test` before every commit.\n", **TREE})
    project.git("config", "user.name", "Test")
    project.git("config", "user.email", "test@example.com")
    recorded = sessions([[*PYTHON, *UNTESTED], PYTHON] * 3)
    project.write({path.replace("traces/", "../sessions/"): text for path, text in recorded.items()})
    section = (CHECKOUT / "docs/notes.md").read_text().split("\n## From `init`")[1].split("\n## ")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
    script = script.replace("BRANCH", "$(git branch --no-merged HEAD --list 'hillclimb/*')")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], cwd=project.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert project.read("CLAUDE.md").endswith("- `python` fails here. Use `python3`.\n")
    answer = json.loads(done.stdout.splitlines()[-1])["hookSpecificOutput"]
    assert answer["permissionDecision"] == "deny"
    assert "CLAUDE.md requires `make test` before `git commit`." in answer["permissionDecisionReason"]
    assert "runs the hook" in project.run("doctor").stdout
