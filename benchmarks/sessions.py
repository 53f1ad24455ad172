"""Run hillclimb on a team's real coding sessions, with no eval and no model, and print what it proposes.

Clones a repository or bundle, adds a configuration, and merges each proposal, for up to eight passes.

    python benchmarks/sessions.py DATA/sessions/entire-cli.bundle
    python benchmarks/sessions.py DATA/sessions/code-insights.bundle --keep /tmp/team
"""

import argparse
import tempfile
from pathlib import Path

from climb import commit_files, one_pass, run

CONFIG = """\
version: 1
loops:
  team:
    refs: [entire/checkpoints/v1]
    harness: [{harness}]
    guards: .claude/guards.yaml
"""


def climb_sessions(bundle, repo, passes=8):
    """Returns the proposals, each with its `diff` and `record`, and the pass that ended the climb."""
    run(".", "git", "clone", "-q", str(bundle), str(repo))
    run(repo, "git", "config", "user.name", "Benchmark")
    run(repo, "git", "config", "user.email", "benchmark@example.com")
    harness = ", ".join(name for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md") if (repo / name).is_file())
    commit_files(repo, {".github/hillclimb.yml": CONFIG.format(harness=harness)})
    proposals = []
    while len(proposals) < passes and (result := one_pass(repo))["outcome"] == "proposed":
        proposal = result["proposal"]
        diff = run(repo, "git", "diff", "-U1", "HEAD", proposal["branch"], "--", *proposal["files"])
        run(repo, "git", "merge", "-q", "--ff-only", proposal["branch"])
        proposals.append(
            {**proposal, "diff": diff, "record": (repo / "proposals" / proposal["id"] / "record.md").read_text()}
        )
    return proposals, result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--keep", type=Path, help="leave the clone here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        proposals, last = climb_sessions(args.bundle.resolve(), (args.keep or Path(folder, "repo")).resolve())
    for proposal in proposals:
        print(f"## {proposal.get('kind')}, {proposal['grade']}: {proposal['title']}\n{proposal['diff']}")
    print(f"{len(proposals)} proposals, then {last['outcome']}: {last['reason']}")
