"""Decide which findings deserve a fix, by people's goals and by what the agent itself says."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from hillclimb.agent.findings.finding import RunFinding
from hillclimb.agent.propose.exploring import ExploringRuns
from hillclimb.agent.propose.interview import Interview
from hillclimb.agent.runs.run import Run
from hillclimb.text.words import likeness, word_set

_FINDINGS = 4
_ALIKE = 0.4
_LONG_WORD = 5  # shorter words are mostly grammar


class Complaint(Struct, frozen=True):
    interview: Interview
    voices: int  # independent runs that said much the same


class Diagnosis(Struct, frozen=True):
    findings: tuple[RunFinding, ...]
    complaints: tuple[Complaint, ...]


def diagnose(
    exploring: ExploringRuns, interview: Callable[[Run, RunFinding], Interview | None], most: int
) -> Diagnosis:
    """Holds interviews until these findings have `most`, each of another task, the weightiest findings first."""
    findings = sorted(exploring.findings, key=lambda it: -it.weight * _wanted(it, exploring.goals))[:_FINDINGS]
    keys = {finding.key for finding in findings}
    held = {it.run: it for it in exploring.interviews if it.finding in keys or it.finding is None}
    # A weightier finding gets more of the interviews, but not all of them.
    queue = sorted(
        ((rank + place, rank, run) for rank, it in enumerate(findings) for place, run in enumerate(it.runs[:20])),
    )
    asked = {_source(exploring.runs[run]) for run in held}
    most -= sum(it.by_pass for it in held.values())
    for _, rank, run in queue:
        if most > 0 and (source := _source(exploring.runs[run])) not in asked:
            most -= 1
            asked.add(source)
            if answer := interview(exploring.runs[run], findings[rank]):
                held[run] = answer
    standing = [it for it in held.values() if it.upheld is not False]
    complaints = [
        Complaint(it, len({_source(exploring.runs[other.run]) for other in standing if _agree(it, other)}))
        for it in standing
    ]
    complaints.sort(key=lambda complaint: -complaint.voices)

    def rank_of(finding: RunFinding) -> float:
        voices = max((it.voices for it in complaints if it.interview.finding == finding.key), default=1)
        return -finding.weight * _wanted(finding, exploring.goals) * voices

    checked = (_without_cleared_runs(finding, list(held.values())) for finding in findings)
    return Diagnosis(tuple(sorted((it for it in checked if it.runs), key=rank_of)), tuple(complaints))


def _source(run: Run) -> str:
    """Two runs of one task are not independent."""
    return run.task or run.id


def _wanted(finding: RunFinding, goals: Sequence[str]) -> int:
    """Triples a finding that shares a word with a goal. The model sees the goals too, and reads them better."""
    stems = {word[:_LONG_WORD] for goal in goals for word in word_set(goal) if len(word) >= _LONG_WORD}
    about = word_set(" ".join([finding.key, *(citation.excerpt for citation in finding.citations)]))
    return 3 if any(word[:_LONG_WORD] in stems for word in about) else 1


def _agree(one: Interview, other: Interview) -> bool:
    a, b = one.answers, other.answers
    return (
        one is other
        or bool(set(a.conflict) & set(b.conflict))
        or likeness(f"{a.miss} {a.why}", f"{b.miss} {b.why}") >= _ALIKE
    )


def _without_cleared_runs(finding: RunFinding, interviews: Sequence[Interview]) -> RunFinding:
    cleared = {it.run for it in interviews if it.finding == finding.key and it.upheld is False}
    runs = tuple(run for run in finding.runs if run not in cleared)
    return replace(
        finding,
        runs=runs,
        weight=finding.weight * len(runs) / len(finding.runs),
        citations=tuple(citation for citation in finding.citations if citation.run not in cleared),
    )
