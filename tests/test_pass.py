"""What a pass reads, what it writes, and how it treats a proposal that waits."""

import json
import subprocess
import sys
import time

import pytest

from tests.support import CONFIG, RANKER, Project, sample_files, ticket_files, tickets

DOUBTFUL = {"triaged": {"G-30": {"title": "Odd", "raw": "Is this intentional? It loses data.", "bucket": "open"}}}


@pytest.mark.parametrize("kind", ["dirty", "shallow", "detached", "worktree"])
def test_the_checkout_stays_byte_for_byte(gaplog, tmp_path, kind):
    project = gaplog
    if kind == "shallow":
        gaplog.commit()
        project = gaplog.clone(tmp_path / "clone", "--depth=1")
    elif kind == "detached":
        project.git("checkout", "-q", "--detach")
    elif kind == "worktree":
        gaplog.git("worktree", "add", "-q", str(tmp_path / "linked"))
        project = Project(tmp_path / "linked")
    project.write({"staged.txt": "staged"})
    project.git("add", "staged.txt")
    project.write({RANKER: "not: [valid", "traces/gaplog/run-5.json": "{broken"})
    for hook in ("post-index-change", "reference-transaction"):
        gaplog.write({f".git/hooks/{hook}": f"#!/bin/sh\ntouch '{tmp_path}/hooked'\n"})
        (gaplog.root / ".git/hooks" / hook).chmod(0o755)
    before = project.fingerprint()

    result = project.run("pass", "--json")

    assert project.fingerprint() == before
    assert not (tmp_path / "hooked").exists()
    assert "traces/gaplog/run-5.json" in result.stderr
    proposal = json.loads(result.stdout)["loops"][0]["proposal"]
    assert project.git("rev-parse", f"{proposal['branch']}^") == project.git("rev-parse", "HEAD")
    folder = f"proposals/{proposal['id']}"
    assert project.git("diff", "--name-only", "HEAD", proposal["branch"]).split() == [
        *(f"{folder}/{name}" for name in ("change.patch", "receipt.json", "record.md")),
        RANKER,
    ]


def test_a_sha256_repository_works(make):
    project = make(sample_files(), "--object-format=sha256")
    assert project.json("verify", project.propose()["id"], "--rerun")["ok"]


def test_a_dry_run_writes_nothing_and_foretells_the_pass(gaplog):
    before = gaplog.fingerprint(with_git=True)
    foretold = gaplog.propose("pass", "--dry-run")
    assert gaplog.fingerprint(with_git=True) == before
    assert foretold["branch"] is None
    assert gaplog.propose()["id"] == foretold["id"]


def test_a_second_pass_is_held_even_after_unrelated_commits_and_harmless_traces(gaplog):
    proposal = gaplog.propose()
    tip = gaplog.git("rev-parse", proposal["branch"])
    new = {"triaged": {"G-30": {"title": "New", "raw": "Something else.", "bucket": "open"}}}
    for files in ({}, {"notes.txt": "unrelated"}, {"traces/gaplog/run-5.json": new}, {}):
        gaplog.commit(files)
        result = gaplog.one("pass")
        assert (result["outcome"], result["proposal"]) == ("held", None)
        assert proposal["id"] in result["reason"]
        assert result["findings"][0]["count"] == 3
    assert gaplog.git("rev-parse", proposal["branch"]) == tip


def test_a_changed_harness_refreshes_the_proposal_under_the_same_id(gaplog):
    first = gaplog.propose()
    gaplog.commit({RANKER: gaplog.read(RANKER).replace("regression", "regression, segfault")})
    again = gaplog.propose()
    assert again["id"] == first["id"]
    assert gaplog.git("rev-parse", f"{again['branch']}^") == gaplog.git("rev-parse", "HEAD")
    assert gaplog.json("verify", again["id"], "--rerun")["ok"]


def test_a_verdict_that_contradicts_a_proposal_replaces_it(gaplog):
    first = gaplog.propose()
    gaplog.commit({"traces/gaplog/run-5.json": DOUBTFUL})
    assert gaplog.one("pass")["outcome"] == "held"  # nobody has judged it yet
    gaplog.run("override", "G-30", "open")
    gaplog.commit()
    second = gaplog.propose()
    assert gaplog.branches() == [second["branch"]]
    assert "intentional" not in gaplog.git("show", f"{second['branch']}:{RANKER}")
    assert [event["proposal"] for event in gaplog.events("withdraw")] == [first["id"]]


