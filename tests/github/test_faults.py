"""GitHub refuses, fails or loses a reply; the next pass finishes the job."""

import json
import time
from unittest.mock import ANY

import pytest

from tests.github.hub import Hub
from tests.support import sample_files

pytestmark = pytest.mark.slow

ALREADY_EXISTS = [{"resource": "PullRequest", "code": "custom", "message": "A pull request already exists for acme:x."}]


@pytest.fixture
def hub(hub):
    return hub.start(sample_files())


def test_the_repository_setting_is_named_and_the_next_pass_opens_the_pull_request(hub):
    hub.settings.actions_may_open_pulls = False
    for _ in range(2):
        result = hub.beat(status=1)
        assert result["outcome"] == "aborted"
        assert "Allow GitHub Actions to create and approve pull requests" in result["reason"]
    (branch,) = hub.bare.branches()

    hub.settings.actions_may_open_pulls = True
    result = hub.beat()

    assert (result["outcome"], result["proposal"]["url"]) == ("proposed", hub.page_of(hub.pull))
    assert hub.pull.branch == branch
    assert len(hub.events("look")) == 1


@pytest.mark.parametrize("token", ["wrong", Hub.read_only_token])
def test_a_token_that_cannot_write_stops_the_pass_with_a_reason(hub, token):
    result = hub.clone().run("pass", "--pr", env={"GITHUB_TOKEN": token}, status=1)
    assert "token" in result.output.lower()
    assert hub.pulls == hub.bare.branches() == []


def test_a_validation_error_is_reported_in_the_words_of_github(hub):
    errors = [{"resource": "PullRequest", "code": "custom", "message": "No commits between main and the branch"}]
    hub.fail("POST pulls", 422, "Validation Failed", errors=errors)
    result = hub.beat(status=1)
    assert result["outcome"] == "aborted"
    assert "No commits between" in result["reason"]


@pytest.mark.parametrize(("status", "errors"), [(502, None), (422, ALREADY_EXISTS)])
def test_a_pull_request_made_in_spite_of_an_error_is_found(hub, status, errors):
    hub.fail("POST pulls", status, errors=errors, after=True)
    result = hub.beat()
    assert (result["outcome"], result["proposal"]["url"]) == ("proposed", hub.page_of(hub.pull))
    assert hub.pull.labels == ["hillclimb"]
    assert len(hub.sent("POST pulls")) == 1


@pytest.mark.parametrize("skip", [0, 2], ids=["from-the-start", "part-way"])
def test_an_unreachable_remote_publishes_nothing(hub, skip):
    hub.fail("FETCH", 503, skip=skip, times=None)
    result = hub.clone(depth=1).run("pass", "--pr", "--json", status=ANY)
    (loop,) = json.loads(result.stdout)["loops"]
    assert (loop["outcome"], result.exit_code) in [("held", 0), ("aborted", 1)]
    assert hub.writes() == []


def test_a_read_that_fails_once_is_repeated(hub):
    outage = hub.fail("GET pulls", 502)
    assert (hub.beat()["outcome"], outage.hits) == ("proposed", 1)


def test_an_unreadable_listing_is_not_taken_for_an_empty_one(hub):
    hub.beat()
    hub.close(hub.pull)
    hub.requests.clear()
    hub.fail("GET pulls", 404, "Not Found", times=None)
    assert hub.beat(status=1)["outcome"] == "aborted"
    assert set(hub.writes()) <= {"PUSH hillclimb-ledger"}


@pytest.mark.parametrize(("route", "status"), [("GET pulls", 429), ("POST pulls", 403)])
def test_a_short_rate_limit_is_waited_out(hub, route, status):
    hub.fail(route, status, "You have exceeded a secondary rate limit.", headers={"Retry-After": 1})
    assert hub.beat()["outcome"] == "proposed"
    refused, repeated, *_ = hub.sent(route)
    assert repeated.at - refused.at >= 1


@pytest.mark.parametrize("kind", ["primary", "secondary"])
def test_a_long_rate_limit_aborts_at_once(hub, kind):
    if kind == "primary":
        headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 120 * 60}
        limit = hub.fail("GET pulls", 403, "API rate limit exceeded for installation.", headers=headers, times=None)
    else:
        limit = hub.fail("GET pulls", 429, "Too many requests", headers={"Retry-After": 3600}, times=None)

    result = hub.beat(status=1)

    assert (result["outcome"], limit.hits) == ("aborted", 1)
    assert "rate limit" in result["reason"].lower()
