"""A pass in each format of repository that GitPython's own objects cannot read."""

import subprocess

import pytest

from tests.support import Project, sample_files

FORMATS = {"sha256": "--object-format=sha256", "reftable": "--ref-format=reftable"}


@pytest.mark.parametrize("name", FORMATS)
def test_a_proposal_is_made_verified_and_seen_merged(tmp_path, name):
    if subprocess.run(["git", "init", FORMATS[name], tmp_path / "probe"], capture_output=True).returncode:
        pytest.skip(f"this git cannot make a {name} repository; reftable needs 2.45")
    project = Project.create(tmp_path / "project", sample_files(), FORMATS[name])
    project.git("update-index", "--index-version", "4")

    proposal = project.propose()

    assert project.branches() == [proposal["branch"]]
    assert project.json("verify", proposal["id"], "--rerun")["ok"]
    project.merge(proposal)
    assert project.one("pass")["outcome"] == "nothing-found"
    assert [status["state"] for status in project.one("status")["proposals"]] == ["merged"]
