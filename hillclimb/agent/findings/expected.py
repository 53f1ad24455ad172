"""Compare what failed runs did with the actions that their task's answer lists."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from msgspec import Struct

from hillclimb.agent.findings.calls import calls, last_words, named_as_look_up, went_wrong
from hillclimb.agent.findings.finding import Occurrence, RawFinding, grouped
from hillclimb.agent.findings.rules import GUARD, Rulebook
from hillclimb.agent.runs.run import Run
from hillclimb.proof.stats import by_luck

Way = Literal["extra", "missing", "wrong"]

_TOLERATED = 0.2  # what more than this share of passing runs do cannot be what fails a run
_ENOUGH = 5  # with fewer passing runs to go by, a tool's name has a say
_BEYOND_CHANCE = 0.01
# An action taken may be beyond undoing, while one left out often only follows from an earlier mistake.
_SEVERITY: dict[Way, float] = {"extra": 1.5, "wrong": 1.2, "missing": 1.0}


class _Use(Struct, frozen=True):
    """One tool in one run, beside the answer."""

    run: Run
    made: list[int]  # the steps at which it worked
    wanted: list[Any]  # the arguments of each call in the answer

    def unmatched(self, free: set[str]) -> list[tuple[int, set[str]]]:
        """Calls that the answer lacks, each with the arguments that differ from the nearest one it has."""
        wanted, rest = list(self.wanted), []
        for number in self.made:
            given = self.run.steps[number - 1].input
            match = next((n for n, each in enumerate(wanted) if _differing(given, each) <= free), None)
            if match is None:
                rest.append((number, given))
            else:
                del wanted[match]
        return [
            (n, min((_differing(given, w) - free for w in wanted), key=len, default=set[str]())) for n, given in rest
        ]

    def way(self, free: set[str]) -> Way | None:
        if len(self.made) != len(self.wanted):
            return "extra" if len(self.made) > len(self.wanted) else "missing"
        return "wrong" if self.unmatched(free) else None


def detect(runs: Sequence[Run], rules: Rulebook) -> Iterator[RawFinding]:
    called = {step.tool for run in runs for _, step in calls(run)}
    for tool, uses in grouped(pair for run in runs for pair in _uses(run)).items():
        passed = [use for use in uses if use.run.outcome == "pass"]
        failed = [use for use in uses if use.run.outcome == "fail"]
        free = _free_arguments(passed)
        in_passed = Counter(use.way(free) for use in passed)
        for way, group in grouped((use.way(free), use) for use in failed).items():
            if way and _matters(tool, way, in_passed, len(group), len(failed)):
                yield _raw_finding(tool, way, group, free, rules, may_name=tool in called or rules.mentions(tool))


def _uses(run: Run) -> Iterator[tuple[str, _Use]]:
    if run.expected is not None:
        made = grouped((step.tool or "", number) for number, step in calls(run) if not went_wrong(run, step))
        wanted = grouped((call.tool, call.input) for call in run.expected)
        for tool in made | wanted:
            yield tool, _Use(run, made.get(tool, []), wanted.get(tool, []))


def _differing(given: Any, wanted: Any) -> set[str]:
    """The names of the arguments that are not as wanted; "" stands for arguments without names."""
    if isinstance(given, dict) and isinstance(wanted, dict):
        return {name for name, value in wanted.items() if not _satisfies(given.get(name), value)}
    return set() if wanted is None or _satisfies(given, wanted) else {""}


def _satisfies(given: Any, wanted: Any) -> bool:
    """Equal, but for fields on which the answer is silent."""
    if isinstance(given, dict) and isinstance(wanted, dict):
        return not _differing(given, wanted)
    if isinstance(given, list) and isinstance(wanted, list):
        return len(given) == len(wanted) and all(map(_satisfies, given, wanted))
    return bool(given == wanted)


def _free_arguments(passed: Sequence[_Use]) -> set[str]:
    """Arguments, such as a free-text note, that passing runs fill in as they like."""
    alike = [use for use in passed if len(use.made) == len(use.wanted)]
    differing = Counter(name for use in alike for name in {n for _, names in use.unmatched(set()) for n in names})
    return {name for name, times in differing.items() if times > _TOLERATED * len(alike)}


def _matters(tool: str, way: Way, in_passed: Counter[Way | None], shown: int, failed: int) -> bool:
    """Whether departing from the answer in this way is something that passing runs do not get away with."""
    passed = in_passed.total()
    if passed - in_passed[None] <= _TOLERATED * passed:
        return passed >= _ENOUGH or way != "extra" or not named_as_look_up(tool)
    # The tool is used loosely, yet a call that the answer lists may still be needed.
    if way == "extra" or in_passed[way] > _TOLERATED * passed:
        return False
    return by_luck(shown, shown + in_passed[way], failed, failed + passed) < _BEYOND_CHANCE


def _raw_finding(
    tool: str, way: Way, uses: list[_Use], free: set[str], rules: Rulebook, *, may_name: bool
) -> RawFinding:
    rule = None
    if way == "extra":
        what, rule = f"the agent called `{tool}` more often than it should", rules.limiting(tool)
    elif way == "missing":
        what, rule = f"the agent called `{tool}` less often than it should", rules.requiring(tool)
        if not may_name:  # only the answer knows of this tool
            what = "the agent left out an action that the task needs"
    else:
        names = Counter(name for use in uses for _, names in use.unmatched(free) for name in sorted(names) if name)
        what = f"the agent called `{tool}` with wrong arguments"
        if names:
            what += f", {'most often ' if len(names) > 1 else 'namely '}`{names.most_common(1)[0][0]}`"
    return RawFinding(
        kind="expected",
        about=(way, tool),
        what=what,
        severity=_SEVERITY[way],
        occurrences=[_occurrence(tool, way, use, free) for use in uses],
        rule=rule,
        advice=GUARD if rule else "",
    )


def _occurrence(tool: str, way: Way, use: _Use, free: set[str]) -> Occurrence:
    if way == "missing":
        return Occurrence(use.run, last_words(use.run))
    number, names = use.unmatched(free)[0]
    if not use.wanted:
        return Occurrence(use.run, number)
    # With the answer's values blanked, what remained of the call would show which of them it got right.
    differs = f": wrong {', '.join(sorted(names))}" if way == "wrong" and all(names) else ""
    return Occurrence(use.run, number, f"{tool}, call {use.made.index(number) + 1} of {len(use.made)}{differs}")
