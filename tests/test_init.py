import json
import re
from importlib import metadata

import pytest
import yaml

from hillclimb import config
from hillclimb.commands.init import workflow
from tests.coding import GUARDS
from tests.support import CHECKOUT, CONFIG, PYTHON_RANKER, RANKER, sample_files

COMMIT = "0123456789abcdef0123456789abcdef01234567"
ITEM = {"id": "T-1", "text": "a refund", "bucket": "open"}
RULES = {"CLAUDE.md": "Be brief.\n"}
RUN = {"steps": [{"role": "user", "text": "Hi"}, {"role": "assistant", "text": "Done."}]}
SESSION = "".join(
    json.dumps({"type": role, "sessionId": "s1", "uuid": role, "message": {"role": role, "content": text}}) + "\n"
    for role, text in [("user", "Write to ann@example.com"), ("assistant", "Done.")]
)
HOME = "traces/agent/*.json"
ATTRIBUTES = ".gitattributes"


def without_config(files):
    return {path: content for path, content in files.items() if path != CONFIG}


def with_remote(project):
    project.git("remote", "add", "origin", str(project.root / "nowhere"))
    return project


def loop_of(project, *options):
    (loop,) = project.json("init", *options)["loops"].values()
    return loop


@pytest.fixture(autouse=True)
def installed_from(monkeypatch, tmp_path):
    """Sets the installer's record of where this copy came from. There is none at first."""
    folder = tmp_path / "hillclimb_bot.dist-info"
    folder.mkdir()
    real = metadata.distribution
    ours = metadata.PathDistribution(folder)
    monkeypatch.setattr(metadata, "distribution", lambda name: ours if name == "hillclimb-bot" else real(name))
    return lambda record: (folder / "direct_url.json").write_text(json.dumps(record))


def test_an_empty_repository_gets_a_loop_that_can_record(make):
    project = make()
    report = project.json("init", "--loop", "inbox")
    assert report["written"] == ["rankers/inbox.yaml", CONFIG, workflow.PATH, ATTRIBUTES]
    project.run("rank", "-", "--record", stdin=json.dumps(ITEM))
    project.commit()
    assert [item["id"] for item in project.lines("bucket", "--json")] == ["T-1"]
    assert project.one("pass")["outcome"] == "not-ready"


@pytest.mark.parametrize(("python", "ranker"), [(False, RANKER), (True, "rankers/triage.py:verdict")])
def test_the_sample_is_found_and_gives_a_proposal(make, python, ranker):
    project = make(without_config(sample_files(python=python)))
    select = ".triaged | to_entries[] | .value + {id: .key, text: .value.raw}"
    expected = {"traces": "traces/gaplog/*.json", "select": select, "ranker": ranker, "catch_all": "open"}
    assert project.json("init")["loops"] == {"gaplog": expected}
    project.commit()
    project.propose()


def test_it_says_what_it_found_and_what_comes_next(make):
    said = with_remote(make(without_config(sample_files()))).run("init").stdout
    for words in ("traces/gaplog/*.json (4 files", "Commit", "approve pull requests", "one approval", "doctor"):
        assert words in said


@pytest.mark.parametrize(
    ("content", "needs_select"),
    [
        ({"run": 1, "items": [ITEM]}, False),
        ([{"run": 1, "items": [ITEM]}], False),
        ([ITEM], False),
        (json.dumps(ITEM) + "\n" + json.dumps(ITEM), False),
        ({"T-1": {"text": "a refund", "bucket": "open"}}, True),
        ({"T-1": ITEM}, True),
        ({"items": {"T-1": {"title": "Hi", "raw": "a refund", "verdict": "open"}}}, True),
        ([{"id": "T-1", "title": "Hi", "body": "a refund", "bucket": "open"}], True),
        ({"data": {"it's \\(odd) #1": [{"key": "T-1", "description": "a refund", "category": "open"}]}}, True),
        ('{"id": "T-1", "message": "a refund", "queue": "open"}\n' * 2, True),
    ],
)
def test_common_shapes_are_read(make, content, needs_select):
    project = make({"log/run-1.json": content})
    assert ("select" in loop_of(project)) == needs_select
    assert [(item["id"], item["text"]) for item in project.lines("bucket", "--json")] == [("T-1", "a refund")]


