"""One issue that shows each loop's state. It holds no clock, so that it changes only when the state does."""

import re

from hillclimb.config import Config
from hillclimb.ledger.history import History
from hillclimb.proposals.status import ProposalStatus, waiting_for
from hillclimb.services.forge import Forge, same_text
from hillclimb.text.escape import code, prose

# Found by its label, which unlike a title or a marker only a collaborator can set.
LABEL = "hillclimb:dashboard"
_QUESTIONS = 50
_PLAIN_URL = re.compile(r"https?://[\w.:/-]+")


def render(config: Config, history: History, statuses: list[ProposalStatus]) -> str:
    parts = ["hillclimb edits this issue when something changes. Close it to stop the edits."]
    for name in config.loops:
        passes = [event for event in history.passes(name) if event.gate not in ("lock", "unchanged")]
        waiting, last = waiting_for(name, statuses), passes[-1] if passes else None
        parts.append(f"## {prose(name)}")
        if questions := history.questions(name):
            parts.append("**Waiting for verdicts.** Judge these with `hillclimb review`:")
            parts.append(
                "\n".join(
                    f"- {code(it.id, 60)} {code(it.text, 240)} {prose(it.why[:200])}" for it in questions[:_QUESTIONS]
                )
            )
        if waiting:
            parts.append(f"**Awaiting review:** {_link(waiting)}")
        if last and not (waiting and (last.outcome == "proposed" or last.gate == "review")):
            parts.append(f"**{last.outcome}:** {prose(last.reason[:2000])}")
        if findings := next((event.findings for event in reversed(passes) if event.residual is not None), ()):
            parts.append("\n".join(f"- {prose(finding.summary[:300])}" for finding in findings[:5]))
        if not passes and not waiting:
            parts.append("No pass yet.")
    for it in statuses:
        if it.state == "waiting" and it.loop not in config.loops:
            parts.append(
                f"**Awaiting review:** {_link(it)}, from {code(it.loop, 64)}, which is not in the configuration. "
                "If that loop was renamed, list its old name under `formerly`."
            )
    return "\n\n".join(parts) + "\n"


def ensure(forge: Forge, body: str) -> None:
    issues = forge.labelled_issues(LABEL, include_closed=True)
    issue = min(issues, key=lambda issue: (not issue.is_open, issue.number), default=None)
    if issue is None:
        forge.create_issue("hillclimb dashboard", body, LABEL)
    elif issue.is_open and not same_text(issue.body, body):
        forge.update_issue(issue.number, body)


def _link(status: ProposalStatus) -> str:
    """The address may come from the ledger, so anything but a plain one stays out of the Markdown."""
    return status.url if status.url and _PLAIN_URL.fullmatch(status.url) else code(status.branch)
