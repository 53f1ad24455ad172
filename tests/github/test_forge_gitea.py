"""Each thing that hillclimb does to a pull request or an issue, on a real forge whose replies differ from GitHub's."""

import pytest

from hillclimb.services.github import Address, GitHub
from tests.github.gitea import eventually
from tests.github.test_gitea import gitea  # noqa: F401


@pytest.mark.slow
def test_requests_comments_and_pages(gitea):  # noqa: F811
    token = gitea.add_user("bot")
    gitea.call(token, "POST", "user/repos", name="widgets", auto_init=True, default_branch="main")
    label = gitea.call(token, "POST", "repos/bot/widgets/labels", name="bug", color="#ededed")
    forge = GitHub(Address(f"{gitea.url}/api/v1", "bot/widgets", "127.0.0.1", token))
    for name in ("one", "two"):
        gitea.call(token, "POST", f"repos/bot/widgets/contents/{name}", content="", new_branch=name)
        eventually(lambda name=name: gitea.call(token, "GET", f"repos/bot/widgets/branches/{name}"))
        forge.create_request(name, "main", "Title", "Body", draft=False)
    assert sorted(pull.branch for pull in forge.open_requests()) == ["one", "two"]

    forge.update_request(1, "Title", "Better")
    forge.label_request(1, ["bug"])
    forge.add_comment(1, "Withdrawn")
    forge.close_request(1, "Closed")

    pull = forge.latest_request("one")
    assert (pull.title, pull.body, pull.is_open, pull.is_merged) == ("Closed", "Better", False, False)
    assert [(comment.body, comment.author.login) for comment in forge.comments(1)] == [("Withdrawn", "bot")]
    assert [it["name"] for it in gitea.call(token, "GET", "repos/bot/widgets/issues/1/labels")] == ["bug"]
    for _ in range(31):  # one more than Gitea's page
        gitea.call(token, "POST", "repos/bot/widgets/issues", title="It fails", labels=[label["id"]])
    forge.update_issue(3, "Badly")
    bodies = {issue.number: issue.body for issue in forge.labelled_issues("bug", include_closed=True)}
    assert bodies == dict.fromkeys(range(4, 34), "") | {3: "Badly"}
