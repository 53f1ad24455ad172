"""Work that meets the deadline, a kill, a spend limit or an outage goes on later, and is paid for once."""

import base64
import json
import shutil
import signal
import subprocess
import sys
import time
from datetime import datetime, timedelta

import pytest

from tests import test_builtin_eval as builtin
from tests import test_reading as reading
from tests.evals import agent_files, attempt
from tests.long_work import NAMING, Clock, versions, writer, writer_files
from tests.model_server import KEY, LIMITS, NO_CREDIT, TRICKLE, ModelServer, Status
from tests.support import CONFIG
from tests.test_ablate import HARMS, HELPS, harness
from tests.test_agent_pass import edit

GOOD = "- Do check before deleting."


@pytest.fixture
def clock(monkeypatch, tally):
    """A run takes two minutes. So a pass starts 13: the next might not end by the deadline."""
    for name, value in KEY.items():
        monkeypatch.setenv(name, value)
    return Clock(monkeypatch, lambda: len(tally()), 2)


def afresh(project, clock, *args, used=0, **options):
    """As on a new runner, which has only the ledger."""
    shutil.rmtree(project.root / ".git/hillclimb", ignore_errors=True)
    clock.restart(used=used)
    return project.one(*(args or ["pass"]), **options)


def to_the_end(project, clock, *args):
    results = [afresh(project, clock, *args)]
    while results[-1]["gate"] == "deadline":
        assert len(results) < 20
        results.append(afresh(project, clock, *args))
    return results


def test_a_pass_that_stops_for_time_says_how_far_it_got_and_is_due_soon(make, clock):
    with writer(GOOD) as server:
        project = make(writer_files(server))
        result = afresh(project, clock)
    assert (result["outcome"], result["gate"], result["spent"]["eval_runs"]) == ("held", "deadline", 13)
    assert "while proving, with 13 runs finished and kept, of at most 400" in result["reason"]
    (state,) = project.json("status")["loops"]
    wait = datetime.fromisoformat(state["next_due"]) - datetime.fromisoformat(state["last_pass"]["at"])
    assert (wait, project.events("look")) == (timedelta(minutes=15), [])


@pytest.mark.parametrize(("setting", "runs"), [("work_minutes: 20", 6), ("lock_minutes: 30", 8)])
def test_the_deadline_follows_the_setting_and_the_lock(make, clock, setting, runs):
    with writer(GOOD) as server:
        assert afresh(make(writer_files(server, top=f"{setting}\n")), clock)["spent"]["eval_runs"] == runs


def test_the_time_counts_from_the_claim_and_passes_that_get_nowhere_abort(make, tmp_path):
    def late_pass(status):
        steps = ("--dir", tmp_path / "steps")
        project.run("pass", "--step", "claim", *steps)
        ticket = json.loads((file := tmp_path / "steps/ticket.json").read_text())
        at = datetime.fromisoformat(ticket["at"]) - timedelta(minutes=34)
        file.write_text(json.dumps(ticket | {"at": at.isoformat()}))
        project.run("pass", "--step", "work", *steps, env=KEY)
        return project.one("pass", "--step", "publish", *steps, status=status)

    with writer(GOOD) as server:
        project = make(writer_files(server))
        assert late_pass(0)["gate"] == "deadline"
        assert "Shorten the work job's set-up" in late_pass(1)["reason"]
    assert server.requests == []


@pytest.mark.slow
def test_another_commit_keeps_the_edit_and_whole_pairs(make, clock, tmp_path):
    with writer(GOOD) as server:
        project = make(writer_files(server))
        afresh(project, clock)
        began, calls = project.git("rev-parse", "HEAD"), len(server.requests)
        project.commit({"src/app.py": "pass\n"})
        proposal = to_the_end(project, clock)[-1]["proposal"]
    ran = versions(tmp_path)
    assert (len(server.requests), [it for it in set(ran) if ran.count(it) > 1]) == (calls, [ran[12]])
    assert began[:12] in project.file_of(proposal, "record.md")
    assert project.json("verify")["ok"]


