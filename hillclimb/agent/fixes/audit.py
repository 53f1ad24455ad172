"""After a merge: count the same trouble in later sessions, and take the next step.

Nothing was withheld at random, so every figure here is an observation, and says so.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from hillclimb.agent.findings.finding import HarnessLine
from hillclimb.agent.fixes import broken, edits
from hillclimb.agent.fixes.candidate import Candidate, finding
from hillclimb.agent.fixes.evidence import gather
from hillclimb.agent.fixes.project import Project
from hillclimb.agent.fixes.recorded import Count, Hit, Recorded, Seen, by_session
from hillclimb.agent.fixes.trouble import Evidence, Fix, Trouble
from hillclimb.agent.guards import MARK
from hillclimb.agent.guards.file import name_for
from hillclimb.agent.guards.guard import Guard
from hillclimb.agent.later import SHALLOW
from hillclimb.agent.runs.run import Run
from hillclimb.proof.receipt import Receipt
from hillclimb.proof.stats import ALPHA, at_most, by_luck
from hillclimb.text import count as counted
from hillclimb.types import Standing

State = Literal["probation", "confirmed", "refuted", "dormant"]

_AGAIN = 2  # sessions in which a trouble comes again
_FIRED = 3  # sessions, before a guard is judged by what followed
_QUIET = 10  # sessions, before a guard is retired for never firing
_ALWAYS = 0.9


class Merged(NamedTuple):
    receipt: Receipt
    fix: Fix
    later: list[Run] | None  # None in a shallow clone


class Outcome(NamedTuple):
    standing: Standing | None  # None once a person has taken the change out
    next_step: Candidate | None = None


def of_note(merged: Merged, recorded: Recorded, project: Project, guards: Sequence[Guard]) -> Outcome:
    receipt, fix, later = merged
    assert fix.trouble
    assert fix.evidence
    lines = [
        HarnessLine(path, number, line.strip())
        for path, text in project.texts.items()
        for number, line in enumerate(text.split("\n"), 1)
        if fix.note and fix.subject in line
    ]
    if fix.note and not lines:
        return Outcome(None)
    place = f"{lines[0].path}:{lines[0].line}" if lines else ", ".join(receipt.files)

    def outcome(state: State, detail: str, step: Candidate | None = None) -> Outcome:
        return Outcome(_standing(fix.note or fix.title, place, state, detail, receipt), step)

    if not later:
        return outcome("probation", SHALLOW if later is None else "No session has been recorded since the merge.")
    count = recorded.count(fix.trouble, later)
    total, before = count.total, fix.evidence.total
    seen = (
        f"Observational: it came in {total.sessions:,} of {counted(total.of_sessions, 'session')} since the merge, "
        f"and in {before.sessions:,} of {before.of_sessions:,} before."
    )
    mended = by_session(count.mended)
    if mended and fix.note:
        why = f"Observational: {fix.phrase} has worked in {counted(len(mended), 'session')} since it last failed."
        texts = {it.path: edits.without_note(it.path, project.texts[it.path], fix.note) for it in lines}
        texts = {path: text for path, text in texts.items() if path in project.editable and text != project.texts[path]}
        title = f"Retire the note on {fix.phrase.replace('`', '')}"
        step = replace(fix, kind="retire-note", title=title, why=why, evidence=None, lines=(), follows=receipt.id)
        hits = list(map(Hit, count.mended))
        raw = finding(
            (*fix.about, "works"), f"{fix.phrase} worked", hits, line=lines[0], advice="Retire the note.", minor=False
        )
        return outcome("refuted", f"{why} Next: retire the note.", Candidate(raw, step if texts else None, texts))
    if at_most(total.sessions, total.of_sessions, _rate(fix.evidence) / (2 if total.sessions else 1)) <= ALPHA:
        return outcome("confirmed", f"{seen} Next: keep it.")
    if total.sessions < _AGAIN or mended:
        return outcome("probation", f"{seen} It is too early to tell.")
    if covering := broken.covered_by(guards, count, recorded):
        return outcome("probation", f"{seen} The guard `{covering.name}` covers it.")
    guarded, obstacle = guard_for(
        replace(fix, follows=receipt.id, lines=tuple(lines[:1])), count, recorded, project, guards
    )
    advice = obstacle or "Next: a guard."
    what = f"{fix.phrase} was tried again, after proposal {receipt.id}"
    raw = finding((*fix.about, "again"), what, count.hits, line=next(iter(lines), None), advice=advice, minor=False)
    return outcome("refuted", f"{seen} The change has not stopped it. {advice}", Candidate(raw, guarded))


def guard_for(
    note: Fix, count: Count, recorded: Recorded, project: Project, guards: Sequence[Guard]
) -> tuple[Fix | None, str]:
    """The guard for a trouble that a note has not stopped, or why there can be none."""
    assert note.trouble
    match = note.trouble.match
    if obstacle := broken.cannot_guard(count, project):
        return None, obstacle
    if note.trouble.until:
        return None, "A guard cannot tell whether its set-up was done earlier."
    if any(project.ending_with(path) for path in match.path):
        return None, "A guard would also stop calls on a path that exists."
    say = note.note or f"{note.subject} {'does not exist' if note.kind == 'stale' else 'fails here'}. {note.advice}"
    name = name_for("no", *match.run, *match.path, *match.tool, *(key for key, _ in match.arguments[:1]))
    # A guard cannot know that a call will fail, so its replay counts those that worked too.
    trouble = Trouble(match)
    again = f"It has come in {count.total.sessions:,} of {counted(count.total.of_sessions, 'session')}"
    return replace(
        note,
        kind="guard",
        title=f"Guard against {note.phrase.replace('`', '')}",
        trouble=trouble,
        evidence=gather(trouble, recorded.count(trouble), recorded),
        why=f"Observational: a line in the harness has not stopped this. {again} that had it.",
        note="",
        guard=Guard(broken.unused(name, guards), match, say.strip()),
    ), ""


def of_guard(guard: Guard, place: str, merged: Merged | None, recorded: Recorded) -> Outcome:
    """Without `merged`, a person committed it, and only the calls that it stopped say anything."""
    receipt, later = (merged.receipt, merged.later) if merged else (None, recorded.runs)

    def outcome(state: State, detail: str, step: Candidate | None = None) -> Outcome:
        return Outcome(_standing(f"guard {guard.name}", place, state, detail, receipt), step)

    def retired(state: State, why: str, hits: Sequence[Hit]) -> Outcome:
        about, subject = ("rule", "guard", guard.name), f"`{guard.name}`"
        follows, title = receipt.id if receipt else "", f"Retire the guard {guard.name}"
        step = Fix(
            kind="retire-guard", about=about, title=title, subject=subject, why=why, guard=guard, follows=follows
        )
        if hits:
            step = replace(step, trouble=Trouble.of(guard))
        what = f"the agent overrode the guard {subject}"
        raw = finding(about, what, hits, line=None, advice="Retire it, or narrow it.", minor=False)
        return outcome(state, f"{why} Next: retire it.", Candidate(raw, step))

    if not later:
        return outcome("probation", SHALLOW if later is None else "No session has been recorded since the merge.")
    count = recorded.count(Trouble.of(guard), later)
    stops = [
        it
        for it in recorded.all
        if it.session in count.sessions and it.was_stopped and f"{MARK} `{guard.name}`" in it.step.text
    ]
    overrides = list(_overrides(stops, count, recorded))
    fired, sessions = len(by_session(stops)), counted(len(count.sessions), "session")
    unstopped = len({hit.seen.session for hit in count.hits} - by_session(stops).keys())
    if stops:
        seen = (
            f"Observational: it stopped {counted(len(stops), 'call')} in {fired:,} of {sessions}, "
            f"and the agent overrode it {counted(len(overrides), 'time')}."
        )
        if fired < _FIRED:
            return outcome("probation", f"{seen} It is too early to tell.")
        is_useless = len(overrides) >= _ALWAYS * len(stops)
        return retired("refuted", seen, overrides) if is_useless else outcome("confirmed", f"{seen} Next: keep it.")
    if not merged:
        return outcome("probation", "It has stopped no recorded call.")
    if unstopped:
        seen = f"Observational: {unstopped:,} of {sessions} since the merge made a call that it should have stopped."
        return outcome("probation", f"{seen} The hook is not running there: see `hillclimb doctor`.")
    seen = f"Observational: it has not fired in {sessions} since the merge, and had no call to stop."
    before = merged.fix.evidence or next(
        (it.evidence for it in merged.fix.replays if it.guard.name == guard.name), None
    )
    # A guard against something rare may be there for the one time that it happens.
    if before and len(count.sessions) >= _QUIET and _is_gone(before, len(count.sessions)):
        was = f"Before, it would have fired in {before.total.sessions:,} of {before.total.of_sessions:,}."
        return retired("dormant", f"{seen} {was}", [])
    return outcome("probation", f"{seen} It is too early to tell.")


def _overrides(stops: Sequence[Seen], count: Count, recorded: Recorded) -> Iterator[Hit]:
    """After a stop, the next matching call that the guard would stop again, had it not just done so."""
    hits, uses = {hit.seen: hit for hit in count.hits}, set(count.uses)
    for stop in stops:
        again = next((it for it in recorded.after(stop, 3) if it in uses), None)
        if again in hits:
            yield hits[again]


def _is_gone(before: Evidence, sessions: int) -> bool:
    then = before.total
    return by_luck(then.sessions, then.of_sessions, then.sessions, then.of_sessions + sessions) <= ALPHA


def _rate(evidence: Evidence) -> float:
    return evidence.total.sessions / max(1, evidence.total.of_sessions)


def _standing(subject: str, place: str, state: State, detail: str, receipt: Receipt | None) -> Standing:
    origin = (receipt.id, receipt.claim, receipt.grade) if receipt else (None, None, None)
    return Standing(
        subject=subject, place=place, state=state, detail=detail, proposal=origin[0], claim=origin[1], grade=origin[2]
    )
