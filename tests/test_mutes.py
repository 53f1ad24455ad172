"""`hillclimb findings --mute` and `--unmute`."""

import pytest

from tests.model_server import KEY
from tests.support import CONFIG
from tests.test_agent_pass import edit, example, scripted


@pytest.fixture
def project(make):
    return make(example(with_eval=False))


def mutes(project):
    return {finding["key"]: finding["muted"] for finding in project.one("findings")["findings"]}


def test_a_muted_finding_waits_under_all_until_it_is_unmuted(project):
    first, second = mutes(project)
    assert f"key: {first}" in project.run("findings").stdout
    done = project.json("findings", "--mute", first, "--because", "Ask jo@corp.io")
    assert done["path"].startswith(f".hillclimb/{done['loop']}/mutes/")
    assert "jo@corp.io" not in project.read(done["path"])
    shown = project.run("findings").stdout
    assert (first in shown, second in shown, "1 more with --all (1 muted)." in shown) == (False, True, True)
    everything = project.run("findings", "--all").stdout
    assert ("2. [muted] " in everything, "muted because: Ask " in everything) == (True, True)
    project.run("findings", "--unmute", first)
    assert mutes(project) == {first: None, second: None}


def test_a_pass_proposes_nothing_for_muted_findings_once_they_are_committed(project, monkeypatch):
    for name, value in KEY.items():
        monkeypatch.setenv(name, value)
    with scripted(edit()) as server:
        project.commit({CONFIG: project.read(CONFIG) + server.config()})
        keys = list(mutes(project))
        for key in keys:
            project.run("findings", "--mute", key)
        assert project.one("pass", "--dry-run")["residual"] == 1
        project.commit()
        after = project.one("pass")
        assert (after["outcome"], after["residual"], after["spent"]["model_calls"]) == ("nothing-found", 0, 0)
        project.run("findings", "--unmute", keys[0])
        project.commit()
        assert project.one("pass")["outcome"] == "proposed"


def test_decisions_on_two_branches_merge_and_the_latest_wins(project):
    key, _ = mutes(project)
    project.run("findings", "--mute", key)
    project.commit()
    project.git("branch", "other")
    project.run("findings", "--unmute", key)
    project.commit()
    project.git("checkout", "-q", "other")
    project.run("findings", "--mute", key, "--because", "Known")
    project.commit()
    project.git("merge", "--no-edit", "-")
    assert mutes(project)[key] == "Known"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--mute", "../error-0"], "has no finding with this key"),
        (["--unmute", "error-0"], "has not muted this key"),
        (["--because", "Known"], "--because goes with --mute"),
        (["--mute", "a", "--unmute", "b"], "Give one of"),
    ],
)
def test_wrong_use_writes_nothing(project, arguments, message):
    assert message in project.run("findings", *arguments, status=2).stderr
    assert not project.git("status", "--porcelain")


@pytest.mark.parametrize(("content", "message"), [({"v": 1}, "not a mute file"), ({"v": 2}, "Upgrade hillclimb")])
def test_a_file_that_cannot_be_read_is_named(project, content, message):
    path = project.json("findings", "--mute", next(iter(mutes(project))))["path"]
    project.write({path: content})
    error = project.run("findings", status=2).stderr
    assert (path in error, message in error) == (True, True)
