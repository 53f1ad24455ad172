"""Files as people save them give the same proposal as clean ones, or a message that names the cause."""

import json

import pytest

from tests.evals import adding, agent_files
from tests.support import CONFIG, RANKER, Project, sample_files

SETTINGS = "loops:\n  desk:\n    traces: {0}/*.json\n    ranker: {0}.yaml\n"
RULES = "rules:\n  - bucket: bug\n    any: [no, on, 404]\n"
TASKS, TRACE = "evals/tasks.jsonl", "traces/gaplog/run-1.json"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"
CONFLICT = "<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> theirs\n"


def windows(text, encoding):
    return text.replace("\n", "\r\n\r\n").encode(encoding)


def run(number):
    return [
        {"id": f"{number}1", "text": "A 404 page", "bucket": "bug", "at": "2026-06-17"},
        {"id": f"{number}2", "title": "Hello", "text": "", "bucket": "open", "at": "2026-06-17"},
        {"id": f"{number}3", "text": f"Refund {number}", "bucket": "open", "human": "billing", "because": "refund"},
    ]


def untidy_run(number):
    bug, greeting, refund = ({**item, "id": int(item["id"])} for item in run(number))
    items = [bug | {"at": "17.06.2026"}, greeting | {"text": None, "at": "June 17, 2026", "bucket": "Open "}, refund]
    return "".join(json.dumps(item) + "\n" for item in items)


def summary(project):
    proposal = project.propose()
    buckets = [[item["id"] for item in project.lines("bucket", name, "--json")] for name in ("bug", "open")]
    return proposal["grade"], json.loads(project.file_of(proposal, "receipt.json"))["title"], buckets


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_untidy_files_read_the_same_from_a_subfolder_of_a_linked_worktree(tmp_path, encoding):
    clean = {CONFIG: SETTINGS.format("t"), "t.yaml": RULES} | {f"t/{n}.json": run(n) for n in (1, 2, 3)}
    name = "mes données"
    untidy = {CONFIG: SETTINGS.format(name), f"{name}.yaml": RULES}
    untidy |= {f"{name}/été {n}.json": untidy_run(n) for n in (1, 2, 3)}
    project = Project.create(tmp_path / "untidy", {path: windows(text, encoding) for path, text in untidy.items()})
    project.git("worktree", "add", "-q", "--detach", str(tmp_path / "côté b"))

    found = summary(Project(tmp_path / "côté b" / name))

    assert found == summary(Project.create(tmp_path / "clean", clean))
    assert found[2][0] == ["11", "21", "31"]


def test_tasks_saved_on_windows_are_proved_on(make, tally):
    files = agent_files(16)
    project = make(files | {TASKS: windows(files[TASKS], "utf-16")})
    assert project.one("try", "--patch", adding(project, "check"))["outcome"] == "proposed"
    assert {line.split()[0] for line in tally()} == {f"t{n}" for n in range(16)}


@pytest.mark.parametrize("path", [CONFIG, RANKER, TRACE, TASKS])
def test_what_only_looks_like_the_file_is_named(make, path):
    project = make(agent_files(4) if path == TASKS else sample_files())
    for content, cause in [(POINTER, "Git LFS pointer"), (CONFLICT, "merge-conflict"), (b"# caf\xe9\n", "UTF-8")]:
        project.commit({path: content})
        message = project.run("ready", status=2).stderr
        assert (path in message, cause in message) == (True, True), message


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        ("```yaml\nrules: []\n```\n", "Markdown code fence"),
        ("rules:\n\t- bucket: a\n", "Replace the tab"),
        ("rules:\n  - bucket:\xa0a\n    any: [b]\n", "no-break space on line 2"),
    ],
)
def test_what_pasting_leaves_in_yaml_is_named(gaplog, pasted, cause):
    gaplog.commit({RANKER: pasted})
    assert cause in gaplog.run("ready", status=2).stderr


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
REFUSED = {
    "aliases": (CONFIG, ALIASES, "aliases unfolded"),
    "nested yaml": (RANKER, "[" * 60 + "]" * 60, "50 levels"),
    "long yaml": (RANKER, "rules:\n" + "  - {bucket: a, any: [b]}\n" * 400_000, "too large"),
    "nested json": (TRACE, "[" * 100_000, "200 levels"),
    "half a conflict": (TRACE, "<<<<<<< HEAD\n" * 50_000, "not valid JSON"),
}


@pytest.mark.parametrize(("path", "content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_file_past_a_limit_is_refused(make, path, content, message):
    project = make(sample_files() | {path: content})
    assert message in project.run("ready", status=2).stderr


def test_a_file_over_the_limit_is_refused_in_git_and_on_disk(gaplog, monkeypatch):
    monkeypatch.setattr("hillclimb.text.decoding.MAX_BYTES", 50_000)
    gaplog.commit({TRACE: "?" * 50_001})
    for command in (["pass"], ["rank", TRACE]):
        assert f"{TRACE}: the file is too large" in gaplog.run(*command, status=2).stderr


def test_a_backward_range_in_a_pattern_is_no_crash(make):
    files = sample_files()
    project = make(files | {CONFIG: files[CONFIG].replace("*.json", "run-[9-1].json")})
    assert project.one("pass")["outcome"] == "not-ready"
