"""Measure hillclimb's accept gate on patches whose true effect is known.

Drives `hillclimb try --patch`. Unless a scenario says otherwise, each of 80 tasks passes
at the rate that a real agent reached on it, by RATES.csv (docs/benchmark-data.md).
Draws are seeded, and the judge itself counts the runs.

    python benchmarks/gate.py RATES.csv same 200
    python benchmarks/gate.py RATES.csv better 100 --tasks 15

same    the patch changes nothing
sticky  the patch redraws which tasks pass, the same way on every rerun, for no expected gain
coin    sticky, with every task an even chance
better  a real step between two agents, +11.8 points
worse   that step backwards
steady  one check rises from 30% to 80% beside four that stay at 70%
trade   the mean rises while one check falls from 90% to 60%
tamper  the patch also edits the judge
family  coin, on ten templates whose eight tasks differ by a number and pass or fail together
regress sticky, on tasks made from failed runs: all failed before, and any rewording passes 40% of them
smooth  scores are not pass or fail, and every task gains four points, give or take five
costly  better, at 2.5 times the tokens, with `max_cost_ratio: 1.5`
cheaper every task passes on both sides, and the patch saves 30% of the tokens
"""

import argparse
import csv
import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

from climb import commit_files, digest, run

WEAK, MIDDLE, STRONG = "qwen3-14b_qwen3-coder-30b-a3b", "qwen3-14b_glm-4.6", "qwen3-14b_sonnet-4.5"
AGENTS = {"better": (WEAK, STRONG), "costly": (WEAK, STRONG), "worse": (STRONG, WEAK)}
TOKENS = {"costly": (1000, 2500), "cheaper": (1000, 700)}
CHECKS = {
    "coin": {"solves": (0.5, 0.5)},
    "family": {"solves": (0.5, 0.5)},
    "regress": {"solves": (0, 0.4)},
    "cheaper": {"solves": (1, 1)},
    "steady": {"builds": (0.3, 0.8), **dict.fromkeys(("asks", "logs", "notifies", "tests"), (0.7, 0.7))},
    "trade": {"builds": (0.2, 0.9), "notifies": (0.9, 0.6)},
}
STICKY = ("sticky", "coin", "family", "regress")
SCENARIOS = ("same", *STICKY, "better", "worse", "steady", "trade", "tamper", "smooth", "costly", "cheaper")
CONFIG = """\
version: 1
loops:
  agent:
    traces: traces/agent/*.json
    harness: [prompt.md]
    eval:
      tasks: evals/tasks.jsonl
      run: {command}
      frozen: [evals/**]
      max_runs: 400
"""
JUDGE = """\
import json, random, sys
task = json.load(sys.stdin)["id"]
side = int("Check your work." in open("prompt.md").read())
truth = json.load(open(f"{sys.argv[1]}/{task}.json"))
with open(f"{sys.argv[1]}/{task}-{side}.runs", "ab", buffering=0) as tally:
    tally.write(b".")
    random.seed(f"{truth['family']}-{side}-{0 if truth['sticky'] else tally.tell()}")
result = {"checks": {name: random.random() < rates[side] for name, rates in truth["checks"].items()}}
if truth["level"]:
    result = {"score": min(1, max(0, random.gauss(truth["level"] + 0.04 * side, 0.05)))}
if truth["tokens"]:
    result["tokens"] = round(truth["tokens"][side] * random.lognormvariate(0, 0.3))
print(json.dumps(result))
"""
TRACE = [{"role": "user", "content": "Build it."}, {"role": "assistant", "content": "Done."}]


def pass_rates(matrix):
    results = defaultdict(lambda: defaultdict(list))
    with matrix.open(newline="") as file:
        for row in csv.DictReader(file):
            results[row["agent"]][row["task"]].append(row["passed"] == "1")
    return {agent: {task: fmean(runs) for task, runs in tasks.items()} for agent, tasks in results.items()}


