"""Calls that a person, a permission or a hook stopped."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from hillclimb.agent.findings import toolchain
from hillclimb.agent.findings.calls import action, only_looks, words
from hillclimb.agent.findings.finding import HarnessLine, Occurrence, Place, RawFinding, grouped, mostly_failed
from hillclimb.agent.findings.rules import GUARD, Rulebook
from hillclimb.agent.runs.run import Run, Step

_BY = {"refused": "a person refused", "denied": "a permission or the sandbox denied", "hook": "a hook blocked"}
_HELD = "The harness already has a rule on this and the call was blocked, so more instructions will not help."
_WHEN = "Have the harness say which checks to run, and when."
_ROUTINE = 0.2  # of all runs: a line in the harness would then spare the agent the attempt


def detect(runs: Sequence[Run], rules: Rulebook, explained: Collection[Place]) -> Iterator[RawFinding]:
    blocked = (
        ((step.block, _stopped(step)), _occurrence(run, number))
        for run in runs
        for number, step in enumerate(run.steps, 1)
        if step.block and (run.id, number) not in explained
    )
    for (block, name), occurrences in grouped(blocked).items():
        if is_check := block == "refused" and name in toolchain.JOBS:
            occurrences = _commonest_first(occurrences)
        rule = _rule(rules, action(occurrences[0].call) if is_check else name, occurrences[0].call)
        hit = len({seen.run.id for seen in occurrences})
        if block == "refused":
            # People refuse an edit for what is in it, which differs each time. A check is always the same.
            matters = rule is not None or (is_check and hit > 1)
        else:
            # A block that the agent heeds has done its job.
            is_retried = len(occurrences) >= 2 * hit
            matters = bool(name) and (is_retried or (rule is None and hit >= _ROUTINE * len(runs)))
        target = f"to let {name} run" if is_check else f"`{name}`" if name else "the agent"
        yield RawFinding(
            kind="block",
            about=(block, name),
            what=f"{_BY[block]} {target}",
            quote=_check(occurrences[0]) if is_check else "",
            severity=0.9 if block == "refused" else 0.7,
            occurrences=occurrences,
            rule=rule,
            advice=(GUARD if block == "refused" else _HELD) if rule else _WHEN if is_check else "",
            minor=not matters and not mostly_failed(occurrences),
        )


def _rule(rules: Rulebook, name: str, step: Step) -> HarnessLine | None:
    """A tool's name may be a plain verb, and "never edit generated files" is no rule against `Edit`."""
    rule = rules.limiting(name) if name else None
    is_plain_word = name == step.tool and len(words(name)) == 1
    return None if rule and is_plain_word and f"`{name}`" not in rule.text else rule


def _stopped(step: Step) -> str:
    """A sandbox that denies even look-ups has nothing against one program, so those count for the tool."""
    if step.block == "refused" and (checks := toolchain.checks(step)) and checks[-1]:
        return checks[-1][0]
    return (step.tool or "") if step.block == "denied" and only_looks(step) else action(step)


def _check(seen: Occurrence) -> str:
    return (toolchain.checks(seen.call)[-1] or ("", ""))[1]


def _commonest_first(occurrences: list[Occurrence]) -> list[Occurrence]:
    times = Counter(map(_check, occurrences))
    return sorted(occurrences, key=lambda seen: -times[_check(seen)])


def _occurrence(run: Run, number: int) -> Occurrence:
    """What a person says after refusing a call tells more than the call does."""
    if run.steps[number - 1].block == "refused":
        for step in run.steps[number : number + 2]:
            if step.role == "user" and step.text and not step.text.startswith(("[", "<")):
                return Occurrence(run, number, f"refused, and then: {step.text}")
    return Occurrence(run, number)
