"""A fix as the search holds it: with its finding, and with the files as it would leave them."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from hillclimb.agent.findings.finding import HarnessLine, Occurrence, RawFinding
from hillclimb.agent.fixes import evidence
from hillclimb.agent.fixes.recorded import Hit
from hillclimb.agent.fixes.trouble import Fix
from hillclimb.types import Grade

_OLDER = {"stale": 1, "detour": 2, "guard": 2}  # the tree is a second witness to a stale line
_SEVERITY = 0.8


class Candidate(Struct, frozen=True):
    finding: RawFinding
    fix: Fix | None = None
    texts: dict[str, str] = {}  # by path. A guard's file is written later, since it names its proposal


def grade(fix: Fix) -> Grade | None:
    if fix.replays:  # a person's guard needs no trouble to have happened
        is_shown = all(evidence.grade(it.evidence, 1) == "replayed" for it in fix.replays) and not fix.removed
        return "replayed" if is_shown else "unproven"
    if fix.kind.startswith("retire") or fix.follows:  # the audit's own count is the later test
        return "replayed"
    return evidence.grade(fix.evidence, _OLDER[fix.kind]) if fix.evidence else "unproven"


def finding(
    about: Sequence[str], what: str, hits: Iterable[Hit], *, line: HarnessLine | None, advice: str, minor: bool
) -> RawFinding:
    """`about` begins with the finding's kind."""
    return RawFinding(
        kind="stale" if about[0] == "stale" else "detour" if about[0] == "detour" else "rule",
        about=tuple(about[1:]),
        what=what,
        severity=_SEVERITY,
        occurrences=[Occurrence(hit.seen.run, hit.seen.number, hit.seen.call.line) for hit in reversed(list(hits))],
        rule=line,
        advice=advice,
        minor=minor,
    )
