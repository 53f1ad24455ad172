"""Measure how often a real model's fix passes an agent loop's eval. This spends tokens.

    ANTHROPIC_API_KEY=... python benchmarks/proposal_quality.py claude-sonnet-5-6 --trials 20

Each trial is one pass in a fresh copy of a folder, by default the documented example, so that no answer is cached.
The example is easy and its agent is a script: give --loop-folder a checkout of your own for a figure that matters.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import yaml

EXAMPLE = Path(__file__).parent.parent / "docs/example"


def one_pass(source: Path, model: dict[str, object]) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        repo = shutil.copytree(source, Path(scratch, "loop"), ignore=shutil.ignore_patterns(".git"))
        file = repo / ".github/hillclimb.yml"
        file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | {"model": model}))
        git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
        for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
            subprocess.run([*git, *command], cwd=repo, check=True)
        done = subprocess.run([sys.executable, "-m", "hillclimb", "pass", "--json"], cwd=repo, stdout=subprocess.PIPE)
    if not done.stdout:
        raise SystemExit(done.returncode)
    return json.loads(done.stdout)["loops"][0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--loop-folder", type=Path, default=EXAMPLE)
    parser.add_argument("--settings", type=json.loads, default={}, help="more of `model:`, as JSON")
    args = parser.parse_args()
    results = []
    for _ in range(args.trials):
        results.append(result := one_pass(args.loop_folder, {"name": args.model, **args.settings}))
        print(f"{result['outcome']}: {result['reason']}", file=sys.stderr)
    verdicts = Counter(result["proposal"]["grade"] if result["proposal"] else result["outcome"] for result in results)
    spent = {key: sum(result["spent"][key] for result in results) / args.trials for key in results[0]["spent"]}
    print(json.dumps({"model": args.model, "trials": args.trials, "verdicts": verdicts, "mean_spent": spent}))


if __name__ == "__main__":
    main()
