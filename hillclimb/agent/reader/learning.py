"""Have the model read a loop's exploring runs, for a pass or for `findings --read`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hillclimb.agent.propose.exploring import HeldOutFilter
from hillclimb.agent.reader.reader import COST, Progress, Reader
from hillclimb.agent.reader.readings import Question
from hillclimb.agent.runs.run import Run
from hillclimb.budget import Budget
from hillclimb.ledger.history import History
from hillclimb.loop import Learned, ProposeRequest, Stop
from hillclimb.services.model.call import ModelError
from hillclimb.services.model.client import Model
from hillclimb.text import count
from hillclimb.types import Spend

if TYPE_CHECKING:
    from hillclimb.agent.loop import AgentLoop


def hidden(loop: "AgentLoop", history: History) -> HeldOutFilter:
    comparison = loop.comparison(history)
    return HeldOutFilter(comparison.judge.tasks, comparison.held_out()) if comparison else HeldOutFilter({}, ())


def exploring(loop: "AgentLoop", history: History, runs: Sequence[Run]) -> list[Run]:
    """Without the held-out tasks' runs, and without any task's answer."""
    return [replace(run, expected=None) for run in hidden(loop, history).visible(runs)]


def reader_for(loop: "AgentLoop", history: History, budget: Budget, questions: Sequence[Question]) -> Reader:
    space, settings = loop.space, loop.base.config.model
    assert settings
    model = Model(settings, loop.base.repo, budget)
    return Reader(model, budget, space.readings, space.instructions, space, questions, hidden(loop, history).clean)


def read(loop: "AgentLoop", history: History, budget: Budget, *, spare: Spend) -> Progress | None:
    """None if there is nothing new to read. A dry run only counts."""
    reader, runs = reader_for(loop, history, budget, loop.space.questions), exploring(loop, history, loop.space.runs)
    waiting = len(reader.waiting(runs))
    if not (waiting or reader.undrafted(runs) or reader.needs_grouping(runs)):
        return None
    if budget.dry_run:
        return Progress(0, waiting)
    try:
        reader.draft_rules(runs, spare=spare + Spend(model_calls=2 * bool(waiting)))
    except ModelError as error:
        return Progress(0, waiting, error=error)
    return reader.read_all(runs, lambda: loop.space.every_finding, spare=spare)


def in_pass(loop: "AgentLoop", request: ProposeRequest) -> tuple[Learned | None, list[str]]:
    """With warnings. It leaves a call and some tokens for writing an edit, and more for an eval that spends tokens."""
    settings, budget = loop.base.config.model, request.budget
    if settings is None or not settings.max_reads:
        return None, []
    tokens = budget.left.tokens * (2 if loop.max_proof_spend.tokens else 1) // 3
    if (progress := read(loop, request.history, budget, spare=Spend(model_calls=1, tokens=tokens))) is None:
        return None, []
    if budget.dry_run:
        most = min(progress.left, settings.max_reads, settings.max_calls)
        reason = f"Without --dry-run, the model would read up to {count(most, 'run')}. {COST}"
        return Learned("", stop=Stop("held", reason, "dry-run")) if most else None, []
    if progress.error:
        stop = Stop("aborted", f"The model could not read the runs. {progress.error}")
        return Learned("", stop=stop), [stop.reason]
    if progress.left and not progress.read:
        short = (
            "The budget leaves no room to read a run. Raise `model.max_calls`, `model.max_tokens` or `monthly.tokens`."
        )
        return Learned(short), []
    return Learned(progress.summary * bool(progress.read), has_more=bool(progress.left)), []
