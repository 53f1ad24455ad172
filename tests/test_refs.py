"""Runs that are kept in other refs than the base."""

import json
import re
import subprocess

import pytest

from tests.model_server import KEY
from tests.sessions import TEAM, checkpoint, put, session, steps_by_id
from tests.support import CHECKOUT, CONFIG, Project
from tests.test_agent_pass import RUN, edit, example, scripted

ENTIRE = "refs/heads/entire/checkpoints/v1"
BUNDLES = CHECKOUT.parent / "shared/sessions"


def test_a_session_stored_at_every_commit_is_there_once_and_whole(make):
    project, long = make(TEAM), session("split", 4)
    files = checkpoint("aa/0000000001/0", "one", session("one", 1)) | checkpoint(
        "bb/0000000002/0", "one", session("one", 3)
    )
    files |= checkpoint("bb/0000000002/1", "split", long[:900]) | {"bb/0000000002/1/full.jsonl.001": long[900:]}
    put(project, ENTIRE, files | {"bb/0000000002/metadata.json": "{}", "bb/0000000002/0/prompt.txt": "Fix it."})
    assert steps_by_id(project) == {"one": 4, "split": 5}
    assert "warning" not in project.run("findings").stderr
    assert sorted(project.one("findings")["findings"][0]["runs"]) == ["one", "split"]


def test_what_cannot_be_read_is_counted_and_named(make):
    project = make(TEAM)
    files = checkpoint("aa/0000000001/0", "one", session("one")) | checkpoint("bb/0000000002/0", "bad", "{not json\n")
    put(project, ENTIRE, files | checkpoint("cc/0000000003/0", "large", None))
    for _ in range(2):  # the second answer is from the cache
        result = project.run("runs")
        assert "1 transcript could not be read: entire/checkpoints/v1:bb/0000000002/0/full.jsonl" in result.stderr
        assert "stored no transcript: large is left out" in result.stderr
    assert list(steps_by_id(project)) == ["one"]


def test_each_checkpoint_may_be_a_ref_of_its_own(make):
    project = make(TEAM | {CONFIG: TEAM[CONFIG].replace("entire/checkpoints/v1", "'refs/entire/checkpoints/**'")})
    assert "run `git fetch origin '+refs/entire/*:refs/entire/*'`" in project.run("runs").stderr
    for ref, name, calls in (("aa/1", "one", 1), ("bb/2", "one", 2), ("cc/3", "two", 1), ("dd/4", "two", 1)):
        put(project, f"refs/entire/checkpoints/{ref}", checkpoint("0", name, session(name, calls)))
    assert steps_by_id(project) == {"one": 3, "two": 2}


def test_the_local_branch_comes_before_origins_and_traces_are_read_too(make):
    settings = TEAM[CONFIG] + "    traces: traces/*\n"
    project = make(TEAM | {CONFIG: settings, "traces/a.jsonl": session("one", 3), "traces/b.jsonl": session("three")})
    put(project, "refs/remotes/origin/entire/checkpoints/v1", {"logs/a.jsonl": session("two"), "README.md": "Logs."})
    assert steps_by_id(project) == {"one": 4, "two": 3, "three": 3}
    put(project, ENTIRE, {"a.jsonl": session("one", 1)})
    assert steps_by_id(project) == {"one": 4, "three": 3}


def test_a_dry_run_writes_no_cache(make):
    project = make(TEAM)
    put(project, ENTIRE, {"a.jsonl": session("one")})
    before = project.fingerprint(with_git=True)
    assert project.one("pass", "--dry-run")["findings"]
    assert project.fingerprint(with_git=True) == before


def with_runs_in(ref, server):
    files = example(with_eval=False)
    runs = {"run.json": files.pop(RUN)}
    lines = (f"    refs: [{ref}]" if line.startswith("    traces:") else line for line in files[CONFIG].split("\n"))
    return files | {CONFIG: "\n".join(lines) + server.config()}, runs