@pytest.mark.parametrize(
    ("files", "pattern"),
    [
        ({"state.json": [ITEM], "package.json": {"name": "x"}}, "state.json"),
        ({"d/run-01.json": [ITEM], "d/run-02.json": [ITEM], "d/schema.json": {"type": "array"}}, "d/run-*.json"),
        ({"runs/2026-01-01/out.jsonl": ITEM, "runs/2026-01-02/out.jsonl": ITEM}, "runs/*/*.jsonl"),
        ({"a/1.json": [ITEM, ITEM | {"id": 2}], "b [é]/1.json": [ITEM | {"human": "billing"}]}, "b [[]é]/*.json"),
        ({"tests/1.json": [ITEM], "out/1.json": [ITEM], ".gitignore": "out\n", "x.json": "{"}, "traces/triage/*.json"),
    ],
)
def test_the_pattern_covers_the_traces_and_nothing_else(make, files, pattern):
    assert loop_of(make(files))["traces"] == pattern


def test_a_loop_is_not_named_after_a_folder_that_says_nothing(make):
    assert list(make({"out/1.json": [ITEM]}).json("init")["loops"]) == ["triage"]


def test_a_broken_trace_is_named_and_not_left_out(make):
    report = make({"log/1.json": [ITEM], "log/last.json": '[{"id": '}).json("init")
    assert report["loops"]["log"]["traces"] == "log/*.json"
    assert "log/last.json" in report["warnings"][0]


@pytest.mark.parametrize(
    ("files", "catch_all"),
    [
        ({}, "Unsorted"),
        ({"r.yaml": "rules: [{bucket: billing, any: refund}, {bucket: Unsorted, any: x}]"}, "later"),
        ({"r.py": "REST = 'rest'\ndef rank(i):\n  if i: return 'billing'\n  else: return REST, ''\n1/0"}, "rest"),
    ],
)
def test_the_catch_all_is_worked_out(make, files, catch_all):
    items = [ITEM | {"id": n, "bucket": b} for n, b in enumerate(["billing", "billing", "later", "Unsorted"])]
    assert loop_of(make({"log/1.json": items, **files}))["catch_all"] == catch_all


def test_other_tools_files_are_not_rankers(make):
    files = {"lint.yml": "rules: {bucket: off}", "s3.yml": "# bucket\nrules: []", "bucket.py": "def size(b): return 1"}
    assert loop_of(make(files | {"rank.py": "def ("}))["ranker"] == "rankers/triage.yaml"


def test_flags_replace_guesses(make):
    project = make(without_config(sample_files()) | {"a/1.txt": {"x": [ITEM]}, "my.py": PYTHON_RANKER})
    flags = (
        "--traces",
        "a/*.txt",
        "--traces",
        "./b/",
        "--select",
        ".x\n| .[]",
        "--ranker",
        "my.py",
        "--catch-all",
        "no",
    )
    project.run("init", "--loop", "on", *flags)
    settings = {"traces": ["a/*.txt", "b"], "select": ".x\n| .[]", "ranker": "my.py:verdict", "catch_all": "no"}
    settings["args"] = ["raw=text"]  # which the function reads, and the item lacks
    assert yaml.safe_load(project.read(CONFIG))["loops"] == {"on": settings}


