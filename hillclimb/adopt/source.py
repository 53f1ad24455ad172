"""Where a runner can get hillclimb, which is on no package index."""

import json
import re
from importlib import metadata

from msgspec import Struct

from hillclimb.errors import InputError

# Narrow on purpose: what matches is written into a workflow. Credentials are matched only to be left out.
_URL = re.compile(
    r"(?:git\+)?(?P<scheme>https|ssh)://(?:[^/]*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?(?P<path>(?:/[\w.~%-]+)+)/?",
    re.ASCII,
)
_OWNER_AND_NAME = re.compile(r"\w[\w-]*/[\w.-]+", re.ASCII)
_COMMIT = re.compile("[0-9a-f]{40}")
_GITHUB = "https://github.com/"


class Source(Struct, frozen=True):
    url: str
    commit: str

    def __str__(self) -> str:
        return f"{self.url}@{self.commit}"

    @property
    def action(self) -> str | None:
        """What `uses:` calls it, if it is on GitHub."""
        name = self.url.removeprefix(_GITHUB).removesuffix(".git")
        return f"{name}@{self.commit}" if _OWNER_AND_NAME.fullmatch(name) else None


def parse(text: str) -> Source:
    """`OWNER/REPO@COMMIT` on GitHub, or a git URL and `@COMMIT`."""
    url, _, commit = text.strip().rpartition("@")
    if source := _pinned(_GITHUB + url if _OWNER_AND_NAME.fullmatch(url) else url, commit.lower()):
        return source
    raise InputError(  # without the text, which may hold a password
        "--source",
        "this is not a git repository that a runner can reach, pinned to a full commit hash",
        "Write OWNER/REPO@COMMIT or https://HOST/PATH@COMMIT; `git ls-remote URL` lists the hashes.",
    )


def installed() -> Source | None:
    """Where this copy came from, as the installer recorded it (PEP 610). None for a folder, a wheel or an index."""
    try:
        record = json.loads(metadata.distribution("hillclimb-bot").read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        return None
    match record:
        case {"url": str(url), "vcs_info": {"vcs": "git", "commit_id": str(commit)}} if "subdirectory" not in record:
            return _pinned(url, commit)
    return None


def _pinned(url: str, commit: str) -> Source | None:
    parts = _URL.fullmatch(url)
    if not parts or not _COMMIT.fullmatch(commit):
        return None
    host = parts["host"].lower()
    if host == "github.com":
        return Source(f"https://{host}{parts['path']}", commit)
    # A runner has no SSH key, and another host's HTTPS address cannot be told from its SSH one.
    return Source(f"https://{host}{parts['port'] or ''}{parts['path']}", commit) if parts["scheme"] == "https" else None
