"""A fix without some of its files, or without some of the commands that its guard demands."""

from collections.abc import Sequence
from dataclasses import replace as replace_in_guard

from msgspec.structs import replace

from hillclimb.agent.fixes.candidate import Candidate
from hillclimb.agent.fixes.evidence import gather
from hillclimb.agent.fixes.recorded import Recorded


def reduced(candidate: Candidate, left_out: Sequence[str], recorded: Recorded) -> Candidate | None:
    """None if nothing would be left."""
    if not (left_out and (fix := candidate.fix)):
        return candidate
    texts = {path: text for path, text in candidate.texts.items() if path not in left_out}
    fix = replace(fix, left_out=tuple(left_out))
    if not (fix.guard and fix.guard.first and fix.trouble):
        lines = tuple(line for line in fix.lines if line.path not in left_out)
        return Candidate(candidate.finding, replace(fix, lines=lines), texts) if texts else None
    if not (first := tuple(it for it in fix.guard.first if it not in left_out)):
        return None
    trouble = replace(fix.trouble, first=first)
    say = f"{fix.lines[0].path} requires `{' && '.join(first)}` before {fix.subject}."
    guard = replace_in_guard(fix.guard, first=first, say=say)
    evidence = gather(trouble, recorded.count(trouble), recorded)
    return Candidate(candidate.finding, replace(fix, guard=guard, trouble=trouble, evidence=evidence))
