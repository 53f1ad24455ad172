"""Bad input gets one short message with the place and the fix, status 2, and leaves nothing behind."""

import pytest

from tests.support import CONFIG, RANKER, Project, sample_files

RUN = "traces/gaplog/run-4.json"
SETTINGS = sample_files()[CONFIG]
PYTHON = {CONFIG: sample_files(python=True)[CONFIG]}
CASES = {
    "broken json": ({RUN: '{"triaged": {\n"G": }}'}, f"{RUN}:2"),
    "missing field": ({RUN: {"triaged": {"G": {"title": "t", "raw": "r"}}}}, "`bucket`"),
    "wrong type": ({RUN: {"triaged": {"G": {"title": ["t"], "raw": "r", "bucket": "open"}}}}, "`title`"),
    "other shape": ({RUN: {"entries": 3}}, RUN),
    "bad ranker yaml": ({RANKER: "rules:\n  - bucket: [x\n"}, f"{RANKER}:3"),
    "no ranker": ({RANKER: None}, f"the ranker {RANKER} is missing"),
    "bad config yaml": ({CONFIG: "loops:\n\tx: 1\n"}, f"{CONFIG}:2"),
    "no config": ({CONFIG: None}, f"{CONFIG}: there is no such file"),
    "no loop": ({CONFIG: "version: 1\n"}, "there is no loop"),
    "unknown key": (
        {CONFIG: SETTINGS + "    min_precison: 0.8\n"},
        ":9: unknown key `min_precison` in loop `gaplog`. Did you mean `min_precision`?",
    ),
    "out of range": (
        {CONFIG: SETTINGS + "    min_precision: 90\n"},
        ":9: `min_precision` cannot be `90`. Write a number, above 0 and below 1.",
    ),
    "wrong choice": ({CONFIG: SETTINGS + "    unreviewed: stay\n"}, "Did you mean `stays`?"),
    "later version": ({CONFIG: SETTINGS.replace("version: 1", "version: 2")}, ":1: `version` cannot be `2`"),
    "missing key": ({CONFIG: "loops:\n  a:\n    ranker: r.yaml\n"}, "loop `a` has no `traces`"),
    "outside path": ({CONFIG: SETTINGS.replace(RANKER, "../r.yaml")}, "not a path inside the repository"),
    "harness is a trace": ({CONFIG: SETTINGS.replace(RANKER, RUN)}, "overlaps traces/gaplog/*.json"),
    "harness is the config": ({CONFIG: SETTINGS.replace(RANKER, CONFIG)}, f"overlaps {CONFIG}"),
    "loop name": ({CONFIG: SETTINGS.replace("gaplog:", "a/../b:")}, "cannot name a loop"),
    "bad jq": (
        {CONFIG: SETTINGS.replace("to_entries[]", "to_entries[")},
        f"{CONFIG}:6: the jq program does not compile",
    ),
    "no function": ({CONFIG: SETTINGS.replace(RANKER, "r.py")}, "r.py:verdict"),
    "raising ranker": (
        PYTHON | {"rankers/triage.py": "def verdict(e):\n    return e['body']\n"},
        "rankers/triage.py:2",
    ),
    "endless ranker": (
        {CONFIG: PYTHON[CONFIG] + "    timeout: 0.5\n", "rankers/triage.py": "def verdict(e):\n    while True: pass\n"},
        "rankers/triage.py",
    ),
}


@pytest.mark.parametrize(("files", "message"), CASES.values(), ids=CASES)
@pytest.mark.slow
def test_a_pass_names_the_place_and_the_fix(gaplog, files, message):
    gaplog.commit(files)
    before = gaplog.fingerprint()
    result = gaplog.run("pass", "--json", status=2)
    assert message in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert len(result.stderr) < 400
    assert (gaplog.fingerprint(), gaplog.branches()) == (before, [])
    gaplog.commit(sample_files())
    assert gaplog.one("pass")["outcome"] == "proposed"


def test_no_repository_no_commit_and_no_committed_configuration(make, tmp_path):
    assert "git init" in Project(tmp_path).run("pass", status=2).stderr
    project = make()
    project.write(sample_files())
    assert "no commit yet" in project.run("pass", status=2).stderr
    project.git("commit", "-q", "--allow-empty", "-m", "Start")
    assert "Commit it" in project.run("pass", status=2).stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["pass", "--loop", "gaplg"], "Did you mean `gaplog`?"),
        (["status", "--loop", "gaplg"], "Did you mean `gaplog`?"),
        (["bucket", "opn"], "Did you mean `open`?"),
        (["bucket", "--jq", ".["], "--jq: the jq program does not compile"),
        (["override", "G-111", "x"], "Did you mean `G-11`?"),
        (["override", "G-11", " "], "the name is empty"),
        (["rank", "absent.json"], "absent.json: cannot be read"),
        (["show"], "hillclimb pass"),
        (["verify", "abc"], "no such proposal"),
        (["try", "--keyword", "x"], "--bucket"),
        (["try", "--bucket", "no-action", "--keyword", "!!"], "!!"),
        (["try", "--patch", RANKER], "does not apply"),
    ],
)
def test_wrong_usage(gaplog, command, message):
    before = gaplog.fingerprint()
    assert message in gaplog.run(*command, status=2).stderr
    assert gaplog.fingerprint() == before


def test_endless_standard_input_is_refused_at_the_limit(gaplog, monkeypatch):
    monkeypatch.setattr("hillclimb.cli.context.MAX_BYTES", 2**20)
    result = gaplog.run("rank", "-", stdin=" " * (2**20 + 1), status=2)
    assert "stdin: the input is over the limit of 1 MiB" in result.stderr
