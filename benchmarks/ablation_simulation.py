"""Measure ablation, and the test for no loss, on simulated lessons whose true worth is known.

    python benchmarks/ablation_simulation.py

Each task passes at its own rate, from 35% to 65% with the whole harness, and every run is drawn afresh.
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from random import Random
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from hillclimb.agent.ablate import parts, search
from hillclimb.agent.ablate.parts import Part
from hillclimb.agent.ablate.search import NONE, claim_for
from hillclimb.agent.eval import sensitivity
from hillclimb.change import Change
from hillclimb.proof.paired import decide
from hillclimb.proof.paired.scores import METHOD, Conclusion, EvalPlan, Pair, Score, Slot

TASKS, MAX_RUNS, MAX_LOSS = 80, 2000, 0.05
PASS, FAIL = Score(1.0), Score(0.0)
HARNESSES = {
    "one costs 15 points, 11 do nothing": [-0.15] + [0.0] * 11,
    "one costs 15 points, 5 do nothing, 6 give 5": [-0.15] + [0.0] * 5 + [0.05] * 6,
    "all 12 give 5 points": [0.05] * 12,
    "all 12 give 1 point": [0.01] * 12,
    "all 12 do nothing": [0.0] * 12,
}

Task = Callable[[], tuple[Score, Score]]  # one run before the change and one after
Suite = Callable[[Random, int], list[Task]]


class Ablated(NamedTuple):
    removed: float | None  # the true worth of the lesson that was proposed for removal
    runs: int
    covered: float  # the share of the survey's intervals that hold the true worth


def bar_for(tasks: int, max_runs: int, max_loss: float = 0) -> EvalPlan:
    names = tuple(map(str, range(tasks)))
    return EvalPlan(tasks=names, max_runs=max_runs, min_gain=0.01, alpha=0, batch=2, max_loss=max_loss, method=METHOD)


def comparison(test_plan: EvalPlan, tasks: Sequence[Task]) -> Conclusion:
    return decide(test_plan, partial(pairs_of, tasks))


def pairs_of(tasks: Sequence[Task], slots: Sequence[Slot]) -> list[Pair]:
    return [Pair(slot.task, slot.round, *tasks[int(slot.task)]()) for slot in slots]


def draw(rng: Random, rate: float) -> Score:
    return PASS if rng.random() < rate else FAIL


def rerun(rng: Random, before: float, after: float) -> Task:
    return lambda: (draw(rng, before), draw(rng, after))


def ablate(rng: Random, lessons: Sequence[float], plan: search.AblationPlan) -> Ablated:
    rates = [rng.uniform(0.35, 0.65) for _ in range(TASKS)]
    worths = {f"lesson {n}": each for n, each in enumerate(rng.sample(lessons, len(lessons)))}
    lost, runs = worths | {NONE: sum(lessons)}, 0

    def measure(versions: Sequence[str], slots: Sequence[Slot]) -> Mapping[str, list[Score]]:
        nonlocal runs
        runs += len(versions) * len(slots)
        return {name: [draw(rng, rates[int(s.task)] - lost.get(name, 0)) for s in slots] for name in versions}

    found = search.search(list(worths), list(worths), bar_for(TASKS, 0).tasks, plan, measure)
    no_loss = bar_for(TASKS, plan.confirming - sensitivity.FEWEST_RUNS, MAX_LOSS)
    intervals = {
        name: parts.surveyed(Part(name, name, Change({})), found.survey[name], no_loss, len(worths), True).worth
        for name in worths
    }
    covered = fmean(bool(it and it.low <= worths[name] <= it.high) for name, it in intervals.items())
    claim = claim_for(found.pairs, no_loss)
    if found.suspect is None or claim is None:
        return Ablated(None, runs, covered)
    test_plan = bar_for(TASKS, plan.confirming)
    if claim == "no-loss":
        emptied = [rerun(rng, rate - lost[NONE], rate) for rate in rates]
        control = sensitivity.search(test_plan.tasks, plan.confirming // 3, test_plan.batch, partial(pairs_of, emptied))
        runs += 2 * len(control)
        if not sensitivity.has_noticed(control):
            return Ablated(None, runs, covered)
        test_plan = replace(no_loss, max_runs=plan.confirming - 2 * len(control))
    conclusion = comparison(test_plan, [rerun(rng, rate, rate - worths[found.suspect]) for rate in rates])
    return Ablated(worths[found.suspect] if conclusion.grade else None, runs + 2 * len(conclusion.pairs), covered)


def ablation_row(name: str, trials: int, seed: int) -> str:
    rng, lessons = Random(f"{seed} {name}"), HARNESSES[name]
    plan = search.plan_ablation(MAX_RUNS, len(lessons), TASKS, bar_for(TASKS, MAX_RUNS), MAX_LOSS)
    assert plan
    results = [ablate(rng, lessons, plan) for _ in range(trials)]
    removed = [result.removed for result in results if result.removed is not None]
    counts = sum(it < 0 for it in removed), sum(it == 0 for it in removed), sum(it > 0 for it in removed)
    shares = " | ".join(f"{each / trials:.1%}" for each in counts)
    runs = [result.runs for result in results]
    return f"| {name} | {shares} | {fmean(runs):.0f} | {max(runs)} | {fmean(it.covered for it in results):.1%} |"


def noisy(rate: float, loss: float) -> Suite:
    return lambda rng, size: [rerun(rng, rate, rate - loss)] * size


def sticky(rate: float, loss: float) -> Suite:
    """Each task repeats its first result on every rerun."""
    return lambda rng, size: [cache(rerun(rng, rate, rate - loss)) for _ in range(size)]


NO_LOSS: dict[str, tuple[Callable[[float, float], Suite], float, tuple[int, ...]]] = {
    "pass half the time": (noisy, 0.5, (15, 80, 300)),
    "pass 98% of the time": (noisy, 0.98, (15, 40, 80)),
    "always pass": (noisy, 1.0, (15, 40, 80)),
    "always pass, and what breaks stays broken": (sticky, 1.0, (80,)),
}


def no_loss_row(name: str, size: int, trials: int, seed: int) -> str:
    (suite, rate, _), rng = NO_LOSS[name], Random(f"{seed} {name} {size}")
    test_plan = bar_for(size, MAX_RUNS, MAX_LOSS)
    # Large batches only spare the simulation the time that looking for harm takes.
    test_plan = replace(test_plan, batch=max(2, size // 2) if size >= TASKS else size)
    passed = (
        fmean(comparison(test_plan, suite(rate, loss)(rng, size)).grade is not None for _ in range(times))
        for loss, times in ((MAX_LOSS, trials), (0, max(1, trials // 4)))
    )
    return f"| {name} | {size} | {' | '.join(f'{share:.1%}' for share in passed)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    print("| lessons | removes harmful | idle | helpful | mean runs | most runs | 90% intervals that hold |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in HARNESSES:
        print(ablation_row(name, args.trials, args.seed), flush=True)
    print("\n| tasks that | tasks | `no-loss` passes at a loss of 5 points | at no loss |\n|---|--:|--:|--:|")
    for name, (_, _, sizes) in NO_LOSS.items():
        for size in sizes:
            print(no_loss_row(name, size, args.trials, args.seed), flush=True)


if __name__ == "__main__":
    main()
