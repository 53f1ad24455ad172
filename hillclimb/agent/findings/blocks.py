"""Calls that a person, a permission or a hook stopped."""

from collections.abc import Iterator, Sequence

from hillclimb.agent.findings.calls import action
from hillclimb.agent.findings.rules import GUARD, Rulebook
from hillclimb.agent.findings.trouble import Sighting, Trouble, grouped
from hillclimb.traces.runs.run import Run

_BY = {"refused": "a person refused", "denied": "a permission or the sandbox denied", "hook": "a hook blocked"}


def troubles(runs: Sequence[Run], rules: Rulebook) -> Iterator[Trouble]:
    blocked = (
        ((step.block, action(step)), Sighting(run, number))
        for run in runs
        for number, step in enumerate(run.steps, 1)
        if step.block
    )
    for (block, name), sightings in grouped(blocked).items():
        rule = rules.limiting(name) if name else None
        held = "The harness already has a rule on this and the guard held, so more words will not help."
        yield Trouble(
            kind="block",
            about=(block, name),
            what=f"{_BY[block]} {f'`{name}`' if name else 'the agent'}",
            severity=0.9 if block == "refused" else 0.7,
            sightings=sightings,
            rule=rule,
            advice="" if rule is None else GUARD if block == "refused" else held,
        )
