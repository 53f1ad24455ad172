"""Read a commit's CI, which GitHub keeps in three places: workflow runs, check runs and statuses."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Literal

import msgspec

from hillclimb.services.forge import CiCheck, CiState, ForgeError
from hillclimb.services.github.client import as_sent, attempt, each

if TYPE_CHECKING:
    from github.CheckRun import CheckRun
    from github.Repository import Repository
    from github.WorkflowRun import WorkflowRun

_FAILED = ("failure", "error", "timed_out", "startup_failure")


def state_of(repo: Repository, commit: str) -> CiState:
    checks: list[CiCheck] = []
    unread = None
    for source in (_runs, _statuses):
        try:
            with attempt("read the state of CI"):
                checks += source(repo, commit)
        except ForgeError as error:
            unread = unread or error.reason
    return CiState(tuple(checks), unread)


def _runs(repo: Repository, commit: str) -> list[CiCheck]:
    try:
        with attempt("list the workflow runs"):
            workflows = sorted(each(repo.get_workflow_runs(head_sha=commit)), key=lambda run: run.id)
    except ForgeError:  # without `actions: read` there are still the jobs, though not their workflows' files
        workflows = []
    files = {run.check_suite_id: (run.path or "").partition("@")[0] for run in workflows}
    this_file = os.environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0].split("/", 2)[-1]
    these = {suite for suite, file in files.items() if file and file == this_file}
    these |= {run.check_suite_id for run in workflows if str(run.id) == os.environ.get("GITHUB_RUN_ID")}
    # A workflow's own state covers jobs that have not started, and a file that could not start.
    checks = [
        CiCheck(run.path or run.name or "", _progress(run), files[run.check_suite_id], "", run.check_suite_id in these)
        for run in workflows
    ]
    for job in sorted(each(repo.get_commit(commit).get_check_runs()), key=lambda job: job.id):
        suite = as_sent(job.check_suite).id if job.check_suite else -1
        name, file = job.name or "", files.get(suite, "")
        checks.append(CiCheck(f"{name} in {file}" if file else name, _progress(job), file, name, suite in these))
    return checks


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
