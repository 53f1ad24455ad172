"""The documented workflows' own commands, as separate processes in separate clones."""

import os
import subprocess
import sysconfig

import pytest
import yaml

from tests.evals import PROMPT, agent_files
from tests.support import CHECKOUT

pytestmark = pytest.mark.usefixtures("tally")


def job(workflow, name):
    return yaml.safe_load((CHECKOUT / "docs/workflows" / workflow).read_text())["jobs"][name]


def run(job, clone, **env):
    (command,) = (step["run"] for step in job["steps"] if step.get("run", "").startswith("hillclimb"))
    env = os.environ | {"PATH": f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}", **env}
    return subprocess.run(["bash", "-c", command], cwd=clone.root, env=env, capture_output=True, text=True)


@pytest.mark.slow
def test_shards_and_a_merge_decide_as_one_machine_does(hub, tally, tmp_path):
    hub.start(agent_files(settings="max_runs: 160")).commit({"prompt.md": PROMPT + "Always check.\n"}, "idea")
    env = {"BRANCH": "idea", "RUNNER_TEMP": str(tmp_path)}
    shard, decide = job("try-sharded.yml", "shard"), job("try-sharded.yml", "decide")
    *first, last = shard["strategy"]["matrix"]["shard"]
    for share in first:
        assert run(shard, hub.clone(), SHARD=share, GITHUB_TOKEN="", **env).returncode == 0
    merge = ("try", "--ref", "origin/idea", "--results", tmp_path / "shards")
    assert "shards 1, 2, 3 of 4" in hub.clone().one(*merge, status=1)["reason"]
    hub.commit({"prompt.md": "Other.\n"}, "other")
    assert "another change" in hub.clone().one(*merge[:2], "origin/other", *merge[3:], status=1)["reason"]
    assert run(shard, hub.clone(), SHARD=last, GITHUB_TOKEN="", **env).returncode == 0
    assert len(tally()) == 160

    decided = run(decide, hub.clone(), **env)

    assert (decided.returncode, len(tally())) == (0, 160), decided.stderr
    assert [event["spent"]["eval_runs"] for event in hub.events("release")] == [160]
    alone = hub.clone()
    alone.git("update-ref", "-d", "refs/remotes/origin/hillclimb-ledger")
    assert alone.one("try", "--ref", "origin/idea")["reason"] == hub.events("outcome")[0]["reason"]


@pytest.mark.parametrize(("line", "status"), [("Always check.", 0), ("Just rush.", 3)])
def test_a_pull_request_is_checked_from_its_merge_commit(hub, tmp_path, line, status):
    commit = hub.start(agent_files()).commit({"prompt.md": f"{PROMPT}{line}\n", "notes.txt": "also"}, "idea")
    clone, summary = hub.clone(), tmp_path / "summary"
    clone.git("checkout", "-q", "--detach")
    clone.git("merge", "-q", "--no-ff", "--no-edit", commit)
    done = run(job("try.yml", "try"), clone, COMMIT=commit, GITHUB_BASE_REF="main", GITHUB_STEP_SUMMARY=str(summary))
    assert done.returncode == status, done.stderr
    assert "The score went from" in summary.read_text()
