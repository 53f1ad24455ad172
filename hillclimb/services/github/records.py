"""Turn PyGithub's objects into the Forge's records. Each object must be `as_sent`, so that no field costs a request."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

import msgspec

from hillclimb.services.forge import Account, Comment, Issue, LabelChange, PullRequest
from hillclimb.services.github.client import as_sent

if TYPE_CHECKING:
    from github.Issue import Issue as GitHubIssue
    from github.IssueComment import IssueComment
    from github.IssueEvent import IssueEvent
    from github.NamedUser import NamedUser
    from github.Organization import Organization
    from github.PullRequest import PullRequest as GitHubPull
    from github.PullRequestComment import PullRequestComment
    from github.PullRequestReview import PullRequestReview

R = TypeVar("R", bound=msgspec.Struct)
_COLLABORATORS = ("OWNER", "MEMBER", "COLLABORATOR")


def pull_request(pull: GitHubPull) -> PullRequest:
    head = pull.head
    record = PullRequest(
        number=pull.number,
        url=pull.html_url,
        # Once the branch is deleted, Gitea keeps its name only in the label.
        branch=(head.label or "").rpartition(":")[2] if head.ref.startswith("refs/") else head.ref,
        title=pull.title,
        body=pull.body or "",
        is_open=_is_open(pull.state),
        is_merged=pull.merged_at is not None,  # `merged` is not in a listing
    )
    return _checked(record)


def comment(it: IssueComment | PullRequestComment, kind: str = "comment") -> Comment:
    return _checked(Comment(f"{kind}-{it.id}", it.body or "", _account(it.user), it.created_at))


def review(it: PullRequestReview) -> Comment:
    return _checked(Comment(f"review-{it.id}", it.body or "", _account(it.user), it.submitted_at))


def issue(it: GitHubIssue) -> Issue:
    # A label may be a bare name, which `it.labels` refuses.
    names = (label if isinstance(label, str) else label.get("name") for label in it.raw_data.get("labels", ()))
    record = Issue(
        number=it.number,
        url=it.html_url,
        title=it.title,
        body=it.body or "",
        labels=tuple(sorted(filter(None, names))),
        author=_account(it.user),
        is_by_collaborator=it.author_association in _COLLABORATORS,
        is_open=_is_open(it.state),
        is_request=it.pull_request is not None,
        created_at=it.created_at,
        updated_at=it.updated_at,
    )
    return _checked(record)


def label_change(event: IssueEvent) -> LabelChange | None:
    """None for any other kind of event."""
    if event.event not in ("labeled", "unlabeled"):
        return None
    name = (event.label and as_sent(event.label).name) or ""
    return _checked(LabelChange(name, event.event == "labeled", _account(event.actor), event.created_at))


def _account(user: NamedUser | Organization | None) -> Account | None:
    if user is None:
        return None
    user = as_sent(user)
    return Account(user.login, user.login.endswith("[bot]") or user.type == "Bot")


def _is_open(state: str) -> bool:
    return msgspec.convert(state, str) == "open"  # a missing state must not pass for closed


def _checked(record: R) -> R:
    """PyGithub gives None for a missing field, whatever its annotation says."""
    return msgspec.convert(msgspec.structs.asdict(record), type(record))
