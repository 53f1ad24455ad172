"""The files that blocks, errors and wasted work centre on."""

from collections.abc import Iterable, Iterator

from hillclimb.agent.findings.calls import paths
from hillclimb.agent.findings.trouble import Sighting, Trouble, grouped

_CENTRE = 3  # troubled steps on one file


def troubles(friction: Iterable[Trouble]) -> Iterator[Trouble]:
    steps = {(seen.run.id, seen.step): seen for trouble in friction for seen in trouble.sightings}
    for path, sightings in grouped((path, seen) for seen in steps.values() for path in _paths(seen)).items():
        if len(sightings) >= _CENTRE:
            what = "the trouble centres on one file"
            yield Trouble(kind="file", about=(path,), what=what, quote=path, severity=0.25, sightings=sightings)


def _paths(seen: Sighting) -> list[str]:
    return paths(seen.run.steps[seen.step - 1]) if seen.step else []