def test_a_branch_that_a_person_has_changed_is_left_alone(gaplog):
    proposal = gaplog.propose()
    gaplog.git("checkout", "-q", proposal["branch"])
    gaplog.commit({"mine.txt": "mine"})
    tip = gaplog.git("rev-parse", "HEAD")
    gaplog.git("checkout", "-q", "main")
    gaplog.commit({RANKER: gaplog.read(RANKER) + "# edited\n"})
    assert "leaves it alone" in gaplog.one("pass")["reason"]
    assert gaplog.git("rev-parse", proposal["branch"]) == tip


def test_a_declined_change_does_not_come_back(gaplog):
    proposal = gaplog.propose()
    gaplog.run("decline", proposal["id"][:6], "--because", "too early")
    assert gaplog.one("pass")["outcome"] == "nothing-found"
    gaplog.git("branch", "-D", proposal["branch"])
    gaplog.commit({RANKER: gaplog.read(RANKER) + "# edited\n"})
    assert gaplog.one("pass")["outcome"] == "nothing-found"
    assert [(p["id"], p["state"]) for p in gaplog.one("status")["proposals"]] == [(proposal["id"], "declined")]


def test_a_deleted_branch_is_made_again(gaplog):
    proposal = gaplog.propose()
    gaplog.git("branch", "-D", proposal["branch"])
    assert gaplog.propose() == proposal
    assert len(gaplog.events("look")) == 1


def test_a_squashed_merge_is_seen_and_its_revert_is_a_refusal(gaplog):
    proposal = gaplog.propose()
    gaplog.git("merge", "-q", "--squash", proposal["branch"])
    gaplog.commit()
    gaplog.git("branch", "-D", proposal["branch"])
    gaplog.run("pass")
    assert gaplog.one("status")["proposals"][0]["state"] == "merged"
    assert "already merged" in gaplog.run("decline", proposal["id"], status=2).stderr
    gaplog.git("revert", "--no-edit", "HEAD")
    assert gaplog.one("pass")["outcome"] == "nothing-found"
    assert gaplog.one("status")["proposals"][0]["state"] == "reverted"


@pytest.mark.parametrize("how", ["--ff-only", "--squash"])
def test_a_revert_is_a_refusal_even_if_no_pass_saw_the_merge(gaplog, how):
    proposal = gaplog.propose()
    gaplog.git("merge", "-q", how, proposal["branch"])
    if how == "--squash":
        gaplog.commit()
    gaplog.git("revert", "--no-edit", "HEAD")
    assert gaplog.one("status")["proposals"][0]["state"] == "reverted"
    assert gaplog.one("pass")["outcome"] == "nothing-found"


@pytest.mark.slow
def test_the_same_evidence_is_not_mined_twice(gaplog):
    gaplog.merge(gaplog.propose())
    assert gaplog.one("pass")["outcome"] == "nothing-found"
    repeat = gaplog.one("pass")
    assert (repeat["outcome"], repeat["reason"][:15]) == ("held", "No new evidence")
    gaplog.run("override", "G-20", "no-action", "--because", "prop design is correct")
    gaplog.commit()
    gaplog.merge(gaplog.propose())
    for _ in range(2):
        result = gaplog.one("pass")
        assert (result["outcome"], result["residual"]) == ("nothing-found", 0)


def test_the_loop_with_most_to_fix_takes_the_last_slot(make):
    files = sample_files() | ticket_files(tickets(300, {"refund": ("billing", 1)}))
    files[CONFIG] = sample_files()[CONFIG] + files[CONFIG].removeprefix("loops:\n") + "max_open_prs: 1\n"
    project = make(files)
    assert [(r["loop"], r["outcome"]) for r in project.json("pass")["loops"]] == [
        ("gaplog", "held"),
        ("tickets", "proposed"),
    ]
    assert "max_open_prs" in project.one("pass", "--loop", "gaplog")["reason"]


def test_a_required_grade_is_enforced(gaplog):
    gaplog.commit({CONFIG: gaplog.read(CONFIG) + "    require: proven\n"})
    assert gaplog.one("pass")["outcome"] == "inconclusive"
    assert gaplog.branches() == []


