"""Measure the eval gate, and two naive gates, on simulated changes whose true effect is known.

    python benchmarks/gate_simulation.py RATES.csv WEAK MIDDLE STRONG

The CSV has a row for each run of a real agent, with the columns agent, task and passed (1 if so). Changes that do
nothing are simulated at MIDDLE's pass rates, and a real gain as the step from WEAK to STRONG.
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from statistics import fmean
from types import SimpleNamespace

from msgspec.structs import replace

from hillclimb.agent.eval import screening
from hillclimb.agent.eval.runner import Trial
from hillclimb.agent.results import CandidateEdit, TrialResult
from hillclimb.change import Change
from hillclimb.proof.paired import LOOKS, decide, least_gain
from hillclimb.proof.paired.scores import METHOD, Conclusion, EvalPlan, Pair, Score, Slot

Runs = tuple[Score | None, Score | None]
Task = Callable[[], Runs]  # one run before the change and one after
Suite = Callable[[Random, int], list[Task]]
Checks = dict[str, tuple[float, float]]  # each check's pass rate before and after

RUNS_A_TASK = 5
MIN_GAIN = 0.01


@dataclass(frozen=True)
class Scenario:
    name: str
    suite: Suite
    tasks: int = 80
    alpha: float = LOOKS[0]


def read_rates(path: Path) -> dict[str, dict[str, float]]:
    runs: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            runs[row["agent"]][row["task"]].append(row["passed"] == "1")
    return {agent: {task: fmean(passed) for task, passed in tasks.items()} for agent, tasks in runs.items()}


def noisy(population: Sequence[Checks]) -> Suite:
    """Tasks drawn from `population`, which is repeated when it has too few."""

    def run(rng: Random, checks: Checks, side: int) -> Score:
        passed = {name: rng.random() < rates[side] for name, rates in checks.items()}
        return Score(sum(passed.values()) / len(passed), passed)

    def task(rng: Random, checks: Checks) -> Task:
        return lambda: (run(rng, checks, 0), run(rng, checks, 1))

    def suite(rng: Random, size: int) -> list[Task]:
        copies = -(-size // len(population))
        return [task(rng, checks) for checks in rng.sample(list(population) * copies, size)]

    return suite


def sticky(suite: Suite) -> Suite:
    """The same tasks, each repeating its first result on every rerun."""
    return lambda rng, size: [cache(task) for task in suite(rng, size)]


def skewed(rng: Random, size: int) -> list[Task]:
    """Nine runs in ten gain a little, and the tenth loses as much as they gain together."""
    return [lambda: (Score(0.9), Score(rng.uniform(0.98, 1) if rng.random() < 0.9 else rng.uniform(0, 0.18)))] * size


def smooth(gain: float) -> Suite:
    """Scores that are not pass or fail, each give or take five points."""

    def task(rng: Random, level: float) -> Task:
        return lambda: (Score(rng.gauss(level, 0.05)), Score(rng.gauss(level + gain, 0.05)))

    return lambda rng, size: [task(rng, rng.uniform(0.4, 0.7)) for _ in range(size)]


def with_strays(suite: Suite) -> Suite:
    """Sticky, but one run in 100 goes the other way, as at a temperature of 0."""

    def task(rng: Random, fixed: Task) -> Task:
        return lambda: tuple(Score(1 - run.score) if rng.random() < 0.01 else Score(run.score) for run in fixed())

    return lambda rng, size: [task(rng, fixed) for fixed in sticky(suite)(rng, size)]


def crashing(rng: Random, size: int) -> list[Task]:
    """No gain, but the change crashes whenever it would have failed."""
    return [lambda: (Score(float(rng.random() < 0.88)), Score(1.0) if rng.random() < 0.88 else None)] * size


def step(before: dict[str, float], after: dict[str, float], share: float = 1) -> Suite:
    """`share` of the way from one agent's rates to another's."""
    return noisy([{"solves": (before[it], before[it] + share * (after[it] - before[it]))} for it in sorted(before)])


def scenarios(weak: dict[str, float], middle: dict[str, float], strong: dict[str, float]) -> list[Scenario]:
    same, better, coin = step(middle, middle), step(weak, strong), noisy([{"solves": (0.5, 0.5)}])
    return [
        Scenario("same", same),
        Scenario("sticky", sticky(same)),
        Scenario("coin", sticky(coin)),
        Scenario("coin, redrawn on each run", coin),
        Scenario("skewed", skewed),
        Scenario("skewed, sticky", sticky(skewed)),
        Scenario("crashes when it would fail", crashing),
        Scenario("smooth, no gain", smooth(0)),
        Scenario("smooth", smooth(0.04)),
        Scenario("better", better),
        Scenario("better, last look", better, tasks=160, alpha=LOOKS[-1]),
        Scenario("steady", noisy([{"rises": (0.3, 0.8)} | dict.fromkeys("abcd", (0.7, 0.7))])),
        Scenario("worse", step(strong, weak)),
        Scenario("trade", noisy([{"rises": (0.2, 0.9), "falls": (0.9, 0.6)}])),
        Scenario("better", better, tasks=15),
        Scenario("same", same, tasks=15),
        Scenario("sticky", sticky(same), tasks=15),
        Scenario("sticky, but for one run in 100", with_strays(same), tasks=15),
        Scenario("coin", sticky(coin), tasks=15),
        Scenario("skewed", skewed, tasks=15),
        Scenario("crashes when it would fail", crashing, tasks=15),
    ]


def plan_for(tasks: int, alpha: float) -> EvalPlan:
    names, max_runs = tuple(map(str, range(tasks))), max(400, RUNS_A_TASK * tasks)
    return EvalPlan(tasks=names, max_runs=max_runs, min_gain=MIN_GAIN, alpha=alpha, batch=2, method=METHOD)


def gate(tasks: Sequence[Task], alpha: float, **changes: object) -> Conclusion:
    def measure(slots: Sequence[Slot]) -> list[Pair]:
        return [Pair(slot.task, slot.round, *tasks[int(slot.task)]()) for slot in slots]

    return decide(replace(plan_for(len(tasks), alpha), **changes), measure)


def models_edit(edits: Sequence[Sequence[Task]], held_out: int) -> tuple[int, Conclusion] | None:
    """Screen the edits on all but the first `held_out` tasks, then test the winner, within 400 runs."""
    candidates = [CandidateEdit(str(n), Change({str(n): b""}), "") for n in range(len(edits))]
    spent = 0

    def run(trials: Sequence[Trial]) -> list[TrialResult]:
        nonlocal spent
        spent += len(trials)
        sides = [(int(next(iter(it.version.change.files), 0)), bool(it.version.change.files)) for it in trials]
        return [TrialResult(edits[n][int(it.slot.task)]()[side]) for it, (n, side) in zip(trials, sides, strict=True)]

    exploring = list(map(str, range(held_out, len(edits[0]))))
    best, *_ = screening.screen(SimpleNamespace(run=run), candidates, exploring, int(400 * screening.SHARE))
    if best.gain <= 0:
        return None
    return best.number, gate(edits[best.number], LOOKS[0], max_runs=400 - spent, provable=held_out)


def edit_row(name: str, suites: Sequence[Suite], trials: int, seed: int) -> str:
    """The suites draw the same tasks. A model offers them in a random order."""
    rng, grades = Random(f"{seed} {name}"), []
    for trial in range(trials):
        edits = [suite(Random(f"{seed} {name} {trial}"), 100) for suite in suites]
        for offset, tasks in enumerate(edits):  # or they would share their luck too
            for _ in range(offset * 1000):
                tasks[0]()
        found = models_edit(rng.sample(edits, len(edits)), 33)
        grades.append(found[1].grade if found else None)
    return f"| {name} | {fmean(map(bool, grades)):.1%} | {fmean(grade == 'proven' for grade in grades):.1%} |"


def title_row(suite: Suite, worth: float, trials: int, seed: int) -> str:
    rng = Random(f"{seed} title {worth}")
    accepted = [it for it in (gate(suite(rng, 80), LOOKS[0]) for _ in range(trials)) if it.grade]
    bounds = [least_gain(plan_for(80, LOOKS[0]), it) for it in accepted]
    measured = fmean(it.estimate.after - it.estimate.before for it in accepted)
    cells = f"{100 * measured:+.1f} | {100 * fmean(bounds):+.1f} | {sum(it > worth for it in bounds) / trials:.1%}"
    return f"| {100 * worth:+.1f} | {len(accepted) / trials:.1%} | {cells} |"


def naive_gates(tasks: Sequence[Task]) -> tuple[bool, bool]:
    """From one run a side: "the score rose", and "train up, holdout not down" with a third held out."""

    def gain(runs: Sequence[Runs]) -> float:
        before, after = ([run.score for run in side if run] for side in zip(*runs, strict=True))
        return round(fmean(after or [0]) - fmean(before or [0]), 9)

    runs, cut = [task() for task in tasks], len(tasks) // 3
    return gain(runs) > 0, gain(runs[cut:]) > 0 and gain(runs[:cut]) >= 0


def scenario_row(scenario: Scenario, trials: int, seed: int) -> str:
    rng = Random(f"{seed} {scenario.name} {scenario.tasks}")
    suites = [scenario.suite(rng, scenario.tasks) for _ in range(trials)]
    rulings = [gate(tasks, scenario.alpha) for tasks in suites]
    rose, held = zip(*map(naive_gates, suites), strict=True)
    accepted = fmean(conclusion.grade is not None for conclusion in rulings)
    proven = fmean(conclusion.grade == "proven" for conclusion in rulings)
    runs = fmean(2 * len(conclusion.pairs) for conclusion in rulings)
    ours = f"{accepted:.1%} | {proven:.1%} | {runs:.0f}"
    return f"| {scenario.name} | {scenario.tasks} | {ours} | {fmean(rose):.1%} | {fmean(held):.1%} |"


def year_row(scenario: Scenario, years: int, seed: int) -> str:
    """A worthless candidate a day. Once the looks are spent none can be proven, so later days need no simulating."""
    rng = Random(f"{seed} year {scenario.name}")

    def grades() -> Iterator[str | None]:
        return (gate(scenario.suite(rng, scenario.tasks), alpha).grade for alpha in LOOKS)

    return f"| {scenario.name} | {fmean('proven' in grades() for _ in range(years)):.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rates", type=Path)
    parser.add_argument("agents", nargs=3, metavar="AGENT", help="the weak, middle and strong agents")
    parser.add_argument("--trials", type=int, default=400, help="changes for each scenario, and years")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rates = read_rates(args.rates)
    if unknown := [agent for agent in args.agents if agent not in rates]:
        parser.error(f"{args.rates} has no agent {unknown[0]}; it has {', '.join(sorted(rates))}")
    cases = scenarios(*(rates[agent] for agent in args.agents))

    print("| change | tasks | accepted | `proven` | mean runs | score rose | train up, holdout not down |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for scenario in cases:
        print(scenario_row(scenario, args.trials, args.seed), flush=True)
    print("\n| a year of daily changes | years with any `proven` |\n|---|--:|")
    for scenario in cases[:3]:
        print(year_row(scenario, args.trials, args.seed), flush=True)

    weak, _, strong = (rates[agent] for agent in args.agents)
    print("\n| true gain | accepted | measured | title | titles above the truth |\n|--:|--:|--:|--:|--:|")
    for share in (0.425, 1):
        worth = share * (fmean(strong.values()) - fmean(weak.values()))
        print(title_row(step(weak, strong, share), worth, args.trials, args.seed), flush=True)
    better, same = step(weak, strong), step(weak, weak)
    print("\n| a model's edits, on 100 tasks | accepted | `proven` |\n|---|--:|--:|")
    for name, suites in {
        "one, better": [better],
        "three, of which one is better": [better, same, same],
        "three that do nothing": [same] * 3,
        "three rewordings, sticky": [sticky(same)] * 3,
    }.items():
        print(edit_row(name, suites, args.trials, args.seed), flush=True)


if __name__ == "__main__":
    main()
