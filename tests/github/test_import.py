"""`import github`, against the hub."""

import itertools
from datetime import UTC, datetime, timedelta

import pytest

from hillclimb.services.github import GitHub
from tests.github.hub.state import BOT
from tests.support import CONFIG

LOOP = "loops:\n  triage:\n    traces: traces/*.json\n    ranker: rules.yaml\n"
LABELS = "    bots: [robot]\n    labels: {bug: [Bug, crash], docs: documentation}\n"


@pytest.fixture
def clock():
    """Each call is nine hours after the last."""
    start = datetime(2024, 1, 1, tzinfo=UTC)
    return (f"{start + timedelta(hours=9 * n):%Y-%m-%dT%H:%M:%SZ}" for n in itertools.count()).__next__


@pytest.fixture
def clone(hub, monkeypatch):
    monkeypatch.setattr(GitHub, "page_size", 4)
    hub.settings.page_size = 4
    return hub.start({CONFIG: LOOP + LABELS, "rules.yaml": "rules: []\n"}).clone()


@pytest.fixture
def report(hub, clock):
    def report(*changes, title="It fails", template=(), body=None):
        """An outsider opens an issue. Each change is who made it, then the labels that they left."""
        issue = hub.open_issue(title, body=body, labels=template, author="reporter", at=clock())
        for by, *labels in changes:
            hub.relabel(issue, *labels, by=by, at=clock())
        return issue

    return report


def sorted_as(clone):
    return {int(item["id"]): (item["recorded"], item["human"]) for item in clone.lines("bucket", "--json")}


def test_only_a_persons_label_is_a_verdict(hub, clone, report):
    expected = {
        report().number: ("open", None),
        report(template=["bug"]).number: ("open", None),
        report(("ann", "bug")).number: ("open", "bug"),
        report(("reporter", "crash")).number: ("open", "bug"),
        report(("ann", "stale")).number: ("open", None),
        report((BOT, "bug")).number: ("bug", None),
        report(("robot", "bug")).number: ("bug", None),
        report((BOT, "bug"), ("ann", "documentation")).number: ("bug", "docs"),
        report((BOT, "bug"), ("ann", "bug", "documentation")).number: ("bug", "docs"),
        report((BOT, "bug"), ("ann",), ("ann", "bug")).number: ("bug", "bug"),
        report(("ann", "documentation", "crash")).number: ("open", "bug"),
        report((BOT, "bug", "documentation"), ("ann", "documentation"), template=["bug"]).number: ("docs", "docs"),
    }
    hub.open_pull("main", labels=["bug"])
    summary = clone.json("import", "github")
    assert sorted_as(clone) == expected
    assert (summary["new"], summary["pull_requests"], summary["unmapped"]) == (12, 1, {"stale": 1})
    assert "A pass names the few" in summary["advice"][0]
    assert len(hub.sent("GET issues/*/events")) < 10  # the feed answered for the rest
    clone.commit()
    assert clone.one("ready")["ready"]


def test_a_label_that_the_author_sets_within_a_minute_is_no_verdict_and_the_import_says_so(hub, clone):
    for by, at in (("reporter", "09:00:45"), ("reporter", "09:01:01"), ("ann", "09:00:05")):
        issue = hub.open_issue("It fails", author="reporter", at="2024-01-01T09:00:00Z")
        hub.relabel(issue, "bug", by=by, at=f"2024-01-01T{at}Z")
    said = clone.run("import", "github").stderr
    assert sorted_as(clone) == {1: ("open", None), 2: ("open", "bug"), 3: ("open", "bug")}
    assert "On 1 issue the label does not count as a verdict" in said
    assert "No item is labelled `crash` or `documentation`" in said


def test_a_file_with_only_a_cursor_is_no_run(hub, clone):
    for _ in range(4):
        hub.open_pull("main")
    assert clone.json("import", "github")["files"] == []
    hub.open_issue("It fails")
    clone.write({CONFIG: LOOP + LABELS + "    ready: {runs: 2, overrides: 0}\n"})
    clone.run("import", "github")
    clone.write({CONFIG: clone.read(CONFIG).replace("robot", "other")})  # so that all is read again
    assert "Nothing is new. Commit traces/import-0002" in clone.run("import", "github").stderr
    clone.commit()
    assert "1 run (2 needed)" in clone.run("ready").stdout
    assert clone.json("import", "github")["files"] == []


def test_a_fresh_clone_imports_only_what_changed(hub, clone, report, clock):
    labelled, judged, _ = report((BOT, "bug")), report(("ann", "bug")), report()
    clone.run("import", "github")
    hub.commit({f"traces/{path.name}": path.read_text() for path in clone.root.glob("traces/*")})
    fresh = hub.clone()
    hub.requests.clear()
    assert fresh.json("import", "github")["files"] == []
    assert len(hub.requests) == 1

    hub.relabel(labelled, at=clock())
    hub.relabel(judged, "bug", "stale", by=BOT, at=clock())
    summary = fresh.json("import", "github")
    assert (summary["new"], summary["changed"]) == (0, 2)
    assert sorted_as(fresh) == {1: ("bug", "open"), 2: ("open", "bug"), 3: ("open", None)}
    assert not hub.sent("GET issues/2/events")

    fresh.write({CONFIG: LOOP + "    labels: {defect: bug}\n"})
    fresh.run("import", "github")
    assert sorted_as(fresh)[2] == ("open", "defect")


@pytest.mark.parametrize(
    ("status", "headers", "said"), [(403, {"Retry-After": "1800"}, "lifts in 30 minutes"), (401, {}, "token must")]
)
def test_it_keeps_what_it_read_and_goes_on(hub, clone, report, status, headers, said):
    for _ in range(6):
        report(("ann", "bug"))
    hub.fail("GET issues", status, headers=headers, skip=1)
    assert said in clone.run("import", "github", status=1).stderr
    assert len(sorted_as(clone)) == 4
    assert clone.json("import", "github")["new"] == 2


def test_neither_a_bulk_edit_nor_an_edit_meanwhile_hides_an_issue(hub, clone, report, clock):
    reported, moment = [report() for _ in range(12)], clock()
    for issue in reported[6:]:
        hub.relabel(issue, "stale", at=moment)
    hub.before("GET issues", lambda: hub.relabel(reported[0], "bug", at=clock()), skip=1)
    clone.run("import", "github")
    assert sorted_as(clone) == dict.fromkeys(range(2, 13), ("open", None)) | {1: ("open", "bug")}


def test_a_dry_run_shows_the_redacted_items_and_writes_nothing(clone, report):
    report(title="Old")
    report(body="Mail ann@example.com\r\nwith ghp_" + "a1" * 18)
    before = clone.fingerprint()
    (item,) = clone.json("import", "github", "--dry-run", "--since", "2024-01-01 05:00")["items"]
    assert item["text"] == "Mail [redacted-email]\nwith [redacted-key]"
    assert clone.fingerprint() == before


def test_without_a_mapping_it_says_which_labels_there_are(clone, report):
    report(template=["type: bug", "bug", "no"])
    clone.write({CONFIG: LOOP})
    message = clone.run("import", "github", status=2).stderr
    assert "type: bug (1)" in message
    clone.write({CONFIG: LOOP + message[message.index("    labels:") :]})
    summary = clone.json("import", "github")
    assert (summary["new"], summary["unmapped"]) == (1, {})
