"""Compare what passes learn in a Python classifier with what they learn in YAML rules, on one of climb.py's data sets.

    python benchmarks/own_classifier.py DATA/triage/SET.jsonl [--salts 700 701] [--buckets 10]

Each classifier starts with one entry that matches nothing, so every bucket's entry is hillclimb's own.
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import climb

SHAPES = {
    "YAML rules": None,
    "a dict of substrings": """TABLE = {
    "placeholder": ["zzqx", "zzqy"],
}


def sort(text):
    return next((name for name, words in TABLE.items() if any(word in text.lower() for word in words)), None)
""",
    "pairs of pattern and bucket": r"""import re

RULES = [
    (re.compile(r"\b(zzqx|zzqy)\b", re.IGNORECASE), "placeholder"),
]


def sort(text):
    return next((name for pattern, name in RULES if pattern.search(text)), None)
""",
}


def measure(rows: list[dict[str, Any]], source: str | None, salt: int) -> str:
    seen, unseen = climb.split(rows, salt)
    with tempfile.TemporaryDirectory() as folder:
        climb.make_loop(repo := Path(folder), seen)
        if source:
            config = climb.CONFIG.replace("rankers/triage.yaml", "sort.py:sort\n    args: [title+text]")
            climb.commit_files(repo, {".github/hillclimb.yml": config, "sort.py": source})
        merged, start = 0, time.monotonic()
        while merged < 10 and (result := climb.one_pass(repo))["outcome"] == "proposed":
            climb.run(repo, "git", "merge", "-q", "--ff-only", result["proposal"]["branch"])
            merged += 1
        seconds, buckets = time.monotonic() - start, climb.rank(repo, unseen)
    moves = [buckets[row["id"]] == row["human"] for row in unseen if buckets[row["id"]] != climb.CATCH_ALL]
    cleared = sum(moves) / sum(row["human"] != climb.CATCH_ALL for row in unseen)
    return f"{cleared:.3f} | {sum(moves) / max(1, len(moves)):.3f} | {merged} | {seconds:.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--salts", type=int, nargs="+", default=[700])
    parser.add_argument("--buckets", type=int, help="keep the largest, and leave the rest in the catch-all")
    args = parser.parse_args()
    rows = climb.load(args.data)
    kept = dict(Counter(row["human"] for row in rows).most_common(args.buckets))
    rows = [row if row["human"] in kept else row | {"human": climb.CATCH_ALL} for row in rows]
    print("| ranker | salt | cleared | precision | proposals | time |\n|---|--:|--:|--:|--:|--:|")
    for name, source in SHAPES.items():
        for salt in args.salts:
            print(f"| {name} | {salt} | {measure(rows, source, salt)} |", flush=True)


if __name__ == "__main__":
    main()
