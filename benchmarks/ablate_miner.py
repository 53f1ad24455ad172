"""Measure what each of the keyword miner's mechanisms earns, by climbing without it.

    python benchmarks/ablate_miner.py DATA/triage/nlbse24.jsonl --salts 300 301 302

Prints one line for each mechanism: the median and the worst share cleared, the precision over all the salts, and on
how many of them the result was significantly under the floor.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

WITHOUT: dict[str, dict[str, object]] = {
    "nothing": {},
    "pairs": {"PAIR_ANCHORS": 0},
    "stems": {"MAX_ENDING": -1},
    "ridge": {"MAX_RIDGE_CASES": 0},
    "costs": {"WRONG_MOVE_COSTS": (0.65,)},
    "flukes": {"MAX_FLUKES": 1e9},
    "names": {"NAME_DISCOUNT": 0},
    "reserve": {"LIST_LENGTH": 1},
    "drift": {"DRIFT_DEVIATIONS": 1e9, "DRIFT_UNEVENNESS": 1e9},
}
PROGRAM = """#!{python}
from hillclimb.cli import main
from hillclimb.ranker.mining import tuning

vars(tuning).update({settings!r})
main()
"""


def climb(command: list[str], settings: dict[str, object]) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "hillclimb")
        program.write_text(PROGRAM.format(python=sys.executable, settings=settings))
        program.chmod(0o755)
        environment = os.environ | {"HILLCLIMB": str(program)}
        return json.loads(subprocess.check_output([sys.executable, *command], env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--salts", nargs="+", default=["0"])
    parser.add_argument("--by-date", action="store_true")
    parser.add_argument("--without", nargs="+", choices=WITHOUT, default=list(WITHOUT))
    args = parser.parse_args()
    for name in args.without:
        command = [str(Path(__file__).with_name("climb.py")), args.data, *["--by-date"] * args.by_date]
        results = [climb([*command, "--salt", salt], WITHOUT[name]) for salt in args.salts]
        cleared, moved = [it["cleared"] for it in results], sum(it["moved"] for it in results)
        right = sum(it["moved"] * (it["precision"] or 0) for it in results)
        summary = {
            "without": name,
            "median": round(statistics.median(cleared), 3),
            "worst": min(cleared),
            "precision": round(right / moved, 3) if moved else None,
            "under_floor": sum(not it["holds_floor"] for it in results),
        }
        print(json.dumps(summary), flush=True)


if __name__ == "__main__":
    main()
