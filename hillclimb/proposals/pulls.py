"""Pull requests. These are all the things that hillclimb does to one: none of them merges or approves."""

from typing import Any

from msgspec import Struct

from hillclimb.errors import AbortError
from hillclimb.services.github import COLLABORATORS, GitHub, GitHubError, same_text
from hillclimb.text.escape import one_line

WITHDRAWN = " (withdrawn)"
SETTING = 'Settings > Actions > General > "Allow GitHub Actions to create and approve pull requests"'


class _Repository(Struct):
    full_name: str = ""
    html_url: str = ""


class _Head(Struct):
    ref: str
    label: str | None = None
    repo: _Repository | None = None


class Pull(Struct):
    number: int
    html_url: str
    state: str
    title: str
    head: _Head
    body: str | None = None
    merged_at: str | None = None

    @property
    def branch(self) -> str:
        # Once the branch is deleted, Gitea keeps its name only in the label.
        return (self.head.label or "").rpartition(":")[2] if self.head.ref.startswith("refs/") else self.head.ref

    @property
    def is_open(self) -> bool:
        return self.state == "open"


class _User(Struct):
    type: str = "User"


class _Comment(Struct):
    body: str | None = None
    author_association: str = "NONE"
    user: _User | None = None


class Pulls:
    def __init__(self, hub: GitHub) -> None:
        self.hub = hub

    def all_open(self) -> dict[str, Pull]:
        """By branch."""
        return {pull.branch: pull for pull in self._list(state="open")}

    def latest(self, branch: str) -> Pull | None:
        """The open pull request from a branch, or else the newest."""
        # The server may ignore `head`, so it is checked again here.
        found = self._list(state="all", head=f"{self.hub.slug.partition('/')[0]}:{branch}")
        return max((p for p in found if p.branch == branch), key=lambda p: (p.is_open, p.number), default=None)

    def link(self, commit: str, path: str) -> str:
        return f"{self.hub.get('', _Repository).html_url}/blob/{commit}/{path}"

    def create(self, branch: str, base: str, title: str, body: str, *, draft: bool) -> Pull:
        try:
            return self.hub.send("POST", "pulls", Pull, head=branch, base=base, title=title, body=body, draft=draft)
        except GitHubError as error:
            if draft and error.status == 422 and "draft" in error.message.lower():  # not on every plan
                return self.create(branch, base, title, body, draft=False)
            if error.status == 403 and "not permitted to create" in error.message:
                raise AbortError(
                    f"The branch {branch} is pushed, but Actions may not open pull requests here. Turn on {SETTING} "
                    "(an organisation may have locked it off). The next pass then opens it."
                ) from None
            # A 502 may come after the work was done, and a 422 may mean that it was done before.
            if (pull := self.latest(branch)) and pull.is_open:
                return pull
            hint = " The token needs `pull-requests: write`." if error.status in (403, 404) else ""
            raise AbortError(f"{error}{hint} The branch is pushed, and the next pass tries again.") from None

    def update(self, pull: Pull, title: str, body: str) -> None:
        if pull.title != title or not same_text(pull.body, body):
            self.hub.send("PATCH", f"pulls/{pull.number}", Pull, title=title, body=body)

    def label(self, pull: Pull, labels: tuple[str, ...]) -> None:
        if labels:
            self.hub.send("POST", f"issues/{pull.number}/labels", list[Any], labels=list(labels))

    def close(self, pull: Pull, comment: str, *, withdrawn: bool) -> None:
        if not any(same_text(earlier.body, comment) for earlier in self._comments(pull)):
            self.hub.send("POST", f"issues/{pull.number}/comments", _Comment, body=comment)
        # The title tells a withdrawal from a refusal, even with the ledger lost.
        title = pull.title.removesuffix(WITHDRAWN) + WITHDRAWN if withdrawn else pull.title
        self.hub.send("PATCH", f"pulls/{pull.number}", Pull, state="closed", title=title)

    def reviewers_words(self, pull: Pull) -> str:
        """What collaborators last wrote on it. Anyone else's comments are dropped here, unread."""
        words = [
            one_line(comment.body or "", 500)
            for comment in self._comments(pull)
            if comment.author_association in COLLABORATORS and comment.user and comment.user.type != "Bot"
        ]
        return "\n".join(words[-3:])

    def _comments(self, pull: Pull) -> list[_Comment]:
        return list(self.hub.each(f"issues/{pull.number}/comments", _Comment))

    def _list(self, **query: str) -> list[Pull]:
        """A fork can use our branch names, so only this repository's own count."""
        pulls = self.hub.each("pulls", Pull, under=None, **query)
        return [pull for pull in pulls if pull.head.repo and pull.head.repo.full_name.lower() == self.hub.slug.lower()]
