"""RetireLesson: the kind of proposal that removes a lesson which random withholding has refuted."""

from typing import TYPE_CHECKING, ClassVar

import msgspec
from msgspec import Struct

from hillclimb.agent.eval.wording import points
from hillclimb.agent.lessons.audit import LessonAudit
from hillclimb.agent.lessons.entries import without
from hillclimb.agent.lessons.origins import Lesson
from hillclimb.agent.lessons.withholding import Method, Withholding
from hillclimb.agent.lessons.wording import caveats, faults, finding
from hillclimb.agent.results import Results, edit_type
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Judgement, Proof, ProposeRequest, Stop, typed
from hillclimb.proof.receipt import Receipt
from hillclimb.proposals.record import Record
from hillclimb.text.decoding import encode_like
from hillclimb.text.escape import code, one_line, prose, table
from hillclimb.types import digest

if TYPE_CHECKING:
    from hillclimb.agent.loop import AgentLoop


class Refutation(Struct, frozen=True, omit_defaults=True):
    """The receipt's criteria. Whoever judges works it out from the committed runs."""

    lesson: str
    origin: str
    origin_title: str
    trial: Withholding
    method: Method = 1


def propose(loop: "AgentLoop", request: ProposeRequest) -> Proof | Stop:
    for lesson in loop.audit.with_verdict("harms"):
        proof = _proof(loop.audit, lesson)
        if not any(map(proof.change.fingerprint(loop.base.tree).resembles, request.barred)):
            return proof
    return Stop("nothing-found", _why_none(loop))


def _why_none(loop: "AgentLoop") -> str:
    if loop.audit.with_verdict("harms"):
        return "The removal of each refuted lesson was declined."
    if loop.audit.trials:
        trials = loop.audit.trials
        doubtful = [it.entry.place for it in loop.audit.with_verdict("undecided") if any(faults(trials[it.id]))]
        doubt = f" But faults in how runs are recorded could hide harm at {', '.join(doubtful)}."
        return f"The runs since each merge do not show that any lesson does harm.{doubt if doubtful else ''}"
    if loop.space.search.standings:
        return "The sessions since each merge give no reason to add a guard, or to retire a note or a guard."
    other_way = " Measure the rest of the harness with `hillclimb ablate`." if loop.config.eval else ""
    return (
        "Nothing to audit: an audit tests only lessons that an unproven proposal added to the `lessons:` "
        f"file.{other_way}"
    )


class RetireLesson:
    """Its case rests on the committed runs, which each method counts anew."""

    name: ClassVar[str] = "retire-lesson"

    def __init__(self, loop: "AgentLoop", results: Results) -> None:
        self.audit, self.lesson_id = loop.audit, results.withheld

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        return None if self._refuted(self.audit) else "the runs no longer refute the lesson"

    def prove_again(self, receipt: Receipt, change: Change | None, history: History, budget: Budget) -> Proof | None:
        lesson = self._refuted(self.audit)
        return _proof(self.audit, lesson) if lesson else None

    def judge(self, change: Change, history: History) -> Judgement:
        return self._judge(change, self.audit)

    def record(self, receipt: Receipt) -> Record:
        return _record(typed(receipt.criteria, Refutation))

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        method = typed(receipt.criteria, Refutation).method
        again = self._judge(change, LessonAudit(self.audit.base, self.audit.space, method))
        if again.decision.grade and digest(again.criteria) != digest(receipt.criteria):
            return Decision("aborted", "The base's runs give different figures from the receipt's.")
        return again.decision

    def rerun(self, receipt: Receipt, change: Change, budget: Budget) -> tuple[bool, str]:
        return bool(
            self.recheck(receipt, change).grade
        ), "the base's runs with and without the lesson were counted again"

    def _judge(self, change: Change, audit: LessonAudit) -> Judgement:
        lesson = self._refuted(audit)
        if lesson is None or change != _removal(audit, lesson):
            return Judgement(Decision("rejected", "The committed runs do not refute what this change removes."), "", {})
        decision = Decision("proposed", audit.harm_of(lesson), "replayed", "harm")
        text, origin = lesson.entry.text, lesson.receipt
        refutation = Refutation(text, origin.id, origin.title, audit.trials[lesson.id], audit.method)
        return Judgement(decision, f"Retire the lesson: {one_line(text, 50)}", msgspec.to_builtins(refutation))

    def _refuted(self, audit: LessonAudit) -> Lesson | None:
        return next((lesson for lesson in audit.with_verdict("harms") if lesson.id == self.lesson_id), None)


def _record(refutation: Refutation) -> Record:
    rows = [
        [
            prose(name),
            f"{it.means[0]:.0%} of {it.runs[0]:,}",
            f"{it.means[1]:.0%} of {it.runs[1]:,}",
            points(it.worth.mean),
        ]
        for name, it in refutation.trial.comparisons.items()
        if it.means and it.worth and not it.is_skewed
    ]
    source = f"It was added, unproven, by proposal {code(refutation.origin)}: {prose(refutation.origin_title)}."
    origin = f"{code(refutation.lesson, 400)}\n\n{source}"
    sections = {
        "Before you rely on this": "\n\n".join(caveats(refutation.trial)),
        "The lesson": origin,
        "Runs with and without it": table(["", "with it", "without it", "points"], rows) if rows else "",
    }
    return Record(
        summary=f"Runs did worse with this lesson than without it. {prose(finding(refutation.trial))}",
        meaning=(
            "Runs were given the lesson at random, so nothing else that changed since the merge can explain the gap. "
            "A lesson that changes nothing fails this test at most once in 20. The test stopped as soon as the result "
            "was clear, which tends to overstate the harm."
        ),
        next_grade="The grade `proven` needs an eval with held-out tasks.",
        sections={title: body for title, body in sections.items() if body},
    )


def _proof(audit: LessonAudit, lesson: Lesson) -> Proof:
    change = _removal(audit, lesson)
    results = Results(kind=edit_type(change, audit.base.tree), claim="harm", withheld=lesson.id)
    return Proof(change, "audit", msgspec.to_builtins(results), kind=RetireLesson.name)


def _removal(audit: LessonAudit, lesson: Lesson) -> Change:
    path = lesson.entry.path
    text = without(audit.space.harness[path], [lesson.entry])
    return Change({path: encode_like(audit.base.tree.read(path) or b"", text)})
