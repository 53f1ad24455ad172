"""Manners on a terminal, in a pipe and on Tab."""

import contextlib
import os
import re
import subprocess

from click.shell_completion import ShellComplete

from hillclimb.cli import main
from tests.evals import agent_files
from tests.support import CONFIG
from tests.terminal import COMMAND, Terminal


def completions(folder, *words):
    with contextlib.chdir(folder):
        found = ShellComplete(main, {}, "hillclimb", "_HILLCLIMB_COMPLETE").get_completions([*words[:-1]], words[-1])
    return [it.value for it in found]


def test_show_unfolds_a_long_diff_on_a_terminal(make):
    project = make(agent_files() | {CONFIG: "loops:\n  agent:\n    traces: traces/*.json\n    harness: [prompt.md]\n"})
    lines = [f"Step {n}." for n in range(20)] + ["</details>", "word " * 30 + "last"]
    project.propose("try", "--patch", project.patch({"prompt.md": "\n".join(lines) + "\n"}), "--propose")
    assert "<summary>The patch</summary>" in project.run("show").stdout
    with Terminal(project, "show") as terminal:
        assert terminal.status() == 0
    for part in ("The patch:", "\x1b[31m-Solve the task.", "\x1b[32m+Step 19.", "+</details>", "last"):
        assert part in terminal.text
    assert "<summary>" not in terminal.text


def test_a_closed_pipe_ends_quietly(gaplog):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "bucket", "--json"], cwd=gaplog.root, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_tab_offers_loops_and_proposals_and_outside_a_repository_nothing(gaplog, tmp_path):
    proposal = gaplog.propose()["id"]
    assert completions(gaplog.root, "review", "--loop", "ga") == ["gaplog"]
    for command in ("show", "verify", "decline"):
        assert completions(gaplog.root, command, proposal[:2]) == [proposal]
    assert completions(gaplog.root, "show", "z") == []
    assert completions(tmp_path, "show", "") == completions(tmp_path, "pass", "--loop", "") == []


def test_tab_offers_the_runs_whose_ids_are_plain_words(make, tmp_path):
    runs = [{"hillclimb": 1, "id": id, "steps": []} for id in ("build-1", "build $(date)", "other")]
    project = make({CONFIG: "loops:\n  agent:\n    traces: runs.json\n    harness: [prompt.md]\n", "runs.json": runs})
    assert completions(project.root, "feedback", "b") == completions(project.root, "task", "b") == ["build-1"]
    assert completions(tmp_path, "task", "") == []


def test_the_help_groups_every_command_and_says_which_can_propose(gaplog):
    sections = gaplog.run("--help").stdout.split("\n\n")
    listed = {it.split("\n")[0]: re.findall(r"^  ([a-z]+)  ", it, re.MULTILINE) for it in sections}
    (proposing,) = (names for heading, names in listed.items() if "can make a proposal" in heading)
    assert proposing == ["pass", "try", "audit", "ablate", "consolidate"]
    assert sorted(name for names in listed.values() for name in names) == main.list_commands(None)
    assert "..." not in "".join(sections[1:])
