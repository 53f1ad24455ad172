"""All that a proposer may know. Nothing of a held-out task gets into it."""

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from hillclimb.agent.eval.tasks import Tasks, strings
from hillclimb.agent.findings.finding import RunFinding
from hillclimb.agent.propose import interview
from hillclimb.agent.propose.interview import Interview
from hillclimb.agent.runs.run import Run
from hillclimb.ledger.events import Declined, Looked
from hillclimb.loop import ProposeRequest, Redo
from hillclimb.text.redaction import redact
from hillclimb.types import ChangeFingerprint, digest

if TYPE_CHECKING:
    from hillclimb.agent.loop import AgentLoop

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
    redo: str = ""  # the edit that a reviewer wants another try at, and their words
    lessons: str | None = None  # its path in `harness`
    paths: tuple[str, ...] = ()  # the tree's files, less traces, tasks and the judge
    given: dict[str, frozenset[str]] = {}  # for each format of run, the files that its agent reads

    def refusal_of(self, edit: ChangeFingerprint) -> EarlierRefusal | None:
        return next((it for it in self.refusals if edit.resembles(it.fingerprint)), None)

    @property
    def redo_hash(self) -> str:
        return digest(self.redo)[:12] if self.redo else ""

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


def explore(loop: "AgentLoop", request: ProposeRequest, *, split: bool = True) -> ExploringRuns:
    """Without `split`, no task is held out."""
    space, comparison = loop.space, loop.comparison(request.history)
    tasks = comparison.judge.tasks if comparison else {}
    held_out = comparison.held_out() if comparison and split else set()
    hidden = HeldOutFilter(tasks, held_out)
    runs = hidden.visible(space.runs)
    names = {run.id for run in runs}
    only = request.redo.receipt.results.get("pitch", {}).get("finding_key") if request.redo else None
    refusals = (
        EarlierRefusal(replace(change, lines=tuple(map(hidden.clean, change.lines))), hidden.clean(why))
        for change, why in _refusals(loop.config.name, request)
    )
    return ExploringRuns(
        harness=space.harness,
        runs={run.id: replace(run, expected=None) for run in runs},
        findings=tuple(
            it
            for it in (space.find(runs, clean=hidden.clean) if held_out else space.findings)
            if it.needs_fix and only in (None, it.key)
        ),
        interviews=tuple(
            it
            for it in (*interview.kept(space.readings.kept), *interview.stored(space.files, *loop.config.names))
            if it.run in names
        ),
        task_texts=hidden.exploring_texts,
        held_out_failures=sum(run.outcome == "fail" and run.id not in names for run in space.runs),
        goals=tuple(map(hidden.clean, (*loop.base.config.goals, *loop.config.goals, *request.goals))),
        refusals=tuple(refusals),
        has_eval=bool(tasks),
        redo=hidden.clean(_redo(request.redo)) if request.redo else "",
        lessons=space.covered.lessons,
        paths=tuple(sorted(hidden.clean(it) for it in space.covered.regular if not space.covered.is_withheld(it))),
        given={name: space.read_by(name) for name in {run.format for run in runs}},
    )


def _redo(redo: Redo) -> str:
    return f"The edit: {' / '.join(redo.receipt.fingerprint.lines)} Their words: {redo.guidance or 'none'}"


def _refusals(loop: str, request: ProposeRequest) -> Iterator[tuple[ChangeFingerprint, str]]:
    """An eval's refusal comes with no detail, which would tell of the held-out tasks."""
    history = request.history
    for look in history.of(Looked, loop):
        if look.outcome in ("rejected", "inconclusive") and look.fingerprint.lines:
            yield look.fingerprint, "the eval did not show a gain"
    yield from ((change, "it failed on the eval") for event in history.passes(loop) for change in event.tried)
    for change in request.barred:
        if change.words and all(word.startswith("-") for word in change.words):
            # Putting back what was taken out would start a cycle.
            yield ChangeFingerprint(words=tuple(f"+{word[1:]}" for word in change.words)), "it was retired"
    comments = {event.fingerprint: event.reason for event in history.of(Declined, loop) if event.reason}
    for change in request.barred:
        comment = comments.get(change)
        yield change, f"a reviewer declined it: {comment}" if comment else "a person has decided on it"


def _texts_of(value: object) -> list[str]:
    """Every string in a task, with its spacing evened out."""
    return [" ".join(text.split()) for text in strings(value)]
