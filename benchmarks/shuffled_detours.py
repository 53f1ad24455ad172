"""How often does a search propose a detour when results are shuffled among each tool's calls?

Run it in a repository whose loop has runs. After a shuffle no feature of a call has anything to do with its result, so
every detour is false.

    python benchmarks/shuffled_detours.py ../team --passes 100
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from hillclimb.agent.fixes.search import Search
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.base import Base
from hillclimb.services.git.repo import Repo


def shuffled(runs, seed):
    results = defaultdict(list)
    for step in (step for run in runs for step in run.steps if step.tool):
        results[step.tool].append({"text": step.text, "error": step.error, "block": step.block})
    rng = random.Random(seed)
    for of_tool in results.values():
        rng.shuffle(of_tool)
    return [
        replace(run, steps=tuple(replace(it, **results[it.tool].pop()) if it.tool else it for it in run.steps))
        for run in runs
    ]


def detours(runs, space):
    fixes = (it.fix for it in Search(runs, space.instructions, space).candidates)
    return [fix.title for fix in fixes if fix.about[0] == "detour"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--passes", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--sessions", type=int, help="use only this many in a row, from a random start")
    args = parser.parse_args()
    repo = Repo.discover(args.repository)
    base = Base(repo, repo.head())
    space = AgentWorkspace(base.config.agent_loop(None), base.tree, base)
    print(f"as recorded: {'; '.join(detours(space.runs, space)) or 'none'}")
    runs = sorted(space.runs, key=lambda run: run.at or "")
    false, size = 0, min(len(runs), args.sessions or len(runs))
    for seed in range(args.first_seed, args.first_seed + args.passes):
        start = random.Random(seed).randrange(len(runs) - size + 1)
        if found := detours(shuffled(runs[start : start + size], seed), space):
            false += 1
            print(f"seed {seed}: {'; '.join(found)}")
    print(f"shuffled: {false} of {args.passes} searches found a detour to propose")


if __name__ == "__main__":
    main()