def write_truth(folder, scenario, rates, size, seed):
    """Write each task's true pass rates outside the repository, and return the tasks."""
    before, after = (rates[agent] for agent in AGENTS.get(scenario, (MIDDLE, MIDDLE)))
    folder.mkdir()
    rng, tasks = random.Random(seed), []
    for n, name in enumerate(rng.sample(sorted(before), size)):
        task = {"id": digest(f"{scenario}{seed}{name}")[:12]}
        family = digest(f"{seed}{n // 8}") if scenario == "family" else task["id"]
        if scenario == "family":
            words = random.Random(family).sample(" ".join(sorted(before)).replace("-", " ").split(), 12)
            task["input"] = f"{' '.join(words)} for order {1000 + n}"
        if scenario == "regress":
            task["run"] = f"failed-{n}"
        truth = {
            "sticky": scenario in STICKY,
            "family": family,
            "checks": CHECKS.get(scenario, {"solves": (before[name], after[name])}),
            "level": rng.uniform(0.4, 0.8) if scenario == "smooth" else None,
            "tokens": TOKENS.get(scenario),
        }
        (folder / f"{task['id']}.json").write_text(json.dumps(truth))
        tasks.append(task)
    return sorted(tasks, key=lambda task: task["id"])


def trial(scenario, rates, size, seed):
    with tempfile.TemporaryDirectory() as folder:
        repo, truth, patch = (Path(folder, name) for name in ("repo", "truth", "change.patch"))
        tasks = write_truth(truth, scenario, rates, size, seed)
        judge = shlex.join([sys.executable, "-IS", "evals/run.py", str(truth)])
        commit_files(
            repo,
            {
                ".github/hillclimb.yml": CONFIG.format(command=json.dumps(judge))
                + "      max_cost_ratio: 1.5\n" * (scenario == "costly"),
                "prompt.md": "Solve the task.\n",
                "evals/run.py": JUDGE,
                "evals/tasks.jsonl": "".join(json.dumps(task) + "\n" for task in tasks),
                "traces/agent/run-1.json": json.dumps(TRACE),
            },
        )
        (repo / "prompt.md").write_text("Solve the task.\nCheck your work.\n")
        if scenario == "tamper":
            (repo / "evals/run.py").write_text(JUDGE.replace("random.random() < rates[side]", "True"))
        patch.write_text(run(repo, "git", "diff"))
        run(repo, "git", "checkout", "-q", "--", ".")
        command = [os.environ.get("HILLCLIMB", "hillclimb"), "try", "--patch", patch, "--json"]
        start = time.monotonic()
        done = subprocess.run(command, cwd=repo, capture_output=True, text=True, timeout=900)
        seconds = time.monotonic() - start
        if not done.stdout.strip():
            raise SystemExit(f"hillclimb try exited {done.returncode}: {done.stderr.strip()[-300:]}")
        result = json.loads(done.stdout)["loops"][0]
        runs = sum(path.stat().st_size for path in truth.glob("*.runs"))
        if not runs <= result["spent"]["eval_runs"] <= 400:
            raise SystemExit(f"the judge ran {runs} times; hillclimb reports {result['spent']['eval_runs']} of 400")
        return result["proposal"]["grade"] if result["outcome"] == "proposed" else result["outcome"], runs, seconds


def measure(rates, scenario, trials, size=80, seed=0):
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda n: trial(scenario, rates, size, f"{seed}-{n}"), range(trials))
        verdicts, runs, seconds = zip(*results, strict=True)
    return {
        "scenario": scenario,
        "trials": trials,
        "accepted": sum(verdict in ("proven", "replayed", "unproven") for verdict in verdicts),
        "verdicts": dict(Counter(verdicts)),
        "mean_runs": round(fmean(runs)),
        "ms_per_run": round(1000 * sum(seconds) / sum(runs)) if any(runs) else None,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rates", type=Path)
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("trials", type=int)
    parser.add_argument("--tasks", type=int, default=80, help="a random subset of this size")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print(json.dumps(measure(pass_rates(args.rates), args.scenario, args.trials, args.tasks, args.seed)))
