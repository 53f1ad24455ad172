"""`doctor`, on each way that a repository can be set up."""

import pytest

from hillclimb.commands.init import workflow
from tests.sessions import OURS
from tests.support import sample_files


def rule(approvals):
    flags = ("dismiss_stale_reviews_on_push", "require_code_owner_review", "require_last_push_approval")
    parameters = dict.fromkeys((*flags, "required_review_thread_resolution"), False)
    return {
        "type": "pull_request",
        "ruleset_id": 1,
        "parameters": parameters | {"required_approving_review_count": approvals},
    }


def checks(project, status=0):
    return {check["name"]: check for check in project.json("doctor", status=status)["checks"]}


CLASSIC = {"required_pull_request_reviews": {"required_approving_review_count": 1}}


@pytest.mark.parametrize(
    ("settings", "answer"),
    [
        ({}, "Not enforced"),
        ({"rules": [rule(0)], "is_admin": True}, "Not enforced"),
        ({"rules": [rule(1)], "rulesets": {1: {"current_user_can_bypass": "never"}}}, "Enforced"),
        ({"rules": [rule(1)], "rulesets": {1: {"current_user_can_bypass": "always"}}}, "Not enforced"),
        ({"protection": CLASSIC}, "Unknown"),
        ({"protection": CLASSIC, "is_admin": True}, "Unknown"),
        (
            {
                "protection": CLASSIC | {"enforce_admins": {"url": "https://example.test", "enabled": True}},
                "is_admin": True,
            },
            "Enforced",
        ),
    ],
)
def test_only_a_person_merges_has_three_answers(hub, settings, answer):
    vars(hub.start(sample_files()).settings).update(settings)
    check = checks(hub.clone())["only-a-person-merges"]
    assert check["detail"].startswith(answer)
    assert (answer == "Enforced") == (check["fix"] is None)
    assert hub.writes() == []


def test_a_plan_without_rules_is_unknown(hub):
    hub.start(sample_files()).fail("GET rules/branches/*", 403, "Upgrade to GitHub Pro", times=None)
    assert checks(hub.clone())["only-a-person-merges"]["state"] == "unknown"


def test_the_pull_request_setting_is_named(hub):
    hub.start(sample_files()).settings.actions_may_open_pulls = False
    assert checks(hub.clone())["pull requests"]["state"] == "unknown"
    hub.settings.is_admin = True
    assert "Allow GitHub Actions to create" in checks(hub.clone(), status=1)["pull requests"]["fix"]


@pytest.mark.parametrize(("token", "failing"), [("wrong", "token"), ("read-only", "push")])
def test_a_token_that_cannot_do_the_work_fails(hub, monkeypatch, token, failing):
    monkeypatch.setenv("GITHUB_TOKEN", hub.read_only_token if token == "read-only" else token)
    found = checks(hub.start(sample_files()).clone(), status=1)
    assert [name for name, check in found.items() if check["state"] == "fail"] == [failing]


def test_traces_are_checked_with_no_remote(gaplog):
    assert checks(gaplog)["traces of gaplog"]["state"] == "ok"
    gaplog.commit({"traces/gaplog/run-5.json": "{"})
    assert "run-5.json" in checks(gaplog, status=1)["traces of gaplog"]["detail"]


@pytest.mark.parametrize("suffix", [".yml", ".yaml"])
def test_the_workflow_is_found_under_either_spelling(gaplog, suffix):
    assert checks(gaplog)["workflow"]["state"] == "warn"
    gaplog.commit({f".github/workflows/hillclimb{suffix}": workflow.for_source(None)})
    check = checks(gaplog)["workflow"]
    assert (check["state"], workflow.VARIABLE in check["detail"]) == ("ok", True)


@pytest.mark.parametrize(("is_private", "state"), [(True, "ok"), (False, "warn")])
def test_it_warns_where_anyone_can_read_the_sessions(hub, is_private, state):
    hub.start(OURS).settings.is_private = is_private
    assert checks(hub.clone())["shared runs"]["state"] == state
