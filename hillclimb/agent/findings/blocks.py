"""Calls that a person, a permission or a hook stopped."""

from collections.abc import Iterator, Sequence

from hillclimb.agent.findings.calls import action, only_looks
from hillclimb.agent.findings.finding import Occurrence, RawFinding, grouped
from hillclimb.agent.findings.rules import GUARD, Rulebook
from hillclimb.agent.runs.run import Run, Step

_BY = {"refused": "a person refused", "denied": "a permission or the sandbox denied", "hook": "a hook blocked"}


def detect(runs: Sequence[Run], rules: Rulebook) -> Iterator[RawFinding]:
    blocked = (
        ((step.block, _stopped(step)), _occurrence(run, number))
        for run in runs
        for number, step in enumerate(run.steps, 1)
        if step.block
    )
    for (block, name), occurrences in grouped(blocked).items():
        rule = rules.limiting(name) if name else None
        held = "The harness already has a rule on this and the call was blocked, so more instructions will not help."
        yield RawFinding(
            kind="block",
            about=(block, name),
            what=f"{_BY[block]} {f'`{name}`' if name else 'the agent'}",
            severity=0.9 if block == "refused" else 0.7,
            occurrences=occurrences,
            rule=rule,
            advice="" if rule is None else GUARD if block == "refused" else held,
        )


def _stopped(step: Step) -> str:
    """A sandbox that denies even look-ups has nothing against one program, so those count for the tool."""
    return (step.tool or "") if step.block == "denied" and only_looks(step) else action(step)


def _occurrence(run: Run, number: int) -> Occurrence:
    """What a person says after refusing a call tells more than the call does."""
    if run.steps[number - 1].block == "refused":
        for step in run.steps[number : number + 2]:
            if step.role == "user" and step.text and not step.text.startswith(("[", "<")):
                return Occurrence(run, number, f"refused, and then: {step.text}")
    return Occurrence(run, number)
