"""Findings as lines of plain text for a person."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

from hillclimb.agent.findings.finding import RunFinding
from hillclimb.agent.runs.run import Run
from hillclimb.text import count
from hillclimb.text.escape import one_line

_SCREEN = 10  # findings
_WIDTH = 120
_INDENT = " " * 3


def display(
    runs: Sequence[Run], findings: Sequence[RunFinding], *, everything: bool, mute_command: str | None = None
) -> list[str]:
    """Only a loop's own findings have a `mute_command`, and only they need their keys shown."""
    shown = findings if everything else [finding for finding in findings if finding.needs_fix][:_SCREEN]
    lines, notes = [_heading(runs, findings)], []
    for number, finding in enumerate(shown, 1):
        lines += ["", *_entry(number, finding, everything)]
        if mute_command:
            lines.append(_detail(f"key: {finding.key}"))
    if left := len(findings) - len(shown):
        muted = sum(finding.muted is not None for finding in findings)
        minor = sum(finding.minor and finding.muted is None for finding in findings)
        notes.append(f"{left:,} more with --all{_split({'minor': minor, 'muted': muted})}.")
    if shown and mute_command:
        notes.append(f"To hide one that is not worth fixing: {mute_command}")
    return [*lines, "", *notes] if notes else lines


def _heading(runs: Sequence[Run], findings: Sequence[RunFinding]) -> str:
    failed, passed = (sum(run.outcome == outcome for run in runs) for outcome in ("fail", "pass"))
    outcomes = {"failed": failed, "passed": passed, "with no outcome": len(runs) - failed - passed}
    to_fix = sum(finding.needs_fix for finding in findings)
    found = "Nothing worth a change to the harness" if findings and not to_fix else count(to_fix, "finding")
    return f"{found} in {count(len(runs), 'run')}{_split(outcomes)}."


def _split(counts: Mapping[str, int]) -> str:
    split = ", ".join(f"{number:,} {name}" for name, number in counts.items() if number)
    return f" ({split})" if split else ""


def _entry(number: int, finding: RunFinding, everything: bool) -> Iterator[str]:
    mark = "[muted] " if finding.muted is not None else "[minor] " if finding.minor else ""
    yield from textwrap.wrap(f"{number}. {mark}{finding.summary}", _WIDTH, subsequent_indent=_INDENT)
    if finding.muted:
        yield _detail(f"muted because: {finding.muted}")
    for cited in finding.citations if everything else finding.citations[:1]:
        place = f"{cited.run} step {cited.step}" if cited.step else cited.run
        is_new = cited.excerpt.rstrip(".") not in finding.summary
        yield _detail(f"{place}: {cited.excerpt}" if is_new else place)
    if finding.passing and (everything or finding.kind in ("failed", "contrast")):
        yield _detail(f"passed: {', '.join(finding.passing[:3])}")
    if rule := finding.rule:
        line = one_line(f"{rule.path}:{rule.line}: {rule.text}")
        yield from textwrap.wrap(line, _WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT, max_lines=3)
    if finding.advice:
        yield _detail(finding.advice)


def _detail(text: str) -> str:
    return _INDENT + one_line(text, _WIDTH - len(_INDENT))
