"""Time the whole `hillclimb findings` command on a corpus, and on ten times as many runs and tasks.

    python benchmarks/findings_speed.py CORPUS

CORPUS is a folder with policy.md and runs.json, a list of tau-bench runs.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS = 3


def measure(traces: Path, harness: Path) -> tuple[int, float, float]:
    """The runs read, and the least wall and processor seconds."""
    command = [sys.executable, "-m", "hillclimb", "findings", str(traces), "--harness", str(harness), "--json"]
    wall, processor = [], []
    for _ in range(REPEATS):
        started, used = time.perf_counter(), _processor_seconds()
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        wall.append(time.perf_counter() - started)
        processor.append(_processor_seconds() - used)
    return json.loads(output)["loops"][0]["runs"], min(wall), min(processor)


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    runs = json.loads((corpus / "runs.json").read_bytes())
    print("| runs | wall s | processor s |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, 10):
            traces = Path(folder, f"runs-{copies}.json")
            grown = [run | {"task_id": f"{copy}-{run['task_id']}"} for copy in range(copies) for run in runs]
            traces.write_text(json.dumps(grown))
            count, wall, processor = measure(traces, corpus / "policy.md")
            print(f"| {count:,} | {wall:.2f} | {processor:.2f} |")


if __name__ == "__main__":
    main()
