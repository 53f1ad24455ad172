"""Sensors that hold a pass while the base is unwell: red or running CI, a security alert, a blocking issue."""

import os
from collections.abc import Callable
from functools import partial

from msgspec import Struct

from hillclimb.config import Safety
from hillclimb.services.github import GitHub, GitHubError
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.types import SensorReading

WORKFLOW = ".github/workflows/hillclimb.yml"
_RED = ("failure", "error", "timed_out", "startup_failure")


class _Suite(Struct):
    id: int = 0


class _Run(Struct):
    """A workflow run or a check run."""

    id: int
    name: str | None = None
    status: str | None = None
    conclusion: str | None = None
    path: str = ""
    check_suite_id: int = 0
    check_suite: _Suite | None = None


class _Status(Struct):
    context: str
    state: str = ""


class _Rule(Struct):
    security_severity_level: str | None = None


class _Alert(Struct):
    number: int
    rule: _Rule


def read(hub: GitHub, settings: Safety, branch: str, commit: str) -> tuple[SensorReading, ...]:
    """The sensors that are switched on. One that cannot be read is unknown, never clear."""
    sensors: list[tuple[str, bool, str, Callable[[], SensorReading]]] = [
        ("ci", settings.ci, "`checks: read` and `statuses: read`", partial(_ci, hub, branch, commit)),
        ("alerts", settings.alerts, "code scanning and `security-events: read`", partial(_alerts, hub, branch)),
        ("labels", bool(settings.labels), "`issues: read`", partial(_labels, hub, settings.labels)),
    ]
    readings = []
    for name, is_on, needs, sense in sensors:
        try:
            readings += [sense()] if is_on else []
        except GitHubError as error:
            detail = f"The {name} sensor cannot be read ({error.status or 'no answer'}: {error.message})."
            readings.append(
                SensorReading(name, "unknown", f"{detail} It needs {needs}; or switch off `safety.{name}`.")
            )
    return tuple(readings)


def _ci(hub: GitHub, branch: str, commit: str) -> SensorReading:
    states: dict[str, str] = {}
    errors = []
    for source in (_checks, _statuses):
        try:
            states |= source(hub, commit)
        except GitHubError as error:
            errors.append(error)
    if red := sorted(name for name, state in states.items() if state in _RED):
        return SensorReading("ci", "hold", f"CI on {branch} is red ({one_line(', '.join(red), 200)}). Fix it first.")
    if running := sorted(name for name, state in states.items() if state == "pending"):
        detail = f"CI on {branch} is still running ({one_line(', '.join(running), 200)}). The next pass is due soon."
        return SensorReading("ci", "wait", detail)
    if errors:
        raise errors[0]
    return SensorReading("ci", "clear", f"{count(len(states), 'check')} on {branch}, none red or running.")


def _checks(hub: GitHub, commit: str) -> dict[str, str]:
    """The newest state of each check, other than hillclimb's own."""
    try:
        workflows = list(hub.each("actions/runs", _Run, under="workflow_runs", head_sha=commit))
    except GitHubError:  # without `actions: read`, our own jobs are known by name and by this run's suite alone
        workflows = []
    current = os.environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0].split("/", 2)[-1]
    paths = {run.check_suite_id: run.path.partition("@")[0] for run in workflows}
    own = {suite for suite, path in paths.items() if path and path in (WORKFLOW, current)}
    own |= {run.check_suite_id for run in workflows if str(run.id) == os.environ.get("GITHUB_RUN_ID")}
    states = {}
    # A workflow's own state covers jobs that have not started, and a file that could not start.
    for run in sorted(workflows, key=lambda run: run.id):
        if run.check_suite_id not in own:
            states[run.path or run.name or ""] = _state(run)
    for run in sorted(hub.each(f"commits/{commit}/check-runs", _Run, under="check_runs"), key=lambda run: run.id):
        suite, name = run.check_suite.id if run.check_suite else -1, run.name or ""
        if suite not in own and not name.startswith("hillclimb"):
            states[f"{name} in {paths[suite]}" if paths.get(suite) else name] = _state(run)
    return states


def _state(run: _Run) -> str:
    return (run.conclusion or "success") if run.status == "completed" else "pending"


def _statuses(hub: GitHub, commit: str) -> dict[str, str]:
    # Not the combined state, which is "pending" where there are no statuses at all.
    return {f"{s.context} status": s.state for s in hub.each(f"commits/{commit}/status", _Status, under="statuses")}


def _alerts(hub: GitHub, branch: str) -> SensorReading:
    for alert in hub.each("code-scanning/alerts", _Alert, state="open", ref=f"refs/heads/{branch}"):
        if alert.rule.security_severity_level in ("high", "critical"):
            # No number or rule: this text may be public, and the alert is not.
            return SensorReading("alerts", "hold", "A high-severity code-scanning alert is open. Fix or dismiss it.")
    return SensorReading("alerts", "clear", "No high-severity code-scanning alert is open.")


def _labels(hub: GitHub, labels: tuple[str, ...]) -> SensorReading:
    for label in labels:  # one at a time, because several in one query must all be present
        if issue := next(hub.issues(label), None):
            detail = f"Issue {issue.number} is open with the label {label}. Close it, or remove the label."
            return SensorReading("labels", "hold", detail)
    return SensorReading("labels", "clear", f"No open issue has the label {' or '.join(labels)}.")
