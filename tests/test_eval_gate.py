"""`try` on an agent loop: the decision, its receipt, and what it costs."""

import json
import re

import pytest

from hillclimb.agent.eval.screening import by_promise
from hillclimb.agent.results import CandidateEdit
from hillclimb.change import Change
from hillclimb.ledger.events import Looked
from hillclimb.proof.paired import LOOKS
from tests.evals import PROMPT, adding, agent_files, attempt, title_of
from tests.support import CONFIG

pytestmark = pytest.mark.usefixtures("tally")


def test_a_real_gain_is_proven_early_and_its_receipt_holds(make, tally):
    project = make(agent_files(80, settings="cost_per_run: 0.5"))
    patch = adding(project, "Always check.")
    before = project.fingerprint()
    result = project.one("try", "--patch", patch, "--propose", "--check")
    proposal = result["proposal"]
    assert (proposal["grade"], proposal["files"]) == ("proven", ["prompt.md"])
    assert result["spent"]["eval_runs"] == len(tally()) <= 160
    assert project.fingerprint() == before
    record = project.file_of(proposal, "record.md")
    assert "its author could see the tasks" in record
    least = float(re.search(r": at least \+([\d.]+) points$", title_of(project, proposal))[1])
    assert 0 < least < 50
    assert f"a gain of at least {least} points" in record
    assert "| `solves` |" in record
    assert f"${len(tally()) / 2:.2f}" in record
    assert project.json("verify")["ok"]
    assert len(tally()) == result["spent"]["eval_runs"]
    assert project.json("verify", "--rerun")["ok"]
    assert project.json("status")["spent_this_month"]["eval_runs"] == len(tally()) > result["spent"]["eval_runs"]


@pytest.mark.parametrize(
    ("line", "outcomes"), [("Just rush.", {"rejected"}), ("Be nice.", {"rejected", "inconclusive"})]
)
@pytest.mark.slow
def test_harm_and_mere_words_do_not_pass(make, line, outcomes):
    project = make(agent_files())
    assert attempt(project, line, "--check", "--propose", status=3)["outcome"] in outcomes
    assert project.branches() == []


def test_a_check_that_fell_rejects_a_higher_mean(make):
    report = """grep -qw check prompt.md && n=true o=false || { n=false; o=true; }
echo "{\\"checks\\": {\\"a\\": $n, \\"b\\": $n, \\"notifies\\": $o}}"\n"""
    result = attempt(make(agent_files(report=report)), "Always check.")
    assert result["outcome"] == "rejected"
    assert "`notifies` fell from 100.0% to 0.0%" in result["reason"]


@pytest.mark.slow
def test_a_small_suite_is_replayed_on_its_own_tasks(make):
    project = make(agent_files(15))
    proposal = attempt(project, "Always check.", "--propose")["proposal"]
    assert proposal["grade"] == "replayed"
    assert "`proven` needs at least 15 more tasks" in project.file_of(proposal, "record.md")
    assert project.json("verify")["ok"]


@pytest.mark.slow
def test_exit_status_can_be_the_score(make):
    project = make(agent_files(settings="result: exit-status", report="$ok\n"))
    assert attempt(project, "Always check.")["outcome"] == "proposed"


@pytest.mark.slow
def test_a_decision_is_not_taken_twice_but_a_new_judge_is_a_new_decision(make, tally):
    project = make(agent_files())
    first = attempt(project, "Always check.")
    project.commit({"unrelated.txt": "x"})
    again = attempt(project, "Always check.", "--propose")
    assert (again["reason"].startswith(first["reason"]), again["spent"]["eval_runs"]) == (True, 0)
    assert ("from an earlier test" in first["reason"], "from an earlier test" in again["reason"]) == (False, True)
    assert "have changed since" in again["reason"]
    assert "have changed since" in project.file_of(again["proposal"], "record.md")
    assert project.json("verify")["ok"]
    assert (len(tally()), len(project.events("look"))) == (first["spent"]["eval_runs"], 1)
    project.commit({"evals/run.sh": project.read("evals/run.sh") + "# edited\n"})
    result = attempt(project, "Always check.")
    assert result["spent"]["eval_runs"] == len(tally()) - first["spent"]["eval_runs"] > 0


