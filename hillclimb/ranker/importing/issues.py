"""Read a repository's issues and their labels' histories, in few requests."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from itertools import islice

from msgspec import Struct

from hillclimb.services.github import GitHub, GitHubError

PAGE = 100
_FEED_PAGES = 250  # GitHub cuts the feed short at 300, which would look like its end


class Account(Struct, frozen=True):
    login: str
    type: str = "User"


class Label(Struct, frozen=True):
    name: str | None = None


class Issue(Struct, frozen=True):
    number: int
    title: str
    created_at: datetime
    updated_at: datetime
    body: str | None = None
    user: Account | None = None
    labels: tuple[Label | str, ...] = ()
    html_url: str | None = None
    pull_request: dict[str, object] | None = None

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(sorted(filter(None, (it if isinstance(it, str) else it.name for it in self.labels))))


class _Numbered(Struct, frozen=True):
    number: int


class LabelEvent(Struct, frozen=True):
    id: int
    event: str
    created_at: datetime
    actor: Account | None = None
    label: Label | None = None
    issue: _Numbered | None = None  # only in the repository's feed

    @property
    def label_name(self) -> str:
        return (self.label and self.label.name) or ""


def newest(hub: GitHub) -> list[Issue]:
    return [issue for issue in islice(hub.each("issues", Issue, state="all"), 3 * PAGE) if issue.pull_request is None]


def updated_since(hub: GitHub, since: datetime | None) -> Iterator[Issue]:
    """Issues and pull requests, least recently updated first.

    Each page is asked for by time. By number, an issue that is updated meanwhile would shift another out of sight.
    """
    listing = _listing(hub, since)
    seen: set[tuple[int, datetime]] = set()
    while page := list(islice(listing, PAGE)):
        yield from (issue for issue in page if (issue.number, issue.updated_at) not in seen)
        if len(page) < PAGE:
            return
        seen.update((issue.number, issue.updated_at) for issue in page)
        if since is None or page[-1].updated_at > since:  # otherwise a bulk edit fills the page, so turn it
            since = page[-1].updated_at
            listing = _listing(hub, since)


def _listing(hub: GitHub, since: datetime | None) -> Iterator[Issue]:
    # GitHub documents `since` as "after", and another issue may have been updated in the same second.
    start = {"since": f"{since - timedelta(seconds=1):%Y-%m-%dT%H:%M:%SZ}"} if since else {}
    return hub.each("issues", Issue, under=None, state="all", sort="updated", direction="asc", **start)


class Histories:
    """Issues' label events, oldest first.

    An issue's own list costs a request. The repository's feed gives a hundred events for one, but only from the newest
    back. So each request of the first kind buys a page of the feed, which at worst doubles the cost of the better way.
    """

    def __init__(self, hub: GitHub) -> None:
        self._hub = hub
        self._feed = hub.each("issues/events", LabelEvent)
        self._events: dict[int, dict[int, LabelEvent]] = defaultdict(dict)  # by issue, then by id: pages can overlap
        self._pages = self._asked = 0
        self._reached: datetime | None = None
        self._is_whole = False

    def of(self, issue: Issue, labels: Collection[str]) -> list[LabelEvent]:
        """`labels` are those that the history must account for."""
        if not self._covers(issue) and self._pages < min(self._asked, _FEED_PAGES):
            self._read_page()
        if self._covers(issue):
            events = _of_labels(self._events[issue.number].values())
            held = {event.label_name: event.event == "labeled" for event in events}
            # The feed may have been read before the issue's last change.
            if labels and all(held.get(name) for name in labels):
                return events
        self._asked += 1
        try:
            return _of_labels(list(self._hub.each(f"issues/{issue.number}/events", LabelEvent)))
        except GitHubError as error:
            if error.status in (404, 410):  # deleted or moved since it was listed
                return []
            raise

    def _covers(self, issue: Issue) -> bool:
        return self._is_whole or (self._reached is not None and self._reached < issue.created_at)

    def _read_page(self) -> None:
        try:
            page = list(islice(self._feed, PAGE))
        except GitHubError:  # it is only a short cut, and a real outage stops the next request too
            self._pages = _FEED_PAGES
            return
        self._pages, self._is_whole = self._pages + 1, len(page) < PAGE
        for event in page:
            self._reached = event.created_at
            if event.issue:
                self._events[event.issue.number][event.id] = event


def _of_labels(events: Collection[LabelEvent]) -> list[LabelEvent]:
    wanted = (event for event in events if event.event in ("labeled", "unlabeled"))
    return sorted(wanted, key=lambda event: (event.created_at, event.id))
