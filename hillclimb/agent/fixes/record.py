"""What a reviewer reads about a note or a guard."""

import json
import re

from hillclimb.agent.fixes.trouble import Evidence, Example, Fix, Tally
from hillclimb.agent.guards import hook
from hillclimb.agent.guards.guard import Guard
from hillclimb.proposals.record import Record
from hillclimb.text import count
from hillclimb.text.escape import code, fenced, prose, table
from hillclimb.types import Grade

_NO_PROMISE = "It does not show that the agent will now do better."
_WATCHED = "After the merge, `hillclimb status` counts this in later sessions."


def headline(fix: Fix) -> str:
    """In plain text, with commands and paths in backticks."""
    if fix.about[0] == "person":
        said = [
            f"The guard `{it.guard.name}` would have stopped {_stopped(it.guard, it.evidence)}." for it in fix.replays
        ]
        said += [f"The guard `{name}` is removed." for name in fix.removed]
        return " ".join(said) or "No guard changes."
    if fix.evidence is None:
        return fix.why
    total = fix.evidence.total
    sessions = f"{total.sessions:,} of {count(total.of_sessions, 'session')}"
    places = " and ".join(dict.fromkeys(f"{line.path}:{line.line}" for line in fix.lines[:3]))
    if fix.guard:
        lead = fix.why or f"The agent keeps breaking the rule at {places}."
        doubt = f" There is room for doubt in {fix.evidence.doubtful:,} of those calls." * bool(fix.evidence.doubtful)
        return f"{lead} This guard would have stopped {_stopped(fix.guard, fix.evidence)}.{doubt}"
    if fix.kind == "stale":
        verb = "names" if " and " not in places else "name"
        return f"{places} {verb} {fix.subject}, and the agent tripped on it in {sessions}. {fix.why}"
    misled = f" The harness gives the failing form at {places}." if places else ""
    return (
        f"{fix.subject} failed in {total.calls:,} of {count(total.of_calls, 'call')}, in {sessions}. {fix.why}{misled}"
    )


def write(fix: Fix, grade: Grade, *, is_hook_installed: bool) -> Record:
    sections: dict[str, str] = {}
    if fix.kind == "guard" and fix.lines:
        line = fix.lines[0]
        sections["The instruction"] = f"{code(f'{line.path}:{line.line}')}: {code(line.text, 200)}" + _scope(fix)
    if fix.evidence:
        sections |= _evidence(fix.evidence, fix.guard, "")
    for it in fix.replays:
        sections |= _evidence(it.evidence, it.guard, f": {code(it.guard.name)}" * (len(fix.replays) > 1))
    if fix.kind == "guard" and (fix.guard or fix.replays):
        sections["To enforce it"] = _install(is_hook_installed)
    return Record(_marked_up(headline(fix)), _meaning(fix, grade), _next(fix), sections)


def _stopped(guard: Guard, evidence: Evidence) -> str:
    total = evidence.total
    where = f"in {total.sessions:,} of {count(total.of_sessions, 'session')}"
    if not total.calls:
        return f"none of the {count(evidence.all_calls, 'recorded call')}"
    if guard.first:
        watched = " or ".join(f"`{it}`" for it in guard.match.run) or "matching"
        return f"{total.calls:,} of {count(total.of_calls, f'{watched} call')}, {where}"
    return f"{total.calls:,} of the {count(evidence.all_calls, 'recorded call')}, {where}"


def _scope(fix: Fix) -> str:
    assert fix.trouble
    since = f" Only sessions since {fix.trouble.since[:10]} are counted, since earlier ones did not have it."
    ignored = f" Edits to {', '.join(map(code, fix.trouble.ignore))} alone do not count."
    drafted = (
        " A model drafted the guard from this line, so check that they say the same. The counts owe nothing to it."
    )
    said = drafted * bool(fix.draft) + since * bool(fix.trouble.since) + ignored * bool(fix.trouble.ignore)
    return f"\n\n{said.strip()}" if said else ""


