"""However many passes run, one after another or all at once, there is one pull request."""

import json
import subprocess
import sys
from collections import Counter

import pytest

from tests.support import sample_files


@pytest.mark.slow
def test_thirty_heartbeats_open_one_pull_request(hub):
    hub.start(sample_files())

    outcomes = [hub.beat()["outcome"] for _ in range(30)]

    assert outcomes == ["proposed"] + ["held"] * 29
    assert (hub.pull.state, hub.pull.comments) == ("open", [])
    assert len(hub.sent("POST pulls")) == len(hub.sent("PUSH hillclimb/*")) == 1
    assert len(hub.events("outcome")) == 30


@pytest.mark.slow
def test_eight_passes_at_once_open_one_pull_request(hub):
    hub.start(sample_files())
    clones = [hub.clone(depth=1) for _ in range(8)]
    command = [sys.executable, "-m", "hillclimb", "pass", "--pr", "--json"]

    passes = [subprocess.Popen(command, cwd=clone.root, stdout=subprocess.PIPE) for clone in clones]
    outputs = [process.communicate()[0] for process in passes]

    assert [process.returncode for process in passes] == [0] * 8, outputs
    assert Counter(json.loads(output)["loops"][0]["outcome"] for output in outputs) == {"proposed": 1, "held": 7}
    assert hub.pull.state == "open"
    assert len(hub.sent("POST pulls")) == len(hub.events("look")) == 1
