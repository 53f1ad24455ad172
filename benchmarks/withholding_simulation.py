"""What withholding says of lessons of known worth, audited after every run, with whole and with faulty records.

python benchmarks/withholding_simulation.py [--trials N] [--first-seed N]
"""

import argparse
import random
from statistics import median
from typing import NamedTuple

from hillclimb.agent.lessons import betting
from hillclimb.agent.lessons.withholding import Comparison, Observation
from hillclimb.proof.stats import ALPHA

DRIFT = (0.45, 0.75)  # the success rate without the lesson, at the first run and at the last


class Record(NamedTuple):
    """The chance that a run's outcome is kept: for a pass and a failure with the lesson, then without it."""

    name: str
    with_it: tuple[float, float] = (1, 1)
    without: tuple[float, float] = (1, 1)
    keeps_trace: bool = False  # of a run whose outcome is lost


WHOLE = Record("whole")
CRASHES = Record("with it, half of failures have no outcome", (1, 0.5), keeps_trace=True)
HIDES = Record("with it, half of failures are never recorded", (1, 0.5))
HIDES_FEW = Record("with it, a fifth of failures are never recorded", (1, 0.8))
REVEALS = Record("without it, half of failures are never recorded", without=(1, 0.5))
BOASTS = Record("without it, a third of passes have no outcome", without=(2 / 3, 1), keeps_trace=True)
LOSES = Record("with it, a third of all runs have no outcome", (2 / 3, 2 / 3), keeps_trace=True)
FAILURES = Record("failures only", (0, 1), (0, 1))
MOSTLY_FAILURES = Record("all failures and a fifth of passes", (0.2, 1), (0.2, 1))
SPARSE = Record("a third of runs have an outcome", (1 / 3, 1 / 3), (1 / 3, 1 / 3), keeps_trace=True)

# By the number of runs, recorded or not: each record with the worths that it is tried on.
TABLES = {
    400: [(WHOLE, (-0.2, -0.1, 0, 0.2))],
    2000: [
        (WHOLE, (-0.2, -0.1, 0, 0.1, 0.2)),
        (CRASHES, (-0.1, 0)),
        (HIDES, (-0.1, 0)),
        (REVEALS, (0, 0.1)),
        (BOASTS, (0,)),
        (LOSES, (0,)),
        (FAILURES, (-0.2, 0, 0.2)),
    ],
    20000: [
        (WHOLE, (-0.05, 0, 0.05)),
        (HIDES_FEW, (-0.05,)),
        (MOSTLY_FAILURES, (0.05,)),
        (SPARSE, (0.05,)),
    ],
}


def trial(seed: int, worth: float, record: Record, length: int) -> tuple[Comparison, int]:
    """The result, and how many runs had been made by then."""
    rng, runs, made = random.Random(f"{seed} {worth} {record.name} {length}"), [], []
    for number in range(length):
        had_it = rng.random() < 0.5
        failed = rng.random() >= DRIFT[0] + (DRIFT[1] - DRIFT[0]) * number / length + worth * had_it
        is_kept = rng.random() < (record.with_it if had_it else record.without)[failed]
        if is_kept or record.keeps_trace:
            runs.append(Observation(had_it, float(not failed) if is_kept else None))
            made.append(number + 1)
    result = betting.compare(runs, ALPHA)
    return result, made[result.last]


def row(results: list[tuple[Comparison, int]]) -> str:
    counts = [sum(it.verdict == verdict for it, _ in results) for verdict in ("harms", "helps", "nothing")]
    counts.append(sum(it.uneven or it.only is not None for it, _ in results))
    decided = [made for it, made in results if it.verdict != "undecided"]
    runs = f"{median(decided):,.0f}" if 2 * len(decided) > len(results) else ""
    return " | ".join([*(f"{number / len(results):.1%}" for number in counts), runs])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400, help="for each row; the longest table has half as many")
    parser.add_argument("--first-seed", type=int, default=60_000, help="tune the bets on lower seeds")
    args = parser.parse_args()
    for length, records in TABLES.items():
        trials = max(1, args.trials // 2) if length == max(TABLES) else args.trials
        print(f"\n{trials:,} trials of {length:,} runs\n")
        print("| the record | true worth | refuted | confirmed | dormant | warned | median runs to a decision |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for record, worths in records:
            for worth in worths:
                results = [trial(args.first_seed + n, worth, record, length) for n in range(trials)]
                print(f"| {record.name} | {100 * worth:+.0f} | {row(results)} |", flush=True)


if __name__ == "__main__":
    main()