@pytest.mark.parametrize("what", ["prompt.md", "evals/run.sh", "surroundings"])
@pytest.mark.slow
def test_no_trial_counts_for_another_harness_judge_or_surroundings(make, clock, monkeypatch, what):
    with writer(GOOD) as server:
        files = writer_files(server)
        project = make(files | {CONFIG: files[CONFIG].replace("[TALLY]", "[TALLY, SIZE]")})
        afresh(project, clock)
        if what == "surroundings":
            monkeypatch.setenv("SIZE", "large")
        else:
            project.commit({what: "# A remark.\n" + files[what]})
        result = afresh(project, clock)
    assert "with 13 runs finished" in result["reason"]
    assert bool(result["spent"]["model_calls"]) == (what != "surroundings")


@pytest.mark.parametrize(
    ("old", "new"), [("prompt.md", "evals/run.sh"), ("Do check", "<!-- hidden --> Do check"), ("", "")]
)
@pytest.mark.slow
def test_a_kept_edit_is_checked_as_a_new_one_is(make, clock, tmp_path, old, new):
    steps = ("--dir", tmp_path / "steps")
    with writer(GOOD) as server:
        project = make(writer_files(server))
        project.run("pass", "--step", "claim", *steps)
        project.run("pass", "--step", "work", *steps)
        bundle = json.loads((file := tmp_path / "steps/bundle.json").read_text())
        (edit,) = next(it["value"]["value"] for it in bundle["attempts"][0]["kept"] if it["what"] == "edits")
        edit["patch"] = base64.b64encode(base64.b64decode(edit["patch"]).replace(old.encode(), new.encode())).decode()
        file.write_text(json.dumps(bundle))
        project.run("pass", "--step", "publish", *steps)
        result = afresh(project, clock)
    assert (result["spent"]["model_calls"], "with 26 runs" in result["reason"]) == (1 if old else 0, True)


def test_edits_that_fail_after_a_stop_are_not_tested_again(make, clock):
    with writer("- Be nice to people.", "- Stay calm under pressure.") as server:
        project = make(writer_files(server, settings="max_runs: 80"))
        assert [it["outcome"] for it in to_the_end(project, clock)] == ["held", "rejected"]
        project.commit({"traces/run-2.json": project.read("traces/run-1.json")})
        again = afresh(project, clock)
    assert (again["outcome"], again["spent"]["eval_runs"]) == ("nothing-found", 0)
    assert "it failed on the eval" in again["reason"]


@pytest.mark.slow
def test_a_run_that_outlasts_the_pass_is_no_result_and_is_named_the_second_time(make, clock):
    clock.minutes = 0
    with writer(GOOD) as server:
        files = writer_files(server, top="work_minutes: 0.005\n", before='[ -e "$TALLY.fast" ] || sleep 600')
        project = make(files)
        assert [afresh(project, clock)["gate"] for _ in range(2)] == ["deadline"] * 2
        result = afresh(project, clock, status=1)
        assert "Lower `eval.timeout`, or raise `work_minutes`" in result["reason"]
        assert result["spent"] == {"eval_runs": 0, "model_calls": 0, "tokens": 0}
        project.commit({CONFIG: files[CONFIG].replace("0.005", "35")})
        (project.root.parent / "tally.fast").touch()
        assert afresh(project, clock)["outcome"] == "proposed"
    assert all(it["before"] and it["after"] for it in project.events("look")[0]["results"]["pairs"])


@pytest.mark.slow
def test_an_ablation_goes_on_to_the_same_answer(make, clock, tally):
    project = make(harness(HELPS, HARMS))
    unbroken, clock.minutes = project.clone(project.root.parent / "unbroken"), 0
    expected, runs, clock.minutes = unbroken.one("ablate"), len(tally()), 1
    first, *_, last = to_the_end(project, clock, "ablate")
    assert "Run `hillclimb ablate` again" in first["reason"]
    assert (last["standings"], last["proposal"]["id"]) == (expected["standings"], expected["proposal"]["id"])
    assert (len(tally()), len(project.events("look"))) == (2 * runs, 1)