def _evidence(evidence: Evidence, guard: Guard | None, suffix: str) -> dict[str, str]:
    if not evidence.total.calls:
        return {}
    parts = (
        {f"before {evidence.cut}": evidence.older, "since then": evidence.newest}
        if evidence.cut
        else {"all": evidence.total}
    )
    rows = [[name, *_cells(tally)] for name, tally in parts.items()]
    counts = [table(["", "sessions", "calls stopped" if guard else "calls that failed"], rows)]
    if evidence.skipped:
        missing = ", ".join(f"{code(first)} {times:,}" for first, times in evidence.skipped.items())
        counts.append(f"Not passed since the last edit: {missing}.")
    if guard and not guard.first:
        worked = evidence.total.calls - evidence.errors
        counts.append(f"When they ran, {evidence.errors:,} of these calls gave an error, and {worked:,} did not.")
    if guard and guard.first and len(evidence.trend) > 1:
        trend = "; ".join(f"from {day}, {hits:,} of {uses:,}" for day, (hits, uses) in evidence.trend.items())
        counts.append(f"Over time: {trend}.")
    sections = {
        "In the record": "\n\n".join(counts),
        "Examples": "\n".join(_example(it, guard) for it in evidence.examples if not it.doubt),
    }
    if evidence.doubtful:
        reasons = "; ".join(f"in {times:,}, {prose(doubt)}" for doubt, times in evidence.doubts.items())
        examples = "\n".join(_example(it, guard) for it in evidence.examples if it.doubt)
        some = f"{evidence.doubtful:,} of these {evidence.total.calls:,}"
        sections["Doubtful cases"] = f"There is room for doubt in {some}: {reasons}.\n\n{examples}"
    return {f"{title}{suffix}": body.strip() for title, body in sections.items() if body}


def _cells(tally: Tally) -> list[str]:
    return [f"{tally.sessions:,} of {tally.of_sessions:,}", f"{tally.calls:,} of {tally.of_calls:,}"]


def _example(example: Example, guard: Guard | None) -> str:
    place = f"{example.day} {code(example.run, 40)} step {example.step}".strip()
    result = f" {'without' if guard else 'gave'} {code(example.result)}" if example.result else ""
    then = f", then {code(example.then)} worked" if example.then else ""
    doubt = f" ({prose(example.doubt)})" if example.doubt else ""
    return f"- {place}: {code(example.call)}{result}{then}{doubt}"


def _install(is_installed: bool) -> str:
    effect = "The agent is told why a call was stopped, and a second attempt goes through, so nothing gets stuck."
    if is_installed:
        return f"`{hook.SETTINGS_PATH}` already runs the hook. {effect}"
    return f"A guard does nothing until a person adds this hook to `{hook.SETTINGS_PATH}`, once. {effect}\n\n" + fenced(
        json.dumps(hook.SETTINGS), "json"
    )


def _meaning(fix: Fix, grade: Grade) -> str:
    if fix.kind.startswith("retire") or fix.follows:
        origin = f" after the merge of {code(fix.follows)}" if fix.follows else ""
        return f"These are counts of the sessions recorded{origin}. Other things may have changed too."
    if fix.about[0] == "person":
        shown = "Each guard matches calls" if grade == "replayed" else "Not every change here is borne out by calls"
        return f"The hook's own matcher was run over the record. {shown} in both its older and its newest part."
    if grade == "replayed":
        return f"The trouble shows in the older sessions, and came again in the newest third. {_NO_PROMISE}"
    why = "it is too new" if fix.evidence and fix.evidence.cut else "its runs have too few dates"
    return f"The record shows the trouble, but {why} for a test on later sessions. {_NO_PROMISE}"


def _next(fix: Fix) -> str:
    if fix.kind.startswith("retire"):
        return ""
    return f"{_WATCHED} See any step with `hillclimb runs --run RUN --step N`."


def _marked_up(text: str) -> str:
    """A receipt may have been tampered with, so even hillclimb's own words are escaped."""
    parts = re.split(r"(\s*)`([^`]+)`(\s*)", text)
    return "".join(
        code(it) if n % 4 == 2 else prose(it) if n % 4 == 0 else it[:1] and " " for n, it in enumerate(parts)
    )
