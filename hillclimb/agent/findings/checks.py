"""The loop's own scorecard: jq programs that say whether a run did as it should."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import asdict

from hillclimb.agent.findings.calls import last_words
from hillclimb.agent.findings.finding import Occurrence, RawFinding
from hillclimb.agent.runs.run import Run
from hillclimb.errors import InputError
from hillclimb.services import jq


def check_results(runs: Sequence[Run], checks: Mapping[str, str], place: str) -> dict[str, list[bool]]:
    """Each check on each run. A check passes when it gives a value, and none that is false or null."""
    if not checks:
        return {}
    # The line break ends a comment in the check.
    program = ", ".join(f"([{check}\n] | length > 0 and all)" for check in checks.values())
    inputs, names = [_in_full(run) for run in runs], [f"run {run.id}" for run in runs]
    try:
        rows = jq.run(program, inputs, place=place, names=names)
    except InputError:
        for name, check in checks.items():  # alone, the one at fault gets an error that names it
            jq.run(check, inputs, place=f"{place} (check `{name}`)", names=names)
        raise
    if any(len(row) != len(checks) for row in rows):
        raise InputError(place, "a check stopped the others", "Remove `halt` and unbalanced brackets from the checks.")
    return {name: [row[column] is True for row in rows] for column, name in enumerate(checks)}


def failed_checks(runs: Sequence[Run], checks: Mapping[str, str], place: str) -> Iterator[RawFinding]:
    for name, results in check_results(runs, checks, place).items():
        occurrences = [
            Occurrence(run, last_words(run)) for run, passed in zip(runs, results, strict=True) if not passed
        ]
        yield RawFinding(
            kind="check", about=(name,), what=f"the check `{name}` failed", severity=1.2, occurrences=occurrences
        )


def _in_full(run: Run) -> dict[str, Any]:
    """With the fields that a stored run omits, so that a check can compare them with false or ""."""
    expected = None if run.expected is None else [asdict(call) for call in run.expected]
    return asdict(run) | {"steps": [asdict(step) for step in run.steps], "expected": expected}
