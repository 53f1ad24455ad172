"""The remote `origin`: read any branch, and write only hillclimb's own."""

import base64
import os
import re
from urllib.parse import urlsplit

from hillclimb.errors import AbortError, InputError
from hillclimb.services.forge import GitCredentials
from hillclimb.services.git.repo import Repo
from hillclimb.text.escape import one_line

NAME = "origin"
TRACES = "hillclimb-traces"
OURS = re.compile(rf"hillclimb-ledger|{TRACES}|hillclimb/.+")
_REFUSED = re.compile(r"error: 40[13]|denied|remote rejected|authentication failed|could not read username", re.I)


class UnreachableError(AbortError):
    """The remote did not answer. Unlike a refusal, this may pass by itself."""


class Remote:
    def __init__(self, repo: Repo, credentials: GitCredentials | None = None) -> None:
        self.repo = repo
        self.url = origin_url(repo)
        settings = [("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", "60")]
        address = urlsplit(self.url)
        is_http = address.scheme in ("http", "https")
        if credentials and is_http and address.hostname == credentials.host and not address.password:
            encoded = base64.b64encode(f"{credentials.user}:{credentials.password}".encode()).decode()
            header = f"http.{self.url}.extraheader"
            # The empty value drops a header that actions/checkout left, which would be sent as well.
            settings += [(header, ""), (header, f"Authorization: Basic {encoded}")]
        # In the environment, because a command line is visible to other processes.
        start = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        self._env = {"GIT_CONFIG_COUNT": str(start + len(settings))}
        for number, (key, value) in enumerate(settings, start):
            self._env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}

    def branches(self, *patterns: str) -> dict[str, str]:
        """The tips of the matching branches, by name."""
        lines = self._git("ls-remote", "--heads", NAME, *(f"refs/heads/{pattern}" for pattern in patterns))
        return {ref.removeprefix("refs/heads/"): tip for tip, ref in (line.split("\t") for line in lines)}

    def default_branch(self) -> str:
        for line in self._git("ls-remote", "--symref", NAME, "HEAD"):
            if found := re.fullmatch(r"ref: refs/heads/(.+)\tHEAD", line):
                return found[1]
        raise InputError(NAME, "the remote has no default branch", "Push one, or set `base:` in the configuration.")

    def refs(self, *prefixes: str) -> dict[str, str]:
        """The tips of the refs whose full names begin so."""
        lines = self._git("ls-remote", "--refs", NAME, *(f"{prefix}*" for prefix in prefixes))
        return {ref: tip for tip, ref in (line.split("\t") for line in lines)}

    def fetch(self, *commits: str) -> None:
        """Make commits available here. No ref moves."""
        for commit in commits:
            if not re.fullmatch("[0-9a-f]{40,64}", commit):
                raise AbortError(
                    f"{one_line(commit, 80)} is not a commit's id, so it cannot be fetched. Start a new pass."
                )
        if lacking := self.repo.lacking(commits):
            options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--stdin")
            self._git("fetch", *options, NAME, stdin="\n".join(lacking).encode())

    def push(self, branch: str, commit: str | None, *, expected: str | None, dry_run: bool = False) -> None:
        """Set a branch to `commit`, or delete it, only if it is still at `expected`."""
        if not OURS.fullmatch(branch):
            raise AbortError(
                f"hillclimb never pushes to {branch}, only to hillclimb/**, hillclimb-ledger and {TRACES}."
            )
        ref = f"refs/heads/{branch}"
        options = ["--no-follow-tags", "--no-signed", "--recurse-submodules=no", *(["--dry-run"] if dry_run else [])]
        self._git("push", *options, f"--force-with-lease={ref}:{expected or ''}", NAME, f"{commit or ''}:{ref}")

    def _git(self, *args: str, stdin: bytes = b"") -> list[str]:
        result = self.repo.call(*args, stdin=stdin, env=self._env)
        if not result.status:
            return os.fsdecode(result.stdout).splitlines()
        detail = one_line(re.sub(r"://[^/@\s]+@", "://", result.stderr.decode(errors="replace")), 400)
        if "stale info" in detail:
            raise AbortError(f"Someone else moved the branch on {NAME} first, so it was left alone. Run again.")
        if _REFUSED.search(detail):
            raise AbortError(
                f"{NAME} refused git {args[0]} ({detail}). The token needs `contents: write`, and no branch rule may "
                f"cover hillclimb/**, hillclimb-ledger or {TRACES}."
            )
        raise UnreachableError(f"git {args[0]} could not reach {NAME} ({detail}). Run again later.")


def origin_url(repo: Repo) -> str:
    found = repo.call("remote", "get-url", NAME)
    if found.status:
        raise InputError(NAME, "the repository has no such remote", f"Add it with `git remote add {NAME} URL`.")
    return os.fsdecode(found.stdout).strip()
