"""Read a repository's issues and their labels' histories, in few requests."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from itertools import islice
from typing import TYPE_CHECKING

import msgspec

from hillclimb.services.forge import ForgeError, Issue, LabelChange
from hillclimb.services.github import records
from hillclimb.services.github.client import as_sent, attempt, each

if TYPE_CHECKING:
    from github.IssueEvent import IssueEvent
    from github.Repository import Repository

_FEED_PAGES = 250  # GitHub cuts the feed short at 300, which would look like its end


def updated_since(repo: Repository, since: datetime | None, page_size: int) -> Iterator[Issue]:
    """Each page is asked for by time. By number, an issue updated meanwhile would shift another out of sight."""
    listing = _listing(repo, since)
    seen: set[tuple[int, datetime]] = set()
    while page := list(islice(listing, page_size)):
        yield from (issue for issue in page if (issue.number, issue.updated_at) not in seen)
        if len(page) < page_size:
            return
        seen.update((issue.number, issue.updated_at) for issue in page)
        if since is None or page[-1].updated_at > since:  # otherwise a bulk edit fills the page, so turn it
            since = page[-1].updated_at
            listing = _listing(repo, since)


def _listing(repo: Repository, since: datetime | None) -> Iterator[Issue]:
    from github.GithubObject import NotSet

    # GitHub documents `since` as "after", and another issue may have been updated in the same second.
    start = since - timedelta(seconds=1) if since else NotSet
    return map(records.issue, each(repo.get_issues(state="all", sort="updated", direction="asc", since=start)))


class LabelHistories:
    """Issues' label changes, oldest first.

    An issue's own list costs a request. The repository's feed gives a hundred events for one, but only from the newest
    back. So each request of the first kind buys a page of the feed, which at worst doubles the cost of the better way.
    """

    def __init__(self, repo: Repository, page_size: int) -> None:
        self._repo, self._page_size = repo, page_size
        self._feed = each(repo.get_issues_events())
        self._changes: dict[int, dict[int, LabelChange]] = defaultdict(dict)  # by issue, then by id: pages can overlap
        self._pages = self._asked = 0
        self._reached: datetime | None = None
        self._is_whole = False

    def of(self, issue: Issue, labels: Collection[str]) -> list[LabelChange]:
        from github import GithubException

        if not self._covers(issue) and self._pages < min(self._asked, _FEED_PAGES):
            try:
                self._read_page()
            except ForgeError:  # it is only a short cut, and a real outage stops the next request too
                self._pages = _FEED_PAGES
        if self._covers(issue):
            changes = _in_order(self._changes[issue.number])
            held = {change.label: change.is_added for change in changes}
            # The feed may have been read before the issue's last change.
            if labels and all(held.get(name) for name in labels):
                return changes
        self._asked += 1
        try:
            return _in_order(_by_id(each(self._repo.get_issue(issue.number).get_events())))
        except GithubException as error:
            if error.status in (404, 410):  # deleted or moved since it was listed
                return []
            raise

    def _covers(self, issue: Issue) -> bool:
        return self._is_whole or (self._reached is not None and self._reached < issue.created_at)

    def _read_page(self) -> None:
        with attempt("read the latest label changes"):
            page = list(islice(self._feed, self._page_size))
            for event in page:
                if event.issue:
                    self._changes[as_sent(event.issue).number] |= _by_id([event])
            if page:
                self._reached = msgspec.convert(page[-1].created_at, datetime)
        self._pages, self._is_whole = self._pages + 1, len(page) < self._page_size


def _by_id(events: Iterable[IssueEvent]) -> dict[int, LabelChange]:
    return {msgspec.convert(event.id, int): change for event in events if (change := records.label_change(event))}


def _in_order(changes: Mapping[int, LabelChange]) -> list[LabelChange]:
    return [changes[id] for id in sorted(changes, key=lambda id: (changes[id].at, id))]
