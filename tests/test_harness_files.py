"""Imports, symbolic links, and which agent reads which file."""

import json

import pytest

from hillclimb.agent.harness import imports, readers
from hillclimb.agent.runs.formats import claude_session, claude_stream, codex, gemini
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.base import Base, read_config
from hillclimb.services.git import links
from hillclimb.services.git.files import WorkTree
from hillclimb.services.git.repo import Repo
from tests.evals import agent_files, attempt
from tests.support import CONFIG

RULE = "- Never run `git push --force`.\n"
SKILL = "---\nname: ship\ndescription: Use for releases\n---\n\nTag the commit.\n"
PUSH = {"tool": "Bash", "input": {"command": "git push --force"}, "text": "rejected: protected branch", "block": "hook"}
RUN = {"hillclimb": 1, "id": "r1", "outcome": "fail", "steps": [{"role": "user", "text": "Ship it."}, PUSH]}
CLAUDE = claude_session.FORMAT


def loop_files(harness, more=""):
    config = f"loops:\n  agent:\n    traces: traces/*.json\n    harness: {json.dumps(harness)}\n{more}"
    return {CONFIG: config, "traces/r1.json": RUN}


def link(project, targets):
    for name, target in targets.items():
        (project.root / name).parent.mkdir(parents=True, exist_ok=True)
        (project.root / name).symlink_to(target)
    project.commit()
    return project


def spaces(project):
    """The loop as it is committed, and as it is on disk."""
    base, files = Base(Repo.discover(project.root), project.git("rev-parse", "HEAD")), WorkTree(project.root)
    return (
        AgentWorkspace(base.config.agent_loop(None), base.tree, base),
        AgentWorkspace(read_config(files).agent_loop(None), files),
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@a.md", ["docs/a.md"]),
        ("See @./a.md, and (also @../top.md).", ["docs/a.md", "top.md"]),
        ("- **@a.md#git**\r\n", ["docs/a.md"]),
        ("@my\\ notes.md and @Makefile", ["docs/my notes.md", "docs/Makefile"]),
        ("<rules>\n@a.md\n</rules>", ["docs/a.md"]),
        ("@linked/a.md", ["docs/a.md"]),
        ("`@a.md` and ``x ` @a.md``", []),
        ("~~~\n@a.md\n~~~\n````\n```\n@a.md\n````\n\n    @a.md", []),
        ("<!-- @a.md -->", []),
        ("me@a.md, @alice, @scope/package, @~/a.md, @/top.md, @../../top.md, @top.md", []),
    ],
)
def test_what_counts_as_an_import(text, expected):
    files = {"docs/a.md", "docs/my notes.md", "docs/Makefile", "docs/~/a.md", "top.md"}
    assert list(imports.imports("docs/CLAUDE.md", text, files, {"docs/linked": "."})) == expected


def test_imports_end_at_a_cycle_and_at_five_hops():
    texts = {f"{n}.md": f"@0.md @{n + 1}.md" for n in range(9)}
    assert imports.follow(["0.md"], texts.get, texts, {}) == {f"{n + 1}.md": f"{n}.md" for n in range(5)}


@pytest.mark.parametrize(
    ("path", "expected"),
    [("a", "x/y/c"), ("up/../z", "x/z"), ("up/new", "x/y/new"), ("loop", None), ("out", None), ("root/passwd", None)],
)
def test_links_resolve_as_on_disk(path, expected):
    known = {"a": "b", "b": "up/c", "up": "x/y/", "loop": "pool", "pool": "loop", "out": "../x", "root": "/etc"}
    assert links.resolve(path, known) == expected


def test_an_import_outside_the_harness_is_cited_and_is_new_evidence_but_is_never_changed(make):
    files = {"CLAUDE.md": "@memory/git.md @data.json @traces/r1.json @old.txt\n", "memory/git.md": RULE}
    project = make(loop_files(["CLAUDE.md"]) | files | {"data.json": "{}", "old.txt": b"caf\xe9"})
    for space in spaces(project):
        assert (list(space.harness), list(space.instructions)) == (["CLAUDE.md"], [*files, "data.json"])
    shown = project.run("findings", "--json")
    assert [it["rule"]["path"] for it in json.loads(shown.stdout)["loops"][0]["findings"] if it["rule"]] == [
        "memory/git.md"
    ]
    warning = "memory/git.md, data.json, old.txt are imported by the harness"
    assert shown.stderr.count(warning) == project.run("pass").stderr.count(warning) == 1
    refused = project.one("try", "--patch", project.patch({"memory/git.md": "Push.\n"}), status=1)
    assert "outside the harness" in refused["reason"]
    project.commit({"memory/git.md": "Be brief.\n"})
    project.run("pass")
    assert len({event["evidence"] for event in project.events("outcome") if event["command"] == "pass"}) == 2


