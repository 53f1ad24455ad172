"""Check a set-up, and say what to change. Changes nothing, here or on GitHub."""

import json
from collections.abc import Iterator

from hillclimb import config
from hillclimb.agent.eval.wording import runs_and_cost
from hillclimb.agent.guards import hook
from hillclimb.agent.loop import AgentLoop
from hillclimb.agent.reader import agreement
from hillclimb.agent.runs import sharing
from hillclimb.agent.runs.branch import TracesBranch
from hillclimb.base import Base
from hillclimb.climb.gates.safety import WORKFLOW
from hillclimb.climb.loops import open_loops
from hillclimb.climb.session import Session, spending
from hillclimb.commands import doctor_github
from hillclimb.errors import InputError
from hillclimb.ledger.history import History
from hillclimb.ledger.store import Ledger
from hillclimb.loop import Loop
from hillclimb.proposals import status
from hillclimb.proposals.strays import strays
from hillclimb.services.git.remote import TRACES
from hillclimb.services.git.repo import Repo
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.types import Check, Spend

_SOURCE = "HILLCLIMB_SOURCE"


def examine(repo: Repo, loop_name: str | None) -> Iterator[Check]:
    base = Base(repo, repo.head())
    yield Check("configuration", "ok", f"{config.PATH} has {count(len(base.config.loops), 'loop')}.")
    history = History(())
    try:
        history = Ledger(repo, renamed=base.config.renamed).history
        for stray in strays(base, history, status.in_this_clone(base, history, None)):
            yield Check("configuration", "warn", stray.warning)
    except InputError as error:  # the other checks are most needed when something is broken
        yield Check("proposals", "fail", f"{error.place}: {error.problem}.", error.fix)
    for loop in open_loops(base, loop_name):
        yield from _loop(loop, history)
    yield _workflow(base)
    yield from _sharing(repo)
    yield from doctor_github.examine(repo)


def examine_judge(session: Session, loop_name: str | None) -> Iterator[Check]:
    """The controls, which run the eval, and the agreement of the checks that a model answers."""
    loop = AgentLoop(session.base, session.base.config.agent_loop(loop_name))
    if loop.config.asked_checks:
        yield from _asked_checks(session, loop)
        if not loop.config.eval:
            return
    with spending(session, loop.config.name, loop.max_proof_spend) as budget:
        if budget.dry_run and loop.config.eval:
            most = runs_and_cost(budget.allowed.eval_runs, loop.config.eval.cost_per_run)
            yield Check("judge", "unknown", f"Dry run: the controls would take at most {most}.")
            return
        yield from loop.check_judge(session.ledger.history, budget)


def _asked_checks(session: Session, loop: AgentLoop) -> Iterator[Check]:
    if (model := session.base.config.model) is None:
        yield Check("checks", "fail", "A check with `ask` needs a model.", "Add a `model:` section, and commit it.")
        return
    with spending(session, loop.config.name, Spend(0, model.max_calls, model.max_tokens)) as budget:
        if budget.dry_run:
            yield Check(
                "checks", "unknown", f"Dry run: asking twice would take at most {count(model.max_calls, 'model call')}."
            )
        else:
            yield from agreement.checks(loop, session.ledger.history, budget)


def _loop(loop: Loop, history: History) -> Iterator[Check]:
    name = f"traces of {loop.config.name}"
    try:
        readiness, survey = loop.readiness(history), loop.survey()
    except InputError as error:
        yield Check(name, "fail", f"{error.place}: {error.problem}.", error.fix)
        return
    if readiness.ready:
        yield Check(name, "ok", f"Ready, with {count(survey.residual, 'recorded mistake')} to learn from.")
    else:
        yield Check(name, "warn", "Not ready.", readiness.missing)
    yield from (Check(name, "warn", warning) for warning in loop.warnings())
    if isinstance(loop, AgentLoop) and loop.space.guards:
        yield _guard_hook(loop)


def _guard_hook(loop: AgentLoop) -> Check:
    name, guards = f"guards of {loop.config.name}", count(len(loop.space.guards), "guard")
    if hook.is_installed(loop.base.tree.read(hook.SETTINGS_PATH)):
        return Check(name, "ok", f"{guards}, and {hook.SETTINGS_PATH} runs the hook. Each machine needs hillclimb.")
    fix = f"Add {json.dumps(hook.SETTINGS)} to it, and commit it."
    return Check(name, "warn", f"{guards}, but the committed {hook.SETTINGS_PATH} does not run the hook.", fix)


def _sharing(repo: Repo) -> Iterator[Check]:
    """The hook pushes in the background, where nobody sees it fail."""
    log = sharing.hook_log(repo)
    lines = log.read_text(errors="replace").splitlines() if log.is_file() else []
    if trouble := next((line for line in lines if line.startswith(("error", "warning", "Traceback"))), None):
        yield Check("hook", "warn", f"Its last run said: {one_line(trouble, 300)}", f"The rest is in {log}.")
    if waiting := TracesBranch(repo).waiting():
        detail = f"This clone has not pushed {count(len(waiting), 'run')} to {TRACES}."
        yield Check("shared runs", "warn", detail, "Run `hillclimb import --push`.")


def _workflow(base: Base) -> Check:
    for path in (WORKFLOW, WORKFLOW.replace(".yml", ".yaml")):  # GitHub runs either
        if (text := base.tree.read(path)) is not None:
            is_unpinned = f"vars.{_SOURCE}".encode() in text
            reminder = f" It runs only if the repository variable {_SOURCE} is set." if is_unpinned else ""
            return Check("workflow", "ok", f"{path} is committed.{reminder}")
    return Check("workflow", "warn", f"{WORKFLOW} is not committed.", "Write it with `hillclimb init`, and commit it.")
