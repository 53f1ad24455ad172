"""What GitHub holds about one repository."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from tests.support import Project

OWNER, NAME = "acme", "widgets"
FULL_NAME = f"{OWNER}/{NAME}"
BOT = "github-actions[bot]"


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass
class Comment:
    body: str
    author: str
    association: str
    at: str = field(default_factory=now)


@dataclass
class Event:
    id: int
    issue: "Issue" = field(repr=False, compare=False)
    kind: str  # `labeled` or `unlabeled`
    label: str
    actor: str
    at: str


@dataclass(kw_only=True)
class Issue:
    number: int
    title: str
    body: str | None = None
    author: str = BOT
    association: str = "NONE"
    labels: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    created_at: str = field(default_factory=now)
    edited_at: str | None = None
    closed_at: str | None = None
    closed_by: str | None = None

    @property
    def state(self):
        return "closed" if self.closed_at else "open"

    @property
    def updated_at(self):
        return max(filter(None, (self.created_at, self.edited_at, self.closed_at)))

    def close(self, by):
        self.closed_at, self.closed_by = now(), by

    def reopen(self):
        self.closed_at = self.closed_by = None


@dataclass(kw_only=True)
class Pull(Issue):
    branch: str
    sha: str
    base: str
    owner: str = OWNER  # of the branch; anyone else means a fork
    draft: bool = False
    merged_at: str | None = None
    merge_commit: str | None = None
    reviews: list[Comment] = field(default_factory=list)
    line_comments: list[Comment] = field(default_factory=list)


@dataclass
class Settings:
    """The lists hold GitHub's own JSON, less any field that a test does not care about."""

    default_branch: str = "main"
    is_private: bool = True
    actions_may_open_pulls: bool = True
    drafts: bool = True  # not every plan offers them
    permissions: dict[str, str] = field(default_factory=lambda: {"maintainer": "write"})  # anyone else may read
    page_size: int = 100  # the most that a listing gives at once
    check_runs: list[dict] = field(default_factory=list)  # one without `head_sha` is on every commit
    workflow_runs: list[dict] = field(default_factory=list)  # likewise
    statuses: list[dict] = field(default_factory=list)
    alerts: list[dict] | None = field(default_factory=list)  # None: code scanning has never run
    rules: list[dict] = field(default_factory=list)  # active on the default branch
    other_rules: dict[str, list[dict]] = field(default_factory=dict)  # by a glob of branch names
    rulesets: dict[int, dict] = field(default_factory=dict)
    protection: dict | None = None  # the classic kind, on the default branch
    is_admin: bool = False  # GITHUB_TOKEN is not, so it can read neither `protection` nor the Actions setting
    is_bot: bool = True  # GitHub signs no commit for a person's token

    def rules_on(self, branch):
        others = [rule for glob, rules in self.other_rules.items() if fnmatchcase(branch, glob) for rule in rules]
        return (self.rules if branch == self.default_branch else []) + others

    def requires_signatures(self, branch):
        classic = (self.protection or {}) if branch == self.default_branch else {}
        in_ruleset = any(rule["type"] == "required_signatures" for rule in self.rules_on(branch))
        return in_ruleset or classic.get("required_signatures", {}).get("enabled", False)


class State:
    def __init__(self, bare: Project):
        self.bare = bare
        self.settings = Settings()
        self.numbered: list[Issue] = []  # issues and pull requests share one sequence
        self.events: list[Event] = []
        self.signed: set[str] = set()  # the commits that the server signed

    @property
    def pulls(self):
        return [issue for issue in self.numbered if isinstance(issue, Pull)]

    def add(self, kind, **fields):
        self.numbered.append(kind(number=len(self.numbered) + 1, **fields))
        issue = self.numbered[-1]
        for name in issue.labels:  # as a template's are: the author's, at once
            self._log(issue, "labeled", name, issue.author, issue.created_at)
        return issue

    def relabel(self, issue, labels, by, at=None):
        at = at or now()
        for kind, names, others in (("unlabeled", issue.labels, labels), ("labeled", labels, issue.labels)):
            for name in names:
                if name not in others:
                    self._log(issue, kind, name, by, at)
        issue.labels, issue.edited_at = list(labels), at

    def _log(self, issue, kind, label, actor, at):
        self.events.append(Event(len(self.events) + 1, issue, kind, label, actor, at))

    def tips(self):
        listing = self.bare.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads/")
        return dict(line.split() for line in listing.splitlines())

    def follow_branches(self, pusher):
        """An open pull request moves with its branch, and closes when the branch is deleted."""
        following = [pull for pull in self.pulls if pull.state == "open" and pull.owner == OWNER]
        tips = self.tips() if following else {}
        for pull in following:
            if pull.branch not in tips:
                pull.close(by=pusher)
            elif pull.sha != tips[pull.branch]:
                self.set_head(pull, tips[pull.branch])

    def set_head(self, pull, sha):
        pull.sha = sha
        self.bare.git("update-ref", f"refs/pull/{pull.number}/head", sha)
