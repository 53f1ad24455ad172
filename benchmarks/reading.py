"""Have a real model read some of a team's sessions, and print what it finds and what that cost. This spends tokens.

    ANTHROPIC_API_KEY=... python benchmarks/reading.py BUNDLE --model claude-sonnet-5-6 --sessions 36ba8a60 d563fb6b

BUNDLE is a git repository or bundle that has its sessions on a ref. The named sessions are mixed with others that are
drawn at random. Compare the findings that cite the named ones with what you know went wrong in them.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from hillclimb.agent.runs.formats import native
from hillclimb.agent.runs.identity import named
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.base import read_config
from hillclimb.services.git.files import WorkTree
from hillclimb.services.git.repo import Repo


def prepare(repo: Path, args: argparse.Namespace) -> list[str]:
    """Commits the chosen sessions as a loop's traces, and returns the named ones' ids."""
    subprocess.run(["git", "clone", "-q", args.bundle, repo], check=True)
    harness = [name for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md") if (repo / name).is_file()]
    (config := repo / ".github/hillclimb.yml").parent.mkdir(exist_ok=True)
    config.write_text(json.dumps({"loops": {"team": {"refs": [args.ref], "harness": harness}}}))
    files = WorkTree(Repo.discover(repo).root)
    runs = AgentWorkspace(read_config(files).agent_loop(None), files).runs
    known = [named(runs, start, args.ref) for start in args.sessions]
    others = sorted((run for run in runs if run not in known and run.tool_calls), key=lambda run: run.id)
    (repo / "traces").mkdir(exist_ok=True)
    for number, run in enumerate(chosen := known + random.Random(args.seed).sample(others, args.others)):
        (repo / f"traces/{number}.json").write_bytes(native.dump(run))
    model = {"command": args.command} if args.command else {"name": args.model}
    model |= {"max_calls": len(chosen) + 2, "max_reads": len(chosen)}
    loop = {"traces": "traces/*.json", "harness": harness, "guards": ".claude/guards.yaml"}
    config.write_text(json.dumps({"model": model, "loops": {"team": loop}}))
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for command in (["add", "-A"], ["commit", "-qm", "Choose sessions"]):
        subprocess.run([*git, *command], cwd=repo, check=True)
    return [run.id for run in known]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundle")
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--model")
    which.add_argument("--command", help="any program that answers a prompt on stdin")
    parser.add_argument("--ref", default="entire/checkpoints/v1")
    parser.add_argument("--sessions", nargs="*", default=[], help="the starts of their ids")
    parser.add_argument("--others", type=int, default=15)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="leave the clone here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        known = prepare(repo := args.keep or Path(folder, "team"), args)
        command = [sys.executable, "-m", "hillclimb", "findings", "--read", "--json"]
        (loop,) = json.loads(subprocess.run(command, cwd=repo, check=True, stdout=subprocess.PIPE).stdout)["loops"]
    for it in loop["findings"]:
        if it["model_labelled"] or not it["minor"]:
            print(f"{'[minor] ' * it['minor']}{it['summary']}")
            print("   ", ", ".join(run[:20] + " (named)" * (run in known) for run in it["runs"]))
    print(f"{loop['read']} runs read, at {loop['spent']['tokens'] // max(1, loop['read']):,} tokens a run in all.")


if __name__ == "__main__":
    main()