@pytest.mark.parametrize(
    "flags",
    [
        ("--loop", "../up"),
        ("--select", ".items["),
        ("--ranker", "../up.yaml"),
        ("--ranker", "missing.py:verdict"),
        ("--ranker", ".github/workflows/rules.yml"),
        ("--traces", "../elsewhere/*.json"),
        ("--traces", "/elsewhere"),
        ("--harness", "missing.md"),
        ("--harness", "../up.md"),
        ("--lessons", ".github/workflows/lessons.md"),
        ("--source", "/home/me/hillclimb"),
        ("--source", f"file:///home/me/hillclimb@{COMMIT}"),
        ("--source", f"../hillclimb@{COMMIT}"),
        ("--source", "https://me:secret@example.com/hillclimb@main"),
        ("--source", f"https://example.com/${{{{ github.token }}}}@{COMMIT}"),
    ],
)
def test_a_bad_flag_writes_nothing(make, flags):
    project = make()
    assert "secret" not in project.run("init", *flags, status=2).output
    assert project.git("status", "--porcelain") == ""


def test_a_committed_session_gives_an_agent_loop_that_can_try_a_patch(make):
    project = make(RULES | {"logs/s1.jsonl": SESSION})
    report = project.json("init")
    assert report["loops"] == {"agent": {"traces": [HOME, "logs/*.jsonl"], "harness": ["CLAUDE.md"], "guards": GUARDS}}
    assert "Only `hillclimb import` redacts" in report["warnings"][0]
    project.commit()
    project.write({"CLAUDE.md": "Be brief.\nRun the tests.\n"})
    result = project.one("try", "--patch", "-", stdin=project.git("diff") + "\n")
    assert result["proposal"]["grade"] == "unproven"


def test_an_uncommitted_session_is_left_to_import(make):
    project = make(RULES)
    project.write({"traces/s1.jsonl": SESSION})
    report = project.json("init")
    assert report["loops"]["agent"]["traces"] == HOME
    assert "`hillclimb import traces/*.jsonl`" in report["next"][0]
    project.run("import", "traces/s1.jsonl")
    (copy,) = project.root.glob(HOME)
    assert "ann@example.com" not in copy.read_text()


def test_a_harness_with_no_runs_can_try_a_patch(make):
    project = make(RULES | {"users.json": [{"role": "user", "content": "Ann"}]})
    report = project.json("init")
    assert report["loops"] == {"agent": {"traces": HOME, "harness": ["CLAUDE.md"], "guards": GUARDS}}
    assert "hillclimb import" in report["next"][0]
    project.commit()
    result = project.one("try", "--patch", project.patch({"CLAUDE.md": "Run the tests.\n"}))
    assert result["proposal"]["grade"] == "unproven"


def test_the_harness_leaves_out_links_and_the_judge_and_the_hints_load(make):
    harness = [".cursorrules", "AGENTS.md", "app/system_prompt.txt"]
    others = [".claude/skills/a/SKILL.md", "LESSONS.md", "docs/prompts.md", "evals/rubric.md", "evals/run.py"]
    project = make(dict.fromkeys(harness + others, "x\n") | {"evals/tasks.jsonl": ITEM, "runs/1.json": RUN})
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    harness.append(".claude/skills/*/SKILL.md")
    assert loop_of(project) == {"traces": "runs/*.json", "harness": harness, "lessons": "LESSONS.md", "guards": GUARDS}
    written = config.parse(project.read(CONFIG).encode())
    assert (written.model, written.loops["agent"].eval) == (None, None)
    hinted = config.parse(re.sub(r"# (?=model:|eval:|  )", "", project.read(CONFIG)).encode())
    judge = hinted.loops["agent"].eval
    assert (judge.tasks, judge.run, judge.frozen) == ("evals/tasks.jsonl", "python3 evals/run.py", ("evals/**",))
    assert hinted.model.name


