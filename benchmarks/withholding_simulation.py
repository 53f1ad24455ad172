"""How often withholding refutes a lesson within 400 runs, audited after every run, as the success rate drifts upwards.

python benchmarks/withholding_simulation.py
"""

import random
from statistics import median

from hillclimb.agent.lessons.withholding import compare, is_withheld
from hillclimb.proof.stats import ALPHA

TRIALS, RUNS = 1000, 400
DRIFT = (0.45, 0.75)  # the success rate without the lesson, at the first run and at the last


def trial(seed: int, effect: float):
    rng, runs = random.Random(seed), []
    for number in range(RUNS):
        had_it = not is_withheld(f"lesson-{seed}", f"run-{number}")
        rate = DRIFT[0] + (DRIFT[1] - DRIFT[0]) * number / RUNS + effect * had_it
        runs.append((had_it, float(rng.random() < rate)))
    return compare(runs, ALPHA)


def main() -> None:
    print("| the lesson's true worth | refuted | confirmed | median runs to a decision |\n|---|--:|--:|--:|")
    for effect in (-0.2, -0.1, 0, 0.2):
        results = [trial(seed, effect) for seed in range(TRIALS)]
        harms, helps = (sum(it.verdict == verdict for it in results) / TRIALS for verdict in ("harms", "helps"))
        runs = median(it.last + 1 for it in results if it.verdict != "undecided")
        print(f"| {100 * effect:+.0f} points | {harms:.1%} | {helps:.1%} | {runs:.0f} |")


if __name__ == "__main__":
    main()
