"""What a loop has learned outlasts wrong clocks, a new name and a tidied folder."""

import contextlib
import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hillclimb import types
from hillclimb.ranker.items import traces
from hillclimb.ranker.items.versions import Shortener
from tests.support import CONFIG, RANKER, sample_files, ticket_files, tickets


@pytest.fixture
def clock(monkeypatch):
    """Inside the block, this machine's clock is wrong by so much."""

    @contextlib.contextmanager
    def wrong_by(**error):
        class Wrong(datetime):
            @classmethod
            def now(cls, tz=UTC):
                return datetime.now(tz) + timedelta(**error)

        with monkeypatch.context() as patch:
            patch.setattr(types, "datetime", Wrong)
            yield

    return wrong_by


def states(project):
    return [it["state"] for it in project.one("status")["proposals"]]


def renamed(project, extra=""):
    text = sample_files()[CONFIG]
    assert "  gaplog:\n" in text
    project.commit({CONFIG: text.replace("  gaplog:\n", f"  triage:\n{extra}")})


@pytest.mark.parametrize(("offered", "declined"), [(2, 0), (0, -2), (24 * 400, 0)])
def test_a_decline_holds_whichever_clock_is_wrong(gaplog, clock, offered, declined):
    with clock(hours=offered):
        proposal = gaplog.propose()
    with clock(hours=declined):
        gaplog.run("decline", proposal["id"])
    assert states(gaplog) == ["declined"]
    assert gaplog.one("pass")["outcome"] == "nothing-found"


def test_a_decline_reaches_another_clone_with_the_ledger(gaplog, tmp_path):
    ours = gaplog.clone(tmp_path / "ours")
    assert "`git push origin hillclimb-ledger`" in ours.run("decline", ours.propose()["id"]).output
    ours.git("push", "-q", "origin", "hillclimb-ledger")
    assert gaplog.clone(tmp_path / "theirs").one("pass")["outcome"] == "nothing-found"


def test_events_from_before_they_had_an_order_follow_their_commits(gaplog, clock):
    proposal = gaplog.propose()
    gaplog.run("decline", proposal["id"])
    commits = gaplog.git("rev-list", "--reverse", "hillclimb-ledger").split()
    gaplog.git("checkout", "-q", "--orphan", "old")
    gaplog.git("rm", "-rqf", ".")
    for commit in commits:
        files = {}
        for path in gaplog.git("show", "--format=", "--name-only", commit).split():
            event = json.loads(gaplog.git("show", f"{commit}:{path}"))
            event = {key: value for key, value in event.items() if key not in ("order", "seen_declines", "replaces")}
            at = "2099-01-01T00:00:00.000000Z" if event["kind"] == "offer" else event["at"]
            name = f"{at.translate(str.maketrans('', '', '-:.'))}-{event['kind']}-{event['id']}"
            files[f"events/{at[:7]}/{name}.json"] = event | {"at": at}
        gaplog.commit(files)
    gaplog.git("branch", "-f", "hillclimb-ledger")
    gaplog.git("checkout", "-q", "main")
    assert states(gaplog) == ["declined"]


def test_a_pass_dated_next_year_does_not_put_off_the_next(gaplog, clock):
    with clock(days=365):
        gaplog.run("pass")
    assert gaplog.one("pass", "--if-due")["gate"] == "review"
    assert gaplog.one("pass", "--if-due")["gate"] == "not-due"


def test_a_lock_from_a_fast_clock_lasts_only_its_own_length(gaplog, clock, tmp_path):
    with clock(days=365):
        gaplog.run("pass", "--step", "claim", "--dir", tmp_path / "steps")
    assert "That clock is ahead of this one" in gaplog.one("pass")["reason"]
    with clock(minutes=59):
        assert gaplog.one("pass")["gate"] == "lock"
    with clock(minutes=61):
        assert gaplog.one("pass")["outcome"] == "proposed"


def test_a_later_verdict_wins_over_one_from_a_fast_clock(make, clock):
    project = make(ticket_files(tickets(3, {})))
    with clock(days=30):
        project.run("override", "T-0", "spam")
    project.run("override", "T-0", "bug")
    runs, saved = (
        [(it.name, it.read_bytes()) for it in project.root.glob(pattern)]
        for pattern in ("traces/*", ".hillclimb/tickets/verdicts/*")
    )
    items = traces.read(runs, select=None, verdicts=saved, buckets=["open"]).items
    assert [it.human for it in items if it.id == "T-0"] == ["bug"]


def test_a_renamed_loop_is_noticed_and_formerly_carries_its_refusals_and_verdicts(gaplog):
    gaplog.run("decline", gaplog.propose()["id"])
    renamed(gaplog)
    for command in ("status", "pass", "doctor"):
        said = " ".join(gaplog.run(command).output.split())
        assert "1 declined proposal" in said
        assert "add `formerly: gaplog` under `triage`" in said
    renamed(gaplog, "    formerly: gaplog\n")
    result = gaplog.run("pass")
    assert ("nothing-found" in result.output, "formerly" in result.output) == (True, False)
    assert states(gaplog) == ["declined"]