@pytest.mark.parametrize(
    ("files", "flags", "traces"),
    [
        ({"log/1.json": [ITEM]}, (), {"log": "log/*.json"}),
        ({"log/1.json": [ITEM], "runs/1.json": RUN}, (), {"log": "log/*.json", "agent": "runs/*.json"}),
        ({"agent/1.json": [ITEM], "runs/1.json": RUN}, (), {"agent": "agent/*.json", "agent-2": "runs/*.json"}),
        ({"d/a1.json": [ITEM], "d/b1.json": RUN}, (), {"d": "d/a*.json", "agent": [HOME, "d/b*.json"]}),
        ({"log/1.json": [ITEM]}, ("--lessons", "--loop", "b"), {"log": "log/*.json", "b": "traces/b/*.json"}),
        ({"out/1.txt": RUN}, ("--traces", "out"), {"agent": "out"}),
    ],
)
def test_each_kind_that_is_there_gets_a_loop(make, files, flags, traces):
    loops = make(RULES | files).json("init", *flags)["loops"]
    assert {name: loop["traces"] for name, loop in loops.items()} == traces


@pytest.mark.parametrize("flags", [("--harness", "runs"), ("--harness", "CLAUDE.md", "--traces", "notes.txt")])
def test_flags_for_an_agent_loop_that_could_not_load_write_nothing(make, flags):
    project = make(RULES | {"runs/1.json": RUN, "notes.txt": "Hi"})
    project.run("init", *flags, status=2)
    assert project.git("status", "--porcelain") == ""


def test_agent_flags_replace_guesses(make):
    project = make(RULES | {"a [1].md": "x", "tests/b.md": "x"})
    loop = loop_of(project, "--harness", "./a [1].md", "--harness", "tests/*.md", "--lessons", "notes.md")
    assert loop == {"traces": HOME, "harness": ["a [[]1].md", "tests/*.md"], "lessons": "notes.md"}
    assert project.read("notes.md") == "# Lessons\n"


def test_the_steps_are_in_the_order_to_take_them(make):
    steps = make(RULES).json("init")["next"]
    assert [step.split()[0] for step in steps[:4]] == ["Add", "Commit", "Run", "Or"]


def test_with_nothing_to_go_by_it_says_how_to_get_an_agent_loop(make):
    project = make({"mine.md": "Be brief.\n"})
    assert "hillclimb init --harness" in project.run("init").stdout
    project.git("clean", "-fd")
    assert loop_of(project, "--harness", "mine.md") == {"traces": HOME, "harness": ["mine.md"]}


@pytest.mark.parametrize(("ignored", "named"), [("traces/", [HOME]), ("/.github/*.yml", [CONFIG]), ("*.log", [])])
def test_what_git_would_leave_out_is_named(make, ignored, named):
    warnings = make(RULES | {".gitignore": ignored}).json("init")["warnings"]
    assert [warning.partition(",")[0] for warning in warnings] == [f"git ignores {path}" for path in named]


def test_nothing_is_overwritten(make):
    project = make(
        {
            CONFIG: "mine",
            workflow.PATH.replace(".yml", ".yaml"): "mine too",
            ATTRIBUTES: "proposals/** linguist-generated",
        }
    )
    before = project.fingerprint(with_git=True)
    result = project.run("init", "--json", "--loop", "new", "--source", f"me/hillclimb@{COMMIT}")
    assert (json.loads(result.stdout)["written"], project.fingerprint(with_git=True)) == ([], before)
    assert result.stderr.count("not used") == 2


def test_a_configured_repository_gets_only_the_workflow(gaplog):
    report = gaplog.json("init")
    assert (report["written"], report["kept"]) == ([workflow.PATH, ATTRIBUTES], [CONFIG])