@pytest.mark.slow
def test_looks_use_up_proven_and_fresh_tasks_renew_it(make):
    project = make(agent_files(30))
    for number in range(len(LOOKS)):
        attempt(project, f"Just rush, {number}.")
    assert [look["alpha"] for look in project.events("look")] == list(LOOKS)
    project.commit({"evals/run.sh": project.read("evals/run.sh") + "# a new judge is not new tasks\n"})
    assert "already used in several tests" in project.one("ready")["questions"][-1]["detail"]
    assert attempt(project, "Always check.")["proposal"]["grade"] == "replayed"
    project.commit(agent_files(60))
    assert attempt(project, "Always check.")["proposal"]["grade"] == "proven"


def test_ready_and_a_dry_run_state_the_cost_and_spend_nothing(make, tally):
    project = make(agent_files(80, settings="cost_per_run: 0.5\nmax_runs: 320"))
    detail = project.one("ready")["questions"][-1]["detail"]
    assert "80 tasks can detect a gain of about" in detail
    assert "at most 320 runs ($160.00)" in detail
    patch = adding(project, "Always check.")
    before = project.fingerprint(with_git=True)
    assert "at most 320 runs ($160.00)" in project.one("try", "--patch", patch, "--dry-run", "--check")["reason"]
    assert (tally(), project.fingerprint(with_git=True)) == ([], before)


def test_a_proof_that_could_not_succeed_is_not_started(make, tally):
    project = make(agent_files(settings="max_runs: 4"))
    assert not project.one("ready")["ready"]
    result = attempt(project, "Always check.")
    assert (result["outcome"], tally()) == ("inconclusive", [])
    assert "Raise `max_runs`" in result["reason"]


@pytest.mark.slow
def test_max_runs_and_the_monthly_cap_are_hard(make, tally):
    project = make(agent_files(settings="max_runs: 50", top="monthly: {eval_runs: 80}\n"))
    results = [attempt(project, f"Be nice, {n}.") for n in range(4)]
    assert max(result["spent"]["eval_runs"] for result in results) <= 50
    assert len(tally()) <= 80
    assert (results[-1]["outcome"], results[-1]["gate"]) == ("held", "monthly")


@pytest.mark.slow
def test_an_undecided_change_says_how_many_tasks_and_can_be_unproven(make):
    files = agent_files()
    files["evals/tasks.jsonl"] = files["evals/tasks.jsonl"].replace('"check"', '"rare"', 2)
    project = make(files)
    result = attempt(project, "Mind the rare case.")
    assert result["outcome"] == "inconclusive"
    assert "tasks would be enough to tell" in result["reason"]
    project.commit({CONFIG: project.read(CONFIG) + "    require: unproven\n"})
    assert attempt(project, "Mind the rare case.", "--propose")["proposal"]["grade"] == "unproven"
    assert project.json("verify")["ok"]


@pytest.mark.slow
def test_of_several_candidates_only_the_winner_meets_the_held_out_tasks(make, tally, tmp_path):
    project = make(agent_files(120))
    patches = []
    for name, line in (("nice", "Be nice."), ("rush", "Just rush."), ("check", "Always check.")):
        (file := tmp_path / f"{name}.patch").write_text((project.root / adding(project, line)).read_text())
        patches += ["--patch", file]
    proposal = project.propose("try", *patches, "--propose")
    assert proposal["grade"] == "proven"
    assert "Always check." in project.file_of(proposal, "change.patch")
    receipt = json.loads(project.file_of(proposal, "receipt.json"))
    plan = receipt["standard"]["bar"]
    held_out, tested = set(plan["tasks"][: plan["provable"]]), 2 * len(receipt["results"]["eval"]["pairs"])
    assert 30 <= len(held_out) < 60
    assert not held_out & {line.split()[0] for line in tally()[:-tested]}
    assert project.json("verify")["ok"]


