"""`ready`, `bucket`, `override`, `rank`, `show` and the Python interface."""

import json

import pytest

import hillclimb
from tests.support import CONFIG, RANKER, sample_files, ticket_files


def unanswered(project):
    return [question["name"] for question in project.one("ready")["questions"] if not question["ok"]]


def test_a_new_user_gets_from_nothing_committed_to_a_proposal(make):
    files = sample_files(verdicts=False)
    traces = {name: files.pop(name) for name in sorted(files) if name.startswith("traces/")}
    project = make(files)
    assert unanswered(project) == ["runs", "committed", "verdicts"]
    project.write(traces)
    assert "traces/gaplog/run-1.json" in project.one("pass")["reason"]
    assert len(project.lines("bucket", "--json")) == 7

    project.commit()
    ready = project.one("ready")
    assert unanswered(project) == ["verdicts"]
    assert {item["id"] for item in ready["look_first"]} < {item["id"] for item in project.lines("bucket", "--json")}
    assert f"hillclimb override {ready['look_first'][0]['id']} BUCKET" in project.run("ready").stdout
    assert project.one("pass")["outcome"] == "not-ready"

    project.run("override", "G-02", "Open ")
    project.commit()
    assert unanswered(project) == ["verdicts"]  # a confirmation is no override
    project.run("override", "G-11", "no-action", "--because", "intentional")
    assert "not committed" in project.run("pass").stderr
    project.commit()
    assert project.one("ready")["ready"]
    assert project.one("pass")["outcome"] == "proposed"


def test_too_few_runs_are_not_ready(gaplog):
    gaplog.commit({"traces/gaplog/run-1.json": None, "traces/gaplog/run-2.json": None})
    assert unanswered(gaplog) == ["runs"]
    assert "1 more run" in gaplog.one("pass")["reason"]
    assert gaplog.branches() == []


def test_bucket_shows_text_as_a_table_as_json_and_through_jq(gaplog):
    assert "G-17\tno-action\tModal ignores Escape\tThis was fixed in an earlier" in gaplog.run("bucket").stdout
    first = gaplog.lines("bucket", "Engineering", "--json")[0]
    assert (first["id"], first["rule"], first["raw"]) == ("G-04", "stack trace", first["text"])
    assert gaplog.run("bucket", "--jq", "select(.human) | .id").stdout == "G-11\nG-17\nG-20\n"
    assert gaplog.lines("bucket", "no-action", "--json") == []


def test_bucket_follows_the_current_ranker_unless_asked_for_the_record(gaplog):
    gaplog.write({RANKER: "rules: []\n"})
    assert len(gaplog.lines("bucket", "--json")) == 26
    assert len(gaplog.lines("bucket", "--recorded", "--json")) == 7


@pytest.mark.parametrize("python", [False, True])
def test_rank_records_a_run_that_the_loop_reads(make, python):
    project = make(sample_files(python=python))
    log = {"triaged": {"N-1": {"title": "A", "raw": "A regression."}, "N-2": {"title": "B", "raw": "Hm.", "team": 7}}}
    ranked = project.lines("rank", "-", "--record", stdin=json.dumps(log))
    assert [(row["id"], row["bucket"]) for row in ranked] == [("N-1", "engineering"), ("N-2", "open")]
    assert ranked[1]["rule"] is None
    project.commit()
    assert project.one("ready")["questions"][0]["detail"].startswith("5 runs")
    assert project.lines("bucket", "--jq", 'select(.id == "N-2") | .team') == [7]


def test_a_recorded_run_overwrites_nothing(gaplog):
    before = gaplog.fingerprint()
    result = gaplog.run("rank", "-", "--record", "--run", "run-4", stdin='{"id": 1, "text": "x"}', status=2)
    assert "already exists" in result.stderr
    assert gaplog.fingerprint() == before


def test_the_python_interface_ranks_and_records(gaplog):
    item = {"id": "N-1", "title": "Crash", "text": "See the STACK-TRACE."}
    assert hillclimb.Ranker(gaplog.root / RANKER).rank(item) == hillclimb.Verdict("engineering", "stack trace")
    ranker = hillclimb.Ranker.for_loop(root=gaplog.root / "traces")
    assert [v.bucket for v in ranker.record([item, {"text": "other"}], run="nightly")] == ["engineering", "open"]
    assert json.loads(gaplog.read("traces/gaplog/nightly.json"))["run"] == "nightly"
    with pytest.raises(hillclimb.InputError, match="missing"):
        hillclimb.Ranker(gaplog.root / "absent.yaml")
    assert hillclimb.__all__ == ["InputError", "Ranker", "Verdict", "__version__"]


def test_show_finds_a_proposal_by_default_by_prefix_and_by_branch(gaplog):
    proposal = gaplog.propose()
    record = gaplog.file_of(proposal, "record.md")
    for name in ([], [proposal["id"][:4]], [proposal["branch"]]):
        assert gaplog.run("show", *name).stdout == record + "\n"
    assert gaplog.json("show")["state"] == "waiting"


def test_show_does_not_ask_for_a_merge_that_has_happened(gaplog):
    gaplog.merge(proposal := gaplog.propose())
    shown = gaplog.run("show", proposal["id"]).stdout
    assert "### What moved" in shown
    assert "Merge to accept" not in shown


def test_trace_text_stays_text_everywhere(make):
    nasty = "intentional \x1b[2J @someone fixes #12 ``` <b> | ##[error]x\n::warning::y"
    bucket = "a|b @team [skip ci] closes #3"
    items = [
        {"id": "$(x) #1", "title": nasty, "text": nasty, "bucket": "open", "human": bucket, "because": "intentional"}
    ]
    config = "loops:\n  x:\n    traces: t.json\n    ranker: r.yaml\n    ready: {runs: 1}\n"
    project = make({CONFIG: config, "t.json": items, "r.yaml": ""})
    shown = project.run("bucket").output + project.run("bucket", "--json").output + project.run("pass").output
    (branch,) = project.branches()
    published = project.git("log", "-1", "--format=%B", branch) + project.run("show").stdout
    for trap in ("\x1b", "##[", "\n::"):
        assert trap not in shown + published
    for trap in ("@someone", "@team", "#12", "#3", "[skip ci]"):
        assert trap not in published
    assert project.lines("bucket", "--json")[0]["text"] == nasty


def test_a_configuration_that_does_not_fit_the_traces_is_pointed_out(make):
    items = [{"id": 1, "title": "A title", "body": "The real words", "bucket": "untriaged"}]
    warnings = make(ticket_files(items * 3)).run("ready").stderr
    assert "one of untriaged, set `catch_all`" in warnings
    assert "{text: .body}" in warnings
