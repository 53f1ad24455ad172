"""Requests that the agent keeps turning down without trying, which points at a missing tool or instruction."""

import re
from collections.abc import Iterator, Sequence

from hillclimb.agent.findings.calls import calls
from hillclimb.agent.findings.trouble import Sighting, Trouble, grouped
from hillclimb.traces.runs.run import Run

_OPENING = 120
_CANNOT = re.compile(
    r"\bI(?: can['\u2019]?t| cannot|(?:['\u2019]m| am) (?:unable|not able) to| don['\u2019]t have (?:a|the) \w+ to)"
    r" (?:currently |directly )?([a-z]+)",
    re.IGNORECASE,
)


def troubles(runs: Sequence[Run]) -> Iterator[Trouble]:
    for verb, sightings in grouped(pair for run in runs if (pair := _decline(run))).items():
        if len(sightings) > 1:  # once may well be the right answer
            what = f"the agent tried no tool and said that it cannot {verb} what was asked"
            yield Trouble(kind="block", about=("declined", verb), what=what, severity=0.3, sightings=sightings)


def _decline(run: Run) -> tuple[str, Sighting] | None:
    if run.outcome == "pass" or any(calls(run)):
        return None
    for number, step in enumerate(run.steps, 1):
        if step.role == "assistant" and (said := _CANNOT.search(step.text[:_OPENING])):
            return said[1].lower(), Sighting(run, number)
    return None
