"""Time what hillclimb adds to each eval run, in a tiny repository and in one of 50,000 files.

    python benchmarks/eval_folders.py [--files 50000]

The eval notes the time, edits one file, adds another and prints a score. The time between the starts of two runs is
then almost all hillclimb's. "Once" is the time before the first run and after the last.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONFIG = """\
loops:
  agent:
    traces: traces/*.json
    harness: [prompt.md]
    eval: {{tasks: tasks.jsonl, run: bash run.sh, env: [CLOCK], frozen: [{frozen}]}}
"""
EVAL = """\
echo "$EPOCHREALTIME" >> "$CLOCK"
echo edited >> notes.txt; echo new > output.txt
grep -q check prompt.md && echo '{"score": 1}' || echo '{"score": 0}'
"""
PATCH = "--- a/prompt.md\n+++ b/prompt.md\n@@ -1 +1,2 @@\n Be tidy.\n+First check.\n"


def repository(folder: Path, files: int) -> Path:
    contents = {
        "prompt.md": "Be tidy.\n",
        "notes.txt": "Notes.\n",
        "run.sh": EVAL,
        "tasks.jsonl": "".join(json.dumps({"id": f"t{n}"}) + "\n" for n in range(12)),
        "traces/run.json": json.dumps([{"role": "user", "content": "Go."}]),
        ".github/hillclimb.yml": "",
    } | {f"src/{n // 1000}/{n // 20}/{n}.txt": f"File {n}.\n" * 100 for n in range(files)}
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "init", "-q")
    git(folder, "-c", "core.bigFileThreshold=1", "add", "-A")  # one pack, as in a clone
    return folder


def git(repo: Path, *args: str) -> None:
    person = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0")
    subprocess.run(["git", *person, *args], cwd=repo, check=True)


def measure(name: str, repo: Path, frozen: str = "") -> None:
    (repo / ".github/hillclimb.yml").write_text(CONFIG.format(frozen=frozen))
    git(repo, "commit", "-qam", name)
    with tempfile.NamedTemporaryFile("r") as clock:
        command, env = [sys.executable, "-m", "hillclimb", "try", "--patch", "-"], {"CLOCK": clock.name, "LC_ALL": "C"}
        began = time.time()
        done = subprocess.run(command, cwd=repo, env=os.environ | env, input=PATCH, text=True, capture_output=True)
        wall, starts = time.time() - began, list(map(float, clock.read().split()))
    if done.returncode or len(starts) < 2:
        sys.exit(f"The eval did not run (it needs bash 5):\n{done.stdout}{done.stderr}")
    each = statistics.median(later - earlier for earlier, later in itertools.pairwise(starts))
    print(f"| {name} | {len(starts)} | {each * 1000:,.0f} ms | {wall - starts[-1] + starts[0]:.1f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=50_000)
    args = parser.parse_args()
    print("| repository | runs | each run | once |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        measure("6 files", repository(Path(scratch, "tiny"), 0))
        if args.files:
            large = repository(Path(scratch, "large"), args.files)
            measure(f"{args.files:,} files", large)
            measure(f"{args.files:,} files, all frozen", large, "src/**")


if __name__ == "__main__":
    main()
