"""Measure rules on fields, on made-up items of three kinds, with true and with shuffled verdicts.

    python benchmarks/fields.py [--seeds 100 101 102] [--shuffles 20]

Each trial commits the older items, merges up to five proposals, and sorts 1,000 newer items with the result. It is run
with and without `fields`. One verdict in thirty is random. With shuffled verdicts, every proposal is a false one.
"""

import argparse
import contextlib
import json
import random
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from click.testing import CliRunner

from hillclimb.cli import main as cli

Row = dict[str, Any]
SIZES, UNSEEN = (60, 300, 1500), 1000
FILLER = ["".join(random.Random(n).choices("bcdfghklmnprstvz", k=3)) + "ay" + "aeiou"[n % 5] for n in range(300)]
CONFIG = "loops:\n  q:\n    traces: items.json\n    ranker: rules.yaml\n    ready: {runs: 1}\n"


def ci_job(rng: random.Random) -> Row:
    """Five stock messages. An exit code, a duration and one message on one runner decide; the branch is noise."""
    text = rng.choice(["job failed", "step exited with an error", "tests failed", "connection reset", "build stopped"])
    runner, code = rng.choice(["linux", "linux", "macos", "windows"]), rng.choice([1, 1, 1, 1, 2, 3, 127, 137, 143])
    seconds = int(rng.lognormvariate(6.5, 1))
    human = "infra" if code in (137, 143) else "slow" if seconds >= 1800 else "open"
    if human == "open" and (text, runner) == ("connection reset", "macos"):
        human = "flaky"
    branch = f"topic-{rng.randrange(200)}"
    return {"text": text, "runner": runner, "exit_code": code, "seconds": seconds, "branch": branch, "human": human}


def commit(rng: random.Random) -> Row:
    """Random words. Bots, a folder among the files and one word decide; the other 60 authors and the hash are noise."""
    words, is_bot = rng.sample(FILLER, 6), rng.random() < 0.2
    login = f"{rng.choice(FILLER[:8])}[bot]" if is_bot else rng.choice(FILLER[100:160])
    folder = rng.choice(["src", "src", "src", "tests", "tools", "manual"])
    files = [f"{folder}/{name}.txt" for name in rng.sample(FILLER, 2)]
    human = "automatic" if is_bot else "docs" if folder == "manual" else "open"
    if human == "open" and rng.random() < 0.15:
        words[0], human = "revert", "undo"
    sha = f"{rng.getrandbits(48):012x}"
    return {"title": " ".join(words), "author": {"login": login}, "files": files, "sha": sha, "human": human}


def ticket(rng: random.Random) -> Row:
    """Only words decide, and all three fields are noise."""
    words, human = rng.sample(FILLER, 8), "open"
    if rng.random() < 0.5:
        words[0], human = rng.choice(
            [("refund", "billing"), ("invoice", "billing"), ("crash", "bug"), ("typo", "docs")]
        )
    noise = {"customer": rng.choice(FILLER[:150]), "plan": rng.choice("abc"), "price": round(rng.uniform(1, 500), 2)}
    return {"text": " ".join(words), **noise, "human": human}


KINDS: dict[str, tuple[Callable[[random.Random], Row], list[str]]] = {
    "CI jobs": (ci_job, ["runner", "exit_code", "seconds", "branch"]),
    "commits": (commit, ["author.login", "files", "sha"]),
    "tickets": (ticket, ["customer", "plan", "price"]),
}


def made_up(make: Callable[[random.Random], Row], size: int, rng: random.Random) -> list[Row]:
    rows = [make(rng) | {"id": f"i{n}", "bucket": "open", "at": 1_700_000_000 + n * 7200} for n in range(size)]
    return [row | {"human": rng.choice(rows)["human"]} if rng.random() < 1 / 30 else row for row in rows]


def git(*args: str) -> None:
    person = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
    subprocess.run(["git", *person, *args], check=True, capture_output=True)


def hillclimb(*args: str, stdin: str | None = None) -> list[Row]:
    result = CliRunner().invoke(cli, args, input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def climb(seen: list[Row], unseen: list[Row], fields: list[str], passes: int) -> tuple[int, list[str]]:
    """How many proposals were merged, and the bucket of each unseen item."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path(".github").mkdir()
        Path(".github/hillclimb.yml").write_text(f"{CONFIG}    fields: {json.dumps(fields)}\n")
        Path("rules.yaml").write_text("rules: []\n")
        Path("items.json").write_text(json.dumps(seen))
        git("init", "-b", "main")
        git("add", "-A")
        git("commit", "-m", "Record")
        merged = 0
        while merged < passes and (proposal := hillclimb("pass", "--json")[0]["loops"][0]["proposal"]):
            git("merge", "--ff-only", proposal["branch"])
            merged += 1
        lines = "".join(json.dumps(row | {"human": None}) + "\n" for row in unseen)
        return merged, [verdict["bucket"] for verdict in hillclimb("rank", "-", stdin=lines)]


def score(kind: str, size: int, seeds: list[int], fields: list[str]) -> str:
    cleared, right, moved = [], 0, 0
    for seed in seeds:
        rows = made_up(KINDS[kind][0], size + UNSEEN, random.Random(seed))
        _, buckets = climb(rows[:size], rows[size:], fields, passes=5)
        moves = [got == row["human"] for got, row in zip(buckets, rows[size:], strict=True) if got != "open"]
        cleared.append(sum(moves) / sum(row["human"] != "open" for row in rows[size:]))
        right, moved = right + sum(moves), moved + len(moves)
    return f"{statistics.mean(cleared):.2f}" + (f" at {right / moved:.2f}" if moved else "")


def false_proposals(kind: str, size: int, seeds: range) -> int:
    found = 0
    for seed in seeds:
        rng = random.Random(f"{kind} {size} {seed}")
        rows = made_up(KINDS[kind][0], size, rng)
        verdicts = rng.sample([row["human"] for row in rows], size)
        shuffled = [row | {"human": human} for row, human in zip(rows, verdicts, strict=True)]
        found += climb(shuffled, [], KINDS[kind][1], passes=1)[0]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101, 102])
    parser.add_argument("--shuffles", type=int, default=20)
    args = parser.parse_args()
    print("| items | recorded | cleared without `fields` | cleared with | false proposals |\n|---|--:|--:|--:|--:|")
    for kind, (_, fields) in KINDS.items():
        for size in SIZES:
            without, named = (score(kind, size, args.seeds, names) for names in ([], fields))
            false = false_proposals(kind, size, range(args.seeds[0], args.seeds[0] + args.shuffles))
            print(f"| {kind} | {size:,} | {without} | {named} | {false} of {args.shuffles} |", flush=True)


if __name__ == "__main__":
    main()
