"""Look for every kind of trouble, and rank what turns up."""

from collections.abc import Collection, Mapping, Sequence

from hillclimb.agent.findings import blocks, contrast, corrections, declines, errors, expected, failed, files, waste
from hillclimb.agent.findings.checks import failed_checks
from hillclimb.agent.findings.finding import RunFinding
from hillclimb.agent.findings.ranking import rank
from hillclimb.agent.findings.rules import Rulebook
from hillclimb.traces.runs.run import Run


def find(
    runs: Sequence[Run],
    *,
    harness: Mapping[str, str],
    harness_hash: str | None,
    checks: Mapping[str, str],
    checks_place: str,
    addressed: Mapping[str, Collection[str]] = {},
) -> list[RunFinding]:
    """The findings, most important first.

    `harness` maps paths to their text. `addressed` maps a finding's key to the runs that no longer count for it.
    """
    rules = Rulebook(harness)
    causes = [*expected.troubles(runs, rules), *contrast.troubles(runs, rules)]
    friction = [*blocks.troubles(runs, rules), *errors.troubles(runs, rules), *waste.troubles(runs)]
    troubles = [
        *causes,
        *failed.troubles(runs, causes),
        *failed_checks(runs, checks, checks_place),
        *corrections.troubles(runs),
        *declines.troubles(runs),
        *friction,
        *files.troubles(friction),
    ]
    return rank(troubles, runs, harness_hash, addressed)