@pytest.mark.slow
def test_a_receipt_pins_the_commit_that_its_runs_came_from(make):
    with scripted(edit()) as server:
        files, runs = with_runs_in("sessions", server)
        project = make(files)
        assert "No run is committed in sessions" in project.one("pass", env=KEY)["reason"]
        commit = put(project, "refs/heads/sessions", runs)
        proposal = project.one("pass", env=KEY)["proposal"]
    assert json.loads(project.file_of(proposal, "receipt.json"))["inputs"]["refs"] == {"sessions": commit}
    put(project, "refs/heads/sessions", {"other.jsonl": session("other")})
    assert project.json("verify")["ok"]
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    assert f"lacks commit {commit[:12]} of sessions" in project.run("verify", status=1).output


@pytest.mark.parametrize("is_altered", [False, True])
def test_the_steps_of_a_pass_read_the_commit_that_the_first_one_chose(make, tmp_path, is_altered):
    with scripted(edit()) as server:
        files, runs = with_runs_in("sessions", server)
        project, folder = make(files), ("--dir", tmp_path / "steps")
        put(project, "refs/heads/sessions", runs)
        project.run("pass", "--step", "claim", *folder)
        later = put(project, "refs/heads/sessions", {"other.jsonl": session("other")})
        project.run("pass", "--step", "work", *folder, env=KEY)
    if is_altered:
        ticket = folder[1] / "ticket.json"
        ticket.write_text(json.dumps(json.loads(ticket.read_text()) | {"pins": {"sessions": later}}))
    result = project.one("pass", "--step", "publish", *folder, status=int(is_altered))
    assert result["outcome"] == ("aborted" if is_altered else "proposed")


def test_init_finds_the_branch_and_every_file_that_the_agent_loads(make):
    files = {
        "AGENTS.md": "See @docs/style.md, and not `@docs/quoted.md` or @src/main.py.\n",
        "docs/style.md": "@more.md\n",
        ".claude/rules/go/errors.md": "Wrap errors.\n",
    }
    project = make(files | dict.fromkeys(("docs/more.md", "docs/quoted.md", "src/main.py"), "Text.\n"))
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    put(project, "refs/remotes/origin/entire/checkpoints/v1", checkpoint("aa/0000000001/0", "one", session("one")))
    assert project.json("init")["loops"]["agent"] == {
        "refs": ["entire/checkpoints/v1", "hillclimb-traces"],
        "harness": ["AGENTS.md", "docs/more.md", "docs/style.md", ".claude/rules/**/*.md"],
        "guards": ".claude/guards.yaml",
    }
    assert project.one("findings")["runs"] == 1


@pytest.mark.slow
@pytest.mark.skipif(not BUNDLES.exists(), reason="../shared, with the public sessions, is absent")
@pytest.mark.parametrize("name", ["entire-cli", "code-insights"])
def test_a_real_teams_clone_needs_no_editing(make, tmp_path, name):
    make().git("clone", "-q", str(BUNDLES / f"{name}.bundle"), str(tmp_path / "team"))
    project = Project(tmp_path / "team")
    project.run("init")
    result = project.run("findings", "--json")
    assert "could not be read" not in result.stderr
    assert json.loads(result.stdout)["loops"][0]["runs"] > 60


def test_a_clone_that_lacks_runs_is_told_how_to_get_them(make, tmp_path):
    origin = make(TEAM)
    first = put(origin, ENTIRE, {"a.jsonl": session("one")})
    shallow = origin.clone(tmp_path / "shallow", "--depth=1")
    command = re.search(r"matches entire.*?run `(.*?)`", shallow.run("runs").stderr)[1]
    subprocess.run(command, shell=True, cwd=shallow.root, check=True, capture_output=True)
    assert list(steps_by_id(shallow)) == ["one"]
    later = origin.git("commit-tree", "-p", first, "-m", "More", f"{first}^{{tree}}")
    origin.git("update-ref", "refs/remotes/origin/entire/checkpoints/v1", later)
    assert "is behind origin's" in origin.run("runs").stderr