@pytest.mark.slow
def test_a_consolidation_asks_the_model_once(make, clock):
    clock.minutes = 1
    group = {"entries": [2, 3], "action": "merged", "text": "Be kind.", "why": "Alike."}
    with ModelServer(lambda _: {"groups": [group]}) as server:
        files = harness(HELPS, "Be nice to all.", "Be gentle too.", tasks=14, settings="max_runs: 220\nmax_loss: 0.4")
        results = to_the_end(make(files | {CONFIG: files[CONFIG] + server.config()}), clock, "consolidate")
    assert (results[0]["gate"], results[-1]["outcome"], len(server.requests)) == ("deadline", "proposed", 1)


@pytest.mark.slow
def test_a_waiting_proposal_stays_while_it_is_proved_again(make, clock, tmp_path):
    project = make(agent_files(before=NAMING))
    proposal = attempt(project, "Always check.", "--propose")["proposal"]  # `try` has no deadline
    project.commit({"skills/new.md": "Be brief.\n"})
    (tmp_path / "tally.versions").unlink()
    results = to_the_end(project, clock)
    assert (results[0]["gate"], results[-1]["proposal"]["id"]) == ("deadline", proposal["id"])
    assert (project.events("withdraw"), len(set(versions(tmp_path)))) == ([], len(versions(tmp_path)))


def test_reading_leaves_half_of_the_time_for_a_fix(make, monkeypatch):
    with reading.Script() as server:
        Clock(monkeypatch, lambda: len(server.requests), 4)
        config = reading.LOOP + "    interviews: 0\n" + server.config(max_reads=20)
        project = make({CONFIG: config, "prompt.md": "Help.\n", **reading.chats(*[reading.FRENCH] * 12)})
        assert project.one("pass", env=KEY)["outcome"] == "proposed"
        assert server.calls() == {"read": 5, "group": 1, "write": 1}


