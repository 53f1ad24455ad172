"""GitHub's REST API for one repository, through PyGithub's requester.

Plain paths and our own small records, because PyGithub's objects fetch more behind an attribute and follow the
addresses in a reply. Its default retry repeats a failed POST, so the retrying is done here: reads only.
"""

import os
import re
import time
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from hillclimb.errors import AbortError, InputError
from hillclimb.text.escape import one_line

T = TypeVar("T")
COLLABORATORS = ("OWNER", "MEMBER", "COLLABORATOR")  # as `author_association` names them
_PUBLIC_API = "https://api.github.com"
_TRIES = 3
_LONGEST_WAIT = 90  # seconds; a later pass is cheaper than a runner that sleeps


class GitHubError(AbortError):
    def __init__(self, request: str, status: int | None, message: str) -> None:
        self.status, self.message = status, one_line(message, 300).rstrip(".")
        answer = f"answered {request} with {status}" if status else f"did not answer {request}"
        super().__init__(f"GitHub {answer}: {self.message}.")


class Address(Struct, frozen=True):
    api: str
    slug: str  # owner/name
    host: str  # the one git host that may be sent the token
    token: str | None

    @classmethod
    def of(cls, origin: str) -> "Address":
        """From the variables that Actions sets, or else from the remote's URL."""
        api = os.environ.get("GITHUB_API_URL", "").rstrip("/")
        if not api and not re.match(r"(\w+://)?([^/@]+@)?(ssh\.|www\.)?github\.com[:/]", origin):
            fix = "For Enterprise Server, set GITHUB_API_URL to https://HOST/api/v3."
            raise InputError("origin", "the remote is not on github.com", fix)
        api = api or _PUBLIC_API
        slug = os.environ.get("GITHUB_REPOSITORY") or "/".join(re.split("[:/]", origin.rstrip("/"))[-2:])
        host = urlsplit(os.environ.get("GITHUB_SERVER_URL") or api).hostname or ""
        token = os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or None
        return cls(api, slug.removesuffix(".git"), host.removeprefix("api."), token and token.strip())


class Issue(Struct):
    number: int
    state: str
    title: str
    body: str | None = None
    author_association: str = "NONE"
    pull_request: object = None


def same_text(stored: str | None, text: str) -> bool:
    """Whether GitHub already holds this body. One that was saved on the web comes back with CRLF."""
    return (stored or "").replace("\r\n", "\n").strip() == text.strip()


class GitHub:
    def __init__(self, address: Address) -> None:
        if not address.token:
            fix = "Set it to a token that can write contents and pull requests, for example from `gh auth token`."
            raise InputError("GITHUB_TOKEN", "the variable is not set", fix)
        self._address, self.slug = address, address.slug

    def get(self, path: str, kind: type[T], **query: str) -> T:
        return _convert(f"GET {path}", self._request("GET", path, query)[1], kind)

    def each(self, path: str, kind: type[T], *, under: str | None = None, **query: str) -> Iterator[T]:
        """Every entry of a listing, page by page. `under` names the list in a reply that wraps it."""
        page = 1
        while True:
            headers, data = self._request("GET", path, {**query, "per_page": "100", "page": str(page)})
            entries = data.get(under) or [] if under and isinstance(data, dict) else data
            yield from (_convert(f"GET {path}", entry, kind) for entry in _convert(f"GET {path}", entries, list))
            if not entries or 'rel="next"' not in headers.get("link", ""):
                return
            page += 1

    def issues(self, label: str, state: str = "open") -> Iterator[Issue]:
        """Those with this label, without the pull requests that GitHub lists among them."""
        return (issue for issue in self.each("issues", Issue, labels=label, state=state) if not issue.pull_request)

    def send(self, method: str, path: str, kind: type[T], **fields: object) -> T:
        return _convert(f"{method} {path}", self._request(method, path, body=fields)[1], kind)

    def _request(
        self, method: str, path: str, query: dict[str, str] | None = None, body: object = None
    ) -> tuple[Mapping[str, str], Any]:
        from github import GithubException

        url = f"/repos/{self.slug}/{path}".rstrip("/")
        for attempt in range(1, _TRIES + 1):
            wait: float | None = None
            try:
                headers, data = self._requester.requestJsonAndCheck(method, url, query, input=body)
                return headers, data
            except GithubException as error:
                status, message = error.status, _message(error.data)
                wait = _rate_limit_wait(status, error.headers or {}, message)
            except (OSError, RuntimeError, ValueError) as error:  # no connection, a bad redirect, or not JSON
                status, message = None, str(error)
            if wait is not None and wait > _LONGEST_WAIT:
                message = f"the rate limit lifts in {wait / 60:.0f} minutes. Run again then"
            elif wait is None and method == "GET" and (status or 500) >= 500:
                wait = 0.25 * attempt
            if wait is None or wait > _LONGEST_WAIT or attempt == _TRIES:
                break
            time.sleep(wait)
        raise GitHubError(f"{method} {url}", status, message)

    @cached_property
    def _requester(self) -> Any:
        from github import Auth, Github  # slow to import, and a pass that is not due does not need it

        return Github(
            auth=Auth.Token(self._address.token or ""),
            base_url=self._address.api,
            user_agent="hillclimb",
            api_version="2022-11-28",
            timeout=30,
            retry=0,
            seconds_between_requests=None,
            seconds_between_writes=None,  # a pass writes a handful of times
        ).requester


def _convert(request: str, data: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise GitHubError(request, 200, f"the reply is not as documented ({error})") from None


def _message(data: object) -> str:
    """A 422 keeps what matters in its inner errors."""
    if not isinstance(data, dict):
        return "no message"
    errors = data["errors"] if isinstance(data.get("errors"), list) else []
    inner = [error.get("message") or error.get("code") if isinstance(error, dict) else error for error in errors]
    return ": ".join(str(part) for part in (data.get("message"), *inner) if part) or "no message"


def _rate_limit_wait(status: int, headers: Mapping[str, str], message: str) -> float | None:
    """Seconds to wait, if this refusal is a rate limit. Such a request had no effect, so a write may be repeated."""
    if status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdigit():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        return max(0.0, float(headers["x-ratelimit-reset"]) - time.time()) + 1
    return 60 if status == 429 or "rate limit" in message.lower() else None
