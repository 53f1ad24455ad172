"""The Forge's methods, for one repository on GitHub. They are documented on the protocol."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from hillclimb.services.forge import (
    Alert,
    ApprovalRule,
    BranchRules,
    CiState,
    Comment,
    FileChange,
    GitCredentials,
    Issue,
    LabelChange,
    NewCommit,
    PullRequest,
)
from hillclimb.services.github import ci, commits, history, records, rules
from hillclimb.services.github.address import Address
from hillclimb.services.github.client import as_sent, attempt, connect, each, message_of, unless_missing

if TYPE_CHECKING:
    from github import Github
    from github.Repository import Repository


class GitHub:
    """Each write names its object by number. One from a reply would use its `url`, which on Gitea is a web page."""

    page_size = 100

    def __init__(self, address: Address) -> None:
        self._address, self.name = address, address.slug

    def git_credentials(self) -> GitCredentials:
        return GitCredentials(self._address.host, "x-access-token", self._address.token)

    def check_access(self) -> None:
        with attempt(f"read {self.name}"):
            self._repo.complete()

    def is_public(self) -> bool:
        with attempt(f"read {self.name}"):
            return self._repo.private is False

    def file_url(self, commit: str, path: str) -> str:
        with attempt(f"read {self.name}"):
            return f"{msgspec.convert(self._repo.html_url, str)}/blob/{commit}/{path}"

    def open_requests(self) -> list[PullRequest]:
        return self._requests(state="open")

    def latest_request(self, branch: str) -> PullRequest | None:
        # The server may ignore `head`, so it is checked again here.
        found = self._requests(state="all", head=f"{self.name.partition('/')[0]}:{branch}")
        return max((p for p in found if p.branch == branch), key=lambda p: (p.is_open, p.number), default=None)

    def create_request(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> PullRequest:
        from github import GithubException

        with attempt("open the pull request"):
            try:
                return records.pull_request(self._repo.create_pull(base, branch, title=title, body=body, draft=draft))
            except GithubException as error:
                if draft and error.status == 422 and "draft" in message_of(error).lower():  # not on every plan
                    return self.create_request(branch, base, title, body, draft=False)
                raise

    def update_request(self, number: int, title: str, body: str) -> None:
        with attempt(f"update pull request {number}"):
            self._repo.get_pull(number).edit(title=title, body=body)

    def label_request(self, number: int, labels: Sequence[str]) -> None:
        with attempt(f"label pull request {number}"):
            # `add_to_labels` sends a bare list, which Gitea refuses.
            url = f"{self._repo.get_issue(number).url}/labels"
            self._client.requester.requestJsonAndCheck("POST", url, input={"labels": list(labels)})

    def close_request(self, number: int, title: str) -> None:
        with attempt(f"close pull request {number}"):
            self._repo.get_pull(number).edit(state="closed", title=title)

    def comments(self, number: int) -> list[Comment]:
        with attempt(f"read the comments on pull request {number}"):
            return list(map(records.comment, each(self._repo.get_issue(number).get_comments())))

    def review_comments(self, number: int) -> list[Comment]:
        with attempt(f"read the reviews of pull request {number}"):
            pull = self._repo.get_pull(number)
            reviews = [records.review(it) for it in each(pull.get_reviews()) if it.submitted_at]
            # A line's comment belongs to a review, and Gitea has no such listing.
            with unless_missing():
                reviews += (records.comment(it, "line") for it in each(pull.get_review_comments())) if reviews else ()
            return reviews

    def may_write(self, login: str) -> bool:
        with attempt(f"read what {login} may do"), unless_missing():
            return self._repo.get_collaborator_permission(login) in ("admin", "write", "owner")  # the last on Gitea
        return False

    def add_comment(self, number: int, body: str) -> None:
        with attempt(f"comment on pull request {number}"):
            self._repo.get_issue(number).create_comment(body)

    def create_commit(self, parent: str, parent_tree: str, changes: Sequence[FileChange], message: str) -> NewCommit:
        with attempt("have GitHub sign the commit"):
            return commits.create(self._repo, parent, parent_tree, changes, message)

    def labelled_issues(self, label: str, *, include_closed: bool = False) -> Iterator[Issue]:
        with attempt(f"list the issues labelled {label}"):
            listing = self._repo.get_issues(labels=[label], state="all" if include_closed else "open")
            yield from (issue for issue in map(records.issue, each(listing)) if not issue.is_request)

    def create_issue(self, title: str, body: str, label: str) -> None:
        with attempt(f'open the issue "{title}"'):
            self._repo.create_issue(title, body, labels=[label])

    def update_issue(self, number: int, body: str) -> None:
        with attempt(f"update issue {number}"):
            self._repo.get_issue(number).edit(body=body)

    def newest_issues(self) -> Iterator[Issue]:
        with attempt(f"list the issues of {self.name}"):
            yield from map(records.issue, each(self._repo.get_issues(state="all")))

    def issues_updated_since(self, since: datetime | None) -> Iterator[Issue]:
        with attempt(f"list the issues of {self.name}"):
            yield from history.updated_since(self._repo, since, self.page_size)

    def label_history(self, issue: Issue, labels: Collection[str]) -> list[LabelChange]:
        with attempt(f"read who labelled issue {issue.number}"):
            return self._histories.of(issue, labels)

    def ci_state(self, branch: str, commit: str) -> CiState:
        with attempt("read the state of CI"):
            return ci.state_of(self._repo, branch, commit)

    def open_alerts(self, branch: str) -> Iterator[Alert]:
        with attempt("list the code-scanning alerts"):
            for alert in each(self._repo.get_codescan_alerts(state="open", ref=f"refs/heads/{branch}")):
                yield Alert(alert.rule.security_severity_level)

    def approval_rule(self, branch: str) -> ApprovalRule | None:
        with attempt(f"read the rules on {branch}"):
            return rules.approval(self._repo, branch)

    def branch_rules(self, branch: str) -> BranchRules:
        with attempt(f"read the rules on {branch}"):
            return rules.of_branch(self._repo, branch)

    def can_bypass(self, ruleset: int) -> bool:
        with attempt(f"read ruleset {ruleset}"):
            return self._repo.get_ruleset(ruleset).current_user_can_bypass in ("always", "exempt")

    def workflows_may_open_requests(self) -> bool:
        with attempt("read the settings of Actions"):
            # PyGithub has no method for this route.
            url = f"{self._repo.url}/actions/permissions/workflow"
            _, settings = self._client.requester.requestJsonAndCheck("GET", url)
            return settings.get("can_approve_pull_request_reviews") is True

    def _requests(self, **query: str) -> list[PullRequest]:
        with attempt(f"list the pull requests of {self.name}"):
            return [
                records.pull_request(pull)
                for pull in each(self._repo.get_pulls(**query))
                if pull.head.repo and (as_sent(pull.head.repo).full_name or "").lower() == self.name.lower()
            ]

    @property
    def _repo(self) -> Repository:
        return self._client.get_repo(self.name)  # not kept: once read, it would take its `url` from the reply

    @cached_property
    def _client(self) -> Github:
        return connect(self._address, self.page_size)

    @cached_property
    def _histories(self) -> history.LabelHistories:
        return history.LabelHistories(self._repo, self.page_size)
