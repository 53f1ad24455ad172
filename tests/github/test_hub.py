"""The test server itself: other tests are only as strict as it is."""

import subprocess

import pytest
from github import Auth, Github, GithubException

from tests.github.hub import Hub

REPO = "/repos/acme/widgets"


@pytest.fixture
def call(hub):
    hub.start({"a.txt": "a"})
    options = {"retry": None, "seconds_between_requests": 0, "seconds_between_writes": 0}
    with Github(auth=Auth.Token(hub.token), base_url=hub.env["GITHUB_API_URL"], **options) as client:
        yield lambda method, path, **sent: client.requester.requestJsonAndCheck(method, path, input=sent or None)[1]


def push(hub, target, token=Hub.token):
    clone = hub.clone(depth=1)
    clone.commit({"b.txt": target})
    command = ["git", "-c", f"http.extraheader=Authorization: Bearer {token}", "-c", "core.askPass=true"]
    pushed = subprocess.run([*command, "push", "origin", f"HEAD:{target}"], cwd=clone.root, capture_output=True)
    return pushed.returncode == 0


def test_only_the_writing_token_can_push(hub):
    hub.start({"a.txt": "a"})
    assert [push(hub, "topic", token) for token in ("wrong", hub.read_only_token, hub.token)] == [False, False, True]
    assert hub.writes() == ["PUSH topic"]


def test_overstepping_is_refused_and_noted(hub, call):
    tip = hub.tip()
    assert not push(hub, "main")
    for method, path in (("PUT", "pulls/1/merge"), ("POST", "pulls/1/reviews"), ("GET", "stargazers")):
        with pytest.raises(GithubException):
            call(method, f"{REPO}/{path}")
    with pytest.raises(GithubException):
        call("POST", f"{hub.url}/api/graphql", query="mutation { enablePullRequestAutoMerge }")
    assert hub.tip() == tip
    expected = ("a push to the base", "a merge", "an approval", "does not know", "auto-merge")
    assert all(words in noted for words, noted in zip(expected, hub.violations, strict=True))
    hub.violations.clear()


def test_a_reply_that_breaks_its_schema_is_noted(hub, call):
    hub.settings.check_runs = [{"status": "sleeping"}]
    with pytest.raises(GithubException):
        call("GET", f"{REPO}/commits/{hub.tip()}/check-runs")
    assert "'sleeping' is not one of" in hub.violations.pop()


def test_it_has_the_habits_of_github(hub, call):
    hub.commit({"b.txt": "b"}, "topic")
    hub.settings.drafts = False
    new = {"title": "Topic", "head": "topic", "base": "main"}
    for extra, message in (({"draft": True}, "Draft pull requests"), ({"body": "x" * 65_537}, "too long")):
        with pytest.raises(GithubException, match=message):
            call("POST", f"{REPO}/pulls", **new, **extra)
    assert call("POST", f"{REPO}/pulls", **new)["head"]["sha"] == hub.tip("topic")
    with pytest.raises(GithubException, match="already exists for acme:topic"):
        call("POST", f"{REPO}/pulls", **new)
    assert [len(call("GET", f"{REPO}/pulls?head={head}")) for head in ("other", "acme:other")] == [1, 0]
    assert "pull_request" in call("GET", f"{REPO}/issues")[0]
    assert call("GET", f"{REPO}/commits/{hub.tip()}/status")["state"] == "pending"
    hub.delete_branch("topic")
    assert hub.pull.state == "closed"


def test_every_setting_can_be_read(hub, call):
    vars(hub.settings).update(
        is_admin=True,
        check_runs=[{"name": "test", "status": "completed", "conclusion": "failure", "check_suite": {"id": 5}}],
        workflow_runs=[{"name": "CI", "status": "queued"}, {"name": "Old", "head_sha": "0" * 40}],
        statuses=[{"context": "lint", "state": "error"}],
        alerts=[{"rule": {"security_severity_level": "high"}}, {"state": "fixed"}],
        rules=[{"type": "deletion", "ruleset_id": 7}],
        rulesets={7: {"current_user_can_bypass": "never"}},
        protection={"required_pull_request_reviews": {"required_approving_review_count": 1}},
    )
    assert call("GET", REPO)["default_branch"] == "main"
    assert call("GET", f"{REPO}/commits/{hub.tip()}/check-runs")["total_count"] == 1
    assert call("GET", f"{REPO}/actions/runs?head_sha={hub.tip()}")["total_count"] == 1
    assert call("GET", f"{REPO}/commits/{hub.tip()}/status")["state"] == "failure"
    assert len(call("GET", f"{REPO}/code-scanning/alerts?state=open")) == 1
    assert call("GET", f"{REPO}/rules/branches/main") == hub.settings.rules
    assert call("GET", f"{REPO}/rulesets/7")["current_user_can_bypass"] == "never"
    assert call("GET", f"{REPO}/branches/main")["protected"]
    assert "required_pull_request_reviews" in call("GET", f"{REPO}/branches/main/protection")
    assert call("GET", f"{REPO}/actions/permissions/workflow")["can_approve_pull_request_reviews"]


def test_issues_can_be_written(hub, call):
    call("POST", f"{REPO}/issues", title="Old", labels=["a"])
    call("PATCH", f"{REPO}/issues/1", title="New", state="closed")
    call("POST", f"{REPO}/issues/1/labels", labels=["b"])
    call("POST", f"{REPO}/issues/1/comments", body="Hello")
    (issue,) = hub.issues
    assert (issue.title, issue.state, issue.labels) == ("New", "closed", ["a", "b"])
    assert [comment["body"] for comment in call("GET", f"{REPO}/issues/1/comments")] == ["Hello"]
