"""Findings as lines of plain text for a person."""

import textwrap
from collections.abc import Iterator, Sequence

from hillclimb.agent.findings.finding import RunFinding
from hillclimb.agent.runs.run import Run
from hillclimb.text import count
from hillclimb.text.escape import one_line

_LINES, _WIDTH = 24, 120
_INDENT = " " * 3


def display(runs: Sequence[Run], findings: Sequence[RunFinding], *, everything: bool) -> list[str]:
    """As many findings as fit on one screen, unless `everything` is asked for."""
    lines = [_heading(runs, len(findings))]
    for shown, finding in enumerate(findings):
        entry = ["", *_entry(shown + 1, finding, everything)]
        if shown and not everything and len(lines) + len(entry) > _LINES - 1:
            return [*lines, f"{len(findings) - shown:,} more with --all."]
        lines += entry
    return lines


def _heading(runs: Sequence[Run], findings: int) -> str:
    failed, passed = (sum(run.outcome == outcome for run in runs) for outcome in ("fail", "pass"))
    outcomes = {"failed": failed, "passed": passed, "with no outcome": len(runs) - failed - passed}
    split = ", ".join(f"{number:,} {name}" for name, number in outcomes.items() if number)
    return f"{count(findings, 'finding')} in {count(len(runs), 'run')}{f' ({split})' if split else ''}."


def _entry(number: int, finding: RunFinding, everything: bool) -> Iterator[str]:
    yield from textwrap.wrap(f"{number}. {finding.summary}", _WIDTH, subsequent_indent=_INDENT)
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
