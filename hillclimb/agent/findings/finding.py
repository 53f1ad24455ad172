"""A finding as a detector reports it, and as it is once counted, weighed and redacted."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Literal, TypeVar

from msgspec import Struct

from hillclimb.agent.runs.run import Run, Step

Kind = Literal[
    "failed",
    "check",
    "contrast",
    "expected",
    "block",
    "error",
    "waste",
    "correction",
    "file",
    "stale",
    "detour",
    "rule",
    "read",
    "goal",
]
EXPLAINED = ("stale", "detour", "rule")  # the kinds that name what to change in the harness
FRICTION = ("block", "error", "waste", "file")  # the kinds that say what went badly, and not why
Place = tuple[str, int | None]  # a run's id and a step

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Citation(Struct, frozen=True, omit_defaults=True):
    run: str
    step: int | None  # from 1; None for the run as a whole
    excerpt: str


class HarnessLine(Struct, frozen=True):
    """A line of the harness."""

    path: str
    line: int
    text: str


class RunFinding(Struct, frozen=True, kw_only=True):
    key: str  # the same for the same problem, whichever runs show it
    kind: Kind
    summary: str  # one plain sentence with its counts, and no value from a task's answer
    weight: float
    runs: tuple[str, ...]  # every run that shows it, the most telling first
    tasks: int
    citations: tuple[Citation, ...]
    passing: tuple[str, ...] = ()  # runs of the same tasks that went right, to compare with
    rule: HarnessLine | None = None  # the harness already says this
    advice: str = ""
    minor: bool = False  # no change to the harness is likely to be worth it
    muted: str | None = None  # a person's reason for muting it, which may be ""
    model_labelled: bool = False  # a model read it from the runs
    whose: str | None = None  # doing it was, in that model's view

    @property
    def needs_fix(self) -> bool:
        return not self.minor and self.muted is None


class Occurrence(Struct, frozen=True):
    run: Run
    step: int | None  # from 1
    text: str | None = None  # what to quote, if not the step itself

    @property
    def place(self) -> Place:
        return self.run.id, self.step

    @property
    def call(self) -> Step:
        """Only for an occurrence that has a step."""
        return self.run.steps[(self.step or 0) - 1]


class RawFinding(Struct, frozen=True, kw_only=True):
    kind: Kind
    about: tuple[str, ...]  # what tells it from others of its kind
    what: str  # ends the sentence that begins "In 3 runs, "
    quote: str | None = ""  # words from a trace that follow it; None for those of the most telling occurrence
    severity: float  # the weight of one run that shows it
    occurrences: Sequence[Occurrence]
    rule: HarnessLine | None = None
    advice: str = ""
    minor: bool = False
    model_labelled: bool = False
    whose: str | None = None

    @property
    def key(self) -> str:
        return key_of(self.kind, self.about)


def key_of(kind: Kind, about: Sequence[str]) -> str:
    """Hashed, because it is published and what it is about comes from traces."""
    digest = hashlib.sha256("\0".join(about).encode(errors="replace")).hexdigest()
    return f"{kind}-{digest[:10]}"


def mostly_failed(occurrences: Sequence[Occurrence]) -> bool:
    failed = {seen.run.id: seen.run.outcome == "fail" for seen in occurrences}
    return 2 * sum(failed.values()) > len(failed)


def grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    groups: defaultdict[K, list[V]] = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)
