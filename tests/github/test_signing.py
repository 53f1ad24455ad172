"""Proposals to a base that requires signed commits."""

import json

import pytest

from hillclimb.services import signing
from hillclimb.services.git.remote import Remote
from hillclimb.services.git.repo import Repo
from hillclimb.services.github import Address, GitHub
from tests.github.changes import EDITED
from tests.support import sample_files

SIGNATURES = {"type": "required_signatures", "ruleset_id": 1}
CLASSIC = {"required_signatures": {"url": "https://example.test", "enabled": True}}


@pytest.fixture
def strict(hub):
    hub.start(sample_files()).settings.rules.append(SIGNATURES)
    return hub


def is_signed(hub, commit):
    return "\ngpgsig " in hub.bare.git("cat-file", "commit", commit)


def copy_of(hub, clone):
    """What would be offered in place of the clone's HEAD, and the warnings."""
    forge, warnings = GitHub(Address.of(hub.git_url)), []
    remote = Remote(Repo.discover(clone.root), forge.git_credentials())
    return signing.for_branch(forge, remote, clone.git("rev-parse", "HEAD"), "main", warnings.append), warnings


def test_a_proposal_is_signed_logged_first_verified_and_merged(strict):
    hub, logged = strict, []
    hub.before("PUSH hillclimb/*", lambda: logged.extend(event["commit"] for event in hub.events("offer")))
    clone = hub.clone(depth=1)
    before = clone.fingerprint()
    proposal = clone.one("pass", "--pr")["proposal"]
    assert logged == [hub.pull.sha]
    assert hub.bare.git("rev-parse", f"{hub.pull.sha}^@") == hub.tip()
    assert clone.fingerprint() == before
    clone.run("verify", proposal["id"])
    hub.merge(hub.pull, "merge")  # which refuses an unsigned commit
    hub.clone().run("verify", proposal["id"], "--rerun")


def test_the_copy_has_the_same_tree_parent_and_message(strict):
    strict.commit({"gone.md": "Old\n", "run.sh": "true\n"})
    clone = strict.clone()
    (clone.root / "run.sh").chmod(0o755)
    clone.commit({"gone.md": None, "new/é x.bin": b"\xff\x00\r\n", "empty": ""})
    copy, warnings = copy_of(strict, clone)
    assert (is_signed(strict, copy), warnings) == (True, [])
    assert clone.git("show", "-s", "--format=%T %P %B", copy) == clone.git("show", "-s", "--format=%T %P %B", "HEAD")


@pytest.mark.parametrize(
    ("settings", "signs"),
    [
        ({}, False),
        ({"rules": [{"type": "deletion", "ruleset_id": 1}]}, False),
        ({"protection": {}, "is_admin": True}, False),
        ({"protection": CLASSIC, "is_admin": True}, True),
        ({"protection": CLASSIC}, True),  # which this token cannot read
    ],
)
def test_it_signs_only_where_the_rules_may_need_it(hub, settings, signs):
    vars(hub.start({"a": "1"}).settings).update(settings)
    clone = hub.clone()
    clone.commit({"a": "2"})
    copy, _ = copy_of(hub, clone)
    assert (copy != clone.git("rev-parse", "HEAD"), bool(hub.writes())) == (signs, signs)


@pytest.mark.slow
def test_a_plan_without_rules_needs_no_signature(hub):
    hub.start(sample_files()).fail("GET rules/*", 403, "Upgrade to GitHub Pro or make this repository public")
    assert (hub.beat()["outcome"], hub.sent("POST git/*")) == ("proposed", [])


def test_where_a_signature_is_only_a_precaution_a_failure_is_a_warning(hub):
    hub.start({"a": "1"}).settings.protection = {}
    hub.fail("POST git/blobs")
    clone = hub.clone()
    clone.commit({"a": "2"})
    copy, (warning,) = copy_of(hub, clone)
    assert (copy, "The commit is unsigned" in warning) == (clone.git("rev-parse", "HEAD"), True)


@pytest.mark.slow
def test_a_persons_token_is_told_how_to_sign(strict):
    strict.settings.is_bot = False
    assert "git commit --amend" in strict.clone().run("pass", "--pr").stderr
    assert not is_signed(strict, strict.pull.sha)


@pytest.mark.slow
def test_a_signed_commit_of_something_else_is_not_offered(strict):
    other = strict.commit({"other": "x"}, "other")
    strict.garble("POST git/commits", json.dumps({"sha": other, "verification": {"verified": True}}).encode())
    assert "is not the change that was proved" in strict.beat(status=1)["reason"]
    assert (strict.pulls, strict.events("offer")) == ([], [])


@pytest.mark.slow
@pytest.mark.parametrize("step", ["GET rules/*", "POST git/commits", "PUSH hillclimb/*", "POST pulls"])
def test_the_next_pass_finishes_what_a_failure_left(strict, step):
    strict.fail(step, 400, "Bad Request", after=step != "POST pulls")
    assert strict.beat(status=1)["outcome"] == "aborted"
    assert strict.beat()["outcome"] == "proposed"
    assert is_signed(strict, strict.pull.sha)


@pytest.mark.slow
def test_an_update_is_signed_and_loses_to_a_persons_push(strict):
    hub = strict
    hub.beat()
    first = hub.pull.sha
    hub.commit(EDITED)
    assert hub.beat()["outcome"] == "proposed"
    assert (hub.pull.sha != first, is_signed(hub, hub.pull.sha)) == (True, True)

    hub.commit({name: text.replace("segfault", "coredump") for name, text in EDITED.items()})
    theirs = []
    hub.before("POST git/commits", lambda: theirs.append(hub.commit({"note.md": "Mine"}, hub.pull.branch)))
    assert "Someone else moved the branch" in hub.beat(status=1)["reason"]
    assert [hub.tip(hub.pull.branch)] == theirs