def test_kinds_of_change_that_have_paid_off_are_screened_first():
    looks = [
        Looked(loop="a", decision="", change_kind=k, outcome=o) for k, o in (("add", "rejected"), ("cut", "proposed"))
    ]
    candidates = [CandidateEdit(kind, Change({}), kind) for kind in ("add", "new", "cut")]
    assert [candidate.kind for candidate in by_promise(candidates, looks)] == ["cut", "new", "add"]


@pytest.mark.slow
def test_a_branch_is_judged_by_its_merge_base(make):
    project = make(agent_files())
    project.git("checkout", "-q", "-b", "idea")
    project.commit({"prompt.md": PROMPT + "Always check.\n"})
    assert project.one("try", "--ref", "HEAD", "--check")["outcome"] == "proposed"
    project.commit({"evals/run.sh": "echo '{\"score\": 1}'\n", "prompt.md": PROMPT + "Just rush.\n"})
    project.git("checkout", "-q", "main")
    project.commit({"later.txt": "x"})
    aborted = project.one("try", "--ref", "idea", status=1)
    assert (aborted["spent"]["eval_runs"], "evals/run.sh" in aborted["reason"]) == (0, True)
    assert project.one("try", "--ref", "idea", "--harness-only", "--check", status=3)["outcome"] == "rejected"


@pytest.mark.slow
def test_a_waiting_proposal_is_proved_again_when_the_harness_moves(make):
    project = make(agent_files())
    first = attempt(project, "Always check.", "--propose")["proposal"]
    assert project.one("pass")["gate"] == "review"
    project.commit({"skills/new.md": "A skill.\n"})
    again = project.one("pass")
    assert (again["proposal"]["id"], again["spent"]["eval_runs"] > 0) == (first["id"], True)


@pytest.mark.slow
def test_verify_catches_dropped_trials_and_a_rerun_catches_invented_ones(make):
    project = make(agent_files(before='[ -e "$TALLY.honest" ] && ok=false'))
    proposal = attempt(project, "Always check.", "--propose")["proposal"]
    (project.root.parent / "tally.honest").touch()
    checks = project.json("verify", "--rerun", status=1)["checks"]
    assert [check["name"] for check in checks if not check["ok"]] == ["rerun"]
    receipt = json.loads(project.file_of(proposal, "receipt.json"))
    del receipt["results"]["eval"]["pairs"][0]
    project.git("checkout", "-q", proposal["branch"])
    project.commit({f"proposals/{proposal['id']}/receipt.json": receipt})
    project.git("checkout", "-q", "main")
    assert "lack a trial" in project.run("verify", status=1).stdout


@pytest.mark.slow
def test_dropping_a_failing_check_is_no_gain(make):
    report = """grep -qw skip prompt.md && more= || more=', "tests": false'
echo "{\\"checks\\": {\\"polite\\": true$more}}"\n"""
    assert attempt(make(agent_files(report=report)), "Just skip it.")["outcome"] == "rejected"


@pytest.mark.slow
def test_the_last_runs_of_a_month_neither_bury_a_gain_nor_withdraw_a_proposal(make, tally):
    project = make(agent_files(top="monthly: {eval_runs: 100}\n"))
    proposal = attempt(project, "Always check.", "--propose")["proposal"]
    spent = len(tally())
    project.commit({CONFIG: project.read(CONFIG).replace("100", str(spent + 20)), "skills/new.md": "A skill.\n"})
    assert (project.one("pass")["gate"], project.branches(), len(tally())) == ("monthly", [proposal["branch"]], spent)


@pytest.mark.slow
def test_a_rerun_with_no_gain_does_not_confirm_a_small_one(make):
    project = make(agent_files(8, before='[ -e "$TALLY.later" ] && [ "$needs" = check ] && ok=false'))
    attempt(project, "Always check.", "--propose")
    (project.root.parent / "tally.later").touch()
    assert not project.json("verify", "--rerun", status=1)["ok"]
