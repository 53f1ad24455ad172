"""`findings --read`: have the model read runs now, outside a pass."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hillclimb import config
from hillclimb.agent.loop import AgentLoop
from hillclimb.agent.reader import learning
from hillclimb.agent.reader.reader import Progress, Reader
from hillclimb.agent.reader.readings import Readings
from hillclimb.agent.runs import Run
from hillclimb.climb.session import Session, spending
from hillclimb.config import AgentConfig, ModelConfig
from hillclimb.errors import InputError
from hillclimb.readiness import unread
from hillclimb.services.model.client import Model
from hillclimb.types import Spend


class Read(NamedTuple):
    progress: Progress
    spent: Spend
    readings: Readings
    warnings: Sequence[str] = ()


def of_loops(session: Session, loop_name: str | None) -> dict[str, Read]:
    """The committed runs, since the readings go into the ledger, which a later pass may push."""
    settings, base, found = _model(session), session.base, {}
    agents = [it for it in base.config.loops.values() if isinstance(it, AgentConfig)]
    for chosen in [base.config.agent_loop(loop_name)] if loop_name or not agents else agents:
        loop, history = AgentLoop(base, chosen), session.ledger.history
        loop.recall(history, ())
        with spending(session, chosen.name, Spend(0, settings.max_calls, settings.max_tokens)) as budget:
            progress = learning.read(loop, history, budget, spare=Spend()) or Progress(0, 0)
        warnings = unread(base.uncommitted(chosen.traces)) if chosen.traces else []
        found[chosen.name] = Read(progress, budget.spent, loop.space.readings, warnings)
    return found


def of_runs(session: Session, loop_name: str | None, runs: Sequence[Run], harness: Mapping[str, str]) -> Read:
    """These belong to no record, so only this clone's cache of answers remembers them."""
    settings, base, history = _model(session), session.base, session.ledger.history
    loop = AgentLoop(base, base.config.agent_loop(loop_name)) if loop_name else None
    runs = learning.exploring(loop, history, runs) if loop else [replace(run, expected=None) for run in runs]
    space, readings = loop.space if loop else None, Readings()
    with spending(session, loop_name or "", Spend(0, settings.max_calls, settings.max_tokens)) as budget:
        texts = harness or (space.instructions if space else {})
        questions, clean = (loop.space.questions, learning.hidden(loop, history).clean) if loop else ((), str)
        reader = Reader(Model(settings, base.repo, budget), budget, readings, texts, space, questions, clean)
        try:
            progress = reader.read_all(runs, tuple, spare=Spend())
        finally:
            budget.kept.clear()
    return Read(progress, budget.spent, readings)


def _model(session: Session) -> ModelConfig:
    settings = session.base.config.model
    if settings is None:
        fix = "Add one with `name` or `command`, and commit it."
        raise InputError(config.PATH, "there is no `model:` to read the runs", fix)
    if not settings.max_reads:
        raise InputError(settings.place("max_reads"), "`max_reads` is 0, which turns reading off", "Raise it.")
    return settings
