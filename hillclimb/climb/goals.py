"""Goals come from people: open issues that a collaborator has labelled."""

from itertools import islice

from hillclimb.services.github import COLLABORATORS, GitHub, Issue
from hillclimb.text.escape import one_line

LABEL = "hillclimb:goal"
_MOST_GOALS = 10
_LONGEST_GOAL = 600  # characters


def read(hub: GitHub) -> tuple[str, ...]:
    return tuple(one_line(_goal(issue), _LONGEST_GOAL) for issue in islice(hub.issues(LABEL), _MOST_GOALS))


def _goal(issue: Issue) -> str:
    """An outsider can rewrite their issue after it was labelled, so only its title is taken."""
    return f"{issue.title}: {issue.body}" if issue.body and issue.author_association in COLLABORATORS else issue.title
