"""What holds a pass until a person has seen to it: failed or running CI, a security alert, a blocking issue."""

from collections.abc import Callable, Sequence
from functools import partial

from hillclimb.config import Safety
from hillclimb.services.forge import CiCheck, Forge, ForgeError
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.types import SensorReading

WORKFLOW = ".github/workflows/hillclimb.yml"
# By name: what is looked at, and what that takes.
_NEEDS = {
    "ci": ("whether CI has passed", "Give the token `checks: read` and `statuses: read`"),
    "alerts": ("for security alerts", "Turn on code scanning and give the token `security-events: read`"),
    "labels": ("for issues that hold a pass", "Give the token `issues: read`"),
}


def read(forge: Forge, settings: Safety, branch: str, commit: str) -> tuple[SensorReading, ...]:
    """Those that are switched on. One that cannot be read is unknown, never clear."""
    sensors: list[tuple[str, bool, Callable[[], SensorReading]]] = [
        ("ci", settings.ci, partial(_ci, forge, branch, commit)),
        ("alerts", settings.alerts, partial(_alerts, forge, branch)),
        ("labels", bool(settings.labels), partial(_labels, forge, settings.labels)),
    ]
    readings = []
    for name, is_on, sense in sensors:
        try:
            readings += [sense()] if is_on else []
        except ForgeError as error:
            readings.append(_unknown(name, error.reason))
    return tuple(readings)


def _unknown(name: str, reason: str) -> SensorReading:
    subject, fix = _NEEDS[name]
    detail = f"Could not check {subject}: {reason}. {fix}, or set `safety.{name}` to false."
    return SensorReading(name, "unknown", detail)


def _ci(forge: Forge, branch: str, commit: str) -> SensorReading:
    ci = forge.ci_state(branch, commit)
    states = {check.name: check.state for check in _not_ours(ci.checks)}  # the newest of each
    if red := sorted(name for name, state in states.items() if state == "failed"):
        return SensorReading("ci", "hold", f"CI on {branch} is red ({one_line(', '.join(red), 200)}). Fix it first.")
    if running := sorted(name for name, state in states.items() if state == "running"):
        names = one_line(", ".join(running), 200)
        detail = f"CI on {branch} is still running ({names}). Run again when it ends, or leave it to the schedule."
        return SensorReading("ci", "wait", detail)
    if ci.unread:
        return _unknown("ci", ci.unread)
    return SensorReading("ci", "clear", f"{count(len(states), 'check')} on {branch}, none red or running.")


def _not_ours(checks: Sequence[CiCheck]) -> list[CiCheck]:
    """Our jobs in another file, or where the token may not read workflows, are known by name alone."""
    named = [check for check in checks if check.job.startswith("hillclimb")]
    shared = {check.workflow for check in checks if check.job and check not in named}
    files = {WORKFLOW} | ({check.workflow for check in named} - shared - {""})
    return [check for check in checks if not (check.is_this_workflow or check.workflow in files or check in named)]


def _alerts(forge: Forge, branch: str) -> SensorReading:
    if any(alert.severity in ("high", "critical") for alert in forge.open_alerts(branch)):
        # No number or rule: this text may be public, and the alert is not.
        return SensorReading("alerts", "hold", "A high-severity code-scanning alert is open. Fix or dismiss it.")
    return SensorReading("alerts", "clear", "No high-severity code-scanning alert is open.")


def _labels(forge: Forge, labels: tuple[str, ...]) -> SensorReading:
    for label in labels:
        if issue := next(forge.labelled_issues(label), None):
            detail = f"Issue {issue.number} is open with the label {label}. Close it, or remove the label."
            return SensorReading("labels", "hold", detail)
    return SensorReading("labels", "clear", f"No open issue has the label {' or '.join(labels)}.")