def test_a_model_call_ends_at_the_deadline(make, clock):
    with ModelServer(lambda _: TRICKLE) as server:
        result = afresh(make(writer_files(server, top="work_minutes: 0.005\n")), clock, status=1)
    assert "The model had not answered by the deadline" in result["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("signals", [(signal.SIGINT, signal.SIGTERM), (signal.SIGKILL,)], ids=["cancelled", "killed"])
def test_a_work_step_that_is_ended_hands_on_its_runs(make, clock, tally, tmp_path, signals):
    steps, bundle, clock.minutes = ("--dir", tmp_path / "steps"), tmp_path / "steps/bundle.json", 0
    stall = 'while [ $(wc -l < "$TALLY") -eq 9 ] && kill -0 $PPID; do sleep 0.05; done'
    with writer(GOOD) as server:
        project = make(writer_files(server, before=stall))
        project.run("pass", "--step", "claim", *steps)
        command = [sys.executable, "-m", "hillclimb", "pass", "--step", "work", *steps]
        with subprocess.Popen(command, cwd=project.root) as job:
            while job.poll() is None and not (len(tally()) == 9 and '"eval_runs":9,' in bundle.read_text()):
                time.sleep(0.02)
            for number in signals:
                job.send_signal(number)
        ended = project.one("pass", "--step", "publish", *steps, status=1)
        result = afresh(project, clock)
    assert (ended["spent"]["eval_runs"], "`timeout-minutes`" in ended["reason"]) == (9, True)
    assert (result["outcome"], result["spent"]["model_calls"]) == ("proposed", 0)
    assert len(tally()) == 2 * len(project.events("look")[0]["results"]["pairs"]) + 1


def without_bundle(project, folder):
    project.run("pass", "--step", "claim", "--dir", folder)
    return project.one("pass", "--step", "publish", "--dir", folder, status=1)


@pytest.mark.slow
def test_repeated_aborts_pause_the_loop_until_it_is_resumed(make, clock, tmp_path):
    with writer(GOOD) as server:
        project = make(writer_files(server))
        for _ in range(3):
            assert "its job was cancelled, ran out of time" in without_bundle(project, tmp_path / "steps")["reason"]
        for _ in range(2):
            paused = afresh(project, clock)
            assert (paused["gate"], "bundle.json is missing" in paused["reason"]) == ("paused", True)
        assert project.json("status")["loops"][0]["paused"]
        project.run("resume")
        assert afresh(project, clock)["gate"] == "deadline"


def test_aborts_that_cost_nothing_do_not_pause(gaplog, tmp_path):
    for _ in range(3):
        without_bundle(gaplog, tmp_path / "steps")
    assert gaplog.one("pass")["outcome"] == "proposed"


@pytest.mark.parametrize("fault", [*LIMITS, Status(529, None)], ids=lambda it: str(it.code))
@pytest.mark.slow
def test_a_limit_or_an_outage_stops_the_built_in_eval_and_keeps_its_trials(make, clock, fault):
    answered = []

    def answer(request):
        if len(answered) == 10 and server.is_down:
            return fault
        answered.append(request)
        return builtin.polite_if_told(request)

    with ModelServer(answer) as server:
        server.is_down = True
        project = make(builtin.files(server, [{"expect": "Yes please", "family": f"f{n}"} for n in range(8)]))
        stopped = attempt(project, "Mind your manners.", status=1)
        server.is_down = False
        shutil.rmtree(project.root / ".git/hillclimb")
        result = attempt(project, "Mind your manners.")
    assert result["outcome"] == "proposed", result["reason"]
    assert ("overloaded" if fault.code == 529 else f'"{fault.message}"') in stopped["reason"]
    assert len(answered) == 2 * len(project.events("look")[0]["results"]["pairs"])
    assert sum(clock.sleeps) == (240 if fault.code == 529 else 0)


@pytest.mark.slow
def test_an_eval_command_without_credit_is_not_a_broken_eval(make, clock, tally):
    said = f"Error code: 400 - {{'error': {{'message': '{NO_CREDIT.message}'}}}}"
    project = make(agent_files(before=f'[ $(wc -l < "$TALLY") -eq 9 ] && echo "{said}" >&2 && exit 1'))
    assert f'"{NO_CREDIT.message}"' in attempt(project, "Always check.", status=1)["reason"]
    assert attempt(project, "Always check.")["outcome"] == "proposed"
    assert len(tally()) == 2 * len(project.events("look")[0]["results"]["pairs"]) + 1


def test_the_writer_quotes_a_spend_limit(make, clock):
    with ModelServer(lambda _: NO_CREDIT) as server:
        result = afresh(make(writer_files(server)), clock, status=1)
    assert (f'"{NO_CREDIT.message}"' in result["reason"], len(server.requests)) == (True, 1)


@pytest.mark.parametrize(("minutes", "outcome", "waited"), [(35, "proposed", 180), (2, "held", 60)])
@pytest.mark.slow
def test_the_writer_rides_out_three_minutes_of_overload_if_there_is_time(make, clock, minutes, outcome, waited):
    clock.minutes = 0
    with writer(GOOD) as server:
        sound = server.answer
        server.answer = lambda it: Status(529, 1) if len(server.requests) > 1 and clock.seconds < 180 else sound(it)
        result = afresh(make(writer_files(server, top=f"work_minutes: {minutes}\n")), clock)
    assert (result["outcome"], sum(clock.sleeps)) == (outcome, waited)


@pytest.mark.slow
def test_another_try_that_outlasts_a_pass_is_written_once(make, clock):
    better = "- Always check before deleting."
    with writer(GOOD) as server:
        project = make(writer_files(server))
        proposal, usual = to_the_end(project, clock)[-1]["proposal"], server.answer
        server.answer = lambda it: {"edits": [edit(better)], "note": ""} if "Be firm" in it.prompt else usual(it)
        results = to_the_end(project, clock, "revise", proposal["id"], "--redo", "Be firm.")
    assert "Run `hillclimb revise` again" in results[0]["reason"]
    assert results[-1]["proposal"]["id"] == proposal["id"]
    assert sum("Be firm" in it.prompt for it in server.requests) == 1
    assert better in project.git("show", f"{proposal['branch']}:prompt.md")
