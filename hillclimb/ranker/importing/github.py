"""Import the issues that changed since the last import, telling a person's labels from a bot's or a template's."""

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from hillclimb.config import RankerConfig
from hillclimb.ranker.importing import issues
from hillclimb.ranker.importing.issues import Histories, Issue, LabelEvent
from hillclimb.ranker.importing.labels import Labels, fold, no_mapping
from hillclimb.ranker.importing.store import Cursor, ImportedItem, Intake
from hillclimb.services.github import GitHub
from hillclimb.types import digest, timestamp

_progress = logging.getLogger("hillclimb.progress")

Labeller = Literal["person", "bot", "template", "unknown"]
# No field marks a template's label: it is logged as the author's, soon after the issue itself. GitHub promises no
# delay, and missing a verdict does less harm than inventing one, so this is generous.
_OPENING = timedelta(minutes=1)


class IssueImport:
    def __init__(self, intake: Intake, hub: GitHub) -> None:
        self._intake, self._hub, self._config = intake, hub, intake.config
        self._labels, self._histories = intake.labels, Histories(hub)
        # Under other settings an issue may read differently, so all are read again.
        self._scope = digest(list(self._config.labels.items()), self._config.bots, self._config.catch_all)[:12]
        cursor = intake.archive.cursor
        self._read_to = datetime.fromisoformat(cursor.updated_at) if cursor and cursor.scope == self._scope else None

    def run(self, since: datetime | None = None) -> None:
        """Whatever stops it, what was read is stored, and the next run goes on from there."""
        intake, cursor, read = self._intake, None, 0
        if not self._config.labels:
            seen = Counter(name for issue in issues.newest(self._hub) for name in issue.label_names)
            raise no_mapping(self._config, f"on the newest issues of {self._hub.slug}", seen)
        try:
            for issue in issues.updated_since(self._hub, since or self._read_to):
                if issue.pull_request is None:
                    intake.take(self._entry(issue))
                else:
                    intake.summary.pull_requests += 1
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
        return read >= issues.PAGE or self._read_to is None

    def _entry(self, issue: Issue) -> ImportedItem:
        bucket, human = self._sorting(issue)
        return ImportedItem(
            id=str(issue.number),
            title=issue.title,
            text=(issue.body or "").replace("\r\n", "\n"),
            bucket=bucket,
            human=human,
            at=timestamp(issue.created_at),
            labels=issue.label_names,
            url=issue.html_url,
        )

    def _sorting(self, issue: Issue) -> tuple[str | None, str | None]:
        """The bot's bucket and the person's, without a request where the history could add nothing."""
        labels, id = self._labels, str(issue.number)
        names = [name for name in issue.label_names if name in labels]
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
        return sorting(issue, self._histories.of(issue, names), labels, self._config)


def sorting(
    issue: Issue, history: Sequence[LabelEvent], labels: Labels, config: RankerConfig
) -> tuple[str | None, str | None]:
    """The bucket that a bot first gave the issue, and the one that a person has left it in."""
    events = [(event, _labeller(issue, event, config.bots)) for event in history if event.label_name in labels]
    by_bot = [event for event, who in events if who == "bot" and event.event == "labeled"]
    bucket = labels.bucket(event.label_name for event in by_bot if event.created_at == by_bot[0].created_at)

    current = labels.buckets(issue.label_names)
    last = {fold(event.label_name): (event.event, who) for event, who in events}
    # Compared by bucket, so that a label which was renamed counts if both of its names are listed.
    chosen = (name for name, act in last.items() if act == ("labeled", "person") and labels.bucket([name]) in current)
    human = labels.bucket(chosen)
    if human is None and events and (events[-1][0].event, events[-1][1]) == ("unlabeled", "person"):
        human = labels.bucket(issue.label_names) or config.catch_all  # they chose by taking one off
    return bucket, human


def _labeller(issue: Issue, event: LabelEvent, bots: Sequence[str]) -> Labeller:
    actor = event.actor
    if actor is None:
        return "unknown"
    if actor.type == "Bot" or actor.login.endswith("[bot]") or fold(actor.login) in map(fold, bots):
        return "bot"
    is_author = issue.user is None or actor.login == issue.user.login
    return "template" if is_author and event.created_at - issue.created_at <= _OPENING else "person"
