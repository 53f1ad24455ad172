"""Find the part whose removal scores best, by successive halving within a budget. Runs nothing itself."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count, islice
from math import ceil, sqrt

from msgspec import Struct
from msgspec.structs import replace

from hillclimb.agent.eval.sensitivity import FEWEST_RUNS, USUAL_RUNS
from hillclimb.proof import paired
from hillclimb.proof.paired import scores
from hillclimb.proof.paired.scores import EvalPlan, Pair, Score, Slot
from hillclimb.types import Claim

FEWEST_TRIALS = 8  # of each part; fewer could not show even one that every task needs
MOST_TRIALS = 160  # of one version in one stage
MOST_ROUNDS = 8
CONFIRMING_SHARE = 0.4
SURVEY_SHARE = 0.5  # of the search
REFERENCES = 2  # the whole harness, and none


class AblationPlan(Struct, frozen=True):
    """Share one budget between the survey of all parts, the halving, and the confirmation."""

    survey: int  # trials of every version
    stages: tuple[tuple[int, int], ...]  # how many parts go on, and the trials of each and of the whole harness
    confirming: int  # the runs that the search leaves
    most_runs: int  # that all of it could take


def plan_ablation(runs: int, parts: int, tasks: int, test_plan: EvalPlan, max_loss: float) -> AblationPlan | None:
    """None if `runs` is too few. The search has `tasks` tasks; `test_plan` is the confirmation's, for a gain."""
    harm, no_loss = replace(test_plan, max_runs=runs), replace(test_plan, max_runs=runs, max_loss=max_loss)
    if (least := _least_runs(harm)) is None:
        return None
    most = max(paired.outlook(each).most_runs for each in (harm, no_loss))
    usual = max(least, min(most, int(runs * CONFIRMING_SHARE)))
    # Ruling out a loss takes more runs. Keep them back if the search can spare them.
    for kept in (max(usual, _least_runs(no_loss) or 0) + USUAL_RUNS, usual):
        survey = _trials(int((runs - kept) * SURVEY_SHARE) // (parts + REFERENCES), tasks)
        if survey > tasks:
            survey -= survey % tasks
        if survey >= FEWEST_TRIALS:
            surveying = survey * (parts + REFERENCES)
            stages = _stages(runs - kept - surveying, parts, tasks)
            searching = surveying + sum((alive + 1) * trials for alive, trials in stages)
            return AblationPlan(
                survey, stages, runs - searching, min(runs, searching + most + (runs - searching) // 3 + FEWEST_RUNS)
            )
    return None


def runs_needed(parts: int, tasks: int, test_plan: EvalPlan, max_loss: float) -> int | None:
    """A round number of runs that would do, unless the tasks are too few for any."""
    most = 1000 + 4 * FEWEST_TRIALS * (parts + REFERENCES)
    return next((runs for runs in range(50, most, 50) if plan_ablation(runs, parts, tasks, test_plan, max_loss)), None)


def _stages(runs: int, parts: int, tasks: int) -> tuple[tuple[int, int], ...]:
    sizes = []
    while (parts := ceil(parts / 2)) > 1:
        sizes.append(parts)
    return tuple((alive, _trials(runs // len(sizes) // (alive + 1), tasks)) for alive in sizes)


def _trials(affordable: int, tasks: int) -> int:
    return min(affordable, MOST_TRIALS, MOST_ROUNDS * tasks)


def _least_runs(test_plan: EvalPlan) -> int | None:
    """The fewest with which its test could pass."""
    budgets = range(2, paired.outlook(test_plan).most_runs + 1, 2)
    return next((runs for runs in budgets if paired.outlook(replace(test_plan, max_runs=runs)).can_succeed), None)


WHOLE, NONE = "the whole harness", "no harness"  # every other version is named for the part that it lacks
FIRST_ROUND = 100  # past the confirmation's, so that those are fresh even where the eval seeds itself by trial

Measure = Callable[[Sequence[str], Sequence[Slot]], Mapping[str, Sequence[Score | None]]]


class Found(Struct, frozen=True):
    """In each pair the whole harness comes before, and a removal after."""

    survey: dict[str, list[Pair]]  # the first stage, whose size no result had a say in
    suspect: str | None
    pairs: list[Pair]  # all of the suspect's, which chance flatters


def search(
    parts: Sequence[str], removable: Sequence[str], tasks: Sequence[str], plan: AblationPlan, measure: Measure
) -> Found:
    """Survey all the parts, then narrow down the removable ones. Of equals, the earlier goes on."""
    slots = (Slot(task, trial) for trial in count(FIRST_ROUND) for task in tasks)

    def compare(versions: Sequence[str], trials: int) -> dict[str, list[Pair]]:
        stage = list(islice(slots, trials))
        ran = measure([WHOLE, *versions], stage)
        return {
            version: [Pair(slot.task, slot.round, ran[WHOLE][n], ran[version][n]) for n, slot in enumerate(stage)]
            for version in versions
        }

    survey = compare([*parts, NONE], plan.survey)
    alive = {part: survey[part] for part in removable if not scores.too_many_broken(survey[part])}
    for size, trials in plan.stages:
        if len(alive) > 1:
            alive = {part: alive[part] + more for part, more in compare(_best(alive)[:size], trials).items()}
    suspect = next(iter(_best(alive)), None)
    return Found(survey, suspect, alive[suspect] if suspect else [])


def claim_for(pairs: Sequence[Pair], no_loss: EvalPlan) -> Claim | None:
    """What is worth trying to confirm of the suspect, given the test that `no-loss` would have to pass."""
    gains = scores.pair_gains(scores.complete(pairs))
    gain, outlook = scores.mean(gains), paired.outlook(no_loss)
    if gain >= no_loss.max_loss:
        return "harm"
    if gains and outlook.can_succeed:
        spread = sqrt(scores.mean([(each - gain) * (each - gain) for each in gains]))
        if scores.Z_90 * spread / sqrt(outlook.most_runs / 2) < no_loss.max_loss + min(gain, 0):
            return "no-loss"
    return "harm" if gain > 0 else None


def _best(alive: Mapping[str, Sequence[Pair]]) -> list[str]:
    # A broken run gives a removal no credit.
    return sorted(alive, key=lambda part: -sum(pair.after.score for pair in alive[part] if pair.after))
