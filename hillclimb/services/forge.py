"""What hillclimb needs from the site that hosts a repository. Nothing here merges or approves, and nothing may."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Literal, Protocol

from msgspec import Struct

from hillclimb.errors import AbortError

# `access`: the token may not do this. `setting`: the repository lets no workflow do it.
ForgeProblem = Literal["access", "setting", "other"]


class ForgeError(AbortError):
    def __init__(self, action: str, reason: str, problem: ForgeProblem = "other") -> None:
        super().__init__(f"Could not {action}: {reason}.")
        self.reason, self.problem = reason, problem


class GitCredentials(Struct, frozen=True):
    host: str  # the one host that may be sent them
    user: str
    password: str


class Account(Struct, frozen=True):
    login: str
    is_bot: bool


class PullRequest(Struct, frozen=True):
    number: int
    url: str
    branch: str
    title: str
    body: str
    is_open: bool
    is_merged: bool


class Comment(Struct, frozen=True):
    """On a pull request: in its conversation, as a review, or on a line."""

    id: str
    body: str
    author: Account | None
    at: datetime


class Issue(Struct, frozen=True):
    number: int
    url: str | None
    title: str
    body: str
    labels: tuple[str, ...]  # sorted
    author: Account | None
    is_by_collaborator: bool
    is_open: bool
    is_request: bool  # a pull request, listed among the issues
    created_at: datetime
    updated_at: datetime


class LabelChange(Struct, frozen=True):
    label: str
    is_added: bool  # or else removed
    actor: Account | None
    at: datetime


class CiCheck(Struct, frozen=True):
    """A workflow, one of its jobs, or another service's verdict."""

    name: str  # a rerun has the same one
    state: Literal["failed", "running", "done"]
    workflow: str = ""  # the file that defines it, if known
    job: str = ""
    is_this_workflow: bool = False  # the one that hillclimb is running in


class CiState(Struct, frozen=True):
    checks: tuple[CiCheck, ...]  # a rerun comes after what it replaces
    unread: str | None  # why some may be missing


class Alert(Struct, frozen=True):
    severity: str | None  # low, medium, high or critical; None if it is not about security


class ApprovalRule(Struct, frozen=True):
    """A rule that nothing is merged without an approval."""

    name: str  # as it reads in a sentence
    exempts: Literal["this token", "an app", "administrators"] | None  # the workflow's token is no administrator


class Pattern(Struct, frozen=True):
    """What a rule asks of a name, an address or a message."""

    operator: str  # starts_with, ends_with, contains or regex
    pattern: str
    negate: bool = False


class BranchRule(Struct, frozen=True):
    kind: str  # a ruleset's name for it, such as `required_signatures`
    ruleset: int | None = None  # None for classic branch protection
    pattern: Pattern | None = None


class BranchRules(Struct, frozen=True):
    rules: tuple[BranchRule, ...]
    has_hidden: bool  # classic protection, which only an administrator can read

    def has(self, kind: str) -> bool:
        return any(rule.kind == kind for rule in self.rules)


class FileChange(Struct, frozen=True):
    path: str
    mode: str
    content: bytes | None  # None deletes the file


class NewCommit(Struct, frozen=True):
    id: str
    is_signed: bool


class Forge(Protocol):
    """One repository. A method that fails raises ForgeError, and so may an iterator while it is read."""

    name: str
    page_size: int  # how many entries of a listing one request brings

    def git_credentials(self) -> GitCredentials: ...

    def check_access(self) -> None: ...

    def is_public(self) -> bool: ...

    def file_url(self, commit: str, path: str) -> str: ...

    # Pull requests. A fork can use our branch names, so only those from this repository's own branches count.

    def open_requests(self) -> list[PullRequest]: ...

    def latest_request(self, branch: str) -> PullRequest | None:
        """The open one from this branch, or else the newest."""

    def create_request(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> PullRequest:
        """A draft only where drafts are offered. It may exist even after an error."""

    def update_request(self, number: int, title: str, body: str) -> None: ...

    def label_request(self, number: int, labels: Sequence[str]) -> None: ...

    def close_request(self, number: int, title: str) -> None: ...

    def comments(self, number: int) -> list[Comment]:
        """Oldest first."""

    def review_comments(self, number: int) -> list[Comment]:
        """The texts of its submitted reviews, and the comments on its lines."""

    def may_write(self, login: str) -> bool:
        """Whether that account can push to the repository."""

    def add_comment(self, number: int, body: str) -> None: ...

    def create_commit(self, parent: str, parent_tree: str, changes: Sequence[FileChange], message: str) -> NewCommit:
        """A commit that is on no branch. The forge signs it if the token is a bot's."""

    # Issues

    def labelled_issues(self, label: str, *, include_closed: bool = False) -> Iterator[Issue]:
        """Newest first, without pull requests."""

    def create_issue(self, title: str, body: str, label: str) -> None: ...

    def update_issue(self, number: int, body: str) -> None: ...

    def newest_issues(self) -> Iterator[Issue]:
        """Open or closed, with pull requests."""

    def issues_updated_since(self, since: datetime | None) -> Iterator[Issue]:
        """Open or closed, with pull requests, least recently updated first."""

    def label_history(self, issue: Issue, labels: Collection[str]) -> list[LabelChange]:
        """Oldest first. `labels` are those that the history must account for."""

    # The state of a branch, and its rules

    def ci_state(self, branch: str, commit: str) -> CiState:
        """Without the runs that do not test the commit, and those that wait for a person."""

    def open_alerts(self, branch: str) -> Iterator[Alert]: ...

    def approval_rule(self, branch: str) -> ApprovalRule | None: ...

    def branch_rules(self, branch: str) -> BranchRules:
        """The branch need not exist."""

    def can_bypass(self, ruleset: int) -> bool:
        """Whether this token may push in spite of it."""

    def workflows_may_open_requests(self) -> bool: ...


def same_text(stored: str, text: str) -> bool:
    """Whether the forge already holds this body. One that was saved on the web comes back with CRLF."""
    return stored.replace("\r\n", "\n").strip() == text.strip()
