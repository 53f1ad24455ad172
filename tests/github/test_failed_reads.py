"""Whichever read of GitHub fails, the checkout is unchanged and the next pass leaves one pull request."""

import itertools
import json
from unittest.mock import ANY

import pytest

from tests.support import sample_files


def is_read(request):
    return not request.is_write


def survives(hub, number):
    """Fails one read, with a status that no client retries. False if a pass makes no such read."""
    project = hub.start(sample_files()).clone(depth=1)
    before = project.fingerprint()
    fault = hub.fail(is_read, 400, "Bad Request", skip=number)
    result = project.run("pass", "--pr", "--json", status=ANY)
    if not fault.hits:
        return False
    print("Failed at", next(request for request in hub.requests if request.status == 400), number)
    (loop,) = json.loads(result.stdout)["loops"]
    assert result.exit_code == (1 if loop["outcome"] == "aborted" else 0)

    assert project.one("pass", "--pr")["outcome"] in ("proposed", "held")
    assert (hub.pull.state, hub.bare.branches()) == ("open", [hub.pull.branch])
    assert hub.pull.sha in [event["commit"] for event in hub.events("offer")]
    assert project.fingerprint() == before
    return True


def test_the_first_read_fails(hub):
    assert survives(hub, 0)


@pytest.mark.slow
def test_each_later_read_fails(new_hub):
    reads = next(number for number in itertools.count(1) if not survives(new_hub(), number))
    assert reads > 5, "a pass makes more reads than this"