def test_a_receipt_with_no_hash_of_the_imports_verifies(make):
    project = make(loop_files(["CLAUDE.md"]) | {"CLAUDE.md": "@git.md\n", "git.md": RULE})
    proposal = project.propose("try", "--propose", "--patch", project.patch({"CLAUDE.md": "@git.md\n\nBe brief.\n"}))
    project.merge(proposal)
    path = f"proposals/{proposal['id']}/receipt.json"
    receipt = json.loads(project.read(path))
    project.commit({path: receipt | {"inputs": receipt["inputs"] | {"reached": "0" * 64}}})
    assert not project.json("verify", proposal["id"], status=1)["ok"]
    del receipt["inputs"]["reached"]
    project.commit({path: receipt})
    assert project.json("verify", proposal["id"])["ok"]


def test_links_are_read_once_under_their_targets_and_edits_go_there(make):
    files = {"AGENTS.md": RULE, ".agents/skills/ship/SKILL.md": SKILL, "notes/lessons.md": "- Ask.\n", "far.md": SKILL}
    harness = ["CLAUDE.md", "GEMINI.md", ".claude/skills/*/SKILL.md"]
    project = make(loop_files(harness, "    lessons: LESSONS.md\n") | files | {".agents/skills/ship/run.sh": "true"})
    targets = {"CLAUDE.md": "AGENTS.md", "GEMINI.md": "CLAUDE.md", ".claude/skills": "../.agents/skills"}
    link(project, targets | {"LESSONS.md": "notes/lessons.md", ".agents/skills/far/SKILL.md": "../../../far.md"})
    committed, on_disk = spaces(project)
    assert committed.harness == on_disk.harness == files
    assert committed.harness_blobs == on_disk.harness_blobs
    assert committed.always_read_by(CLAUDE) == ("AGENTS.md",)
    shown = project.run("lessons")
    assert (shown.stdout, project.run("pass").stderr.count("hillclimb.yml")) == ("- Ask.\n", 0)

    script = project.patch({".agents/skills/ship/run.sh": "false"})
    assert "outside the harness" in project.one("try", "--patch", script, status=1)["reason"]
    behind = "--- /dev/null\n+++ b/.claude/skills/new/SKILL.md\n@@ -0,0 +1 @@\n+Hello.\n"
    assert "Edit .agents/skills/new/SKILL.md" in project.one("try", "--patch", "-", stdin=behind, status=1)["reason"]
    edits = {".agents/skills/new/SKILL.md": SKILL, "AGENTS.md": RULE + "- Be brief.\n"}
    proposal = project.propose("try", "--propose", "--patch", project.patch(edits))
    assert proposal["files"] == list(edits)
    assert project.json("verify")["ok"]
    project.commit({"AGENTS.md": "- Push often.\n"})
    assert "its harness has changed" in project.one("pass")["reason"]


def test_a_link_that_cannot_be_followed_is_a_warning_and_opens_nothing(make, tmp_path):
    (tmp_path / "private.md").write_text("Private.")
    more = "    eval:\n      tasks: evals/tasks.jsonl\n      run: sh run.sh agent/prompt.md\n"
    judge = {"run.sh": "true", "evals/tasks.jsonl": '{"id": "a"}\n'}
    project = make(loop_files(["agent"], more) | judge | {"prompt.md": RULE})
    broken = {
        "agent/absolute.md": (tmp_path / "private.md", "leads out of the repository"),
        "agent/outside.md": ("../../private.md", "leads out of the repository"),
        "agent/loop.md": ("loop.md", "leads out of the repository or round in a loop"),
        "agent/root": ("..", "leads out of the repository or round in a loop"),
        "agent/gone.md": ("../gone.md", "leads to gone.md, which is not committed"),
        "agent/config.md": (f"../{CONFIG}", f"leads to {CONFIG}, which no patch may touch"),
        "agent/evals": ("../evals", "leads to evals/tasks.jsonl, which no patch may touch"),
        "agent/script": ("../run.sh", "leads to run.sh, which no patch may touch"),
    }
    link(project, {name: target for name, (target, _) in broken.items()} | {"agent/prompt.md": "../prompt.md"})
    assert [space.instructions for space in spaces(project)] == [{"prompt.md": RULE}] * 2
    warned = " ".join(project.run("pass").stderr.split())
    assert [name for name, (_, why) in broken.items() if f"the link {name} {why}" not in warned] == []
    for path in ("gone.md", "run.sh", "evals/tasks.jsonl"):
        assert "outside the harness" in project.one("try", "--patch", project.patch({path: "x\n"}), status=1)["reason"]


