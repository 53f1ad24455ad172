"""A pass that dies at any write is finished by the next one."""

import itertools
import json
from datetime import datetime, timedelta
from unittest.mock import ANY

import pytest

from tests.github.changes import EDITED, FIXED
from tests.support import CONFIG, sample_files

pytestmark = pytest.mark.slow


def is_write(request):
    return request.is_write


@pytest.fixture
def wait(monkeypatch):
    """Moves the bot's clock on."""

    class Clock(datetime):
        ahead = timedelta()

        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + cls.ahead

    def move_on(**span):
        Clock.ahead += timedelta(**span)

    monkeypatch.setattr("hillclimb.types.datetime", Clock)
    return move_on


@pytest.fixture
def recover(wait):
    """Runs a pass into a fault, and then a sound one. False if the pass never met the fault."""

    def run(hub, fault):
        result = hub.clone(depth=1).run("pass", "--pr", "--json", status=ANY)
        if not fault.hits:
            return False
        (loop,) = json.loads(result.stdout)["loops"]
        assert result.exit_code == (1 if loop["outcome"] == "aborted" else 0)
        hub.heal()
        if len(hub.events("claim")) > len(hub.events("release")):
            wait(days=1)
        hub.beat()
        return True

    return run


@pytest.fixture
def deaths(new_hub, recover):
    """Yields a server for each write of a pass, after a pass has died at that write and another has run."""

    def each(change=None):
        # A pass that changes a proposal starts as an opening does, with a claim.
        for number in itertools.count(2 if change else 0):
            hub = new_hub().start(sample_files())
            if change:
                hub.beat()
                hub.commit(change)
            # Nothing more gets through, so the server sees what it would after a kill.
            if not recover(hub, hub.fail(is_write, skip=number, times=None)):
                assert number > 3, "a pass makes more writes than this"
                return
            print("Died at", next(request for request in hub.sent(is_write) if request.status == 502), number)
            yield hub

    return each


def assert_is_offered(hub):
    pull = hub.pull
    assert (pull.state, pull.labels) == ("open", ["hillclimb"])
    assert pull.body == hub.read(f"proposals/{pull.branch.rpartition('/')[2]}/record.md", pull.sha)
    assert hub.bare.git("rev-parse", f"{pull.sha}^") == hub.tip()
    assert pull.sha in [event["commit"] for event in hub.events("offer")], "the bot will take its commit for a person's"


def test_an_opening_is_finished(deaths):
    for hub in deaths():
        assert_is_offered(hub)


def test_a_refresh_is_finished(deaths):
    for hub in deaths(EDITED):
        assert_is_offered(hub)


def test_a_withdrawal_is_finished_and_never_becomes_a_refusal(deaths):
    for hub in deaths(FIXED):
        assert (hub.pull.state, len(hub.pull.comments)) == ("closed", 1)
        assert hub.events("withdraw")
        assert hub.events("decline") == hub.bare.branches() == []


@pytest.mark.parametrize("after", [False, True], ids=["refused", "reply-lost"])
@pytest.mark.parametrize("write", ["PUSH hillclimb-ledger", "PUSH hillclimb/*", "POST pulls", "POST issues/*/labels"])
def test_one_failed_write_is_made_good(hub, recover, write, after):
    hub.start(sample_files())
    assert recover(hub, hub.fail(write, after=after))
    assert_is_offered(hub)


def test_a_pull_request_that_was_closed_before_the_ledger_heard_of_it_is_a_refusal(hub, wait):
    hub.start(sample_files())
    hub.before("POST pulls", lambda: hub.fail(is_write, times=None))
    hub.beat(status=1)
    hub.heal()
    hub.close(hub.pull)
    wait(days=1)

    assert hub.beat()["outcome"] == "nothing-found"
    assert (hub.pull.state, len(hub.events("decline"))) == ("closed", 1)


def test_a_claim_that_was_never_released_ends_at_its_deadline(hub, wait):
    files = sample_files()
    hub.start(files | {CONFIG: files[CONFIG] + "lock_minutes: 10\n"})
    hub.fail(is_write, skip=1, times=None)
    hub.clone(depth=1).run("pass", "--pr", status=1)
    hub.heal()

    wait(minutes=9)
    assert "holds the lock" in hub.beat()["reason"]
    wait(minutes=1)
    assert hub.beat()["outcome"] == "proposed"
