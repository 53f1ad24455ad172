"""`task`, `interview` and `lessons`: what a person can do with one run of an agent."""

import json
from typing import Any, NamedTuple

from hillclimb import config
from hillclimb.agent.eval import tasks
from hillclimb.agent.lessons.audit import LessonAudit
from hillclimb.agent.lessons.entries import without
from hillclimb.agent.lessons.origins import Lesson
from hillclimb.agent.propose import interview
from hillclimb.agent.runs.feedback import record_feedback
from hillclimb.agent.runs.transcript import CHARACTERS_PER_TOKEN
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.base import Base
from hillclimb.climb.session import Session, spending
from hillclimb.errors import InputError
from hillclimb.readiness import unread
from hillclimb.services.git.files import WorkTree
from hillclimb.services.model.client import Model
from hillclimb.types import Spend


class NewTask(NamedTuple):
    task: dict[str, Any]
    added: bool
    written: list[str]  # the files to commit


class SavedInterview(NamedTuple):
    path: str
    interview: interview.Interview
    asked_about: str  # the finding that the run shows, if any
    spent: Spend


class RunLessons(NamedTuple):
    text: str
    withheld: list[Lesson]
    warnings: list[str]


def add_task(space: AgentWorkspace, files: WorkTree, run_id: str, task_id: str | None, expect: str | None) -> NewTask:
    """Where the loop has no eval, nothing is written."""
    run, settings = space.run(run_id), space.config.eval
    task = tasks.task_from(run, task_id, _expectation(expect))
    if settings is None:
        return NewTask(task, False, [])
    added = tasks.append_task(files, settings.tasks, task, run)
    written = [settings.tasks] if added else []
    if run.task != task["id"]:
        written.append(record_feedback(space.config, files, run, task=task["id"]))
    return NewTask(task, added, written)


def hold_interview(session: Session, loop_name: str | None, run_id: str, *, fork: bool) -> SavedInterview:
    """The run may be uncommitted. The model and the harness are the base's."""
    repo, base, files = session.repo, session.base, WorkTree(session.repo.root)
    loop, settings = base.config.agent_loop(loop_name), base.config.model
    if settings is None:
        raise InputError(config.PATH, "there is no `model:` to ask", "Add one with `name` or `command`, and commit it.")
    on_disk, committed = AgentWorkspace(loop, files), _committed(base, loop)
    run = on_disk.run(run_id)
    finding = next((finding for finding in committed.find(on_disk.runs) if run.id in finding.runs), None)
    forked = interview.fork_of(run, loop, settings, repo.root) if fork else None
    harness = interview.harness_of(run, repo, committed.harness)
    with spending(session, loop.name, Spend(0, min(2, settings.max_calls), settings.max_tokens)) as budget:
        model, live = Model(settings, repo, budget), Model(forked, repo, budget) if forked else None
        room = CHARACTERS_PER_TOKEN * min(settings.context_tokens, budget.left.tokens // 3) // 2
        held = interview.conduct(model, run, finding, harness, room, live)
    path, data = interview.new_file(loop.name, held)
    files.create(path, data)
    return SavedInterview(path, held, finding.summary if finding else "", budget.spent)


def lessons_for(base: Base, loop_name: str | None, run_id: str | None) -> RunLessons:
    if run_id is not None and not run_id.strip():  # an unset variable would silently give every run all the lessons
        raise InputError("--run", "the id is empty", "Give the id that the run's trace will have.")
    loop = base.config.agent_loop(loop_name)
    if loop.lessons is None:
        raise InputError(loop.place(), f"the loop {loop.name} has no lessons file", "Name one with `lessons:`.")
    space = _committed(base, loop)
    withheld = LessonAudit(base, space).withheld_from(run_id) if run_id else []
    text = without(space.harness.get(space.covered.lessons or "", ""), [lesson.entry for lesson in withheld])
    return RunLessons(text, withheld, unread(base.uncommitted([space.covered.lessons or loop.lessons])))


def _committed(base: Base, loop: config.AgentConfig) -> AgentWorkspace:
    base.harness_files(loop)  # refuses a harness that covers what no patch may touch
    return AgentWorkspace(loop, base.tree, base)


def _expectation(text: str | None) -> Any:
    """Any other JSON is an exact answer, like any other text."""
    try:
        value = json.loads(text or "")
    except ValueError:
        return text
    return value if isinstance(value, dict) and value.keys() & {"pattern", "rubric"} else text
