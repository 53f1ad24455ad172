"""The lock, the sensors, the budgets, the schedule and the dashboard."""

import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hillclimb.climb.gates import limits, schedule
from hillclimb.config import Heartbeat, Monthly
from hillclimb.ledger.events import Claimed, Ended, Released
from hillclimb.ledger.history import History
from hillclimb.types import Spend, now, timestamp
from tests.support import CONFIG, sample_files

pytestmark = pytest.mark.slow

OURS = {
    "id": 1,
    "path": ".github/workflows/climb.yml",
    "check_suite_id": 7,
    "status": "in_progress",
    "conclusion": None,
}


def start(hub, settings=""):
    files = sample_files()
    return hub.start(files | {CONFIG: files[CONFIG] + settings})


def check(number, conclusion, name="tests", suite=1):
    status = "completed" if conclusion else "in_progress"
    return {"id": number, "name": name, "status": status, "conclusion": conclusion, "check_suite": {"id": suite}}


def later(monkeypatch, **delta):
    monkeypatch.setattr(schedule, "now", lambda: now() + timedelta(**delta))


def test_a_claim_holds_another_clone_until_its_deadline(hub):
    start(hub, "lock_minutes: 0.05\n")
    assert hub.clone().json("pass", "--pr", "--step", "claim")["next"] == "work"  # and is never heard of again
    deadline = time.monotonic() + 3
    assert hub.beat()["gate"] == "lock"
    time.sleep(max(0, deadline - time.monotonic()))
    assert hub.beat()["outcome"] == "proposed"


def test_an_unreachable_ledger_holds_the_pass(hub):
    clone = start(hub).clone()
    hub.fail("FETCH", 503, times=None)
    result = clone.one("pass", "--pr")
    assert (result["outcome"], result["gate"], hub.pulls) == ("held", "unreachable", [])
    assert [event["gate"] for event in clone.events("outcome")] == ["unreachable"]


def test_a_ledger_that_lost_cited_events_aborts_until_a_person_accepts_it(hub):
    start(hub).beat()
    hub.merge(hub.pull)
    hub.delete_branch("hillclimb-ledger")
    for _ in range(2):
        assert "has lost 2 events" in hub.beat(status=1)["reason"]
    assert len(hub.clone().json("resume", "--pr")["lost_events"]) == 2
    assert hub.beat()["outcome"] == "nothing-found"


def test_a_proposal_made_locally_cites_nothing_that_the_remote_lacks(hub):
    clone = start(hub).clone()
    clone.merge(clone.propose())
    clone.git("push", "-q", str(hub.bare.root), "main")
    assert hub.beat()["outcome"] == "nothing-found"


@pytest.mark.parametrize(
    ("sensor", "arrange", "words"),
    [
        ("ci", lambda hub: hub.settings.check_runs.append(check(1, "failure")), "is red (tests)"),
        ("ci", lambda hub: hub.settings.check_runs.append(check(1, None)), "still running"),
        ("ci", lambda hub: hub.settings.statuses.append({"context": "build", "state": "error"}), "is red (build"),
        ("alerts", lambda hub: hub.settings.alerts.append({"rule": {"security_severity_level": "critical"}}), "alert"),
        ("labels", lambda hub: hub.open_issue("Freeze", labels=["hillclimb:hold"]), "Issue 1 is open"),
    ],
)
def test_each_sensor_holds_with_findings_and_can_be_switched_off(hub, sensor, arrange, words):
    arrange(start(hub))
    result = hub.beat()
    assert (result["outcome"], result["residual"], hub.pulls) == ("held", 3, [])
    assert words in result["reason"]
    hub.commit({CONFIG: hub.read(CONFIG) + f"safety: {{{sensor}: false}}\n"})
    assert hub.beat()["outcome"] == "proposed"


def test_what_is_no_danger_does_not_hold(hub, monkeypatch):
    start(hub).commit({"x": "x"}, "feature")
    monkeypatch.setenv("GITHUB_WORKFLOW_REF", "acme/widgets/.github/workflows/climb.yml@refs/heads/main")
    hub.settings.workflow_runs.append(OURS)
    hub.settings.check_runs += [check(2, "success"), check(1, "failure"), check(3, None, "our job", suite=7)]
    hub.settings.alerts.append({"rule": {"security_severity_level": "medium"}})
    hub.open_pull("feature", labels=["hillclimb:hold"])
    hub.close(hub.open_issue("Old freeze", labels=["hillclimb:hold"]))
    result = hub.beat()
    assert (result["outcome"], {reading["state"] for reading in result["sensors"]}) == ("proposed", {"clear"})


@pytest.mark.parametrize(("settings", "outcome"), [("", "proposed"), ("safety: {hold_on_unknown: true}\n", "held")])
def test_a_sensor_that_cannot_be_read_is_unknown(hub, settings, outcome):
    start(hub, settings).settings.alerts = None
    hub.fail("GET commits/*/status", 403, "Resource not accessible by integration", times=None)
    result = hub.beat()
    assert result["outcome"] == outcome
    assert [reading["state"] for reading in result["sensors"]] == ["unknown", "unknown", "clear"]


def test_refusals_in_a_row_pause_the_loop_until_resume(hub):
    start(hub, "pause_after: 1\n").beat()
    hub.close(hub.pull)
    clone = hub.clone()
    clone.run("override", "G-20", "no-action", "--because", "prop design is correct")
    hub.commit({name: clone.read(name) for name in clone.git("ls-files", "-o").split()})
    assert hub.beat()["gate"] == "paused"
    assert hub.clone().one("status", "--pr")["paused"]
    hub.clone().run("resume", "--pr")
    assert hub.beat("--if-due")["outcome"] == "proposed"


