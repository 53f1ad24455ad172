"""Import the issues that changed since the last import, telling a person's labels from a bot's or a template's."""

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import islice
from typing import Literal

from hillclimb.config import RankerConfig
from hillclimb.ranker.importing.labels import Labels, fold, no_mapping
from hillclimb.ranker.importing.store import Cursor, ImportedItem, Intake
from hillclimb.services.forge import Forge, Issue, LabelChange
from hillclimb.types import digest, timestamp

_progress = logging.getLogger("hillclimb.progress")

Labeller = Literal["person", "bot", "template", "unknown"]
# No field marks a template's label: it is logged as the author's, soon after the issue itself. GitHub promises no
# delay, and missing a verdict does less harm than inventing one, so this is generous.
_OPENING = timedelta(minutes=1)


class IssueImport:
    def __init__(self, intake: Intake, forge: Forge) -> None:
        self._intake, self._forge, self._config, self._labels = intake, forge, intake.config, intake.labels
        # Under other settings an issue may read differently, so all are read again.
        self._scope = digest(list(self._config.labels.items()), self._config.bots, self._config.catch_all)[:12]
        cursor = intake.archive.cursor
        self._read_to = datetime.fromisoformat(cursor.updated_at) if cursor and cursor.scope == self._scope else None

    def run(self, since: datetime | None = None) -> None:
        """Whatever stops it, what was read is stored, and the next run goes on from there."""
        intake, cursor, read = self._intake, None, 0
        if not self._config.labels:
            newest = islice(self._forge.newest_issues(), 3 * self._forge.page_size)
            seen = Counter(name for issue in newest if not issue.is_request for name in issue.labels)
            raise no_mapping(self._config, f"on the newest issues of {self._forge.name}", seen)
        try:
            for issue in self._forge.issues_updated_since(since or self._read_to):
                if issue.is_request:
                    intake.summary.pull_requests += 1
                else:
                    intake.take(self._entry(issue))
                cursor, read = Cursor(self._scope, timestamp(issue.updated_at)), read + 1
                _progress.info("Reading issues and pull requests: %s, up to %s", f"{read:,}", issue.updated_at.date())
                if intake.is_full:
                    intake.store(cursor)
        finally:
            if intake.waiting or self._is_worth_a_file(cursor, read):
                intake.store(cursor)

    def _is_worth_a_file(self, cursor: Cursor | None, read: int) -> bool:
        """A cursor alone is worth a commit only where it saves the next import some requests."""
        archive = self._intake.archive
        if cursor in (None, archive.cursor) or archive.latest_run is None:
            return False
        return read >= self._forge.page_size or self._read_to is None

    def _entry(self, issue: Issue) -> ImportedItem:
        bucket, human = self._sorting(issue)
        return ImportedItem(
            id=str(issue.number),
            title=issue.title,
            text=issue.body.replace("\r\n", "\n"),
            bucket=bucket,
            human=human,
            at=timestamp(issue.created_at),
            labels=issue.labels,
            fields={"url": issue.url},
        )

    def _sorting(self, issue: Issue) -> tuple[str | None, str | None]:
        """The bot's bucket and the person's, without a request where the history could add nothing."""
        labels, id = self._labels, str(issue.number)
        names = [name for name in issue.labels if name in labels]
        earlier, known = self._intake.archive.entries.get(id), self._intake.known.get(id)
        names_before = [name for name in earlier.labels if name in labels] if earlier else []
        is_as_before = names == names_before and self._intake.archive.scopes.get(id) == self._scope
        is_untouched = self._read_to is not None and issue.updated_at <= self._read_to
        # With no verdict yet, a person may have confirmed a label by taking it off and putting it back.
        if earlier and is_as_before and (earlier.human or is_untouched):
            return earlier.bucket, earlier.human
        was_sorted = known is not None and (known.human or known.bucket != self._config.catch_all)
        if not (names or names_before or was_sorted):
            return None, None
        return sorting(issue, self._forge.label_history(issue, names), labels, self._config)


def sorting(
    issue: Issue, history: Sequence[LabelChange], labels: Labels, config: RankerConfig
) -> tuple[str | None, str | None]:
    """The bucket that a bot first gave the issue, and the one that a person has left it in."""
    events = [(event, _labeller(issue, event, config.bots)) for event in history if event.label in labels]
    by_bot = [event for event, who in events if who == "bot" and event.is_added]
    bucket = labels.bucket(event.label for event in by_bot if event.at == by_bot[0].at)

    current = labels.buckets(issue.labels)
    last = {fold(event.label): (event.is_added, who) for event, who in events}
    # Compared by bucket, so that a label which was renamed counts if both of its names are listed.
    chosen = (name for name, act in last.items() if act == (True, "person") and labels.bucket([name]) in current)
    human = labels.bucket(chosen)
    if human is None and events and not events[-1][0].is_added and events[-1][1] == "person":
        human = labels.bucket(issue.labels) or config.catch_all  # they chose by taking one off
    return bucket, human


def _labeller(issue: Issue, event: LabelChange, bots: Sequence[str]) -> Labeller:
    actor = event.actor
    if actor is None:
        return "unknown"
    if actor.is_bot or fold(actor.login) in map(fold, bots):
        return "bot"
    is_author = issue.author is None or actor.login == issue.author.login
    return "template" if is_author and event.at - issue.created_at <= _OPENING else "person"
