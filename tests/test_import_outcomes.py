"""`import --outcomes`."""

import json

import pytest

from tests.support import CONFIG

LOOP = "loops:\n  builder:\n    traces: traces/**\n    harness: ['*.md']\n"
RUNS = {"8a2518dd": ("cart", 0), "8a2577ee": ("cart", 1), "build-17": ("login", None)}
FIRST, SECOND, THIRD = RUNS
PASS_FAIL = {FIRST: "pass", THIRD: "fail"}


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def project(make):
    runs = (
        {"hillclimb": 1, "id": id, "task": task, "trial": trial, "steps": [{"role": "user", "text": id}]}
        for id, (task, trial) in RUNS.items()
    )
    return make({CONFIG: LOOP, "CLAUDE.md": "Be brief.\n", "traces/runs.jsonl": jsonl(*runs)})


def bring(project, text, *options, status=0):
    return project.run("import", "--outcomes", "-", *options, stdin=text, status=status)


def judged(project, field="outcome"):
    return {run["id"]: run[field] for run in project.lines("runs", "--json") if run["outcome"]}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("run,outcome\n8a2518dd,pass\nbuild-17,fail\n", ()),
        ("Nightly\n\nSession ID;Passed\r\n8a251;TRUE\r\n;\r\nbuild-17;false\r\n8a2577ee;N/A\r\n", ()),
        ("task_id,trial,reward\ncart,0.0,1.0\nlogin,0,0.0\n", ()),
        ("id,task,attempt,result\n1,cart,0,PASSED\n2,login,,Not passed\n", ()),
        ("run_id,task,trial,ok\nnightly,cart,0,yes\nnightly,login,,no\n", ()),
        ("id,trial,resolved\ncart,0,1\nlogin,,0\n", ()),
        ("run;score\n8a2518dd;0,8\nbuild-17;79%\n", ("--pass-at", "0.8")),
        ("run,grade\n8a2518dd,5\nbuild-17,1\n", ("--pass-at", "4")),
        ("Lauf,failed\n8a2518dd,0\nbuild-17,1\n", ("--column", "run=Lauf", "--column", "outcome=failed")),
        (jsonl({"runId": FIRST, "success": True}, {"runId": THIRD, "success": False}), ()),
        (json.dumps({"results": [{"id": FIRST, "score": 1}, {"id": THIRD, "score": 0.5}]}), ()),
        (jsonl({"id": FIRST, "eval": {"ok": 1}}, {"id": THIRD, "eval": {"ok": 0}}), ("--column", "outcome=eval.ok")),
    ],
)
def test_usual_tables(project, text, options):
    bring(project, text, *options)
    assert judged(project) == PASS_FAIL


def test_outcomes_from_before_a_rename_are_not_new(project):
    bring(project, text := "run,outcome\nbuild-17,fail\n")
    project.commit({CONFIG: LOOP.replace("  builder:\n", "  maker:\n    formerly: builder\n")})
    assert "0 new, 0 changed, 1 unchanged" in bring(project, text).output


def test_later_outcomes_win_over_an_import_from_a_fast_clock(project):
    said = {"v": 1, "at": "2099-01-01T00:00:00.000000Z", "outcome": "fail", "judged_by": "tests"}
    project.commit({".hillclimb/builder/feedback/fast.jsonl": jsonl(said | {"run": FIRST}, said | {"run": THIRD})})
    project.run("feedback", THIRD, "--pass")
    bring(project, f"run,outcome\n{FIRST},pass\n", "--judged-by", "tests")
    assert judged(project) == {FIRST: "pass", THIRD: "pass"}


def test_one_file_is_stored_and_a_repeat_adds_nothing(project):
    project.commit({"results.csv": "run,outcome,score\n8a2518dd,pass,0.9\nbuild-17,fail,\n8a2577ee,,\n"})
    before = project.fingerprint()
    preview = project.json("import", "results.csv", "--dry-run")
    assert ([it["run"] for it in preview["records"]], project.fingerprint()) == ([FIRST, THIRD], before)
    done = project.json("import", "results.csv")
    assert (done["new"], done["outcomes"], done["skipped"]) == (2, {"pass": 1, "fail": 1}, ["results.csv:4"])
    assert [len(project.read(path).splitlines()) for path in done["files"]] == [2]
    assert judged(project, "score") == {FIRST: 0.9, THIRD: None}
    before = project.fingerprint()
    assert (project.json("import", "results.csv")["unchanged"], project.fingerprint()) == (2, before)
    assert json.loads(bring(project, "run,outcome\nbuild-17,pass\n", "--json").stdout)["changed"] == 1
    assert judged(project)[THIRD] == "pass"


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("nowhere,,pass", "no run has the id `nowhere`"),
        ("build-1,,pass", "no run has the id `build-1`"),
        ("b,,pass", "no run has the id `b`"),
        ("8a25,,pass", "the ids of 2 runs begin with `8a25`"),
        (",cart,pass", "2 runs of the task `cart` fit this row. Say which in a `trial`"),
        ("build-17,cart,pass", "`build-17` is a run of `login`, not of `cart`"),
        ("build-17,,maybe", "`outcome` is maybe, which is neither"),
        ("build-17,,85", "the score 85 is not from 0 to 1. Give the lowest score that passes with --pass-at"),
        ("8a2518dd,,fail", "stdin:2 gives the same run another outcome"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(project, rows, said):
    before = project.fingerprint()
    error = bring(project, f"run,task,outcome\n8a2518dd,,pass\n{rows}\n8a2577ee,,?\n", status=2).stderr
    assert f"stdin:3: {said}" in error
    assert "stdin:4: `outcome` is ?" in error
    assert project.fingerprint() == before


def test_a_finished_run_is_not_taken_for_a_pass(project):
    assert "--column outcome=" in bring(project, "run,status,score\nbuild-17,success,0\n", status=2).stderr


def test_other_runs_of_a_task_do_not_stand_in_for_missing_ones(project):
    text = "run,task,outcome\nbuild-18,login,pass\nbuild-19,login,pass\n"
    assert "left out 2 rows for which the loop has no run" in bring(project, text, "--skip-unmatched").stderr
    assert judged(project) == {}


def test_only_a_person_is_called_one(project):
    rows = "8a2518dd,fail,pytest,2 failed\n8a2577ee,fail,,Timeout\nbuild-17,fail,Human,It wrote to jo@corp.io\n"
    (path,) = json.loads(bring(project, "run,outcome,judge,reason\n" + rows, "--json").stdout)["files"]
    assert judged(project, "judged_by") == {FIRST: "pytest", SECOND: "import", THIRD: "person"}
    assert judged(project, "complaints") == {FIRST: [], SECOND: [], THIRD: ["It wrote to [redacted-email]"]}
    assert '"reason":"2 failed"' in project.read(path)


def test_a_persons_verdict_stands(project):
    project.run("feedback", THIRD, "--fail")
    assert "a person judged otherwise" in bring(project, "run,ok\nbuild-17,1\n", "--judged-by", "tests").stderr
    assert (judged(project), judged(project, "judged_by")) == ({THIRD: "fail"}, {THIRD: "person"})


def test_json_without_the_option_names_it(project):
    project.write({"results.jsonl": jsonl({"run": THIRD, "outcome": "pass"})})
    assert "add --outcomes" in project.run("import", "results.jsonl", status=2).stderr
