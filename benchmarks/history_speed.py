"""Time `pass`, `status` and `report` as a loop's history grows tenfold, and a pass that is not due on a long ledger.

    python benchmarks/history_speed.py [--edited] [--keep FOLDER]

The loop has one state file, which grows between merges and is read through `select`. With --edited, old entries change
too. Each merge adds a keyword, with a copy of a real receipt. Every command starts with no cache, as on a fresh runner.
Exits with status 1 if a bound is broken.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from speed import COMMON, HILLCLIMB, WORDS

CONFIG = """\
loops:
  queue:
    traces: state.json
    select: '.triaged | to_entries[] | .value + {id: .key}'
    ranker: rules.yaml
    ready: {runs: 1}
"""
KEYWORDS = WORDS[-1000:]
START = datetime(2024, 1, 1, tzinfo=UTC)
SIZES = ((30, 2000), (300, 20_000))
EVENTS, LEDGER = 50_000, "hillclimb-ledger"


def git(repo: Path, *args: str) -> str:
    return subprocess.run(["git", *args], cwd=repo, check=True, capture_output=True, text=True).stdout.strip()


def load(repo: Path, branch: str, commits) -> None:
    """Each commit is its message and its changed files."""
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=repo, stdin=subprocess.PIPE) as child:
        for number, (message, files) in enumerate(commits):
            text = f"commit refs/heads/{branch}\ncommitter B <b@example.com> {1_704_067_200 + 60 * number} +0000\n"
            text += f"data {len(message)}\n{message}\n"
            text += "".join(f"M 100644 inline {path}\ndata {len(it.encode())}\n{it}\n" for path, it in files.items())
            child.stdin.write(text.encode())


def create(repo: Path, commits) -> Path:
    repo.mkdir(parents=True)
    git(repo, "init", "-q", "-b", "main")
    load(repo, "main", commits)
    git(repo, "reset", "-q", "--hard")
    return repo


def first_files(entries: dict) -> dict[str, str]:
    return {
        ".github/hillclimb.yml": CONFIG,
        "rules.yaml": "rules: []\n",
        "state.json": json.dumps({"triaged": entries}),
    }


def real_proposal(folder: Path) -> tuple[str, dict[str, str]]:
    entry = {"bucket": "open", "human": "done", "because": "placeholder"}
    entries = {f"I-{n}": entry | {"text": f"{COMMON[n]} placeholder"} for n in range(3)}
    repo = create(folder / "first", [("Start", first_files(entries))])
    answer = subprocess.run([HILLCLIMB, "pass", "--json"], cwd=repo, check=True, capture_output=True).stdout
    proposal = json.loads(answer)["loops"][0]["proposal"]
    paths = git(repo, "ls-tree", "-r", "--name-only", proposal["branch"], "proposals").split()
    return proposal["id"], {path: git(repo, "show", f"{proposal['branch']}:{path}") for path in paths}


def merges_and_runs(merges: int, items: int, proposal: tuple[str, dict[str, str]], *, edited: bool):
    rng, entries, rules, (real_id, files) = random.Random(0), {}, "rules:\n", proposal
    yield "Start", first_files({})
    for merge in range(merges + 1):
        for number in range(len(entries), items * (merge + 1) // (merges + 1)):
            words, human = rng.choices(COMMON[:2000], k=12), "open"
            if rng.random() < 0.5:
                words[0], human = KEYWORDS[merge if merge == merges else rng.randrange(merge + 1)], "done"
            at = (START + timedelta(minutes=30 * number)).isoformat()
            entries[f"I-{number}"] = {"text": " ".join(words), "bucket": "open", "human": human, "at": at}
        for id in rng.sample(sorted(entries), 5) if edited else ():
            entries[id]["touched"] = merge
        yield "Record", {"state.json": json.dumps({"run": str(merge), "triaged": entries}, indent=1)}
        if merge < merges:
            id, word = f"{merge:012x}", KEYWORDS[merge]
            rules += f"  - bucket: done\n    any: [{word}]\n"
            copies = {
                p.replace(real_id, id): it.replace(real_id, id).replace("placeholder", word) for p, it in files.items()
            }
            yield "Merge", copies | {"rules.yaml": rules}


def logged(at: datetime, *events: dict) -> tuple[str, dict[str, str]]:
    """As release 0.2 wrote them, with no `order`, which is the slower case."""
    files = {}
    for number, event in enumerate(events):
        moment, id = at + timedelta(microseconds=number), event.get("id") or os.urandom(8).hex()
        record = {"v": 1, "id": id, "at": f"{moment:%Y-%m-%dT%H:%M:%S.%fZ}"} | event
        files[f"events/{moment:%Y-%m/%Y%m%dT%H%M%S%fZ}-{event['kind']}-{id}.json"] = json.dumps(record)
    return f"Log {', '.join(event['kind'] for event in events)}", files


def one_pass(at: datetime, base: str, *middle: dict):
    claim = os.urandom(8).hex()
    yield logged(
        at, {"kind": "claim", "id": claim, "base": base, "deadline": f"{at:%Y-%m-%dT%H:%M:%S.%fZ}", "reserved": {}}
    )
    for number, event in enumerate(middle, 1):
        yield logged(at + timedelta(seconds=number), {"loop": "queue"} | event)
    outcome = {"kind": "outcome", "loop": "queue", "command": "pass", "outcome": "nothing-found", "reason": "None."}
    yield logged(at + timedelta(seconds=9), outcome, {"kind": "release", "claim": claim})


def with_history(repo: Path, merges: int, items: int, proposal, *, edited: bool) -> Path:
    create(repo, merges_and_runs(merges, items, proposal, edited=edited))
    commits = []
    for number, commit in enumerate(git(repo, "rev-list", "--reverse", "--grep=Merge", "main").split()):
        offer = {"kind": "offer", "proposal": f"{number:012x}", "commit": commit}
        merge = {"kind": "merge", "proposal": f"{number:012x}", "base": commit}
        commits += one_pass(START + timedelta(days=number), commit, {"kind": "look", "decision": commit}, offer, merge)
    load(repo, LEDGER, commits)
    git(repo, "repack", "-adfq")  # as in a clone
    return repo


def with_long_ledger(repo: Path) -> Path:
    """A pass every hour until now, each of which paid for 4 kB."""
    create(repo, [("Start", first_files({"I-0": {"text": "one", "bucket": "open"}}))])
    base, now = git(repo, "rev-parse", "main"), datetime.now(UTC) - timedelta(minutes=1)
    paid = {"kind": "paid", "kept": [{"what": "reading", "key": "k", "value": " ".join(COMMON[:600])}]}
    load(
        repo,
        LEDGER,
        (it for n in reversed(range(EVENTS // 4)) for it in one_pass(now - timedelta(hours=n), base, paid)),
    )
    return repo


def seconds(repo: Path, *args: str, says: str = "") -> float:
    """Processor time, with git and other children. The best of three, each from the same state."""
    times, ledger = [], git(repo, "rev-parse", LEDGER)
    for _ in range(3):
        with tempfile.TemporaryFile() as output:
            child = subprocess.Popen([HILLCLIMB, *args], cwd=repo, stdout=output, stderr=output)
            _, status, usage = os.wait4(child.pid, 0)
            output.seek(0)
            if says not in (said := output.read().decode()) or status:
                sys.exit(f"{' '.join(args)} failed: {said[-500:]}")
        times.append(usage.ru_utime + usage.ru_stime)
        git(repo, "update-ref", f"refs/heads/{LEDGER}", ledger)
        for branch in git(repo, "for-each-ref", "--format=%(refname)", "refs/heads/hillclimb/").split():
            git(repo, "update-ref", "-d", branch)
        shutil.rmtree(repo / ".git/hillclimb", ignore_errors=True)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--edited", action="store_true", help="Change five old entries between merges.")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Build the repositories here, and leave them.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, holds = options.keep or Path(scratch), True
        proposal = real_proposal(folder)
        repos = [with_history(folder / str(size[0]), *size, proposal, edited=options.edited) for size in SIZES]
        print("| command |", *(f"{merges} merges, {items:,} items |" for merges, items in SIZES), "ratio |")
        for command, says in (("pass", "proposed"), ("status", "merged"), ("report", "Wrote")):
            small, large = (seconds(repo, command, says=says) for repo in repos)
            print(f"| `{command}` | {small:.2f} s | {large:.2f} s | {large / small:.1f} |", flush=True)
            holds &= large <= 10 * small
        if not options.edited:
            waiting = seconds(with_long_ledger(folder / "ledger"), "pass", "--if-due", says="not due")
            print(f"`pass --if-due`, not due, with {EVENTS:,} events: {waiting:.2f} s")
            holds &= waiting < 1
    sys.exit(0 if holds else "A bound is broken.")


if __name__ == "__main__":
    main()