@pytest.mark.slow
def test_a_running_pass_holds_the_lock_and_a_killed_one_does_not(make, tmp_path):
    files, gate = sample_files(python=True), tmp_path / "gate"
    wait = (
        f"import os, time\ngate = {str(gate)!r}\nif not os.path.exists(gate):\n    open(gate, 'w')\n    time.sleep(8)\n"
    )
    project = make(files | {"rankers/triage.py": files["rankers/triage.py"] + wait})
    with subprocess.Popen([sys.executable, "-m", "hillclimb", "pass"], cwd=project.root) as first:
        while not gate.exists() and first.poll() is None:
            time.sleep(0.02)
        assert "holds the lock" in project.one("pass")["reason"]
        first.kill()
    assert project.one("pass")["outcome"] == "proposed"


def test_a_function_that_is_not_understood_still_gets_findings_and_try(make):
    table = (
        "RULES = eval('''{'new token': 'design-action'}''')\n\n"
        "def verdict(e):\n    return next((b for k, b in RULES.items() if k in e['raw']), 'open')\n"
    )
    project = make(sample_files(python=True) | {"rankers/triage.py": table})
    result = project.one("pass")
    assert result["outcome"] == "nothing-found"
    assert "moved by a person to no-action" in result["reason"]
    assert "try --patch" in result["reason"]
    patch = project.patch({"rankers/triage.py": table.replace("{'new", "{'intentional': 'no-action', 'new")})
    assert project.propose("try", "--patch", patch)["grade"] == "replayed"


@pytest.mark.slow
def test_a_python_ranker_sees_no_token_no_verdict_and_no_trace(make, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "dummy")
    files = sample_files(python=True)
    guard = (
        "def verdict(entry):\n    import os, helper\n    assert 'GITHUB_TOKEN' not in os.environ\n"
        "    assert 'human' not in entry and not os.path.exists('traces') and not os.path.exists('.hillclimb')\n"
    )
    files["rankers/triage.py"] = files["rankers/triage.py"].replace("def verdict(entry):\n", guard)
    assert make(files | {"rankers/helper.py": ""}).one("pass")["outcome"] == "proposed"


def test_unknown_kinds_of_event_are_skipped_and_a_damaged_one_aborts(gaplog):
    gaplog.run("pass")
    for content, status in (({"v": 7, "kind": "from-the-future"}, 0), ("{", 1)):
        gaplog.git("checkout", "-q", "hillclimb-ledger")
        gaplog.commit({"events/other.json": content})
        gaplog.git("checkout", "-q", "main")
        result = gaplog.one("pass", status=status)
    assert result["outcome"] == "aborted"
    assert "events/other.json is damaged" in result["reason"]


@pytest.mark.slow
def test_a_change_to_a_module_that_the_ranker_imports_is_new_evidence(make):
    files, first_test = sample_files(python=True), "    if any(k in text for k in ('new token'"
    excuses = f"    if any(k in text for k in EXCUSES):\n        return 'no-action', 'excused'\n{first_test}"
    source = "from words import EXCUSES\n" + files["rankers/triage.py"].replace(first_test, excuses)
    project = make(files | {"rankers/triage.py": source, "rankers/words.py": "EXCUSES = ('by design',)\n"})
    first = project.propose()
    project.commit({"rankers/words.py": "EXCUSES = ('intentional', 'fixed in')\n"})
    result = project.one("pass")
    assert (result["outcome"], project.branches()) == ("nothing-found", [])
    assert f"Proposal {first['id']} was withdrawn: its harness has changed" in result["reason"]


def test_a_fresh_clone_holds_for_a_proposal_that_it_fetched(gaplog, tmp_path):
    gaplog.propose()
    assert gaplog.clone(tmp_path / "clone").one("pass")["outcome"] == "held"


def test_a_proposal_for_several_buckets_opens_with_all_that_people_closed(make):
    items = tickets(450, {"refund": ("billing", 1), "crash": ("bug", 1)})
    closed = sum(item["human"] != "open" for item in items)
    result = make(ticket_files(items)).one("pass")
    assert result["reason"].startswith(f"{closed} of 450 open items were moved by a person to 2 buckets.")


def test_with_nothing_to_tell_a_bucket_from_the_pass_and_try_say_so(make):
    items = [item for item in tickets(300, {"refund": ("billing", 1)}) if item["human"] == "billing"]
    project = make(ticket_files(items))
    for result in (project.one("pass"), project.one("try", "--bucket", "billing", "--keyword", "refund")):
        assert "any keyword would seem right. Confirm some items that belong in open" in result["reason"]
