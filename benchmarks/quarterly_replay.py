"""Replay dated, labelled items a quarter at a time through real passes and merges, with audits and without.

    python benchmarks/quarterly_replay.py DATA/triage/nlbse24.jsonl

The file is JSON Lines with `id`, `title`, `text`, `human` and `at`. Each quarter, the ranker first sorts the items
that it has never seen, which gives the figures. Then they are recorded with their verdicts, and a pass runs and is
merged. A retirement is followed by another pass, up to --passes, so that audits do not take the miner's turn.
The run fails if a keyword that was taken out ever comes back.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from click.testing import CliRunner

from hillclimb.cli import main as cli
from hillclimb.ranker.audit.origins import keyword_name
from hillclimb.ranker.formats.yaml_rules import RulesRanker

CONFIG = """\
pause_after: 0
loops:
  triage:
    traces: traces/*.json
    ranker: rules.yaml
    min_precision: {floor}
    audit: {audit}
"""


def by_quarter(file: Path) -> dict[str, list[dict]]:
    quarters = defaultdict(list)
    for line in file.read_bytes().splitlines():
        row = json.loads(line)
        item = {key: row.get(key, "") for key in ("id", "title", "text", "human", "at")}
        quarters[f"{row['at'][:4]}Q{(int(row['at'][5:7]) + 2) // 3}"].append(item)
    return dict(sorted(quarters.items()))


def git(*args: str) -> None:
    person = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
    subprocess.run(["git", *person, *args], check=True, stdout=subprocess.DEVNULL)


def commit(path: str, text: str) -> None:
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)
    git("add", path)
    git("commit", "-qm", f"Record {path}")


def current_ranker() -> RulesRanker:
    return RulesRanker("rules.yaml", Path("rules.yaml").read_bytes(), "open")


def keywords() -> set[str]:
    return {keyword_name(placed.keyword) for placed in current_ranker().keywords()}


def pass_and_merge() -> str | None:
    """The claim of what was merged, if anything was."""
    result = CliRunner().invoke(cli, ["pass", "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    if proposal := json.loads(result.stdout)["loops"][0]["proposal"]:
        git("merge", "-q", proposal["branch"])
    return proposal and proposal["claim"]


def figures(counts: Counter) -> dict:
    precision = round(counts["right"] / counts["cleared"], 3) if counts["cleared"] else None
    return {"items": counts["items"], "cleared": round(counts["cleared"] / counts["items"], 3), "precision": precision}


def replay(quarters: dict[str, list[dict]], rules: str, *, audit: bool, floor: float, passes: int) -> dict:
    git("init", "-q", "-b", "main")
    commit(".github/hillclimb.yml", CONFIG.format(floor=floor, audit=json.dumps(audit)))
    commit("rules.yaml", rules)
    total, merged, present, gone = Counter(), Counter(), keywords(), set()
    for quarter, items in quarters.items():
        ranker = current_ranker()
        recorded = [item | {"bucket": ranker.verdict(item["title"], item["text"]).bucket} for item in items]
        cleared = [item for item in recorded if item["bucket"] != "open"]
        counts = Counter(items=len(items), cleared=len(cleared), right=sum(i["bucket"] == i["human"] for i in cleared))
        if present or gone:  # from the first quarter that has a keyword
            total += counts
            print(json.dumps({"audit": audit, "quarter": quarter, **figures(counts)}), file=sys.stderr)
        commit(f"traces/{quarter}.json", json.dumps({"run": quarter, "items": recorded}))
        for _ in range(passes):
            if claim := pass_and_merge():
                merged[claim] += 1
            now = keywords()
            assert not now & gone, f"flip-flop in {quarter}: {now & gone}"
            present, gone = now, gone | (present - now)
            if claim != "harm":
                break
    overall = figures(total) if total else {}
    return {"audit": audit, **overall, "merged": merged, "keywords": len(present), "removed": len(gone)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--start", type=Path, help="YAML rules to begin with; by default none")
    parser.add_argument("--floor", type=float, default=0.9)
    parser.add_argument("--passes", type=int, default=4, help="the most in one quarter")
    parser.add_argument("--only", choices=("with", "without"), help="run one arm")
    args = parser.parse_args()
    quarters, rules = by_quarter(args.data), args.start.read_text() if args.start else "rules: []\n"
    for audit in [args.only == "with"] if args.only else [True, False]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            print(json.dumps(replay(quarters, rules, audit=audit, floor=args.floor, passes=args.passes)), flush=True)


if __name__ == "__main__":
    main()
