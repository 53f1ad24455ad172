"""A stand-in for GitHub on loopback: real git over HTTP, and the REST API with replies checked against its schemas.

    hub.start(sample_files())
    hub.fail("POST pulls", 502, after=True)  # the pull request is made, and the reply is lost
    hub.beat()                               # `pass --pr` in a fresh clone
    hub.merge(hub.pull)

Tests play the people, through these methods; only the bot uses HTTP. `hub.settings` (see state.Settings) holds
checks, alerts, branch rules and the page size.
"""

import itertools
import threading

from tests.github.hub.messages import Fault, Reply
from tests.github.hub.server import READ_ONLY_TOKEN, TOKEN, Server
from tests.github.hub.state import FULL_NAME, OWNER, Comment, Issue, Pull, State, now
from tests.support import Project

PERSON = "maintainer"


class Hub:
    token, read_only_token = TOKEN, READ_ONLY_TOKEN

    def __init__(self, root):
        self._root, self._serial = root, itertools.count(1)
        self.bare = Project.create(root / f"{FULL_NAME}.git", None, "--bare", "--template=")
        self.bare.git("config", "receive.autoGc", "false")  # saves a process at each push
        self._state = State(self.bare)
        self._server = Server(root, self._state)
        self._desk = None  # the clone in which people work
        self.settings = self._state.settings
        self.requests, self.violations = self._server.requests, self._server.violations
        self.url = self._server.url
        self.git_url = f"{self.url}/{FULL_NAME}.git"
        self.env = {
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_API_URL": f"{self.url}/api/v3",
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_REPOSITORY": FULL_NAME,
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    # Setting up

    def start(self, files):
        """Make the first commit on the default branch."""
        branch = self.settings.default_branch
        self._desk = Project.create(self._root / "desk", files, "--template=")
        self._desk.git("remote", "add", "origin", str(self.bare.root))
        self._desk.git("push", "-q", "origin", f"HEAD:refs/heads/{branch}")
        self.bare.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        return self

    def clone(self, depth=None):
        """A fresh clone whose `origin` is this server. It stores no credentials."""
        options = [f"--depth={depth}"] if depth else []
        project = self.bare.clone(self._root / f"clone-{next(self._serial)}", "--template=", *options)
        project.git("remote", "set-url", "origin", self.git_url)
        return project

    def beat(self, *args, **options):
        """Run `pass --pr` as Actions would, in a fresh shallow clone, and return the one loop's result."""
        return self.clone(depth=1).one("pass", "--pr", *args, **options)

    # Looking

    @property
    def pulls(self):
        """Oldest first."""
        return self._state.pulls

    @property
    def pull(self):
        """The only pull request."""
        assert len(self.pulls) == 1, [(pull.number, pull.branch, pull.state) for pull in self.pulls]
        return self.pulls[0]

    @property
    def issues(self):
        """Oldest first, without the pull requests."""
        return [issue for issue in self._state.numbered if not isinstance(issue, Pull)]

    def page_of(self, issue):
        return self._server.views.page_of(issue)

    def tip(self, branch=None):
        return self._state.tips().get(branch or self.settings.default_branch)

    def read(self, name, branch="HEAD"):
        return self.bare.git("show", f"{branch}:{name}") + "\n"

    def events(self, kind=None):
        """The ledger, as pushed."""
        return self.bare.events(kind) if self.tip("hillclimb-ledger") else []

    def sent(self, pattern):
        """The requests that match; see Request.matches."""
        return [request for request in self.requests if request.matches(pattern)]

    def writes(self):
        """Such as `POST pulls` and `PUSH hillclimb-ledger`. Clear `requests` to start afresh."""
        return [str(request) for request in self.requests if request.is_write]

    # What people do

    def commit(self, files=None, branch=None):
        """Push a commit to a branch, by default the default one, and return its id."""
        branch = branch or self.settings.default_branch
        self._check_out(branch if self.tip(branch) else self.settings.default_branch)
        self._desk.commit(files)
        return self._push(branch)

    def delete_branch(self, branch):
        self.bare.git("update-ref", "-d", f"refs/heads/{branch}")
        self._state.follow_branches(PERSON)

    def merge(self, pull, how="squash", *, delete_branch=True):
        """`how` is `squash`, `rebase` or `merge`."""
        if self.settings.requires_signatures(pull.base):
            commits = self.bare.git("rev-list", f"{pull.base}..{pull.sha}").split()
            assert how != "rebase", "GitHub cannot sign a rebase"
            assert self._state.signed.issuperset(commits), "Commits must have verified signatures"
        self._check_out(pull.base)
        if how == "squash":
            self._desk.git("merge", "-q", "--squash", pull.sha)
            self._desk.commit()
        elif how == "rebase":
            self._desk.git("cherry-pick", f"HEAD..{pull.sha}")
        else:
            self._desk.git("merge", "-q", "--no-ff", "--no-edit", pull.sha)
        pull.close(by=PERSON)
        pull.merged_at, pull.merge_commit = now(), self._push(pull.base)
        if delete_branch:
            self.delete_branch(pull.branch)

    def close(self, issue):
        issue.close(by=PERSON)

    def reopen(self, issue):
        """This restores a pull request's branch too, as GitHub makes a person do first."""
        if isinstance(issue, Pull) and issue.owner == OWNER:
            self.bare.git("update-ref", f"refs/heads/{issue.branch}", issue.sha)
        issue.reopen()

    def comment(self, issue, body, association="COLLABORATOR", author=PERSON):
        issue.comments.append(Comment(body, author, association))

    def review(self, pull, body, *, on_lines=(), association="COLLABORATOR", author=PERSON):
        pull.reviews.append(Comment(body, author, association))
        pull.line_comments += [Comment(it, author, association) for it in on_lines]

    def edit(self, issue, body=None):
        """Save a body in the browser, which turns its line ends into CRLF."""
        issue.body = (body or issue.body).replace("\r\n", "\n").replace("\n", "\r\n")

    def open_issue(self, title, *, labels=(), body=None, author=PERSON, association="COLLABORATOR", at=None):
        person = {"author": author, "association": association}
        return self._state.add(Issue, title=title, body=body, labels=list(labels), created_at=at or now(), **person)

    def relabel(self, issue, *labels, by=PERSON, at=None):
        """Leave the issue with exactly these labels."""
        self._state.relabel(issue, labels, by, at)

    def open_pull(self, branch, *, fork=None, labels=(), body=None):
        """From a branch here, or from one of that name in the fork that `fork` owns."""
        head = {"branch": branch, "owner": fork or OWNER, "sha": "e" * 40 if fork else self.tip(branch)}
        person = {"author": fork or PERSON, "association": "NONE" if fork else "COLLABORATOR"}
        base = self.settings.default_branch
        return self._state.add(Pull, title="A change", body=body, labels=list(labels), base=base, **head, **person)

    # Faults

    def fail(self, pattern, status=502, message="Server Error", *, errors=None, headers=None, after=False, **when):
        """Answer a matching request with an error, `after` it has taken effect or instead.

        By default once; `times=None` is until `heal`, and `skip=N` lets the first N through.
        The result's `hits` counts the errors given. For patterns, see Request.matches.
        """

        def act(serve):
            if after:
                serve()
            return Reply.error(status, message, errors=errors, headers=headers)

        return self._inject(Fault(pattern, act, **when))

    def garble(self, pattern, body, **when):
        """Answer a matching request with 200 and these bytes, which no schema checks."""
        return self._inject(Fault(pattern, lambda serve: Reply(200, body), **when))

    def before(self, pattern, action, **when):
        """Call `action` just before a matching request is served, to have a person race the bot."""

        def act(serve):
            action()
            return serve()

        return self._inject(Fault(pattern, act, **when))

    def heal(self):
        self._server.faults.clear()

    def _inject(self, fault):
        self._server.faults.append(fault)
        return fault

    def _check_out(self, branch):
        self._desk.git("fetch", "-q", "origin")
        self._desk.git("checkout", "-q", "--detach", f"origin/{branch}")

    def _push(self, branch):
        self._desk.git("push", "-q", "origin", f"HEAD:refs/heads/{branch}")
        self._state.follow_branches(PERSON)
        return self.tip(branch)
