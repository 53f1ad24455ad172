import os

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import Project, sample_files  # noqa: E402


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path_factory):
    """No git user, no token, and nothing of the machine that runs the tests."""
    for name in list(os.environ):
        if name.startswith(("GIT_", "GITHUB_", "GH_", "ANTHROPIC_", "HILLCLIMB_", "CLAUDE_", "CODEX_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def make(tmp_path):
    return lambda files=None, *options: Project.create(tmp_path / "my répo", files, *options)


@pytest.fixture
def gaplog(make):
    return make(sample_files())


@pytest.fixture
def tally(tmp_path, monkeypatch):
    """The runs that the made-up eval has itself counted."""
    file = tmp_path / "tally"
    file.touch()
    monkeypatch.setenv("TALLY", str(file))
    return lambda: file.read_text().splitlines()
