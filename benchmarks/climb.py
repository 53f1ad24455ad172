"""Measure how much of a catch-all bucket hillclimb clears, on items it never saw.

Drives only the public command line. 70% of a labelled set becomes committed
traces under an empty ranker; each proposal is merged, as a reviewer would, for up to 10 passes
of at most 20 keywords; the resulting ranker then sorts the other 30%.

    python benchmarks/climb.py DATA/triage/banking77.jsonl               # --salt N picks another split
    python benchmarks/climb.py DATA/triage/nlbse24.jsonl --by-date       # the unseen 30% are the newest
    python benchmarks/climb.py DATA/triage/banking77.jsonl --shuffle 60  # random labels: every proposal is a false one

`holds_floor` is false when precision is significantly under 0.9 (one-sided, 5%).
HILLCLIMB names the program (default: hillclimb on PATH).
"""

import argparse
import hashlib
import json
import math
import os
import random
import re
import subprocess
import tempfile
import time
from pathlib import Path

import yaml

CATCH_ALL, FLOOR, MAX_KEYWORDS = "open", 0.9, 20
CONFIG = f"""\
version: 1
loops:
  triage:
    traces: traces/triage/*.json
    ranker: rankers/triage.yaml
    catch_all: {CATCH_ALL}
    min_precision: {FLOOR}
    max_keywords: {MAX_KEYWORDS}
"""


def run(repo, *command):
    done = subprocess.run(command, cwd=repo, capture_output=True, text=True, timeout=900)
    if done.returncode:
        raise SystemExit(f"{' '.join(command[:3])} exited {done.returncode}: {done.stderr.strip()[-300:]}")
    return done.stdout


def hillclimb(repo, *args):
    return run(repo, os.environ.get("HILLCLIMB", "hillclimb"), *args)


def one_pass(repo, *args):
    return json.loads(hillclimb(repo, "pass", "--json", *args))["loops"][0]


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def distinct(rows):
    """Drop repeated texts, and replace ids and order, which give labels away."""
    found = {}
    for row in rows:
        key = digest(" ".join(re.findall(r"\w+", f"{row['title']} {row['text']}".casefold())))[:16]
        found.setdefault(key, {**row, "id": key})
    return [found[key] for key in sorted(found)]


def split(rows, salt=0, by_date=False):
    if by_date:
        rows = sorted((row for row in distinct(rows) if row.get("at")), key=lambda row: row["at"])
    else:
        rows = sorted(({**row, "at": None} for row in distinct(rows)), key=lambda row: digest(f"{salt}{row['id']}"))
    cut = len(rows) * 7 // 10
    return rows[:cut], rows[cut:]


def commit_files(repo, files):
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text, encoding="utf-8")
    if not (repo / ".git").exists():
        run(repo, "git", "init", "-q", "-b", "main")
        run(repo, "git", "config", "user.name", "Benchmark")
        run(repo, "git", "config", "user.email", "benchmark@example.com")
    run(repo, "git", "add", "-A")
    run(repo, "git", "commit", "-q", "-m", "Record traces")


def make_loop(repo, rows, runs=20):
    files = {".github/hillclimb.yml": CONFIG, "rankers/triage.yaml": "rules: []\n"}
    for n in range(runs):
        batch = rows[n * len(rows) // runs : (n + 1) * len(rows) // runs]
        keys = ("id", "title", "text", "human", "at")
        items = [{"bucket": CATCH_ALL, **{k: row[k] for k in keys if row.get(k) is not None}} for row in batch]
        at = batch[-1].get("at") or time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_780_000_000 + n * 60))
        trace = {"run": f"run-{n:06}", "at": at, "items": items}
        files[f"traces/triage/run-{n:06}.json"] = json.dumps(trace, ensure_ascii=False)
    commit_files(repo, files)


def rank(repo, rows):
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl", encoding="utf-8") as file:
        file.writelines(json.dumps({k: row[k] for k in ("id", "title", "text")}) + "\n" for row in rows)
        file.flush()
        verdicts = map(json.loads, hillclimb(repo, "rank", file.name).splitlines())
        return {verdict["id"]: verdict["bucket"] for verdict in verdicts}


def count_keywords(repo):
    rules = yaml.safe_load((repo / "rankers/triage.yaml").read_text(encoding="utf-8"))["rules"] or []
    entries = [entry for rule in rules for key in ("any", "unless") for entry in rule.get(key, [])]
    return sum(len(entry) if isinstance(entry, list) else 1 for entry in entries)


def holds_floor(right, moved):
    def chance(k):
        ways = math.lgamma(moved + 1) - math.lgamma(k + 1) - math.lgamma(moved - k + 1)
        return math.exp(ways + k * math.log(FLOOR) + (moved - k) * math.log(1 - FLOOR))

    return sum(map(chance, range(right + 1))) >= 0.05


def climb(rows, salt=0, by_date=False, passes=10):
    seen, unseen = split(rows, salt, by_date)
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder)
        make_loop(repo, seen)
        grades, keywords, start = [], 0, time.monotonic()
        while len(grades) < passes and (result := one_pass(repo))["outcome"] == "proposed":
            run(repo, "git", "merge", "-q", "--ff-only", result["proposal"]["branch"])
            grades.append(result["proposal"]["grade"])
            before, keywords = keywords, count_keywords(repo)
            if keywords - before > MAX_KEYWORDS:
                raise SystemExit(f"proposal {len(grades)} added {keywords - before} keywords")
        seconds = time.monotonic() - start
        buckets = rank(repo, unseen)
    moved = [row for row in unseen if buckets[row["id"]] != CATCH_ALL]
    right = sum(buckets[row["id"]] == row["human"] for row in moved)
    return {
        "cleared": round(right / sum(row["human"] != CATCH_ALL for row in unseen), 3),
        "precision": round(right / len(moved), 3) if moved else None,
        "holds_floor": holds_floor(right, len(moved)),
        "moved": len(moved),
        "keywords": keywords,
        "proposals": len(grades),
        "proven": grades.count("proven"),
        "seconds": round(seconds, 1),
    }


def false_proposals(rows, trials):
    """Count first passes that propose something when labels are shuffled, or 80% one bucket at random."""
    rows, proposed = split(rows)[0], 0
    for seed in range(trials):
        rng = random.Random(seed)
        sample = rng.sample(rows, min(len(rows), (40, 200, 1000)[seed % 3]))
        if seed % 2:
            labels = ["common" if rng.random() < 0.8 else CATCH_ALL for _ in sample]
        else:
            labels = rng.sample([row["human"] for row in sample], len(sample))
        with tempfile.TemporaryDirectory() as folder:
            make_loop(
                Path(folder), [{**row, "human": label} for row, label in zip(sample, labels, strict=True)], runs=5
            )
            proposed += one_pass(Path(folder))["outcome"] == "proposed"
    return {"false_proposals": proposed, "trials": trials}


def load(path):
    with Path(path).open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", help="JSON Lines of id, title, text, human")
    parser.add_argument("--salt", type=int, default=0)
    parser.add_argument("--by-date", action="store_true")
    parser.add_argument("--shuffle", type=int, metavar="TRIALS")
    args = parser.parse_args()
    rows = load(args.data)
    print(json.dumps(false_proposals(rows, args.shuffle) if args.shuffle else climb(rows, args.salt, args.by_date)))
