"""Read a commit's CI, which GitHub keeps in three places: workflow runs, check runs and statuses."""

from __future__ import annotations

import os
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Literal

import msgspec

from hillclimb.services.forge import CiCheck, CiState, ForgeError
from hillclimb.services.github.client import as_sent, attempt, each

if TYPE_CHECKING:
    from github.CheckRun import CheckRun
    from github.Repository import Repository
    from github.WorkflowRun import WorkflowRun

_FAILED = ("failure", "error", "timed_out", "startup_failure")
_LONGEST_TURN = timedelta(hours=1)  # in a concurrency group, whose holder may itself be waiting for a person


def state_of(repo: Repository, branch: str, commit: str) -> CiState:
    checks: list[CiCheck] = []
    unread = None
    for source in (partial(_runs, repo, branch, commit), partial(_statuses, repo, commit)):
        try:
            with attempt("read the state of CI"):
                checks += source()
        except ForgeError as error:
            unread = unread or error.reason
    return CiState(tuple(checks), unread)


def _runs(repo: Repository, branch: str, commit: str) -> list[CiCheck]:
    try:
        with attempt("list the workflow runs"):
            workflows = sorted(each(repo.get_workflow_runs(head_sha=commit)), key=lambda run: run.id)
    except ForgeError:  # without `actions: read` there are still the jobs, though not what started them
        workflows = []
    files = {run.check_suite_id: _file(run) for run in workflows}
    this_file = os.environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0].split("/", 2)[-1]
    these = {suite for suite, file in files.items() if file and file == this_file}
    these |= {run.check_suite_id for run in workflows if str(run.id) == os.environ.get("GITHUB_RUN_ID")}
    ci = _ci_among(workflows, branch)
    other_suites = files.keys() - {run.check_suite_id for run in ci}
    # A workflow's own state covers jobs that have not started, and a file that could not start.
    checks = [
        CiCheck(run.path or run.name or "", _progress(run), _file(run), "", run.check_suite_id in these)
        for run in ci
        if not _awaits_a_person(run.status, run.created_at)
    ]
    for job in sorted(each(repo.get_commit(commit).get_check_runs()), key=lambda job: job.id):
        suite = as_sent(job.check_suite).id if job.check_suite else -1
        name, file = job.name or "", files.get(suite, "")
        if suite in other_suites or (not file and _is_dependabots(job)):
            continue
        # A job that a later run skipped must not hide its earlier failure.
        if job.conclusion != "skipped" and not _awaits_a_person(job.status, job.started_at):
            checks.append(CiCheck(f"{name} in {file}" if file else name, _progress(job), file, name, suite in these))
    return checks


def _ci_among(runs: list[WorkflowRun], branch: str) -> list[WorkflowRun]:
    """The runs that the commit's arrival on the branch started, and other verdicts of the same workflow files.

    Dependabot, issues, schedules and manual runs all get the branch's tip as their commit, whatever they do. A nightly
    run of the CI's own file counts only once it has ended, or it could hold a daily pass every day.
    """
    started = [run for run in runs if run.event == "merge_group" or (run.event, run.head_branch) == ("push", branch)]
    ids, files = {run.id for run in started}, {_file(run) for run in started}

    def is_repeat(run: WorkflowRun) -> bool:
        has_verdict = run.conclusion in ("success", *_FAILED)
        return run.event in ("schedule", "workflow_dispatch") and _file(run) in files and has_verdict

    return [run for run in runs if run.id in ids or is_repeat(run)]


def _file(run: WorkflowRun) -> str:
    return (run.path or "").partition("@")[0]


def _awaits_a_person(status: str, since: datetime | None) -> bool:
    """`waiting` is a deployment that needs approval, for up to 30 days. `pending` is a turn behind another run."""
    is_old = since is not None and datetime.now(UTC) - since > _LONGEST_TURN
    return status == "waiting" or (status == "pending" and is_old)


def _is_dependabots(job: CheckRun) -> bool:
    """For a job whose run is unknown: an update, or the App's check of its own configuration."""
    return job.name == "Dependabot" or (job.app is not None and as_sent(job.app).slug == "dependabot")


def _statuses(repo: Repository, commit: str) -> list[CiCheck]:
    from github.CommitStatus import CommitStatus
    from github.PaginatedList import PaginatedList

    # `get_combined_status` reads one page. Its overall state is no use: that is "pending" where there are no statuses.
    url = f"{repo.get_commit(commit).url}/status"
    statuses = each(PaginatedList(CommitStatus, repo.requester, url, list_item="statuses"))
    return [CiCheck(f"{msgspec.convert(it.context, str)} status", _state(it.state)) for it in statuses]


def _progress(run: WorkflowRun | CheckRun) -> Literal["failed", "running", "done"]:
    return _state(run.conclusion) if run.status == "completed" else "running"


def _state(word: str | None) -> Literal["failed", "running", "done"]:
    return "failed" if word in _FAILED else "running" if word == "pending" else "done"
