"""Is there enough to learn from? The questions that every kind of loop answers."""

from collections.abc import Sequence

from msgspec import Struct

from hillclimb.text import count, name_some
from hillclimb.text.escape import one_line
from hillclimb.text.redaction import redact
from hillclimb.types import Item, Question


class Answer(Struct, frozen=True):
    name: str
    question: str
    ok: bool
    detail: str
    fix: str | None = None


class Readiness(Struct, frozen=True):
    answers: tuple[Answer, ...]
    look_first: tuple[Item, ...] = ()  # where only verdicts are missing

    @property
    def ready(self) -> bool:
        return all(answer.ok for answer in self.answers)

    @property
    def questions(self) -> tuple[Question, ...]:
        return tuple(Question(it.id, one_line(redact(f"{it.title} {it.text}"), 120)) for it in self.look_first)

    @property
    def missing(self) -> str:
        lacking = {answer.name: answer for answer in self.answers if not answer.ok}
        # With no trace at all, the fix for that is the fix for too few runs as well.
        return " ".join(
            f"{answer.detail}." if name == "runs" and "committed" in lacking else f"{answer.detail}. {answer.fix}"
            for name, answer in lacking.items()
        )


def enough_runs(runs: int, needed: int, *, lacks_history: bool = False) -> Answer:
    fix = f"Commit the traces of {count(needed - runs, 'more run')}"
    fix += f", or set `ready: {{runs: {runs}}}` on the loop." if runs else "."
    if lacks_history:
        fix = (
            "The runs are this file's commits, and a shallow clone lacks the history: "
            "run `git fetch --unshallow`, or set `fetch-depth: 0` on the checkout step."
        )
    ok = runs >= needed
    return Answer("runs", "Enough runs?", ok, f"{count(runs, 'run')} ({needed} needed)", None if ok else fix)


def traces_committed(patterns: Sequence[str], committed: int, uncommitted: Sequence[str]) -> Answer:
    where = ", ".join(patterns)
    if committed:
        detail, fix = f"{count(committed, 'file')} in {where}", None
    elif uncommitted:
        detail = f"No trace is committed, though {name_some(uncommitted)} on disk"
        fix = "Commit them, and check that .gitignore does not leave them out."
    else:
        detail, fix = f"No file matches {where}", "Have the loop write its traces there, and commit them."
    return Answer("committed", "Traces committed?", bool(committed), detail, fix)


def unread(uncommitted: Sequence[str]) -> list[str]:
    return [f"{name_some(uncommitted)} not committed, and so not read."] if uncommitted else []