@pytest.mark.parametrize(
    ("url", "line"),
    [
        ("https://me:secret@github.com/me/hillclimb.git", f"uses: me/hillclimb@{COMMIT}"),
        ("ssh://git@github.com/me/hillclimb", f"uses: me/hillclimb@{COMMIT}"),
        ("https://secret@example.com:8443/a/b.git", f"SOURCE: https://example.com:8443/a/b.git@{COMMIT}"),
        ("ssh://git@example.com/secret.git", "SOURCE: ${{ vars.HILLCLIMB_SOURCE }}"),
        ("file:///home/secret/hillclimb", "SOURCE: ${{ vars.HILLCLIMB_SOURCE }}"),
    ],
)
def test_the_workflow_is_pinned_to_where_this_copy_came_from(make, installed_from, url, line):
    installed_from({"url": url, "vcs_info": {"vcs": "git", "commit_id": COMMIT, "requested_revision": "main"}})
    project = with_remote(make())
    said, written = project.run("init").stdout, project.read(workflow.PATH)
    assert written.count(line) == 3
    assert "secret" not in (said + written).lower().replace("secrets", "").replace("set the secret", "")
    assert ("set HILLCLIMB_SOURCE to" in said) == ("vars." in line)
    assert ("General > Access" in said, workflow.SECRET in said) == ("uses:" in line, "uses:" not in line)


def test_a_url_on_github_is_fetched_so_that_it_can_take_a_token(make):
    project, source = make(), f"https://github.com/me/hillclimb@{COMMIT}"
    project.run("init", "--source", source)
    written = project.read(workflow.PATH)
    assert written.count(f"SOURCE: {source}") == written.count(f"secrets.{workflow.SECRET}") == 3


def test_githubs_steps_wait_until_there_is_a_remote(gaplog):
    commit, later = gaplog.json("init")["next"]
    assert (commit, later.startswith("To run it on GitHub, add a remote")) == (
        "Commit the new files with your traces.",
        True,
    )
    steps = " ".join(with_remote(gaplog).json("init")["next"])
    assert all(words in steps for words in ("set HILLCLIMB_SOURCE to", "approve pull requests", "Repository admin"))


def test_the_schedule_is_daily():
    (entry,) = yaml.safe_load(workflow.for_source(None))[True]["schedule"]
    assert re.fullmatch(r"[1-5]\d \d+ \* \* \*", entry["cron"])


def test_a_proposal_shows_only_its_change(gaplog):
    gaplog.run("init")
    gaplog.commit()
    changed = gaplog.git("diff", "--name-only", "HEAD", gaplog.propose()["branch"]).split()
    marks = gaplog.git("check-attr", "linguist-generated", "--", *changed).splitlines()
    assert [line.partition(":")[0] for line in marks if not line.endswith(": set")] == [RANKER]


@pytest.mark.parametrize("old", [b"*.png binary\n", b"*.png binary", b"# caf\xe9\r\n*.png binary\r\n"])
def test_existing_attributes_keep_their_bytes_and_meaning(make, old):
    project = make({ATTRIBUTES: old})
    file = project.root / ATTRIBUTES
    file.chmod(0o664)
    project.run("init")
    new = file.read_bytes()
    assert (new.startswith(old), file.stat().st_mode & 0o777) == (True, 0o664)
    assert new.count(b"\r\n") == (new.count(b"\n") if b"\r" in old else 0)
    assert project.git("check-attr", "binary", "a.png") == "a.png: binary: set"
    assert (project.json("init")["written"], file.read_bytes()) == ([], new)


def test_a_choice_to_show_the_record_stands(make):
    project = make({ATTRIBUTES: "record.md -linguist-generated\n"})
    project.run("init")
    assert project.git("check-attr", "linguist-generated", "proposals/a/record.md").endswith(": unset")
    assert project.git("check-attr", "linguist-generated", "proposals/a/receipt.json").endswith(": set")


@pytest.mark.parametrize("is_link", [True, False])
def test_attributes_that_git_cannot_read_are_left_alone(make, is_link):
    name, old = ("shared", b"* text\n") if is_link else (ATTRIBUTES, "* text\n".encode("utf-16"))
    project = make({name: old})
    if is_link:
        (project.root / ATTRIBUTES).symlink_to(name)
    report = project.json("init")
    assert (ATTRIBUTES in report["written"], (project.root / name).read_bytes()) == (False, old)
    assert "left alone" in report["warnings"][-1]


def test_this_repository_runs_the_workflow_that_init_writes():
    assert (CHECKOUT / workflow.PATH).read_text() == workflow.for_action("./")