def test_init_names_the_files_that_links_and_imports_lead_to(make):
    files = {"docs/agent.md": "@git.md `@no.md` @../app.py\n", "docs/git.md": RULE, "docs/no.md": "No.", "app.py": ""}
    project = make(files | {"shared/review.md": SKILL, "traces/r1.json": RUN})
    link(project, {"CLAUDE.md": "docs/agent.md", ".claude/agents": "../shared", "GEMINI.md": "gone.md"})
    project.run("init")
    assert read_config(WorkTree(project.root)).agent_loop(None).harness == (
        "docs/agent.md",
        "docs/git.md",
        "shared/review.md",
    )
    (project.root / CONFIG).unlink()
    project.git("clean", "-fdq")
    assert "matches no file" in project.run("init", "--harness", "GEMINI.md", status=2).stderr
    project.run("init", "--harness", "CLAUDE.md")
    project.commit()
    assert list(spaces(project)[0].harness) == ["docs/agent.md"]


TEXTS = {
    ".claude/agents/review.md": SKILL,
    ".claude/rules/api.md": "---\npaths: **/*.ts\n---\n@../../api.md",
    ".claude/rules/style.md": "Be brief.",
    ".cursor/rules/all.mdc": "---\nglobs: *.ts\nalwaysApply: true\n---\n",
    ".cursor/rules/some.mdc": "---\nalwaysApply: false\n---\n",
    ".github/copilot-instructions.md": "",
    "AGENTS.md": "@testing.md",
    "CLAUDE.md": "@git.md",
    "LESSONS.md": "",
    "api.md": "",
    "git.md": "",
    "skills/ship/SKILL.md": SKILL,
    "testing.md": "",
    "web/CLAUDE.md": "",
}
SHARED = {"LESSONS.md", "skills/ship/SKILL.md"}
OF_CLAUDE = {path for path in TEXTS if "claude" in path.lower()} | {"api.md", "git.md"}
OF_CODEX = {"AGENTS.md", "testing.md"}


@pytest.mark.parametrize(
    ("run_format", "own", "always"),
    [
        (CLAUDE, OF_CLAUDE, ("CLAUDE.md", ".claude/rules/style.md", "git.md")),
        (claude_stream.FORMAT, OF_CLAUDE, ("CLAUDE.md", ".claude/rules/style.md", "git.md")),
        (codex.FORMAT, OF_CODEX, ("AGENTS.md",)),
        ("cursor", OF_CODEX | {path for path in TEXTS if "cursor" in path}, ("AGENTS.md", ".cursor/rules/all.mdc")),
    ],
)
def test_each_agent_reads_its_own_files_and_those_of_nobody(run_format, own, always):
    assert readers.read_by(run_format, TEXTS, {}) == own | SHARED
    assert readers.always_read_by(run_format, TEXTS, {}) == always


@pytest.mark.parametrize("run_format", ["otel", gemini.FORMAT])
def test_an_unknown_agent_or_one_with_no_file_reads_everything(run_format):
    assert readers.read_by(run_format, TEXTS, {}) == set(TEXTS)
    always = readers.always_read_by(run_format, TEXTS, {})
    assert (always[0], always[-1]) == ("CLAUDE.md", "LESSONS.md")
    assert not {"skills/ship/SKILL.md", "web/CLAUDE.md", "api.md"} & set(always)


@pytest.mark.parametrize(("override", "main"), [(RULE, "AGENTS.override.md"), ("\n", "AGENTS.md")])
def test_codex_loads_an_override_in_place_of_its_usual_file(override, main):
    assert readers.always_read_by(codex.FORMAT, {"AGENTS.md": RULE, "AGENTS.override.md": override}, {}) == (main,)


def test_a_main_file_outside_the_harness_still_says_who_reads_what(make):
    files = {"AGENTS.md": RULE, "CLAUDE.md": "@AGENTS.md\n", ".claude/skills/ship/SKILL.md": SKILL}
    space = spaces(link(make(loop_files(["AGENTS.md", ".claude"]) | files), {"GEMINI.md": "AGENTS.md"}))[0]
    assert space.read_by(CLAUDE) == {"AGENTS.md", ".claude/skills/ship/SKILL.md"}
    assert space.read_by(gemini.FORMAT) == {"AGENTS.md"}
    assert space.always_read_by(CLAUDE) == space.always_read_by(gemini.FORMAT) == ("AGENTS.md",)


@pytest.mark.parametrize("path", ["shared/ship.md", "git.md"])
@pytest.mark.slow
def test_a_change_is_tested_again_when_a_linked_or_imported_file_changes(make, tally, path):
    files = agent_files(8) | {"prompt.md": "Follow @git.md.\n", "git.md": RULE, "shared/ship.md": SKILL}
    project = link(make(files), {"skills": "shared"})
    assert attempt(project, "Always check.")["spent"]["eval_runs"] > 0
    project.commit({"notes.txt": "No agent reads this.\n"})
    assert attempt(project, "Always check.")["spent"]["eval_runs"] == 0
    project.commit({path: "Be brief.\n"})
    assert attempt(project, "Always check.")["spent"]["eval_runs"] > 0
