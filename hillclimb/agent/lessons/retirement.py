"""Propose the removal of a lesson that random withholding has refuted."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from hillclimb.agent.lessons.audit import Audit, Trial, describe
from hillclimb.agent.lessons.origins import Lesson
from hillclimb.agent.results import Results, kind_of
from hillclimb.agent.wording import points
from hillclimb.decoding import encode_like
from hillclimb.harness.change import Change
from hillclimb.harness.entries import without
from hillclimb.loop import Decision, Judgement, Proof
from hillclimb.publish.record import Record
from hillclimb.text import code, one_line, prose, table
from hillclimb.types import Gist


class Refutation(Struct, frozen=True):
    """The receipt's standard. Whoever judges works it out from the committed runs."""

    lesson: str
    origin: str
    origin_title: str
    trial: Trial


def propose(audit: Audit, barred: Sequence[Gist] = (), only: str | None = None) -> Proof | None:
    tree = audit.base.tree
    for lesson in audit.with_verdict("harms"):
        change = _removal(audit, lesson)
        if only in (None, lesson.id) and not any(change.gist(tree).resembles(gist) for gist in barred):
            results = Results(kind=kind_of(change, tree), claim="harm", withheld=lesson.id)
            return Proof(change, "audit", msgspec.to_builtins(results))
    return None


def judge(audit: Audit, change: Change, lesson_id: str) -> Judgement:
    lesson = next((lesson for lesson in audit.with_verdict("harms") if lesson.id == lesson_id), None)
    if lesson is None or change != _removal(audit, lesson):
        return Judgement(Decision("rejected", "The committed runs do not refute what this change removes."), "", {})
    trial, text = audit.trials[lesson.id], one_line(lesson.entry.text, 50)
    refutation = Refutation(lesson.entry.text, lesson.receipt.id, lesson.receipt.title, trial)
    decision = Decision(
        "proposed", f"The lesson at {lesson.entry.place} does harm. {describe(trial)}", "replayed", "harm"
    )
    return Judgement(decision, f"Retire the lesson: {text}", msgspec.to_builtins(refutation))


def record(refutation: Refutation) -> Record:
    rows = [
        [
            prose(name),
            f"{it.means[0]:.0%} of {it.runs[0]:,}",
            f"{it.means[1]:.0%} of {it.runs[1]:,}",
            points(it.worth.mean),
        ]
        for name, it in refutation.trial.comparisons.items()
        if it.means and it.worth
    ]
    source = f"It came unproven, with proposal {code(refutation.origin)}: {prose(refutation.origin_title)}."
    origin = f"{code(refutation.lesson, 400)}\n\n{source}"
    return Record(
        summary=f"Runs did worse with this lesson than without it. {prose(describe(refutation.trial))}",
        meaning=(
            "A coin decided which runs had the lesson, so nothing else that changed since the merge can explain the "
            "gap. A harmless lesson is refuted like this at most once in 20. The test stopped when it was clear, "
            "which tends to overstate the size."
        ),
        next_grade="`proven` needs an eval with held-out tasks.",
        sections={"The lesson": origin, "The two arms": table(["", "with it", "without it", "points"], rows)},
    )


def _removal(audit: Audit, lesson: Lesson) -> Change:
    path = lesson.entry.path
    text = without(audit.study.harness[path], [lesson.entry])
    return Change({path: encode_like(audit.base.tree.read(path) or b"", text)})
