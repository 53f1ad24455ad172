"""From traces to a merged pull request, on a real forge."""

import shutil

import pytest

from tests.github.gitea import eventually, running
from tests.support import Project, sample_files

REPO = "repos/reviewer/widgets"


@pytest.fixture
def gitea(monkeypatch):
    if not (program := shutil.which("gitea")):
        pytest.skip("gitea is not on PATH: run .ci/install-tools, and add .tools/bin to PATH")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with running(program) as server:
        yield server


def test_a_pull_request_is_opened_and_its_squash_merge_is_seen(gitea, make, tmp_path, monkeypatch):
    reviewer, bot = gitea.add_user("reviewer"), gitea.add_user("bot")
    gitea.call(reviewer, "POST", "user/repos", name="widgets", private=True, default_branch="main")
    gitea.call(reviewer, "PUT", f"{REPO}/collaborators/bot", permission="write")
    remote = f"{gitea.url}/reviewer/widgets.git"
    as_reviewer = ("-c", f"http.extraheader=Authorization: token {reviewer}")
    seed = make(sample_files())
    seed.git(*as_reviewer, "push", "-q", remote, "main")
    eventually(lambda: gitea.call(reviewer, "GET", f"{REPO}/branches/main"))
    monkeypatch.setenv("GITHUB_TOKEN", bot)
    monkeypatch.setenv("GITHUB_API_URL", f"{gitea.url}/api/v1")
    monkeypatch.setenv("GITHUB_SERVER_URL", gitea.url)
    monkeypatch.setenv("GITHUB_REPOSITORY", "reviewer/widgets")

    def clone(name):
        seed.git(*as_reviewer, "clone", "-q", "--depth=1", remote, str(tmp_path / name))
        return Project(tmp_path / name)

    first = clone("first")
    proposal = first.propose("pass", "--pr")

    (pull,) = gitea.call(reviewer, "GET", f"{REPO}/pulls?state=all")
    assert (pull["html_url"], pull["head"]["ref"]) == (proposal["url"], proposal["branch"])
    assert first.one("pass", "--pr")["outcome"] == "held"

    merge = {"Do": "squash", "delete_branch_after_merge": True}
    eventually(lambda: gitea.call(reviewer, "POST", f"{REPO}/pulls/{pull['number']}/merge", **merge))
    second = clone("second")

    assert second.read(f"proposals/{proposal['id']}/record.md").strip() in pull["body"]
    assert second.one("pass", "--pr")["outcome"] == "nothing-found"
    assert [(p["id"], p["state"]) for p in second.one("status")["proposals"]] == [(proposal["id"], "merged")]
    assert len(gitea.call(reviewer, "GET", f"{REPO}/pulls?state=all")) == 1
