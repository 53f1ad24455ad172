"""Measure reading and importing a team's sessions, and check that a lean copy gives the same findings.

    python benchmarks/sessions_speed.py DATA/sessions/entire-cli.bundle [--copies 10] [--stored 5000]

`--copies` repeats every session under new ids. The sessions that are already stored are small and made up.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from hillclimb.agent.findings import find
from hillclimb.agent.fixes.search import Search
from hillclimb.agent.runs import Run, Step, refs
from hillclimb.agent.runs.compact import compact
from hillclimb.agent.runs.formats import native
from hillclimb.agent.runs.lean import lean
from hillclimb.services.git import pins
from hillclimb.services.git.files import read_blobs
from hillclimb.services.git.repo import Repo

BRANCH = "entire/checkpoints/v1"
CONFIG = (
    "loops:\n  team:\n    traces: traces/*.json\n    refs: [{}]\n    harness: [CLAUDE.md]\n    guards: guards.yaml\n"
)
_ID = re.compile(rb"\b[0-9a-f]{4}(?=[0-9a-f]{4}-[0-9a-f]{4}-)|(?<=toolu_)\w{4}|(?<=msg_)\w{4}")


def git(folder: Path, *args: str) -> None:
    subprocess.run(["git", *args], cwd=folder, check=True, capture_output=True)


def configure(folder: Path, ref: str) -> None:
    (folder / ".github").mkdir(exist_ok=True)
    (folder / ".github/hillclimb.yml").write_text(CONFIG.format(ref))


def store(folder: Path, branch: str, files: Iterable[tuple[str, bytes]]) -> None:
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=folder, stdin=subprocess.PIPE) as child:
        child.stdin.write(f"commit refs/heads/{branch}\ncommitter B <b@example.com> 0 +0000\ndata 0\n".encode())
        for path, data in files:
            child.stdin.write(f"M 100644 inline {path}\ndata {len(data)}\n".encode() + data + b"\n")


def timed(label: str, folder: Path, *args: str) -> None:
    start, quiet = time.monotonic(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = subprocess.Popen([sys.executable, "-m", "hillclimb", *args], cwd=folder, **quiet)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"hillclimb {' '.join(args)} failed")
    wall, processor = time.monotonic() - start, usage.ru_utime + usage.ru_stime
    # A child's peak counts this process's, which the made-up sessions for `import` make large.
    memory = f"{usage.ru_maxrss / 1024:,.0f} MB" if args[0] == "findings" else ""
    print(f"| {label} | {wall:.2f} s | {processor:.2f} s | {memory} |", flush=True)


def time_findings(clone: Path, copies: int) -> None:
    if copies > 1:
        repo = Repo.discover(clone)
        files = pins.files_of(repo, pins.in_clone(repo, [BRANCH]))
        repeated = (
            (f"{n:02x}{file.path[2:].replace('/', '/' + file.path[:2], 1)}", _ID.sub(b"%04x" % n, data))
            for n in range(copies)
            for file, data in zip(files, read_blobs(repo, [file.oid for file in files]), strict=True)
        )
        store(clone, "copies", repeated)
    configure(clone, "copies" if copies > 1 else BRANCH)
    for label in ("first", "second"):
        timed(f"`findings`, the {label} time", clone, "findings")
    shutil.rmtree(clone / ".git/hillclimb/cache")
    git(clone, "add", ".github")
    git(clone, "-c", "user.name=B", "-c", "user.email=b@example.com", "commit", "-qm", "Configure")
    timed("`pass`, with no cache", clone, "pass")


def time_import(scratch: Path, stored: int) -> None:
    (folder := scratch / "many").mkdir()
    git(folder, "init", "-q")
    git(scratch, "init", "-q", "--bare", "origin.git")
    git(folder, "remote", "add", "origin", str(scratch / "origin.git"))
    configure(folder, "hillclimb-traces")
    steps = tuple(Step("tool", "Done. " * 50, "Bash", {"command": f"make {n}"}) for n in range(40))
    runs = {f"run-{n}.json": native.dump(Run(id=f"s{n}", steps=steps)) for n in range(stored)}
    (folder / "traces").mkdir()
    for name, data in runs.items():
        (folder / "traces" / name).write_bytes(data)
    store(folder, "hillclimb-traces", ((f"team/{n % 256:02x}/{it[0]}", it[1]) for n, it in enumerate(runs.items())))
    git(folder, "push", "-q", "origin", "hillclimb-traces")
    line = {"type": "user", "sessionId": "new", "uuid": "1", "message": {"role": "user", "content": "Mend the build."}}
    (scratch / "new.jsonl").write_text(json.dumps(line) + "\n")
    for flags in ((), ("--push",)):
        timed(
            f"`{' '.join(('import', *flags))}` of one session into {stored:,}", folder, "import", *flags, "../new.jsonl"
        )


def compare_lean(clone: Path) -> None:
    repo = Repo.discover(clone)
    whole = [compact(run, Counter()) for run in refs.read(repo, pins.in_clone(repo, [BRANCH]), "team", ()).runs]
    harness, found = {"CLAUDE.md": (clone / "CLAUDE.md").read_text()}, []
    for name, runs in (("plain", whole), ("lean", [lean(run, Counter()) for run in whole])):
        explained = Search(runs, harness).findings
        findings = find(runs, harness=harness, harness_hash=None, checks={}, checks_place="", explained=explained)
        found.append({(it.key, *sorted(it.runs)) for it in findings})
        print(
            f"{name}: {len(runs)} runs, {sum(map(len, map(native.dump, runs))) / 1e6:.1f} MB, {len(findings)} findings"
        )
    print(f"findings that differ: {sorted({key for key, *_ in found[0] ^ found[1]})}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--stored", type=int, default=5000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        git(scratch := Path(folder), "clone", "-q", str(args.bundle.resolve()), "team")
        print("| command | wall | processor | memory |\n|---|--:|--:|--:|")
        time_findings(scratch / "team", args.copies)
        time_import(scratch, args.stored)
        if args.copies == 1:
            compare_lean(scratch / "team")


if __name__ == "__main__":
    main()
