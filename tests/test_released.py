"""What release 0.2.0 stored still opens and verifies. A failure here is mended in the package, never in a fixture."""

import json
import re
import shutil
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest

import hillclimb

pytestmark = pytest.mark.usefixtures("tally")

FOLDER = Path(__file__).parent / "released"
RELEASE = "0.2.0"
LEDGER = "hillclimb-ledger"
REPOSITORIES = sorted(path.stem for path in FOLDER.glob("*.export"))
NOTHING = {"eval_runs": 0, "model_calls": 0, "tokens": 0}

# By kind: repository, id, state, claim, grade.
PROPOSALS = {
    "mined on small data": ("keywords", "a4308e2f8a3e", "merged", "gain", "replayed"),
    "mined for a function": ("function", "f14c228a7f4b", "waiting", "gain", "replayed"),
    "mined for a function in Latin-1": ("latin-1", "dafe4fec0486", "waiting", "gain", "replayed"),
    "mined and held out": ("held-out", "a1d7f11baac9", "waiting", "gain", "proven"),
    "mined with unjudged moves left out": ("unjudged", "c639613179d5", "waiting", "gain", "proven"),
    "mined exception": ("exception", "0b9feff670c1", "waiting", "gain", "replayed"),
    "mined for a pull request": ("pull-requests", "95df2535e0fd", "declined", "gain", "replayed"),
    "tried keyword": ("tried", "a1d7f11baac9", "merged", "gain", "replayed"),
    "tried first rule": ("held-out", "6b97537ebc67", "waiting", "gain", "replayed"),
    "tried ranker patch": ("tried", "8110bec43fc0", "waiting", "gain", "replayed"),
    "keyword removed": ("upkeep", "68879e109657", "merged", "harm", "proven"),
    "keyword narrowed": ("narrowed", "92b1bbb73b28", "merged", "harm", "replayed"),
    "keywords consolidated": ("upkeep", "6a00acd598ce", "waiting", "no-loss", "replayed"),
    "model edit with no eval": ("edit", "ef8ff2e956ff", "waiting", "gain", "unproven"),
    "model edit on a small eval": ("eval-edit", "ef8ff2e956ff", "waiting", "gain", "replayed"),
    "model edit on held-out tasks": ("eval-held-out", "092e817559a3", "waiting", "gain", "proven"),
    "tried patch on an eval": ("eval-patch", "092e817559a3", "waiting", "gain", "proven"),
    "ablated as harmful": ("ablation-harm", "6d96e58f02ac", "waiting", "harm", "replayed"),
    "ablated as idle": ("ablation-idle", "2ab121a6e37b", "waiting", "no-loss", "replayed"),
    "tried lesson": ("lessons", "f93fe559c386", "merged", "gain", "unproven"),
    "lesson retired": ("lessons", "59811e13c36a", "merged", "harm", "replayed"),
    "duplicate lessons dropped": ("lessons", "3e9d46905331", "merged", "no-loss", "unproven"),
    "lessons shortened by a model": ("lessons", "1c6b97401028", "waiting", "no-loss", "unproven"),
    "lessons shortened on an eval": ("eval-shortening", "2ab121a6e37b", "waiting", "no-loss", "replayed"),
}

# The release stored no kind. These are what it is taken to be.
KINDS = {
    **{name: "edit" for name in PROPOSALS if name.startswith(("model edit", "ablated"))},
    **{name: "keywords" for name in PROPOSALS if name.startswith("mined")},
    **dict.fromkeys(["tried keyword", "tried first rule", "tried ranker patch"], "keywords"),
    **dict.fromkeys(["tried patch on an eval", "tried lesson"], "edit"),
    **dict.fromkeys(["keyword removed", "keyword narrowed"], "retire-keyword"),
    **{name: "consolidate-lessons" for name in PROPOSALS if "lessons" in name},
    "keywords consolidated": "consolidate-keywords",
    "lesson retired": "retire-lesson",
}

# By repository: what the release published from the stored bundle, and the key of its look if it took one.
STEPS = {
    "ranker-steps": ("a4308e2f8a3e", "e2f37f95dc4424447c588fd278aa4205a28426495e7e2d9f8a27a695f7d41a76"),
    "eval-steps": ("ef8ff2e956ff", "037e6ddbc28d4d8ab83b08979b3376f4f82e924293cc8b9c12c03f4f87c0fc6b-0"),
    "lesson-steps": ("59811e13c36a",),
}


@pytest.fixture
def restore(make):
    def restore(name):
        project = make()
        stream = (FOLDER / f"{name}.export").read_bytes()
        subprocess.run(["git", "fast-import", "--quiet"], cwd=project.root, input=stream, check=True)
        project.git("reset", "-q", "--hard")
        return project

    return restore


