"""Measure how soon an audit retires a keyword that has gone bad, and how often one that has not.

    python benchmarks/keyword_audit.py

Each trial is a seeded stream of verdicts, audited after every match by the audit's own test. The first few trials
of each kind also go through a real repository and `hillclimb audit`, which must propose on that very match and not
on the one before. In the last scenarios, people record every mistake and one right match in ten; the audit runs after
every tenth match, and its questions are answered. The exit status is 1 if a target is missed.
"""

import argparse
import contextlib
import json
import random
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from click.testing import CliRunner
from msgspec.structs import replace

from hillclimb.cli import main as cli
from hillclimb.ranker.audit import cusum
from hillclimb.ranker.audit.unjudged import uphold
from hillclimb.types import Item

FLOOR, GOOD, BAD = 0.9, 0.95, 0.6
CONFIG = "loops:\n  tickets:\n    traces: items.json\n    ranker: rules.yaml\n    ready: {runs: 1, overrides: 1}\n"


class Scenario(NamedTuple):
    name: str
    behind: int  # good matches before those that are watched
    precision: float
    matches: int
    target: tuple[float, float]  # for the share of trials that end in a retirement


SCENARIOS = (
    Scenario("new, at 0.6", 0, BAD, 40, (0.9, 1)),
    Scenario("100 good matches, then 0.6", 100, BAD, 40, (0.9, 1)),
    Scenario("stays at 0.95", 0, GOOD, 3650, (0, 0.05)),
)
FEW_RECORDED = (
    Scenario("at 0.95, one right match in ten recorded", 0, GOOD, 500, (0, 0.05)),
    Scenario("at 0.6, one right match in ten recorded", 0, BAD, 40, (0.9, 1)),
)


def draw(rng: random.Random, precision: float, matches: int) -> str:
    return "".join(cusum.RIGHT if rng.random() < precision else cusum.WRONG for _ in range(matches))


def first_alarm(verdicts: str) -> int | None:
    """How many matches it takes."""
    return next((n + 1 for n, onset in enumerate(cusum.onsets(verdicts, FLOOR)) if onset is not None), None)


def is_proposed(verdicts: str) -> bool:
    rng = random.Random(0)
    items = [
        {
            "id": f"T-{n}",
            "at": 1_700_000_000 + n * 86_400,
            "text": " ".join(["refund", *("".join(rng.choices("abcdefghijklmnop", k=7)) for _ in range(6))]),
            "bucket": "billing",
            "human": "billing" if verdict == cusum.RIGHT else "open",
        }
        for n, verdict in enumerate(verdicts)
    ]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path(".github").mkdir()
        Path(".github/hillclimb.yml").write_text(CONFIG)
        Path("rules.yaml").write_text("rules:\n  - bucket: billing\n    any: [refund]\n")
        Path("items.json").write_text(json.dumps(items))
        git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
        for command in (["init", "-q", "-b", "main"], ["add", "-A"], ["commit", "-qm", "Start"]):
            subprocess.run([*git, *command], check=True)
        result = CliRunner().invoke(cli, ["audit", "--json"], catch_exceptions=False)
    proposal = json.loads(result.stdout)["loops"][0]["proposal"]
    return bool(proposal) and proposal["claim"] == "harm"


def measure(scenario: Scenario, trials: int, in_repositories: int, seed: int) -> dict:
    rng, delays = random.Random(f"{seed} {scenario.name}"), []
    for trial in range(trials):
        past = draw(rng, GOOD, scenario.behind)
        while first_alarm(past):  # it would have been retired before its decline, which is no detection
            past = draw(rng, GOOD, scenario.behind)
        verdicts = past + draw(rng, scenario.precision, scenario.matches)
        if taken := first_alarm(verdicts):
            delays.append(taken - scenario.behind)
        if trial < in_repositories:
            assert is_proposed(verdicts[:taken]) == bool(taken), verdicts
            assert not (taken and is_proposed(verdicts[: taken - 1])), verdicts
    share = len(delays) / trials
    return {
        "scenario": scenario.name,
        "trials": trials,
        "retired": share,
        "within": scenario.matches,
        "median_matches": statistics.median(delays) if delays else None,
        "ok": scenario.target[0] <= share <= scenario.target[1],
    }


def is_refuted_with_few_recorded(rng: random.Random, precision: float, matches: int) -> bool:
    truth = ["billing" if rng.random() < precision else "open" for _ in range(matches)]
    items = [
        Item(f"{rng.random()}", "", "", {"number": n}, human=human if human == "open" or rng.random() < 0.1 else None)
        for n, human in enumerate(truth)
    ]
    for end in range(10, matches + 1, 10):
        while True:
            judged = [n for n in range(end) if items[n].human]
            verdicts = "".join(cusum.RIGHT if items[n].human == "billing" else cusum.WRONG for n in judged)
            if not (alarm := cusum.alarm(verdicts, FLOOR)):
                break
            check, asked = uphold(items[:end], judged[alarm.onset], "billing", FLOOR)
            if check.holds(FLOOR):
                return True
            if not asked:
                break
            for item in asked:
                items[item.fields["number"]] = replace(item, human=truth[item.fields["number"]])
    return False


def measure_few_recorded(scenario: Scenario, trials: int, seed: int) -> dict:
    rng = random.Random(f"{seed} {scenario.name}")
    share = sum(is_refuted_with_few_recorded(rng, scenario.precision, scenario.matches) for _ in range(trials)) / trials
    ok = scenario.target[0] <= share <= scenario.target[1]
    return {"scenario": scenario.name, "trials": trials, "retired": share, "within": scenario.matches, "ok": ok}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument("--in-repositories", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    results = [measure(scenario, args.trials, args.in_repositories, args.seed) for scenario in SCENARIOS]
    results += [measure_few_recorded(scenario, args.trials // 4, args.seed) for scenario in FEW_RECORDED]
    print("\n".join(map(json.dumps, results)))
    raise SystemExit(not all(result["ok"] for result in results))


if __name__ == "__main__":
    main()
