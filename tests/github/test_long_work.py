"""A proof that needs several times a pass's deadline, on runners that keep nothing."""

import json

import pytest

from tests.long_work import Clock, versions, writer, writer_files
from tests.model_server import KEY
from tests.support import CONFIG

pytestmark = pytest.mark.slow


def whole(hub, folder):
    return hub.beat(env=KEY)


def in_steps(hub, folder):
    hub.clone(depth=1).run("pass", "--pr", "--step", "claim", "--dir", folder)
    hub.clone(depth=1).run("pass", "--step", "work", "--dir", folder, env=KEY | {"GITHUB_TOKEN": None})
    return hub.clone(depth=1).one("pass", "--pr", "--step", "publish", "--dir", folder)


@pytest.mark.parametrize("run_pass", [whole, in_steps])
def test_a_proof_of_four_deadlines_ends_in_one_proposal(hub, make, tally, tmp_path, monkeypatch, run_pass):
    clock = Clock(monkeypatch, lambda: len(tally()))
    with writer() as server:
        files = writer_files(server, settings="max_runs: 160\ntimeout: 120")
        unbroken = make(files)
        expected = unbroken.one("pass", env=KEY)
        needed, calls = sorted(versions(tmp_path)), len(server.requests)
        (tmp_path / "tally.versions").unlink()
        clock.minutes = 4 * 35 / len(needed)

        hub.start(files)
        results = []
        while not results or results[-1]["gate"] == "deadline":
            clock.restart()
            results.append(run_pass(hub, tmp_path / f"steps-{len(results)}"))
            assert len(results) < 8
            if len(results) == 1:
                assert "runs finished and kept" in results[0]["reason"]
                hub.commit({"traces/run-2.json": files["traces/run-1.json"], CONFIG: files[CONFIG] + "# A remark.\n"})
        assert len(server.requests) == 2 * calls, "the writer is paid once here too"

    print(
        len(needed),
        [it["spent"] for it in results],
        [len(json.dumps(it)) for it in hub.events("paid")],
        results[0]["reason"],
    )
    assert [it["outcome"] for it in results] == ["held"] * 4 + ["proposed"]
    assert sorted(versions(tmp_path)) == needed
    (look,), (unbroken_look,) = hub.events("look"), unbroken.events("look")
    assert look["results"] | {"commit": ""} == unbroken_look["results"] | {"commit": ""}
    proposal = results[-1]["proposal"]
    assert (proposal["id"], proposal["grade"]) == (expected["proposal"]["id"], expected["proposal"]["grade"])
    assert hub.pull.branch == proposal["branch"]
    receipt = json.loads(hub.read(f"proposals/{proposal['id']}/receipt.json", proposal["branch"]))
    reviewer = hub.clone()
    assert receipt["spent"] == expected["spent"] == reviewer.json("status", "--pr")["spent_this_month"]
    assert reviewer.json("verify", proposal["id"])["ok"]
