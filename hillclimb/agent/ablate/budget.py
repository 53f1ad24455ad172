"""Share one budget between the survey of all parts, the halving, and the confirmation."""

from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from hillclimb.proof import paired
from hillclimb.proof.paired.trials import Bar

FEWEST_TRIALS = 8  # of each part; fewer could not show even one that every task needs
MOST_TRIALS = 160  # of one version in one stage
MOST_ROUNDS = 8
CONFIRMING_SHARE = 0.4
SURVEY_SHARE = 0.5  # of the search
REFERENCES = 2  # the whole harness, and none


class Plan(Struct, frozen=True):
    survey: int  # trials of every version
    stages: tuple[tuple[int, int], ...]  # how many parts go on, and the trials of each and of the whole harness
    confirming: int  # the runs that the search leaves
    most_runs: int  # that all of it could take


def plan(runs: int, parts: int, tasks: int, bar: Bar, max_loss: float) -> Plan | None:
    """None if `runs` is too few. The search has `tasks` tasks; `bar` is the confirmation's, for a gain."""
    harm, no_loss = replace(bar, max_runs=runs), replace(bar, max_runs=runs, max_loss=max_loss)
    if (least := _least_runs(harm)) is None:
        return None
    most = max(paired.outlook(each).most_runs for each in (harm, no_loss))
    usual = max(least, min(most, int(runs * CONFIRMING_SHARE)))
    # Ruling out a loss takes more runs. Keep them back if the search can spare them.
    for kept in (max(usual, _least_runs(no_loss) or 0), usual):
        survey = _trials(int((runs - kept) * SURVEY_SHARE) // (parts + REFERENCES), tasks)
        if survey > tasks:
            survey -= survey % tasks
        if survey >= FEWEST_TRIALS:
            surveying = survey * (parts + REFERENCES)
            stages = _stages(runs - kept - surveying, parts, tasks)
            searching = surveying + sum((alive + 1) * trials for alive, trials in stages)
            return Plan(survey, stages, runs - searching, min(runs, searching + most))
    return None


def runs_needed(parts: int, tasks: int, bar: Bar, max_loss: float) -> int | None:
    """A round number of runs that would do, unless the tasks are too few for any."""
    most = 1000 + 4 * FEWEST_TRIALS * (parts + REFERENCES)
    return next((runs for runs in range(50, most, 50) if plan(runs, parts, tasks, bar, max_loss)), None)


def _stages(runs: int, parts: int, tasks: int) -> tuple[tuple[int, int], ...]:
    sizes = []
    while (parts := ceil(parts / 2)) > 1:
        sizes.append(parts)
    return tuple((alive, _trials(runs // len(sizes) // (alive + 1), tasks)) for alive in sizes)


def _trials(affordable: int, tasks: int) -> int:
    return min(affordable, MOST_TRIALS, MOST_ROUNDS * tasks)


def _least_runs(bar: Bar) -> int | None:
    """The fewest with which its test could pass."""
    budgets = range(2, paired.outlook(bar).most_runs + 1, 2)
    return next((runs for runs in budgets if paired.outlook(replace(bar, max_runs=runs)).can_succeed), None)
