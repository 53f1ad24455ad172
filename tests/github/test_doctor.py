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


def bypassed_by(*actors, this_token="always"):
    return {"bypass_actors": list(actors), "current_user_can_bypass": this_token}


ADMINS, APP = {"actor_type": "RepositoryRole", "actor_id": 5}, {"actor_type": "Integration", "actor_id": 9}
CLASSIC = {"required_pull_request_reviews": {"required_approving_review_count": 1}}


@pytest.mark.parametrize(
    ("settings", "answer"),
    [
        ({}, "Not enforced"),
        ({"rules": [rule(0)], "is_admin": True}, "Not enforced"),
        ({"rules": [rule(1)], "rulesets": {1: {"current_user_can_bypass": "never"}}}, "Enforced"),
        ({"rules": [rule(1)], "rulesets": {1: {"current_user_can_bypass": "always"}}}, "Not enforced"),
        ({"protection": CLASSIC}, "Unknown"),
        ({"protection": CLASSIC, "is_admin": True}, "Enforced"),
        ({"rules": [rule(1)], "rulesets": {1: bypassed_by(ADMINS)}}, "Enforced"),  # a sole maintainer's set-up
        ({"rules": [rule(1)], "rulesets": {1: bypassed_by(ADMINS, APP)}}, "Not enforced"),
        ({"rules": [rule(1)], "rulesets": {1: bypassed_by(APP, this_token="never")}}, "Unknown"),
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
    found = checks(hub.clone())
    assert [found[name]["state"] for name in ("only-a-person-merges", "push rules")] == ["unknown", "ok"]
    assert "Change the plan" in found["only-a-person-merges"]["fix"]


def of_kind(kind, **parameters):
    return {"type": kind, "ruleset_id": 1} | ({"parameters": parameters} if parameters else {})


def rule_checks(hub, name, status=0):
    found = hub.clone().json("doctor", status=status)["checks"]
    return [(check["state"], check["detail"]) for check in found if check["name"] == name]


EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
LEDGER, PROPOSALS = "hillclimb-ledger", "hillclimb/gaplog/*"
COMPANY = of_kind("commit_author_email_pattern", operator="ends_with", pattern="@acme.test")
STATUS = of_kind("required_status_checks", required_status_checks=[], strict_required_status_checks_policy=False)


@pytest.mark.parametrize(
    ("glob", "added", "expected"),
    [
        ("*", of_kind("required_linear_history"), [("warn", f"can stop an update of {LEDGER}")]),
        ("*", of_kind("required_signatures"), [("fail", f"requires signed commits, which stops a push to {LEDGER}")]),
        ("*", of_kind("non_fast_forward"), [("warn", f"blocks force pushes, which can stop an update of {PROPOSALS}")]),
        ("hillclimb*", rule(0), [("fail", LEDGER), ("fail", PROPOSALS)]),
        ("hillclimb*", of_kind("creation"), [("fail", PROPOSALS)]),  # the ledger's branch exists
        ("hillclimb/*", COMPANY, [("fail", "restricts the author's address")]),
        ("*", of_kind("branch_name_pattern", operator="regex", pattern="^[a-z]+/"), [("fail", LEDGER)]),
        ("*", of_kind("branch_name_pattern", operator="contains", pattern="wip", negate=True), [("ok", "No rule")]),
    ],
)
def test_it_names_the_rules_that_stop_a_push(hub, glob, added, expected):
    hub.start(sample_files()).bare.git("branch", LEDGER, hub.bare.git("commit-tree", "-m", "Start", EMPTY_TREE))
    vars(hub.settings).update(other_rules={glob: [added]}, rulesets={1: {}})
    found = rule_checks(hub, "push rules", status=int(expected[0][0] == "fail"))
    assert [state for state, _ in found] == [state for state, _ in expected]
    assert all(words in detail for (_, detail), (_, words) in zip(found, expected, strict=True)), found


def test_a_bypass_for_this_token_is_none_for_the_workflow(hub):
    vars(hub.start(sample_files()).settings).update(other_rules={LEDGER: [rule(0)]}, rulesets={1: bypassed_by(ADMINS)})
    ((state, detail),) = rule_checks(hub, "push rules")
    assert (state, detail.endswith("the workflow's own cannot.")) == ("warn", True)


@pytest.mark.parametrize(
    ("settings", "state", "words"),
    [
        ({"rules": [rule(1)]}, "ok", "No rule on main"),
        ({"rules": [of_kind("required_signatures")]}, "ok", "GitHub signs a proposal"),
        ({"rules": [STATUS]}, "warn", "does not start CI"),
        ({"rules": [of_kind("update")]}, "warn", "only those it exempts"),
        ({"rules": [COMPANY]}, "warn", "the author's address"),
        ({"protection": {"lock_branch": {"enabled": True}}, "is_admin": True}, "warn", "Branch protection restricts"),
        ({"protection": CLASSIC}, "unknown", "only an administrator can read"),
    ],
)
def test_it_names_the_rules_that_stop_a_merge(hub, settings, state, words):
    vars(hub.start(sample_files()).settings).update(settings, rulesets={1: {}})
    (found,) = rule_checks(hub, "merge rules")
    assert (found[0], words in found[1]) == (state, True), found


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
