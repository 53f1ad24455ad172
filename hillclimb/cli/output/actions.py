"""Step outputs and the step summary, when running in GitHub Actions."""

import os
from collections.abc import Sequence
from pathlib import Path

from hillclimb.climb.handoff import Result
from hillclimb.proposals.record import without_footer
from hillclimb.text.escape import code, one_line, prose

# One output stands for all the loops: the first of these that any of them has.
_URGENCY = ("aborted", "proposed", "rejected", "inconclusive", "held", "not-ready", "nothing-found")
_LONGEST_RECORD = 200_000  # characters; Actions drops a summary of over 1 MiB


def set_outputs(**values: str) -> None:
    _append("GITHUB_OUTPUT", "".join(f"{name}={one_line(value)}\n" for name, value in values.items()))


def report(results: Sequence[Result]) -> None:
    url = next((result.proposal.url for result in results if result.proposal and result.proposal.url), "")
    set_outputs(outcome=min((result.outcome for result in results), key=_URGENCY.index), url=url)
    parts = []
    for result in results:
        parts += [f"### {prose(result.loop)}: {result.outcome}", prose(result.reason[:4000])]
        if proposal := result.proposal:
            parts.append(
                f"{prose(proposal.title)} ({proposal.grade}): {proposal.url or code(proposal.branch or 'no branch')}"
            )
            parts += [] if proposal.branch else [_evidence(proposal.record)]
        notes = [finding.summary for finding in result.findings[:5]]
        notes += [reading.detail for reading in result.sensors if reading.state == "unknown"]
        parts.append("\n".join(f"- {prose(line[:1000])}" for line in notes))
    _append("GITHUB_STEP_SUMMARY", "\n\n".join(filter(None, parts)) + "\n")


def _evidence(record: str) -> str:
    """It is never cut, which could leave a fence open."""
    return without_footer(record) if len(record) <= _LONGEST_RECORD else "The record is too long to show here."


def _append(variable: str, text: str) -> None:
    if file := os.environ.get(variable):
        with Path(file).open("a", encoding="utf-8") as stream:
            stream.write(text)
