"""How far a model's answers to the checks in plain words can be trusted: asked twice, and beside people's verdicts."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from hillclimb.agent.reader import learning
from hillclimb.agent.reader.readings import Answer, Question
from hillclimb.agent.runs.run import Run
from hillclimb.budget import Budget
from hillclimb.ledger.history import History
from hillclimb.proof.split import stable_hash
from hillclimb.services.model.call import BadReplyError, OutOfBudgetError
from hillclimb.text import count
from hillclimb.types import Check

if TYPE_CHECKING:
    from hillclimb.agent.loop import AgentLoop

_STEADY, _FEW = 0.8, 5


def checks(loop: "AgentLoop", history: History, budget: Budget) -> Iterator[Check]:
    """Each run takes two calls. Those that a person has judged go first."""
    asked = {name: Question("check", text) for name, text in loop.config.asked_checks.items()}
    reader = learning.reader_for(loop, history, budget, list(asked.values()))
    runs = [run for run in learning.exploring(loop, history, loop.space.runs) if run.steps]
    runs.sort(key=lambda run: (_verdict(run) is None, stable_hash(run.id)))
    twice: list[tuple[Run, list[Answer], list[Answer]]] = []
    for run in runs[: budget.left.model_calls // 2]:
        try:
            twice.append((run, reader.ask_afresh(run), reader.ask_afresh(run)))
        except BadReplyError:
            continue
        except OutOfBudgetError:
            break
    for n, name in enumerate(asked):
        answers = [(run, first[n].passed, second[n].passed) for run, first, second in twice]
        yield _with_itself(name, [(first, second) for _, first, second in answers])
        yield _with_people(name, [(first, _verdict(run)) for run, first, _ in answers])


def _verdict(run: Run) -> bool | None:
    """A complaint with no outcome says that something was wrong."""
    if run.judged_by == "person" and run.outcome:
        return run.outcome == "pass"
    return False if run.complaints else None


def _with_itself(name: str, pairs: Sequence[tuple[bool | None, bool | None]]) -> Check:
    subject, answered = f"check {name}, asked twice", [pair for pair in pairs if pair != (None, None)]
    if not answered:
        detail = f"It gave no yes or no with a true quotation, on {count(len(pairs), 'run')}."
        return Check(
            subject, "unknown", detail, "Record runs in which the question arises, or raise `model.max_calls`."
        )
    same = sum(first == second for first, second in answered)
    detail = f"The model gave the same answer on {same:,} of the {count(len(answered), 'run')} that it answered for."
    if same < _STEADY * len(answered):
        return Check(subject, "warn", detail, "Ask about one thing that a run's steps show, so that it has one answer.")
    return Check(
        subject,
        "ok" if len(answered) >= _FEW else "unknown",
        detail + " That is too few to tell." * (len(answered) < _FEW),
    )


def _with_people(name: str, pairs: Sequence[tuple[bool | None, bool | None]]) -> Check:
    subject, both = f"check {name}, beside people", [pair for pair in pairs if None not in pair]
    if not both:
        return Check(
            subject,
            "unknown",
            "No run that it answered for has a person's feedback.",
            "Add some with `hillclimb feedback`.",
        )
    good, bad = ([passed for passed, verdict in both if verdict == wanted] for wanted in (True, False))
    detail = (
        f"It passed {good.count(True):,} of {count(len(good), 'run')} that people passed, and failed "
        f"{bad.count(False):,} of {len(bad):,} that they faulted. They judged whole runs, so a sound check can differ."
    )
    # A run can be bad for another reason, but a check that fails good runs asks for something that people do not.
    if good.count(False) > max(1, (1 - _STEADY) * len(good)):
        return Check(subject, "warn", detail, "Check that the question asks for what your people want.")
    return Check(subject, "ok" if len(both) >= _FEW else "unknown", detail)
