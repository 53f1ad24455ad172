"""The state as GitHub's JSON."""

import zlib

from tests.github.hub.state import FULL_NAME, NAME, OWNER, Pull


class Views:
    def __init__(self, state, url):
        self.state = state
        self.url = url
        self.api = f"{url}/api/v3/repos/{FULL_NAME}"

    def user(self, login):
        kind = "Bot" if login.endswith("[bot]") else "User"
        return {"login": login, "id": _id(login), "type": kind, "url": f"{self.url}/api/v3/users/{login}"}

    def repository(self, owner=OWNER):
        return {
            "id": _id(f"{owner}/{NAME}"),
            "name": NAME,
            "full_name": f"{owner}/{NAME}",
            "owner": self.user(owner),
            "fork": owner != OWNER,
            "private": self.state.settings.is_private,
            "has_issues": True,
            "default_branch": self.state.settings.default_branch,
            "url": f"{self.url}/api/v3/repos/{owner}/{NAME}",
            "html_url": f"{self.url}/{owner}/{NAME}",
            "clone_url": f"{self.url}/{owner}/{NAME}.git",
        }

    def page_of(self, issue):
        return f"{self.url}/{FULL_NAME}/{'pull' if isinstance(issue, Pull) else 'issues'}/{issue.number}"

    def labels(self, issue):
        return [{"id": _id(name), "name": name, "color": "ededed"} for name in issue.labels]

    def issue(self, issue):
        value = self._shared(issue) | {
            "url": f"{self.api}/issues/{issue.number}",
            "comments": len(issue.comments),
            "closed_by": issue.closed_by and self.user(issue.closed_by),
        }
        if isinstance(issue, Pull):
            value["pull_request"] = {"url": f"{self.api}/pulls/{issue.number}", "merged_at": issue.merged_at}
        return value

    def event(self, event):
        return {
            "id": event.id,
            "url": f"{self.api}/issues/events/{event.id}",
            "event": event.kind,
            "actor": self.user(event.actor),
            "label": {"name": event.label, "color": "ededed"},
            "created_at": event.at,
        }

    def listed_pull(self, pull):
        return self._shared(pull) | {
            "url": f"{self.api}/pulls/{pull.number}",
            "issue_url": f"{self.api}/issues/{pull.number}",
            "head": self._end(pull.owner, pull.branch) | {"sha": pull.sha},
            "base": self._end(OWNER, pull.base),
            "draft": pull.draft,
            "merged_at": pull.merged_at,
            "merge_commit_sha": pull.merge_commit or "f" * 40,  # until the merge, it names a test merge
        }

    def pull(self, pull):
        return self.listed_pull(pull) | {"merged": bool(pull.merged_at), "comments": len(pull.comments)}

    def comment(self, issue, index):
        comment, number = issue.comments[index], issue.number * 1000 + index
        return {
            "id": number,
            "url": f"{self.api}/issues/comments/{number}",
            "body": comment.body,
            "user": self.user(comment.author),
            "author_association": comment.association,
            "created_at": comment.at,
            "updated_at": comment.at,
        }

    def review(self, number, review):
        said = {"id": number, "body": review.body, "user": self.user(review.author)}
        return said | {"state": "COMMENTED", "submitted_at": review.at, "author_association": review.association}

    def line_comment(self, number, comment):
        said = {"id": number, "body": comment.body, "user": self.user(comment.author)}
        return said | {"created_at": comment.at, "updated_at": comment.at, "author_association": comment.association}

    def _shared(self, issue):
        return {
            "id": 1000 + issue.number,
            "number": issue.number,
            "html_url": self.page_of(issue),
            "state": issue.state,
            "title": issue.title,
            "body": issue.body,
            "user": self.user(issue.author),
            "author_association": issue.association,
            "labels": self.labels(issue),
            "created_at": issue.created_at,
            "updated_at": issue.updated_at,
            "closed_at": issue.closed_at,
        }

    def _end(self, owner, branch):
        return {"label": f"{owner}:{branch}", "ref": branch, "user": self.user(owner), "repo": self.repository(owner)}


def _id(name):
    return zlib.crc32(name.encode())
