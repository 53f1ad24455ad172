"""What failed runs do, or leave out, that passing runs of the same task do not.

Comparing within a task keeps a hard task's tools from being blamed for its failures. Any two runs differ somewhere,
so a difference is reported only if it is beyond chance, allowing for all the actions that were compared.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import erfc, sqrt

from hillclimb.agent.findings.calls import action, calls, last_words
from hillclimb.agent.findings.finding import Occurrence, RawFinding, grouped
from hillclimb.agent.findings.rules import GUARD, Rulebook
from hillclimb.agent.runs.run import Run
from hillclimb.proof.stats import ALPHA

_Habit = tuple[str, bool]  # an action, and whether it is taken more than once
_Trial = tuple[Run, dict[_Habit, int]]  # with the step that shows each habit


@dataclass
class _Tally:
    """The Cochran-Mantel-Haenszel test of one habit, with a stratum for each task."""

    excess: float = 0  # failed runs that have it, beyond what chance gives
    variance: float = 0
    reach: float = 0  # the largest excess, either way, that these counts allow

    def add(self, failed_with: int, all_with: int, failed: int, total: int) -> None:
        mean = all_with * failed / total
        self.excess += failed_with - mean
        self.variance += mean * (total - failed) * (total - all_with) / (total * (total - 1))
        self.reach += max(min(all_with, failed) - mean, mean - max(0, all_with + failed - total))

    def chance(self, excess: float) -> float:
        return erfc(max(abs(excess) - 0.5, 0) / sqrt(2 * self.variance)) if self.variance else 1.0


def detect(runs: Sequence[Run], rules: Rulebook) -> Iterator[RawFinding]:
    by_task = grouped((run.task, run) for run in runs if run.task is not None and run.outcome)
    mixed = (trials for trials in by_task.values() if len({run.outcome for run in trials}) == 2)
    tasks = [[(run, _habits(run)) for run in trials] for trials in mixed]
    # A habit too rare ever to be significant is no test, and does not raise the bar for the others.
    tests = {habit: tally for habit, tally in _tallies(tasks).items() if tally.chance(tally.reach) <= ALPHA}
    reported = set()
    for habit, tally in sorted(tests.items(), key=lambda test: (test[1].chance(test[1].excess), test[0])):
        if tally.chance(tally.excess) * len(tests) <= ALPHA and habit[0] not in reported:
            reported.add(habit[0])
            yield _raw_finding(habit, tasks, rules, in_failed=tally.excess > 0)


def _habits(run: Run) -> dict[_Habit, int]:
    habits: dict[_Habit, int] = {}
    for number, step in calls(run):
        if not step.block:
            name = action(step)
            habits.setdefault((name, (name, False) in habits), number)
    return habits


def _tallies(tasks: Sequence[Sequence[_Trial]]) -> dict[_Habit, _Tally]:
    tallies: defaultdict[_Habit, _Tally] = defaultdict(_Tally)
    for trials in tasks:
        failed = [habits for run, habits in trials if run.outcome == "fail"]
        in_failed = Counter(habit for habits in failed for habit in habits)
        for habit, times in Counter(habit for _, habits in trials for habit in habits).items():
            tallies[habit].add(in_failed[habit], times, len(failed), len(trials))
    return tallies


def _raw_finding(habit: _Habit, tasks: Sequence[Sequence[_Trial]], rules: Rulebook, *, in_failed: bool) -> RawFinding:
    occurrences = []
    for trials in tasks:
        if any(run.outcome == "pass" and (habit in habits) != in_failed for run, habits in trials):
            occurrences += [
                Occurrence(run, habits.get(habit) or last_words(run))
                for run, habits in trials
                if run.outcome == "fail" and (habit in habits) == in_failed
            ]
    name, again = habit
    if in_failed:
        did, rule = f"called `{name}`{' more than once' if again else ''}", rules.limiting(name)
    else:
        did, rule = (f"called `{name}` at most once" if again else f"never called `{name}`"), rules.requiring(name)
    return RawFinding(
        kind="contrast",
        about=(name, "taken" if in_failed else "left out"),
        what=f"the agent {did}, unlike passing runs of the same task",
        severity=1.2,
        occurrences=occurrences,
        rule=rule,
        advice=GUARD if rule else "",
    )
