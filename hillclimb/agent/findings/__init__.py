"""Find what went wrong in agent runs, with no model. Each kind of finding has a module with a `detect` function."""

from collections.abc import Collection, Mapping, Sequence

from hillclimb.agent.findings import blocks, contrast, corrections, declines, errors, expected, failed, files, waste
from hillclimb.agent.findings.checks import failed_checks
from hillclimb.agent.findings.finding import RawFinding, RunFinding
from hillclimb.agent.findings.rank import rank
from hillclimb.agent.findings.rules import Rulebook
from hillclimb.agent.runs.run import Run


def find(
    runs: Sequence[Run],
    *,
    harness: Mapping[str, str],
    harness_hash: str | None,
    checks: Mapping[str, str],
    checks_place: str,
    addressed: Mapping[str, Collection[str]] = {},
    explained: Sequence[RawFinding] = (),
    muted: Mapping[str, str] = {},
    read: Sequence[RawFinding] = (),
) -> list[RunFinding]:
    """The findings, most important first, and minor ones last.

    `harness` maps paths to their text. `addressed` maps a finding's key to the runs that no longer count for it, and
    `muted` to a person's reason. A step that one of the `explained` findings cites is not counted again as friction.
    `read` are those that a model has found.
    """
    rules = Rulebook(harness)
    causes = [*expected.detect(runs, rules), *contrast.detect(runs, rules)]
    cited = {seen.place for raw in explained for seen in raw.occurrences}
    friction = [*blocks.detect(runs, rules, cited), *errors.detect(runs, rules, cited), *waste.detect(runs, cited)]
    raw_findings = [
        *explained,
        *causes,
        *read,
        *failed.detect(runs, [*causes, *(it for it in read if it.kind == "read")]),
        *failed_checks(runs, checks, checks_place),
        *corrections.detect(runs),
        *declines.detect(runs),
        *friction,
        *files.detect(friction),
    ]
    return rank(raw_findings, runs, harness_hash, addressed, muted)
