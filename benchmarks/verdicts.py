"""Climb as real users do: most items have no verdict, and a person answers a limited number of questions.

    python benchmarks/verdicts.py DATA/triage/youtube_spam.jsonl 150

After a pass that proposes nothing, the person judges the items in its `questions`, or else the first ten that `review`
lists, truthfully, until the verdicts run out. Proposals are merged. `false_claims` counts those whose own moves on
unseen items are significantly under the floor.
"""

import argparse
import json
import tempfile
from pathlib import Path

from climb import CATCH_ALL, CONFIG, commit_files, hillclimb, holds_floor, load, make_loop, one_pass, rank, run, split


def few_buckets(rows, count):
    names = sorted({row["human"] for row in rows})[::7][: 2 * count]
    return [
        {**row, "human": row["human"] if row["human"] in names[:count] else CATCH_ALL}
        for row in rows
        if row["human"] in names
    ]


def verdicts(rows, budget, mapped=(), salt=0):
    if mapped:
        rows = [{**row, "human": row["human"] if row["human"] in mapped else CATCH_ALL} for row in rows]
    seen, unseen = split(rows, salt)
    truth, asked, grades, false, first = {row["id"]: row["human"] for row in seen}, set(), [], 0, None
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder)
        make_loop(repo, [{**row, "human": row["human"] if row["human"] in mapped else None} for row in seen])
        commit_files(repo, {".github/hillclimb.yml": CONFIG + "    unreviewed: ignore\npause_after: 0\n"})
        before = dict.fromkeys((row["id"] for row in unseen), CATCH_ALL)
        while len(grades) < 10:
            if (result := one_pass(repo))["outcome"] == "proposed":
                run(repo, "git", "merge", "-q", "--ff-only", result["proposal"]["branch"])
                grades.append(result["proposal"]["grade"])
                first, now = len(asked) if first is None else first, rank(repo, unseen)
                moves = [now[row["id"]] == row["human"] for row in unseen if now[row["id"]] != before[row["id"]]]
                false, before = false + (not holds_floor(sum(moves), len(moves))), now
                continue
            ids = result.get("questions") or [
                json.loads(line)["id"] for line in hillclimb(repo, "review", "--json").splitlines()[:10]
            ]
            if not (ids := [id for id in ids if id not in asked][: budget - len(asked)]):
                break
            for id in ids:
                hillclimb(repo, "override", id, truth[id])
            asked.update(ids)
            commit_files(repo, {})
    moves = [before[row["id"]] == row["human"] for row in unseen if before[row["id"]] != CATCH_ALL]
    return {
        "cleared": round(sum(moves) / sum(row["human"] != CATCH_ALL for row in unseen), 3),
        "precision": round(sum(moves) / len(moves), 3) if moves else None,
        "holds_floor": holds_floor(sum(moves), len(moves)),
        "false_claims": false,
        "grades": grades,
        "verdicts": len(asked),
        "verdicts_before_first": first,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("budget", type=int, help="how many verdicts the person gives")
    parser.add_argument("--mapped", type=lambda text: text.split(","), default=(), help="labels that start as verdicts")
    parser.add_argument("--buckets", type=int, help="keep this many, and as many again that stay open")
    parser.add_argument("--salt", type=int, default=0)
    args = parser.parse_args()
    rows = few_buckets(load(args.data), args.buckets) if args.buckets else load(args.data)
    print(json.dumps(verdicts(rows, args.budget, args.mapped, args.salt)))
