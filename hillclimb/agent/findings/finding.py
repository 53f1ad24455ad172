"""What went wrong in some runs, with the places that show it."""

from typing import Literal

from msgspec import Struct

Kind = Literal["failed", "check", "contrast", "expected", "block", "error", "waste", "correction", "file"]
EVERY_FINDING = ""  # in place of a key, for runs that are answered whichever findings they are in


class Citation(Struct, frozen=True, omit_defaults=True):
    run: str
    step: int | None  # from 1; None for the run as a whole
    excerpt: str


class Rule(Struct, frozen=True):
    """A line of the harness."""

    path: str
    line: int
    text: str


class RunFinding(Struct, frozen=True, kw_only=True):
    key: str  # the same for the same trouble, whichever runs show it
    kind: Kind
    summary: str  # one plain sentence with its counts, and no value from a task's answer
    weight: float
    runs: tuple[str, ...]  # every run that shows it, the most telling first
    tasks: int
    citations: tuple[Citation, ...]
    passing: tuple[str, ...] = ()  # runs of the same tasks that went right, to compare with
    rule: Rule | None = None  # the harness already says this
    advice: str = ""
