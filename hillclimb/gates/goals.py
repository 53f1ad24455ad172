"""Goals come from people: open issues that a collaborator has labelled."""

from itertools import islice

from msgspec import Struct

from hillclimb.services.github import COLLABORATORS, GitHub
from hillclimb.text import one_line

LABEL = "hillclimb:goal"
_MOST = 10


class _Issue(Struct):
    title: str
    body: str | None = None
    author_association: str = "NONE"
    pull_request: object = None


def read(hub: GitHub) -> tuple[str, ...]:
    """An outsider can rewrite their issue after it was labelled, so only its title is taken."""
    issues = (issue for issue in hub.each("issues", _Issue, labels=LABEL, state="open") if not issue.pull_request)
    return tuple(
        one_line(
            f"{issue.title}: {issue.body}" if issue.body and issue.author_association in COLLABORATORS else issue.title,
            600,
        )
        for issue in islice(issues, _MOST)
    )
