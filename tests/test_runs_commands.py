"""`runs`, `import`, `feedback` and `task`."""

import json

import pytest

from hillclimb.base import Base
from hillclimb.services.git.repo import Repo
from tests.support import CONFIG, Project
from tests.test_runs import MESSAGES, OURS, SESSION, STREAM, SUBAGENT, WRAPPED, lines

LOOP = "loops:\n  builder:\n    traces: traces/**\n    harness: ['*.md']\n"
EVAL = LOOP + "    eval: {tasks: tasks.jsonl, run: 'true'}\n"


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "repo", {CONFIG: LOOP, "CLAUDE.md": "Be brief.\n", ".gitignore": "local.md\n"})


def bring(project, records, *options):
    return project.lines("import", "-", "--json", *options, stdin=lines(records))


def test_runs_needs_no_repository(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(lines(SESSION))
    assert "s1\t\t4\t3\t101\t9\tFix it." in Project(tmp_path).run("runs", ".").stdout


def test_import_redacts_clips_and_previews(project):
    steps = [{"role": "user", "text": "I am ann@example.com"}, {"tool": "cat", "text": f"head{'x' * 9000}tail"}]
    records, before = [OURS | {"id": "../../CLAUDE", "steps": steps}], project.fingerprint()
    (preview,) = bring(project, records, "--dry-run")
    assert preview["removed"] == {"e-mail address": 1, "long text": 1}
    assert project.fingerprint() == before
    (copy,) = bring(project, records)
    stored = json.loads(project.read(copy["path"]))
    assert stored == preview["stored"]
    assert copy["path"].startswith("traces/run-")
    request, output = (step["text"] for step in stored["steps"])
    assert (request, output[:4], output[-4:], len(output) <= 4000) == ("I am [redacted-email]", "head", "tail", True)


@pytest.mark.parametrize("records", [SESSION, STREAM, [WRAPPED, WRAPPED], MESSAGES])
def test_importing_again_changes_nothing(project, records):
    first = bring(project, records, "--task", "t", "--outcome", "pass")
    before = project.fingerprint()
    assert [copy["state"] for copy in bring(project, records)] == ["unchanged"] * len(first)
    assert project.fingerprint() == before
    assert [(run["task"], run["outcome"]) for run in project.lines("runs", "--json")] == [("t", "pass")] * len(first)


@pytest.mark.parametrize(("start", "whole"), [(SESSION[:5], SESSION), (MESSAGES[:2], MESSAGES)])
def test_a_grown_run_replaces_its_copy_and_keeps_its_harness(project, start, whole):
    project.write({"local.md": "Ignored."})
    repo = Repo.discover(project.root)
    (first,) = bring(project, start)
    assert first["harness"] == Base(repo, repo.head()).hash(["*.md"])
    project.write({"CLAUDE.md": "Changed.\n"})
    (later,) = bring(project, whole)
    assert (later["state"], later["path"], later["harness"]) == ("updated", first["path"], first["harness"])
    assert later["steps"] > first["steps"]
    assert bring(project, whole)[0]["state"] == bring(project, start)[0]["state"] == "unchanged"
    assert json.loads(project.read(later["path"]))["harness_files"] == {
        "CLAUDE.md": project.git("rev-parse", "HEAD:CLAUDE.md")
    }


def test_another_run_with_the_same_id_replaces_nothing(project):
    for text in "abab":
        bring(project, [{"id": "1", "steps": [{"role": "user", "text": text}]}])
    assert len(project.lines("runs", "--json")) == 2


def test_the_hook_brings_subagents_and_never_blocks(project, tmp_path):
    Project(tmp_path).write({"s.jsonl": lines(SESSION) + b'{"ty', "s/subagents/agent-x.jsonl": lines(SUBAGENT)})
    event = json.dumps({"transcript_path": str(tmp_path / "s.jsonl")})
    project.run("import", "-", stdin=event, status=2)
    assert project.json("import", "--hook", stdin=event)["tool_calls"] == 5
    project.run("import", "--hook", stdin="{}", status=1)
    project.run("import", "--hook", "--nonsense", stdin=event, status=1)
    project.run("import", "--hook", "--loop", "other", stdin=event, status=1)


def test_feedback_overrides_the_trace(project):
    bring(project, [WRAPPED])
    path = project.json("feedback", "task-7", "--pass")["path"]
    project.run("feedback", "task-7", "--because", "Rude to ann@example.com")
    run = project.json("runs")
    assert (run["outcome"], run["complaints"]) == ("pass", ["Rude to [redacted-email]"])
    assert json.loads(project.read(path))["v"] == 1
    project.run("feedback", "task-7", status=2)
    project.run("feedback", "task-7", "--pass", "--fail", status=2)
    assert run["id"] in project.run("feedback", "tusk", "--fail", status=2).stderr
    project.write({run["path"]: None})
    assert "in no trace" in project.run("runs").stderr


def test_task_is_printed_or_appended_once(project):
    bring(project, SESSION)
    assert project.lines("task", "s1") == [{"id": "s1", "input": "Fix it.", "run": "s1"}]
    project.write({CONFIG: EVAL, "tasks.jsonl": '{"id": "old"}'})
    project.run("task", "s1", "--id", "old", status=2)
    project.run("task", "s1", "--id", "fix", "--expect", '{"pattern": "done"}')
    project.run("task", "s1")
    project.run("task", "s1", "--id", "second", status=2)
    assert list(map(json.loads, project.read("tasks.jsonl").splitlines())) == [
        {"id": "old"},
        {"id": "fix", "input": "Fix it.", "run": "s1", "expect": {"pattern": "done"}},
    ]
    assert project.json("runs")["task"] == "fix"
