"""The routes of GitHub's REST API that the bot may use, with the habits that have caught other bots out."""

import re
from urllib.parse import urlencode

from tests.github.hub import objects
from tests.github.hub.messages import Reply
from tests.github.hub.state import BOT, OWNER, Comment, Issue, Pull

BODY_LIMIT, TITLE_LIMIT = 65_536, 256
NOT_ACCESSIBLE = "Resource not accessible by integration"
_ROUTES = []


class RefusedError(Exception):
    def __init__(self, status, message, errors=None):
        self.reply = Reply.error(status, message, errors=errors)


def route(pattern, operation, status=200):
    def register(handler):
        _ROUTES.append((re.compile(pattern), operation, status, handler))
        return handler

    return register


class Api:
    """Answers one request."""

    def __init__(self, state, views, request):
        self.state, self.settings, self.views = state, state.settings, views
        self.request, self.query, self.sent = request, request.query, request.json
        self.headers = {}

    def reply(self):
        """None if there is no such route."""
        for pattern, operation, status, handler in _ROUTES:
            if found := pattern.fullmatch(str(self.request)):
                try:
                    return Reply.json(status, operation, handler(self, *found.groups()), self.headers)
                except RefusedError as refusal:
                    return refusal.reply
        return None

    @route("GET", "repos/get")
    def repository(self):
        return self.views.repository()

    @route("GET pulls", "pulls/list")
    def list_pulls(self):
        pulls = self._listing(self.state.pulls)
        if ":" in self.query.get("head", ""):  # without an owner, the filter is silently ignored
            pulls = [pull for pull in pulls if f"{pull.owner}:{pull.branch}" == self.query["head"]]
        pulls = [pull for pull in pulls if self.query.get("base", pull.base) == pull.base]
        return [self.views.listed_pull(pull) for pull in self._page(pulls)]

    @route("POST pulls", "pulls/create", 201)
    def create_pull(self):
        if not self.settings.actions_may_open_pulls:
            raise RefusedError(403, "GitHub Actions is not permitted to create or approve pull requests.")
        branch, base, draft = self.sent["head"].removeprefix(f"{OWNER}:"), self.sent["base"], self.sent.get("draft")
        tips = self.state.tips()
        for name, value in (("base", base), ("head", branch)):
            if value not in tips:
                raise RefusedError(422, "Validation Failed", [{"field": name, "code": "invalid"}])
        self._refuse_duplicate(branch, base)
        if draft and not self.settings.drafts:
            raise _invalid("Draft pull requests are not supported in this repository.")
        pull = self.state.add(Pull, **self._text(), branch=branch, base=base, sha="", draft=bool(draft))
        self.state.set_head(pull, tips[branch])
        return self.views.pull(pull)

    @route(r"PATCH pulls/(\d+)", "pulls/update")
    def update_pull(self, number):
        return self.views.pull(self._update(self._numbered(number, Pull)))

    @route("GET issues", "issues/list-for-repo")
    def list_issues(self):
        labels = set(filter(None, self.query.get("labels", "").lower().split(",")))
        issues = [
            issue
            for issue in self._listing(self.state.numbered)  # pull requests too
            if labels <= set(map(str.lower, issue.labels)) and self.query.get("creator", issue.author) == issue.author
        ]
        issues = [issue for issue in issues if issue.updated_at > self.query.get("since", "")]
        if self.query.get("sort") == "updated":
            issues.sort(key=lambda issue: issue.updated_at, reverse=self.query.get("direction") != "asc")
        return [self.views.issue(issue) for issue in self._page(issues)]

    @route(r"GET issues/(\d+)/events", "issues/list-events")
    def list_events(self, number):
        issue = self._numbered(number)
        return [self.views.event(event) for event in self._page([e for e in self.state.events if e.issue is issue])]

    @route("GET issues/events", "issues/list-events-for-repo")
    def list_all_events(self):
        events = sorted(self.state.events, key=lambda event: (event.at, event.id), reverse=True)
        return [self.views.event(event) | {"issue": self.views.issue(event.issue)} for event in self._page(events)]

    @route("POST issues", "issues/create", 201)
    def create_issue(self):
        return self.views.issue(self.state.add(Issue, **self._text(), labels=self.sent.get("labels", [])))

    @route(r"PATCH issues/(\d+)", "issues/update")
    def update_issue(self, number):
        issue = self._update(self._numbered(number))
        self.state.relabel(issue, self.sent.get("labels", issue.labels), BOT)
        return self.views.issue(issue)

    @route(r"GET issues/(\d+)/comments", "issues/list-comments")
    def list_comments(self, number):
        issue = self._numbered(number)
        return [self.views.comment(issue, index) for index in self._page(range(len(issue.comments)))]

    @route(r"GET pulls/(\d+)/reviews", "pulls/list-reviews")
    def list_reviews(self, number):
        return [self.views.review(*it) for it in self._page(list(enumerate(self._numbered(number, Pull).reviews, 1)))]

    @route(r"GET pulls/(\d+)/comments", "pulls/list-review-comments")
    def list_line_comments(self, number):
        comments = list(enumerate(self._numbered(number, Pull).line_comments, 1))
        return [self.views.line_comment(*it) for it in self._page(comments)]

    @route("GET collaborators/([^/]+)/permission", "repos/get-collaborator-permission-level")
    def permission(self, login):
        if (level := self.settings.permissions.get(login, "read")) is None:
            raise RefusedError(404, f"{login} is not a user")
        return {"permission": level, "role_name": level, "user": None}

    @route(r"POST issues/(\d+)/comments", "issues/create-comment", 201)
    def create_comment(self, number):
        issue = self._numbered(number)
        issue.comments.append(Comment(self._text()["body"], BOT, "NONE"))
        return self.views.comment(issue, len(issue.comments) - 1)

    @route(r"POST issues/(\d+)/labels", "issues/add-labels")
    def add_labels(self, number):
        issue = self._numbered(number)
        added = self.sent["labels"] if isinstance(self.sent, dict) else self.sent
        self.state.relabel(issue, list(dict.fromkeys([*issue.labels, *added])), BOT)
        return self.views.labels(issue)

    @route("POST git/blobs", "git/create-blob", 201)
    def create_blob(self):
        return self._object("blobs", objects.blob(self.state.bare, self.sent))

    @route("POST git/trees", "git/create-tree", 201)
    def create_tree(self):
        return self._object("trees", objects.tree(self.state.bare, self.sent))

    @route("POST git/commits", "git/create-commit", 201)
    def create_commit(self):
        is_signed = self.settings.is_bot and not self.sent.keys() & {"author", "committer", "signature"}
        sha = objects.commit(self.state.bare, self.sent, is_signed=is_signed)
        if is_signed:
            self.state.signed.add(sha)
        verification = {"verified": is_signed, "reason": "valid" if is_signed else "unsigned"}
        return self._object("commits", sha) | {"message": self.sent["message"], "verification": verification}

    def _object(self, kind, sha):
        return {"sha": sha, "url": f"{self.views.api}/git/{kind}/{sha}"}

    @route("GET commits/(.+)/check-runs", "checks/list-for-ref")
    def check_runs(self, sha):
        return self._runs("check_runs", self.settings.check_runs, sha)

    @route("GET actions/runs", "actions/list-workflow-runs-for-repo")
    def workflow_runs(self):
        return self._runs("workflow_runs", self.settings.workflow_runs, self.query["head_sha"])

    @route("GET commits/(.+)/status", "repos/get-combined-status-for-ref")
    def combined_status(self, sha):
        statuses = self.settings.statuses
        states = {status["state"] for status in statuses}
        # With no statuses at all it is "pending", for ever.
        state = "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
        return {"sha": sha, "state": state, "total_count": len(statuses), "statuses": self._page(statuses)}

    @route("GET code-scanning/alerts", "code-scanning/list-alerts-for-repo")
    def alerts(self):
        if self.settings.alerts is None:
            raise RefusedError(404, "no analysis found")
        alerts = [{"number": n, "state": "open", "rule": {}} | alert for n, alert in enumerate(self.settings.alerts, 1)]
        alerts = [alert for alert in alerts if self.query.get("state", alert["state"]) == alert["state"]]
        if severity := self.query.get("severity"):
            levels = ("severity", "security_severity_level")
            alerts = [alert for alert in alerts if severity in map(alert["rule"].get, levels)]
        return self._page(alerts)

    @route("GET rules/branches/(.+)", "repos/get-branch-rules")
    def rules(self, branch):
        return self._page(self.settings.rules_on(branch))

    @route(r"GET rulesets/(\d+)", "repos/get-repo-ruleset")
    def ruleset(self, number):
        if int(number) not in self.settings.rulesets:
            raise RefusedError(404, "Not Found")
        return {"id": int(number), "enforcement": "active"} | self.settings.rulesets[int(number)]

    @route("GET branches/(.+)/protection", "repos/get-branch-protection")
    def protection(self, branch):
        self._require_admin()
        if self.settings.protection is None or branch != self.settings.default_branch:
            raise RefusedError(404, "Branch not protected")
        return self.settings.protection

    @route("GET branches/(.+)", "repos/get-branch")
    def branch(self, name):
        if not (tip := self.state.tips().get(name)):
            raise RefusedError(404, "Branch not found")
        is_default = name == self.settings.default_branch
        classic = is_default and self.settings.protection is not None
        return {
            "name": name,
            "commit": {"sha": tip},
            "protected": classic or (is_default and bool(self.settings.rules)),
            "protection": {"enabled": classic},
            "protection_url": f"{self.views.api}/branches/{name}/protection",
        }

    @route("GET actions/permissions/workflow", "actions/get-github-actions-default-workflow-permissions-repository")
    def workflow_permissions(self):
        self._require_admin()
        return {"can_approve_pull_request_reviews": self.settings.actions_may_open_pulls}

    def _require_admin(self):
        if not self.settings.is_admin:
            raise RefusedError(403, NOT_ACCESSIBLE)

    def _numbered(self, number, kind=Issue):
        for issue in self.state.numbered:
            if issue.number == int(number) and isinstance(issue, kind):
                return issue
        raise RefusedError(404, "Not Found")

    def _text(self):
        for name, limit in (("title", TITLE_LIMIT), ("body", BODY_LIMIT)):
            if len(self.sent.get(name) or "") > limit:
                raise _invalid(f"{name} is too long (maximum is {limit} characters)")
        return {name: self.sent[name] for name in ("title", "body") if name in self.sent}

    def _update(self, issue):
        text, state = self._text(), self.sent.get("state", issue.state)
        if (issue.state, state) == ("open", "closed"):
            issue.close(by=BOT)
        elif (issue.state, state) == ("closed", "open"):
            if isinstance(issue, Pull):
                self._refuse_duplicate(issue.branch, issue.base)
                if issue.merged_at or self.state.tips().get(issue.branch) != issue.sha:
                    raise _invalid(f"state cannot be changed. The {issue.branch} branch was force-pushed or recreated.")
            issue.reopen()
        vars(issue).update(text)
        return issue

    def _refuse_duplicate(self, branch, base):
        if any((p.owner, p.branch, p.base, p.state) == (OWNER, branch, base, "open") for p in self.state.pulls):
            raise _invalid(f"A pull request already exists for {OWNER}:{branch}.")

    def _listing(self, issues):
        """By default the open ones, newest first."""
        chosen = [issue for issue in issues if self.query.get("state", "open") in ("all", issue.state)]
        return chosen if self.query.get("direction") == "asc" else chosen[::-1]

    def _runs(self, key, runs, sha):
        runs = [{"id": number, "head_sha": sha} | run for number, run in enumerate(runs, 1)]
        runs = [run for run in runs if run["head_sha"] == sha]
        return {"total_count": len(runs), key: self._page(runs)}

    def _page(self, items):
        size = min(int(self.query.get("per_page", 30)), self.settings.page_size)
        page, last = int(self.query.get("page", 1)), -(-len(items) // size)
        if page < last:
            self.headers["Link"] = ", ".join(
                f'<{self.views.api}/{self.request.path}?{urlencode(self.query | {"page": number})}>; rel="{relation}"'
                for relation, number in (("next", page + 1), ("last", last))
            )
        return list(items[(page - 1) * size : page * size])


def _invalid(message):
    return RefusedError(422, "Validation Failed", [{"code": "custom", "message": message}])
