"""Tell a person's labels from a bot's and a template's."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Literal

from hillclimb.config import RankerConfig
from hillclimb.traces.imports.issues import Event, Issue
from hillclimb.traces.imports.labels import Labels, fold

Labeller = Literal["person", "bot", "template", "unknown"]
# No field marks a template's label: it is logged as the author's, soon after the issue itself. GitHub promises no
# delay, and missing a verdict does less harm than inventing one, so this is generous.
_OPENING = timedelta(minutes=1)


def sorting(
    issue: Issue, history: Sequence[Event], labels: Labels, config: RankerConfig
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


def _labeller(issue: Issue, event: Event, bots: Sequence[str]) -> Labeller:
    actor = event.actor
    if actor is None:
        return "unknown"
    if actor.type == "Bot" or actor.login.endswith("[bot]") or fold(actor.login) in map(fold, bots):
        return "bot"
    is_author = issue.user is None or actor.login == issue.user.login
    return "template" if is_author and event.created_at - issue.created_at <= _OPENING else "person"
