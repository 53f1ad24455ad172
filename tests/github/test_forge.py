"""The GitHub class: what it cannot do, what it costs, and what it makes of bad replies."""

import ast
import inspect
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import pytest

from hillclimb.services import github
from hillclimb.services.forge import Forge, ForgeError, Issue
from hillclimb.services.github import Address, GitHub
from tests.support import sample_files

THEN = datetime(2024, 1, 1, tzinfo=UTC)
ISSUE = Issue(1, None, "It fails", "", (), None, False, True, False, THEN, THEN)
READS = {
    "open_requests": (),
    "latest_request": ("topic",),
    "comments": (1,),
    "labelled_issues": ("bug",),
    "newest_issues": (),
    "issues_updated_since": (THEN,),
    "label_history": (ISSUE, ["bug"]),
    "open_alerts": ("main",),
    "approval_rule": ("main",),
    "branch_rules": ("main",),
}


@pytest.fixture
def forge(hub):
    return GitHub(Address.of(hub.git_url))


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each sleep, which is skipped."""
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    return slept


def methods(cls):
    return {name for name, _ in inspect.getmembers(cls, inspect.isfunction) if not name.startswith("_")}


def read(forge, method):
    result = getattr(forge, method)(*READS[method])
    return list(result) if isinstance(result, Iterator) else result


def test_nothing_can_merge_or_approve():
    assert methods(GitHub) == methods(Forge)
    assert [name for name in methods(Forge) if re.search("merge|approve|review", name)] == ["review_comments"]
    # PyGithub's objects could, so the source may name none of those methods, and no such route.
    nodes = [
        node for path in Path(github.__file__).parent.glob("*.py") for node in ast.walk(ast.parse(path.read_text()))
    ]
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    reading = {"merged_at", "approval", "review", "get_reviews", "get_review_comments"}
    assert {name for name in names if re.search("merge|approv|review|graphql", name)} == reading
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    assert not [text for text in texts if re.search("/(merge|reviews|graphql|approve)|^PUT$", text)]


def test_a_pass_that_is_not_due_does_not_import_pygithub(hub):
    hub.start(sample_files()).beat()
    command = [sys.executable, "-X", "importtime", "-m", "hillclimb", "pass", "--pr", "--if-due", "--json"]
    done = subprocess.run(command, cwd=hub.clone().root, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "not-due" in done.stdout
    assert "hillclimb.services.github" in imported
    assert "github" not in imported


def test_a_listing_costs_one_request_a_page(hub, forge):
    hub.settings.page_size = 2
    for _ in range(4):
        hub.open_issue("It fails", labels=["bug"])
    assert [issue.number for issue in forge.labelled_issues("bug")] == [4, 3, 2, 1]
    assert list(map(str, hub.requests)) == ["GET issues"] * 2


@pytest.mark.parametrize("body", [b"", b"{}", b"7", b"<html>", b"[1", b"[1]", b"[null]", b'["url"]', b"[[]]"])
def test_a_malformed_listing_is_an_error(hub, forge, body):
    hub.garble("GET *", body, times=None)
    for method in READS:
        with pytest.raises(ForgeError, match=r"^Could not .*(not as documented|no usable answer)"):
            read(forge, method)
    assert forge.ci_state("main", "a" * 40).unread


@pytest.mark.parametrize("method", ["open_requests", "labelled_issues", "issues_updated_since", "open_alerts"])
@pytest.mark.parametrize("entry", [b"{}", b'{"number": "one", "state": 1, "head": 1, "rule": 1}'])
def test_an_entry_without_its_fields_is_an_error(hub, forge, method, entry):
    hub.garble("GET *", b"[%s]" % entry)
    with pytest.raises(ForgeError, match="not as documented"):
        read(forge, method)
    assert len(hub.requests) == 1


def test_a_read_is_tried_three_times_and_a_write_once(hub, forge, waits):
    hub.fail(lambda request: True, 503, "Down for repairs", headers={"Retry-After": 3600}, times=None)
    with pytest.raises(ForgeError, match=r"503 \(Down for repairs\)"):
        forge.open_requests()
    with pytest.raises(ForgeError, match=r"503 \(Down for repairs\)"):
        forge.add_comment(1, "Hello")
    assert [request.method for request in hub.requests] == ["GET", "GET", "GET", "POST"]
    assert sum(waits) < 1


@pytest.mark.parametrize(("status", "message"), [(429, "Slow down"), (403, "You have exceeded a secondary rate limit")])
def test_a_rate_limit_that_names_no_time_is_given_a_minute(hub, forge, waits, status, message):
    hub.fail("POST issues", status, message, times=None)
    with pytest.raises(ForgeError, match=message) as raised:
        forge.create_issue("Title", "Body", "bug")
    assert (waits, raised.value.problem) == ([60, 60], "other")


def test_a_refusal_is_not_repeated(hub, forge):
    hub.fail("GET pulls", 403, "Resource not accessible by integration")
    with pytest.raises(ForgeError, match="not accessible") as raised:
        forge.open_requests()
    assert (len(hub.requests), raised.value.problem) == (1, "access")


def test_a_server_that_is_gone_is_an_error(hub, forge, waits):
    hub.__exit__()
    with pytest.raises(ForgeError, match="no usable answer"):
        forge.check_access()
