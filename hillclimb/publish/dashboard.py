"""One issue that shows each loop's state. It holds no clock, so that it changes only when the state does."""

from msgspec import Struct

from hillclimb.config import Config
from hillclimb.ledger.history import History
from hillclimb.publish.offers import Offer, waiting_for
from hillclimb.services.github import GitHub
from hillclimb.text import code, prose

# Found by its label, which unlike a title or a marker only a collaborator can set.
LABEL = "hillclimb:dashboard"


class _Issue(Struct):
    number: int
    state: str
    body: str | None = None
    pull_request: object = None


def render(config: Config, history: History, offers: list[Offer]) -> str:
    parts = ["hillclimb edits this issue when something changes. Close it to stop the edits."]
    for name in config.loops:
        passes = [event for event in history.passes(name) if event.gate not in ("lock", "unchanged")]
        waiting, last = waiting_for(name, offers), passes[-1] if passes else None
        parts.append(f"## {prose(name)}")
        if waiting:
            parts.append(f"**Awaiting review:** {waiting.url or code(waiting.branch)}")
        if last and not (waiting and (last.outcome == "proposed" or last.gate == "review")):
            parts.append(f"**{last.outcome}:** {prose(last.reason[:2000])}")
        if findings := next((event.findings for event in reversed(passes) if event.residual is not None), ()):
            parts.append("\n".join(f"- {prose(finding.summary[:300])}" for finding in findings[:5]))
        if not passes and not waiting:
            parts.append("No pass yet.")
    return "\n\n".join(parts) + "\n"


def ensure(hub: GitHub, body: str) -> None:
    issues = [issue for issue in hub.each("issues", _Issue, labels=LABEL, state="all") if not issue.pull_request]
    issue = min(issues, key=lambda issue: (issue.state != "open", issue.number), default=None)
    if issue is None:
        hub.send("POST", "issues", _Issue, title="hillclimb dashboard", body=body, labels=[LABEL])
    elif issue.state == "open" and (issue.body or "").replace("\r\n", "\n").strip() != body.strip():
        hub.send("PATCH", f"issues/{issue.number}", _Issue, body=body)
