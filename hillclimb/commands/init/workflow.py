"""The scheduled workflow, and where its runner gets hillclimb, which is on no package index."""

import json
import re
from collections.abc import Sequence
from importlib import metadata, resources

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

PATH = ".github/workflows/hillclimb.yml"
VARIABLE = "HILLCLIMB_SOURCE"
SECRET = "HILLCLIMB_SOURCE_TOKEN"


class InstallSource(Struct, frozen=True):
    url: str
    commit: str
    is_fetched: bool = False  # even from GitHub, since `uses:` takes no token

    def __str__(self) -> str:
        return f"{self.url}@{self.commit}"

    @property
    def action(self) -> str | None:
        """What `uses:` calls it, if it is on GitHub and is not to be fetched."""
        name = self.url.removeprefix(_GITHUB).removesuffix(".git")
        return f"{name}@{self.commit}" if _OWNER_AND_NAME.fullmatch(name) and not self.is_fetched else None


def parse_source(text: str) -> InstallSource:
    """`OWNER/REPO@COMMIT` on GitHub, or a git URL and `@COMMIT`."""
    url, _, commit = text.strip().rpartition("@")
    is_name = bool(_OWNER_AND_NAME.fullmatch(url))
    if source := _pinned(_GITHUB + url if is_name else url, commit.lower()):
        return InstallSource(source.url, source.commit, is_fetched=not is_name)
    raise InputError(  # without the text, which may hold a password
        "--source",
        "this is not a git repository that a runner can reach, pinned to a full commit hash",
        "Write OWNER/REPO@COMMIT or https://HOST/PATH@COMMIT; `git ls-remote URL` lists the hashes.",
    )


def installed_source() -> InstallSource | None:
    """Where this copy came from, as the installer recorded it (PEP 610). None for a folder, a wheel or an index."""
    try:
        record = json.loads(metadata.distribution("hillclimb-bot").read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        return None
    match record:
        case {"url": str(url), "vcs_info": {"vcs": "git", "commit_id": str(commit)}} if "subdirectory" not in record:
            return _pinned(url, commit)
    return None


def _pinned(url: str, commit: str) -> InstallSource | None:
    parts = _URL.fullmatch(url)
    if not parts or not _COMMIT.fullmatch(commit):
        return None
    host = parts["host"].lower()
    if host == "github.com":
        return InstallSource(f"https://{host}{parts['path']}", commit)
    # A runner has no SSH key, and another host's HTTPS address cannot be told from its SSH one.
    return (
        InstallSource(f"https://{host}{parts['port'] or ''}{parts['path']}", commit)
        if parts["scheme"] == "https"
        else None
    )


def for_source(source: InstallSource | None, refs: Sequence[str] = ()) -> str:
    """`uses:` can name only a repository on GitHub. Any other is fetched, and an unknown one comes from a variable."""
    if source and source.action:
        return for_action(source.action, refs=refs)
    fetch = _template("fetch").replace("@SOURCE@", str(source) if source else f"${{{{ vars.{VARIABLE} }}}}")
    return for_action("./.git/hillclimb-action", fetch, refs)


def for_action(uses: str, fetch: str = "", refs: Sequence[str] = ()) -> str:
    """`refs` are folders of refs that the job with no token needs."""
    if uses.startswith("./"):  # zizmor prefers `$/`, which actionlint refuses and which cannot name a fetched folder
        uses += " # zizmor: ignore[self-repository]"
    step = _template("refs").replace("@REFS@", " ".join(f"'+{ref}/*:{ref}/*'" for ref in refs)) if refs else ""
    return _template("workflow").replace("@ACTION@", uses).replace("@FETCH@\n", fetch).replace("@REFS@\n", step)


def _template(name: str) -> str:
    return resources.files(__package__).joinpath(f"{name}.yml.in").read_text(encoding="utf-8")
