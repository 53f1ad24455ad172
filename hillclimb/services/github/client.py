"""Set PyGithub up, keep it from sending requests that nobody asked for, and turn its failures into ForgeError."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import TYPE_CHECKING, TypeVar

from msgspec import ValidationError

from hillclimb.services.forge import ForgeError, ForgeProblem
from hillclimb.services.github.address import Address
from hillclimb.text.escape import one_line

if TYPE_CHECKING:
    from github import Github, GithubException
    from github.GithubObject import GithubObject
    from github.PaginatedList import PaginatedList

T = TypeVar("T", bound="GithubObject")


def connect(address: Address, page_size: int) -> Github:
    from github import Auth, Github

    from hillclimb.services.github import retry

    return Github(
        auth=Auth.Token(address.token),
        base_url=address.api,
        user_agent="hillclimb",
        api_version="2022-11-28",
        timeout=30,
        per_page=page_size,
        retry=retry.policy(),
        lazy=True,  # naming a repository, an issue or a commit costs no request
        seconds_between_requests=None,
        seconds_between_writes=None,  # a pass writes a handful of times
    )


def as_sent(item: T) -> T:
    """The same object, except that a field which the reply left out is None.

    Otherwise reading one follows the reply's `url`: a request for each plain issue's `pull_request`, and an error on
    Gitea.
    """
    from github.GithubObject import CompletableGithubObject, GithubObject

    if not isinstance(item, CompletableGithubObject):
        return item
    # The subclass's own `raw_data` would send that request too.
    headers, data = (vars(GithubObject)[name].fget(item) for name in ("raw_headers", "raw_data"))
    return type(item)(item.requester, headers, data, completed=True)


def each(listing: PaginatedList[T]) -> Iterator[T]:
    """Every entry, `as_sent`.

    Iterating the list itself keeps every page in memory, takes an empty reply for an empty list, and stops after one
    page of Gitea's, whose Link header it misreads.
    """
    for number in count():
        page = [as_sent(item) for item in listing.get_page(number)]
        if not all(isinstance(item.raw_data, dict) and item.raw_data for item in page):
            raise ValidationError("Expected a list of objects")
        yield from page
        if not page or 'rel="next"' not in str(page[0].raw_headers.get("link")):
            return


@contextmanager
def attempt(action: str) -> Iterator[None]:
    """`action` completes "Could not ..."."""
    from github import BadAttributeException, GithubException, RateLimitExceededExceedsMaxWait

    try:
        yield
    except RateLimitExceededExceedsMaxWait as error:
        reason = f"GitHub's rate limit lifts in {(error.wait or 0) / 60:.0f} minutes. Run again then"
        raise ForgeError(action, reason) from None
    except GithubException as error:
        reason = f"GitHub answered {error.status} ({message_of(error)})"
        raise ForgeError(action, reason, _problem(error)) from None
    # PyGithub does not check a reply's shape, so a wrong one fails wherever it is first used.
    except (ValidationError, BadAttributeException, AssertionError, AttributeError, LookupError, TypeError) as error:
        raise ForgeError(action, f"GitHub's reply is not as documented ({one_line(str(error), 300)})") from None
    except (OSError, RuntimeError, ValueError) as error:  # no connection, a bad redirect, or not JSON
        raise ForgeError(action, f"GitHub gave no usable answer ({one_line(str(error), 300)})") from None


@contextmanager
def unless_missing() -> Iterator[None]:
    from github import GithubException

    try:
        yield
    except GithubException as error:
        if error.status != 404:
            raise


def message_of(error: GithubException) -> str:
    """A 422 keeps what matters in its inner errors."""
    data = error.data if isinstance(error.data, dict) else {}
    errors = data["errors"] if isinstance(data.get("errors"), list) else []
    inner = [part.get("message") or part.get("code") if isinstance(part, dict) else part for part in errors]
    message = ": ".join(str(part) for part in (data.get("message"), *inner) if part)
    return one_line(message, 300).rstrip(".") or "no message"


def _problem(error: GithubException) -> ForgeProblem:
    message = message_of(error).lower()
    if error.status == 403 and "not permitted to create" in message:
        return "setting"
    return "access" if error.status in (401, 403, 404) and "rate limit" not in message else "other"
