"""A climb on real labelled data, where that data is beside the checkout."""

import json
import os
import subprocess
import sys
import sysconfig

import pytest

from tests.support import CHECKOUT

SPAM = CHECKOUT.parent / "shared/triage/youtube_spam.jsonl"


@pytest.mark.skipif(not SPAM.exists(), reason="../shared, with the public data sets, is absent")
@pytest.mark.slow
def test_passes_clear_most_spam_and_hold_the_floor():
    command = [sys.executable, "-B", CHECKOUT / "benchmarks/climb.py", SPAM]
    env = os.environ | {"HILLCLIMB": f"{sysconfig.get_path('scripts')}/hillclimb"}
    result = json.loads(subprocess.run(command, env=env, capture_output=True, check=True).stdout)
    assert result["cleared"] >= 0.8
    assert result["holds_floor"]