def test_a_waiting_proposal_of_a_renamed_loop_is_named_and_can_be_carried_over(gaplog):
    proposal = gaplog.propose()
    renamed(gaplog)
    assert f"Proposal {proposal['id']} of `gaplog` holds a review slot" in " ".join(gaplog.run("status").output.split())
    renamed(gaplog, "    formerly: gaplog\n")
    assert gaplog.one("pass")["outcome"] in ("held", "proposed")
    (waiting,) = (it for it in gaplog.one("status")["proposals"] if it["state"] == "waiting")
    assert len(gaplog.branches()) == 1
    gaplog.run("revise", waiting["id"], "--drop", "intentional")
    gaplog.commit({RANKER: "# Ours\n" + gaplog.read(RANKER)})
    assert gaplog.one("pass")["proposal"]["id"] == waiting["id"]
    (branch,) = gaplog.branches()
    assert "intentional" not in gaplog.git("show", f"{branch}:{RANKER}")
    assert gaplog.json("verify", branch.rpartition("/")[2], "--rerun")["ok"]
    gaplog.git("merge", "-q", "--no-edit", branch)
    assert gaplog.one("pass")["outcome"] == "nothing-found"


def test_a_loop_that_is_gone_is_not_named_again(gaplog):
    gaplog.run("decline", gaplog.propose()["id"])
    renamed(gaplog)
    gaplog.commit({CONFIG: gaplog.read(CONFIG) + "removed_loops: [gaplog]\n"})
    assert "formerly" not in gaplog.run("status").output


def test_two_loops_cannot_share_a_history(gaplog):
    renamed(gaplog, "    formerly: triage\n")
    assert "`triage` is still the name of a loop" in gaplog.run("status", status=2).output


@pytest.mark.parametrize("is_seen", [True, False], ids=["a pass saw the merge", "none did"])
@pytest.mark.slow
def test_a_tidied_folder_is_no_revert_and_its_keywords_are_still_audited(gaplog, is_seen):
    proposal = gaplog.propose()
    gaplog.merge(proposal)
    gaplog.git("branch", "-D", proposal["branch"])
    if is_seen:
        gaplog.run("pass")
    shutil.rmtree(gaplog.root / "proposals")
    gaplog.commit()
    assert states(gaplog) == ["merged"]
    assert [it["subject"] for it in gaplog.one("status")["standings"] if it["proposal"]] == [
        "fixed in -> no-action",
        "intentional -> no-action",
    ]
    assert "intentional" in gaplog.run("show", proposal["id"]).output
    gaplog.commit({RANKER: sample_files()[RANKER]})
    assert states(gaplog) == ["reverted"]
    assert gaplog.one("pass")["outcome"] == "nothing-found"


def test_doctor_names_a_damaged_receipt_and_goes_on(gaplog):
    gaplog.merge(proposal := gaplog.propose())
    gaplog.commit({(path := f"proposals/{proposal['id']}/receipt.json"): "{"})
    checks = {it["name"]: it for it in gaplog.json("doctor", status=1)["checks"]}
    assert (path in checks["proposals"]["detail"], "workflow" in checks) == (True, True)


def test_a_git_folder_that_cannot_be_written_is_named(gaplog):
    (gaplog.root / ".git/hillclimb").touch()
    assert ".git/hillclimb" in gaplog.run("pass", status=2).output
    assert gaplog.one("status")["proposals"] == []


@pytest.mark.parametrize("name", ["hillclimb", "hillclimb/gaplog"])
def test_a_branch_in_the_way_is_named_before_any_work(gaplog, name):
    gaplog.git("branch", name)
    assert f"git branch -m {name} " in gaplog.run("pass", status=2).output
    gaplog.git("branch", "-m", name, "other")
    assert gaplog.one("pass")["outcome"] == "proposed"


@given(
    steps=st.lists(st.lists(st.tuples(st.integers(0, 60), st.sampled_from(["a", '"}],', "é\n", None])), max_size=30)),
    shape=st.sampled_from(["object", "list", "lines"]),
    indent=st.sampled_from([None, 1]),
)
def test_a_shortened_version_has_every_entry_that_is_new_and_none_that_is_not_there(steps, shape, indent):
    def saved(entries):
        if shape == "lines":
            return "".join(json.dumps({"id": id, "text": text}) + "\n" for id, text in entries.items())
        inner = {str(id): {"id": id, "text": text} for id, text in entries.items()}
        return json.dumps({"run": 1, "all": inner if shape == "object" else list(inner.values())}, indent=indent)

    def read(data):
        rows = map(json.loads, filter(None, data.splitlines())) if shape == "lines" else json.loads(data)["all"]
        return {(it["id"], it["text"]) for it in (rows.values() if isinstance(rows, dict) else rows)}

    shortener, entries, seen = Shortener(), {}, set()
    for step in steps:
        entries = {id: text for id, text in (entries | dict(step)).items() if text is not None}
        kept = read(shortener.shorten(saved(entries).encode()))
        assert set(entries.items()) - seen <= kept <= set(entries.items())
        seen |= kept
