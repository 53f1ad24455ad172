"""What a model has said about a loop's runs, as the ledger keeps it. Fields are only ever added."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from hillclimb.agent.fixes.trouble import Draft
from hillclimb.agent.runs import transcript
from hillclimb.agent.runs.run import Run
from hillclimb.types import Kept, digest

Whose = Literal["agent", "instructions", "tool", "person"]
Cost = Literal["high", "medium", "low"]
_GROWN = 1.25  # times as many steps, before a session that went on is read again


class Observation(Struct, frozen=True):
    step: int
    quote: str
    what: str
    whose: Whose
    cost: Cost


class Reading(Struct, frozen=True):
    steps: int  # that the run had
    was_faulted: bool  # it was known to have gone wrong
    spent_on: str
    observations: tuple[Observation, ...]
    misquoted: int = 0  # observations that were dropped


class Answer(Struct, frozen=True):
    """To a check in plain words, or on a goal."""

    steps: int
    passed: bool | None  # None where it does not apply, or the quotation was false
    step: int = 0
    quote: str = ""


class Cause(Struct, frozen=True):
    id: str  # that of the first observation to have it
    what: str


class Question(Struct, frozen=True):
    kind: Literal["check", "goal"]
    text: str


def observation_id(run: str, observation: Observation) -> str:
    return digest(run, observation.step, observation.what)[:16]


def answer_key(run: Run, question: Question) -> str:
    return digest(run.id, question)[:24]


def is_faulted(run: Run) -> bool:
    return run.outcome == "fail" or bool(run.complaints)


class Readings:
    """The ledger is outside text, so each quotation is checked again when it is used."""

    def __init__(self, kept: Iterable[Kept] = ()) -> None:
        self.of_runs: dict[str, Reading] = {}
        self.causes: dict[str, Cause] = {}  # by observation
        self.drafts: dict[str, tuple[Draft, ...]] = {}  # by the hash of the instructions
        self.unusable: set[str] = set()  # hashes of a run and the model that gave no usable reply on it
        self.kept: list[Kept] = []
        self._answers: dict[str, Answer] = {}
        for it in kept:
            self.add(it)

    def add(self, kept: Kept) -> None:
        self.kept.append(kept)
        with suppress(msgspec.ValidationError):  # such as a later release's
            match kept.what:
                case "reading":
                    self.of_runs[kept.key] = msgspec.convert(kept.value, Reading)
                case "answer":
                    self._answers[kept.key] = msgspec.convert(kept.value, Answer)
                case "cause":
                    self.causes[kept.key] = msgspec.convert(kept.value, Cause)
                case "rules":
                    self.drafts[kept.key] = msgspec.convert(kept.value, tuple[Draft, ...])
                case "unusable":
                    self.unusable.add(kept.key)

    def observations(self, run: Run) -> list[Observation]:
        reading = self.of_runs.get(run.id)
        return [it for it in reading.observations if transcript.holds(run, it.step, it.quote)] if reading else []

    def answer(self, run: Run, question: Question) -> Answer | None:
        """Only a yes or a no."""
        it = self._answers.get(answer_key(run, question))
        return it if it and it.passed is not None and transcript.holds(run, it.step, it.quote) else None

    def is_unread(self, run: Run) -> bool:
        """Also if it has grown, or was thought to be fine and a person has since said that it is not."""
        if (reading := self.of_runs.get(run.id)) is None or len(run.steps) > _GROWN * reading.steps:
            return True
        return is_faulted(run) and not reading.was_faulted and not reading.observations

    def unanswered(self, run: Run, questions: Iterable[Question]) -> list[Question]:
        answers = ((it, self._answers.get(answer_key(run, it))) for it in questions)
        return [question for question, it in answers if it is None or len(run.steps) > _GROWN * it.steps]

    @property
    def rules(self) -> list[Draft]:
        """The newest first."""
        return list(dict.fromkeys(it for drafts in reversed(self.drafts.values()) for it in drafts))
