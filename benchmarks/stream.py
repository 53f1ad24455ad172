"""Go through a dated stream, with its repeats, and score each period before its verdicts are known.

The items come in 12 equal periods. Each is sorted by the current ranker, then committed with people's verdicts; up to
three proposals are then merged. The first period is not scored. `--fields` lets rules use other fields too.
`lookup` is the baseline: a title seen twice before, always in one bucket, goes there again.

    python benchmarks/stream.py DATA/triage/books.jsonl
    python benchmarks/stream.py DATA/triage/books.jsonl --fields amount,account
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

from climb import CATCH_ALL, CONFIG, commit_files, hillclimb, holds_floor, load, one_pass, run


def score(guesses):
    moved = [(guess, truth) for guess, truth in guesses if guess != CATCH_ALL]
    right = sum(guess == truth for guess, truth in moved)
    return {
        "cleared": round(right / sum(truth != CATCH_ALL for _, truth in guesses), 3),
        "precision": round(right / len(moved), 3) if moved else None,
        "holds_floor": holds_floor(right, len(moved)),
    }


def stream(rows, fields=(), periods=12):
    rows, ours, lookup, past, merged = sorted(rows, key=lambda row: row["at"]), [], [], defaultdict(list), 0
    with tempfile.TemporaryDirectory() as folder:
        repo, inbox = Path(folder, "repo"), Path(folder, "inbox.jsonl")
        config = CONFIG + "    ready: {runs: 1}\n" + (f"    fields: {json.dumps(fields)}\n" if fields else "")
        commit_files(repo, {".github/hillclimb.yml": config, "rankers/triage.yaml": "rules: []\n"})
        for n in range(periods):
            batch = rows[n * len(rows) // periods : (n + 1) * len(rows) // periods]
            inbox.write_text(
                "".join(json.dumps({k: v for k, v in row.items() if k != "human"}) + "\n" for row in batch)
            )
            got = {it["id"]: it["bucket"] for it in map(json.loads, hillclimb(repo, "rank", str(inbox)).splitlines())}
            for row in batch if n else ():
                before = past[row["title"]]
                ours.append((got[row["id"]], row["human"]))
                lookup.append((before[0] if len(before) > 1 and len(set(before)) == 1 else CATCH_ALL, row["human"]))
            for row in batch:
                past[row["title"]].append(row["human"])
            trace = {
                "run": str(n),
                "at": batch[-1]["at"],
                "items": [{**row, "bucket": got[row["id"]]} for row in batch],
            }
            commit_files(repo, {f"traces/triage/run-{n:02}.json": json.dumps(trace)})
            for _ in range(3):
                if (result := one_pass(repo))["outcome"] != "proposed":
                    break
                run(repo, "git", "merge", "-q", "--ff-only", result["proposal"]["branch"])
                merged += 1
    return {**score(ours), "proposals": merged, "last_outcome": result["outcome"], "lookup": score(lookup)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", help="JSON Lines of id, at, title, text, human and any other fields")
    parser.add_argument("--fields", type=lambda text: text.split(","), default=())
    args = parser.parse_args()
    print(json.dumps(stream(load(args.data), args.fields)))