def test_decline_closes_the_pull_request(hub):
    proposal = start(hub).beat()["proposal"]
    hub.clone().run("decline", proposal["id"], "--pr")
    assert (hub.pull.state, hub.beat()["outcome"]) == ("closed", "nothing-found")


def test_a_persons_idea_can_open_a_pull_request(hub):
    idea = ("try", "--bucket", "no-action", "--keyword", "intentional", "--propose", "--pr")
    assert start(hub).clone().propose(*idea)["url"] == hub.page_of(hub.pull)


def test_the_month_counts_what_was_spent_and_what_a_dead_pass_reserved():
    def claim(runs):
        return Claimed(base="", deadline="", reserved={"a": Spend(eval_runs=runs)})

    finished = claim(400)
    history = History(
        [
            Released(claim="old", spent=Spend(900), at="2020-01-01"),
            finished,
            Released(claim=finished.id, spent=Spend(30)),
            claim(400),
        ]
    )
    used, wanted = limits.spent_this_month(history), Spend(eval_runs=400)
    assert used == Spend(eval_runs=430)
    assert limits.within_caps(Monthly(eval_runs=500), used, wanted) == Spend(eval_runs=70)
    assert limits.used_up(wanted, limits.within_caps(Monthly(eval_runs=430), used, wanted)) == "eval_runs"
    assert limits.used_up(Spend(), limits.within_caps(Monthly(eval_runs=0), used, Spend())) is None


def test_the_next_pass_is_due_soon_after_running_ci_and_later_when_quiet(hub):
    start(hub).settings.check_runs.append(check(1, None))
    assert hub.beat("--if-due")["gate"] == "ci-running"
    hub.requests.clear()
    assert hub.beat("--if-due")["gate"] == "not-due"
    assert (hub.writes(), hub.sent("GET *")) == ([], [])
    hub.settings.check_runs.clear()
    hub.commit({CONFIG: hub.read(CONFIG) + "heartbeat: {soon_minutes: 0.001}\n"})
    assert hub.beat("--if-due")["outcome"] == "proposed"
    assert hub.beat("--if-due")["gate"] == "not-due"


@pytest.mark.parametrize(
    ("quiet_minutes", "hours_ago", "is_due", "is_overdue"),
    [
        (720, 23, True, False),  # yesterday's run was late
        (720, 11, False, False),  # a person ran one in the evening,
        (720, 37, True, False),  # so the next comes a day and a half later
        (720, 39, True, True),
        (1440, 23, True, False),
        (1440, 21, False, False),
        (7 * 1440, 6 * 24, False, False),
        (7 * 1440, 7 * 24 - 1, True, False),
    ],
)
def test_a_daily_run_finds_its_pass_due(quiet_minutes, hours_ago, is_due, is_overdue):
    at = timestamp(now() - timedelta(hours=hours_ago))
    history = History([Ended(loop="a", command="pass", outcome="nothing-found", reason="", shared=True, at=at)])
    settings = Heartbeat(quiet_minutes=quiet_minutes)
    assert (schedule.next_due(history, settings, ["a"], shared=True) <= now()) == is_due
    assert bool(schedule.stopped_since(history, settings)) == is_overdue


def test_status_warns_when_the_heartbeat_has_stopped(hub, monkeypatch):
    start(hub).beat()
    assert hub.clone().run("status").stderr == ""
    later(monkeypatch, days=3)
    assert "Scheduled passes have stopped" in hub.clone().run("status").stderr


def test_a_finished_pass_pings_and_an_aborted_one_does_not(hub):
    pings = []

    class Switch(BaseHTTPRequestHandler):
        def do_GET(self):
            pings.append(self.path)
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Switch) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        start(hub, f"heartbeat:\n  ping_url: http://127.0.0.1:{server.server_port}/alive\n")
        hub.settings.actions_may_open_pulls = False
        hub.beat(status=1)
        assert pings == []
        hub.settings.actions_may_open_pulls = True
        hub.beat()
        server.shutdown()
    assert pings == ["/alive"]
    assert "The ping failed" in hub.clone().run("pass", "--pr").stderr


def test_the_dashboard_is_edited_only_when_something_changed(hub):
    hub.start(sample_files()).beat()
    assert hub.issues == []
    hub.commit({CONFIG: hub.read(CONFIG) + "dashboard: true\n"})
    hub.beat()
    (issue,) = hub.issues
    assert hub.page_of(hub.pull) in issue.body
    assert "3 of 7 open items" in issue.body
    hub.edit(issue)
    hub.beat()
    assert hub.sent("PATCH issues/*") == []
    hub.merge(hub.pull)
    hub.beat()
    hub.beat()
    assert len(hub.sent("PATCH issues/*")) == 1
    assert "nothing-found" in issue.body
    hub.close(issue)
    hub.commit({"traces/gaplog/run-1.json": None, "traces/gaplog/run-2.json": None})
    hub.beat()
    assert (len(hub.issues), len(hub.sent("PATCH issues/*"))) == (1, 1)


def test_a_dry_run_writes_nothing_to_github(hub):
    assert start(hub, "dashboard: true\n").beat("--dry-run")["outcome"] == "proposed"
    assert hub.writes() == []


def test_a_missing_token_or_an_unknown_host_stops_before_any_request(hub, monkeypatch):
    clone = start(hub).clone()
    monkeypatch.delenv("GITHUB_API_URL")
    assert "set GITHUB_API_URL" in clone.run("pass", "--pr", status=2).stderr
    monkeypatch.setenv("GITHUB_API_URL", hub.env["GITHUB_API_URL"])
    monkeypatch.delenv("GITHUB_TOKEN")
    assert "GITHUB_TOKEN: the variable is not set" in clone.run("pass", "--pr", status=2).stderr
    assert hub.requests == []
