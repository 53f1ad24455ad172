"""The files that blocks, errors and wasted work centre on."""

from collections.abc import Iterable, Iterator

from hillclimb.agent.findings.calls import paths
from hillclimb.agent.findings.finding import Occurrence, RawFinding, grouped

_CENTRE = 3  # troubled steps on one file


def detect(friction: Iterable[RawFinding]) -> Iterator[RawFinding]:
    steps = {seen.place: seen for raw in friction for seen in raw.occurrences}
    for path, occurrences in grouped((path, seen) for seen in steps.values() for path in _paths(seen)).items():
        if len(occurrences) >= _CENTRE:
            what = "several problems involved the same file"
            yield RawFinding(
                kind="file", about=(path,), what=what, quote=path, severity=0.25, occurrences=occurrences, minor=True
            )


def _paths(seen: Occurrence) -> list[str]:
    return paths(seen.call) if seen.step else []