def stored(name, opening):
    """The JSON files in an export that begin with these bytes, read with neither git nor hillclimb."""
    stream = (FOLDER / f"{name}.export").read_bytes()
    blobs = re.finditer(rb"^data (\d+)\n(?=%s)" % re.escape(opening), stream, re.MULTILINE)
    return [json.loads(stream[blob.end() :][: int(blob[1])]) for blob in blobs]


def events(name, kind=""):
    return sorted(stored(name, f'{{"kind":"{kind}'.encode()), key=lambda event: event["at"])


def receipt_of(kind):
    name, proposal = PROPOSALS[kind][:2]
    (receipt,) = (it for it in stored(name, b'{\n "v": 1,\n "id"') if it["id"] == proposal)
    return receipt


def as_in(old, new):
    """`new` without the fields that `old` lacks, since a later release may add some."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_in(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [as_in(*pair) for pair in zip(old, new, strict=True)]
    return new


def assert_holds(new, old):
    assert as_in(old, new) == old


def failed_checks(project, *args, status=0):
    return {check["name"] for check in project.json("verify", *args, status=status)["checks"] if not check["ok"]}


def commit_on(project, branch, edit):
    project.git("checkout", "-q", branch)
    project.commit(edit())
    project.git("checkout", "-q", "main")


def handed_over(name, folder, *files):
    for file in files:
        shutil.copy(FOLDER / f"{name}.{file}.json", folder / f"{file}.json")
    return "--dir", folder


def extend_claims(project):
    """The stored claims ran out long ago."""

    def extended():
        claims = project.root.glob("events/*/*-claim-*.json")
        return {path: json.loads(path.read_text()) | {"deadline": "2999-01-01T00:00:00.000000Z"} for path in claims}

    commit_on(project, LEDGER, extended)


def test_the_fixtures_hold_every_kind_of_proposal_and_event():
    def kind(receipt):
        results = receipt["results"]
        if idea := results.get("idea"):
            how = "patch" if idea["is_patch"] else "exception" if idea["narrows"] else "keywords"
            return receipt["proposer"], how, results["test"]
        if "fates" not in results:
            return receipt["proposer"], results["kind"], "narrowing" if results.get("narrowing") else None
        how = "withheld" if results["withheld"] else receipt["claim"]
        return receipt["proposer"], how, results["eval"] and results["eval"]["test"]

    receipts = list(map(receipt_of, PROPOSALS))
    assert set(map(kind, receipts)) == {
        ("miner", "keywords", "small"),
        ("miner", "keywords", "held-out"),
        ("miner", "exception", "small"),
        ("person", "keywords", "small"),
        ("person", "keywords", "all"),
        ("person", "patch", "small"),
        ("audit", "retirement", None),
        ("audit", "retirement", "narrowing"),
        ("consolidate", "consolidation", None),
        ("model", "gain", None),
        ("model", "gain", "explored"),
        ("model", "gain", "held-out"),
        ("person", "gain", None),
        ("person", "gain", "all"),
        ("ablate", "harm", "explored"),
        ("ablate", "no-loss", "explored"),
        ("audit", "withheld", None),
        ("consolidation", "no-loss", None),
        ("consolidation", "no-loss", "explored"),
    }
    assert {receipt["hillclimb"] for receipt in receipts} == {RELEASE}
    kinds = {event["kind"] for name in REPOSITORIES for event in events(name)}
    assert kinds == {"claim", "release", "outcome", "look", "offer", "merge", "decline", "withdraw", "resume"}


@pytest.mark.parametrize("kind", PROPOSALS)
def test_a_receipt_is_read_whole_and_is_consistent_and_true(restore, kind):
    name, proposal, state, claim, grade = PROPOSALS[kind]
    project, receipt = restore(name), receipt_of(kind)
    shown = project.json("show", proposal)
    assert_holds(shown, {"id": proposal, "state": state, "claim": claim, "grade": grade, "receipt": receipt})
    assert shown["kind"] == KINDS[kind]
    assert failed_checks(project, proposal) == set()
    assert failed_checks(project, proposal, "--rerun") == set()
    if receipt["results"].get("eval"):
        (rerun,) = project.events("release")[len(events(name, "release")) :]
        assert rerun["spent"]["eval_runs"] > 0


@pytest.mark.parametrize(
    ("kind", "file", "old", "new", "check"),
    [
        ("mined and held out", "record.md", "refund", "rebate", "record"),
        ("tried ranker patch", "change.patch", "chargeback", "charge", "patch"),
        ("tried ranker patch", "receipt.json", '"grade": "replayed"', '"grade": "proven"', "grade"),
        ("keywords consolidated", "receipt.json", '"cases": "', '"cases": "0', "inputs"),
        ("model edit with no eval", "receipt.json", '"grade": "unproven"', '"grade": "replayed"', "grade"),
        ("ablated as harmful", "receipt.json", '"claim": "harm"', '"claim": "no-loss"', "grade"),
        ("mined and held out", "receipt.json", '"held_out": ', '"held_out": 1', "rerun"),
    ],
)
def test_a_tampered_copy_fails(restore, kind, file, old, new, check):
    name, proposal = PROPOSALS[kind][:2]
    project, path = restore(name), f"proposals/{proposal}/{file}"
    branch = project.json("show", proposal)["branch"]
    commit_on(project, branch, lambda: {path: project.read(path).replace(old, new)})
    assert check in failed_checks(project, proposal, *(["--rerun"] if check == "rerun" else []), status=1)


@pytest.mark.parametrize("name", ["pull-requests", "declined", "lessons", "eval-edit", "ablation-harm"])
def test_a_ledger_is_read_whole(restore, tmp_path, name):
    project, outcomes = restore(name), events(name, "outcome")
    passes = [event for event in outcomes if event["command"] != "try"]
    loop = {
        "passes": len(passes),
        "last_pass": passes[-1],
        "looks": len(events(name, "look")),
        "spent": {key: sum(event["spent"][key] for event in outcomes) for key in NOTHING},
    }
    assert_holds(project.json("status"), {"events": len(project.events()), "lock": None, "loops": [loop]})
    project.run("report", "--output", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(event["proposal"] in page for event in events(name, "offer"))

    # A ticket repeats the events as they were understood, so it shows any field that was lost.
    project.run("pass", "--step", "claim", "--dir", tmp_path)
    understood = {event["id"]: event for event in json.loads((tmp_path / "ticket.json").read_bytes())["events"]}
    assert_holds(understood, {event["id"]: event for event in events(name)})


def test_what_became_of_each_pull_request_is_known(restore):
    fates = [("a1d7f11baac9", "merged"), ("68879e109657", "withdrawn"), ("95df2535e0fd", "declined")]
    proposals = [
        {"id": proposal, "state": state, "url": f"https://github.example/acme/widgets/pull/{number}"}
        for number, (proposal, state) in enumerate(fates, 1)
    ]
    standings = [{"proposal": "a1d7f11baac9", "claim": "gain", "grade": "replayed"}]
    assert_holds(restore("pull-requests").one("status"), {"proposals": proposals, "standings": standings})


def test_a_decline_pauses_the_loop_until_the_resume(restore):
    project = restore("declined")
    assert not project.one("status")["paused"]
    project.git("branch", "-f", LEDGER, f"{LEDGER}^")
    assert project.one("status")["paused"]


def test_a_declined_proposal_is_not_proposed_again(restore):
    project = restore("declined")
    project.git("branch", "-D", *project.branches())
    assert project.one("pass")["outcome"] == "nothing-found"
    project.git("branch", "-D", LEDGER)
    project.propose()  # so only the ledger held it back


@pytest.mark.parametrize("name", ["function", "eval-edit"])
def test_a_waiting_proposal_is_not_outdated(restore, name):
    assert_holds(restore(name).one("pass"), {"outcome": "held", "gate": "review", "spent": NOTHING})


def test_a_pass_with_nothing_new_finds_the_recorded_outcome(restore):
    # A new version looks once more, since it may find more.
    gate = "unchanged" if hillclimb.__version__ == RELEASE else None
    assert_holds(restore("keywords").one("pass"), {"gate": gate, "spent": NOTHING})


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Always check.", {"outcome": "proposed", "proposal": {"id": "092e817559a3", "grade": "proven"}}),
        ("Just rush.", {"outcome": "rejected", "proposal": None}),
    ],
)
def test_a_decision_on_an_eval_is_not_taken_again(restore, tally, monkeypatch, line, expected):
    monkeypatch.setattr("hillclimb.agent.eval.looks.LIFETIME", timedelta(days=36_500))  # the fixture grows older
    project = restore("eval-patch")
    patch = project.patch({"prompt.md": f"{project.read('prompt.md')}{line}\n"})
    assert_holds(project.one("try", "--patch", patch), expected | {"spent": NOTHING})
    assert (tally(), project.events("look")) == ([], events("eval-patch", "look"))


def test_the_same_keyword_has_the_same_id(restore):
    project = restore("tried")
    project.git("reset", "-q", "--hard", receipt_of("tried keyword")["base"])
    assert project.propose("try", "--bucket", "billing", "--keyword", "refund")["id"] == "a1d7f11baac9"


@pytest.mark.parametrize("name", STEPS)
def test_a_stored_bundle_is_published(restore, tmp_path, name):
    project, (proposal, *decisions) = restore(name), STEPS[name]
    extend_claims(project)
    published = project.propose("pass", "--step", "publish", *handed_over(name, tmp_path, "ticket", "bundle"))
    assert (published["id"], published["grade"]) == (proposal, "replayed")
    looks = project.events("look")[len(events(name, "look")) :]
    assert [look["decision"] for look in looks] == decisions
    assert failed_checks(project, proposal) == set()


# Working `eval-steps` would need a model's reply, whose shape is no stored format.
@pytest.mark.parametrize("name", ["ranker-steps", "lesson-steps"])
def test_a_stored_ticket_is_worked(restore, tmp_path, name):
    project, folder = restore(name), handed_over(name, tmp_path, "ticket")
    extend_claims(project)
    project.run("pass", "--step", "work", *folder)
    assert failed_checks(project, project.propose("pass", "--step", "publish", *folder)["id"]) == set()


def test_a_stored_claim_locks_until_its_deadline(restore):
    project = restore("ranker-steps")
    assert project.json("status")["lock"] is None
    extend_claims(project)
    assert project.json("status")["lock"]["id"] == events("ranker-steps", "claim")[0]["id"]


def test_stored_shards_are_merged(restore, tally):
    project = restore("shards")
    patch = project.patch({"prompt.md": f"{project.read('prompt.md')}Always check.\n"})
    proposal = project.propose("try", "--patch", patch, "--results", FOLDER / "shards")
    assert (proposal["id"], proposal["grade"], tally()) == ("092e817559a3", "replayed", [])


def test_an_imported_sheet_a_recorded_trace_and_a_verdict_open(restore):
    project = restore("sheet")
    items = {item["id"]: item for name in ("open", "bug") for item in project.lines("bucket", name, "--json")}
    expected = {
        "1": {"title": "Refund", "text": 'Déjà paid, twice\nand "again" today', "human": "billing"},
        "2": {"bucket": "bug", "recorded": "open", "human": "bug", "at": "2025-02-14T00:00:00.000000Z"},
        "3": {"bucket": "open", "human": None},
        "4": {"text": "A crash on export.", "recorded": "bug", "human": None},
        "5": {"recorded": "open", "human": "billing", "because": "invoice"},
    }
    assert_holds(items, expected)
    assert_holds(project.json("import", "tickets.csv"), {"new": 0, "changed": 0, "unchanged": 3})
    assert project.one("ready")["ready"]
    assert hillclimb.Ranker.for_loop("desk", root=project.root).rank({"text": "A crash."}).bucket == "bug"


def test_imported_runs_their_feedback_and_a_task_open(restore):
    project = restore("runs")
    session = {"tool_calls": 4, "tool_errors": 3, "input_tokens": 101, "output_tokens": 9, "steps": 8, "blocks": 3}
    feedback = {"outcome": "fail", "complaints": ["It never ran the tests."], "task": "fix"}
    harness = "9a1328e7ac3a2b72e1fafef5bfdfea042f7fc6561fde46e183634e3724dc7dc5"
    expected = {
        "s1": session | feedback | {"at": "2025-01-02T03:04:05.000000Z", "harness": harness},
        "friday-cleanup": {"tool_calls": 1, "steps": 4, "outcome": "fail", "task": "tidy-01", "complaints": []},
    }
    assert_holds({run["id"]: run for run in project.lines("runs", "--json")}, expected)
    assert_holds(project.json("task", "s1"), {"id": "fix", "input": "Fix it.", "added": False})


def test_the_same_lessons_are_withheld_from_the_same_runs(restore):
    # An audit works out each old run's arm afresh. In these runs, only those without the lesson passed.
    project = restore("lesson-steps")
    runs = project.read("traces/later.jsonl").splitlines()[:6]
    project.git("reset", "-q", "--hard", "HEAD^")  # when the lesson was on probation
    for run in map(json.loads, runs):
        assert ("Skip the slow" in project.run("lessons", "--run", run["id"]).stdout) == (run["outcome"] == "fail")


def test_a_saved_interview_reaches_the_proposer_and_is_not_held_again(restore, tmp_path):
    prompts = tmp_path / "prompts"
    env = {"PROMPTS": str(prompts), "ANSWERS": "", "REPLY": json.dumps({"edits": [], "note": ""})}
    assert restore("interview").one("pass", env=env)["spent"]["model_calls"] == 3  # the rules, the run and the fix
    assert "I removed the folder with no look at its readers." in prompts.read_text(encoding="utf-8")


def test_a_waiting_proposal_whose_precision_left_out_unjudged_moves_is_withdrawn(restore):
    project = restore("unjudged")
    project.commit({"traces/later.json": [{"id": "new", "text": "hello", "bucket": "open"}]})
    result = project.one("pass")
    assert "its precision leaves out 111 items that it moves and nobody has judged" in result["reason"]
    assert not any("c639613179d5" in branch for branch in project.branches())
