"""Which of a commit's runs are its CI."""

import pytest

from hillclimb.climb.gates import safety
from hillclimb.config import Safety
from hillclimb.services.github import Address, GitHub
from tests.github.hub.state import now

LONG_AGO = "2024-01-01T00:00:00Z"


def progress(state):
    is_over = state in ("success", "failure", "skipped", "cancelled")
    return {"status": "completed" if is_over else state, "conclusion": state if is_over else None}


def run(event, file, state, *, branch="main", at=None, **jobs):
    path = file if "/" in file else f".github/workflows/{file}"
    return {"event": event, "path": path, "head_branch": branch, "created_at": at or now()} | progress(state), jobs


def sense(hub, runs):
    for number, (workflow, jobs) in enumerate(runs, 1):
        hub.settings.workflow_runs.append(workflow | {"check_suite_id": number})
        shared = {"check_suite": {"id": number}, "started_at": workflow["created_at"]}
        hub.settings.check_runs += [shared | {"name": name} | progress(state) for name, state in jobs.items()]
    (reading,) = safety.read(GitHub(Address.of(hub.git_url)), Safety(alerts=False, labels=()), "main", "a" * 40)
    return reading


GREEN = run("push", "ci.yml", "success", tests="success")
RED = run("push", "ci.yml", "failure", tests="failure")
DEPENDABOT = run("dynamic", "dynamic/dependabot/dependabot-updates", "failure", Dependabot="failure")


@pytest.mark.parametrize(
    "other",
    [
        DEPENDABOT,
        run("push", "deploy.yml", "waiting", deploy="waiting"),
        run("push", "deploy.yml", "pending", at=LONG_AGO, deploy="pending"),
        run("workflow_dispatch", "try-sharded.yml", "failure", decide="failure"),
        run("pull_request", "try.yml", "in_progress", prove="in_progress"),
        run("issues", "triage.yml", "failure", label="failure"),
        run("schedule", "stale.yml", "failure", stale="failure"),
        run("schedule", "ci.yml", "in_progress", tests="in_progress"),
        run("push", "release.yml", "failure", branch="v1.0", upload="failure"),
        run("push", "mine.yml", "failure", **{"hillclimb try": "failure"}),
    ],
    ids=lambda other: f"{other[0]['event']}-{other[0]['path'].rpartition('/')[2]}-{other[0]['status']}",
)
def test_a_run_that_is_not_ci_is_not_counted(hub, other):
    reading = sense(hub, [GREEN, other])
    assert (reading.state, reading.detail) == ("clear", "2 checks on main, none red or running.")


@pytest.mark.parametrize(
    ("runs", "state"),
    [
        ([RED], "hold"),
        ([run("push", "dependabot.yml", "failure", Dependabot="failure")], "hold"),  # a name decides nothing
        ([run("merge_group", "ci.yml", "failure", branch="gh-readonly-queue/main/pr-1")], "hold"),
        ([run("push", "ci.yml", "waiting", lint="failure", deploy="waiting")], "hold"),
        ([run("push", "ci.yml", "waiting", tests="in_progress", deploy="waiting")], "wait"),
        ([run("push", "ci.yml", "queued")], "wait"),
        ([run("push", "ci.yml", "pending")], "wait"),
        ([GREEN, run("schedule", "ci.yml", "failure", tests="failure")], "hold"),
        ([RED, run("workflow_dispatch", "ci.yml", "success", tests="success")], "clear"),
        ([RED, run("workflow_dispatch", "ci.yml", "cancelled", tests="cancelled")], "hold"),
        ([RED, run("schedule", "ci.yml", "success", tests="skipped", audit="success")], "hold"),
    ],
)
def test_what_tests_the_base_counts(hub, runs, state):
    assert sense(hub, runs).state == state


def test_without_leave_to_read_runs_jobs_are_told_by_status_and_name(hub):
    hub.fail("GET actions/runs", 403, "Resource not accessible by integration", times=None)
    ours = run("workflow_dispatch", "try.yml", "failure", **{"hillclimb decide": "failure"})
    reading = sense(hub, [RED, DEPENDABOT, ours, run("push", "deploy.yml", "waiting", deploy="waiting")])
    assert reading.detail == "CI on main is red (tests). Fix it first."
