"""All that a proposer may know. Nothing of a held-out task gets into it."""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from hillclimb.agent.eval.tasks import Tasks, strings
from hillclimb.agent.findings.finding import RunFinding
from hillclimb.agent.propose.interview import Interview
from hillclimb.agent.runs.run import Run
from hillclimb.text.redaction import redact
from hillclimb.types import ChangeFingerprint

WITHHELD = "[held out]"
_REFUSALS = 20
_TELLING = 20  # characters; a shorter string in a task is a label or a number


class EarlierRefusal(Struct, frozen=True):
    fingerprint: ChangeFingerprint
    why: str


class ExploringRuns(Struct, frozen=True, kw_only=True):
    harness: dict[str, str]
    runs: dict[str, Run]  # without their tasks' answers
    findings: tuple[RunFinding, ...]
    interviews: tuple[Interview, ...]
    task_texts: tuple[str, ...]  # for telling when an edit copies one; not shown to the model
    held_out_failures: int
    goals: tuple[str, ...]
    refusals: tuple[EarlierRefusal, ...]
    has_eval: bool

    @property
    def refused_before(self) -> list[str]:
        """The latest, as lines for a prompt. An edit is checked against all of them."""
        return [f"- {' / '.join(it.fingerprint.lines)} ({it.why})" for it in self.refusals if it.fingerprint.lines][
            -_REFUSALS:
        ]


class HeldOutFilter:
    """Keeps held-out tasks from a proposer. It knows each by its id, and by its words where no id is given."""

    def __init__(self, tasks: Tasks, held_out: Collection[str]) -> None:
        self._ids = set(held_out)
        self.exploring_texts = tuple(
            text for name, task in tasks.items() if name not in self._ids for text in _texts_of(task)
        )
        shared = set(self.exploring_texts)
        secret = {text for name in self._ids for text in _texts_of(tasks[name]) if len(text) >= _TELLING} - shared
        self._texts = secret | set(map(redact, secret))  # an imported run holds the redacted form

    def _hides(self, run: Run) -> bool:
        requests = " ".join(" ".join(step.text.split()) for step in run.steps if step.role == "user")
        return run.task in self._ids or any(text in requests for text in self._texts)

    def clean(self, text: str) -> str:
        """For text that may quote a held-out task in passing."""
        line = " ".join(text.split())
        found = [secret for secret in self._texts if secret in line]
        for secret in sorted(found, key=len, reverse=True):
            line = line.replace(secret, WITHHELD)
        return line if found else text

    def visible(self, runs: Sequence[Run]) -> list[Run]:
        return [self._cleaned(run) for run in runs if not self._hides(run)] if self._ids else list(runs)

    def _cleaned(self, run: Run) -> Run:
        steps = tuple(replace(step, text=self.clean(step.text), input=self._within(step.input)) for step in run.steps)
        return replace(run, steps=steps, complaints=tuple(map(self.clean, run.complaints)))

    def _within(self, value: object) -> object:
        if isinstance(value, dict):
            return {key: self._within(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self._within(inner) for inner in value]
        return self.clean(value) if isinstance(value, str) else value


def _texts_of(value: object) -> list[str]:
    """Every string in a task, with its spacing evened out."""
    return [" ".join(text.split()) for text in strings(value)]
