"""Time the whole `hillclimb guard` process: beside `hillclimb --version`, and on made-up transcripts of 20 MB.

    python benchmarks/guard_speed.py

The targets are 1.5 times `--version` for a call that no guard matches, and 0.3 s for one that needs the transcript.
"""

import argparse
import json
import os
import statistics
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

HILLCLIMB = str(Path(sysconfig.get_path("scripts"), "hillclimb"))
SIZE = 20 * 2**20
CONFIG = "loops:\n  team:\n    harness: [CLAUDE.md]\n    guards: guards.yaml\n"
GUARDS = """\
guards:
  - {run: git commit, first: [make lint, pytest], ignore: "*.md", say: Run the checks.}
  - {run: git push, first: pytest, say: Run the tests.}
  - {run: git push --force, say: Push to a new branch.}
  - {run: "* --no-verify", say: Let the hooks run.}
  - {tool: [Edit, Write], path: "**/*.lock", say: Use the package manager.}
"""
EDIT = "Edit", {"file_path": "/code/src/app.py", "old_string": "a", "new_string": "b"}


def bash(line: str) -> tuple[str, dict]:
    return "Bash", {"command": line}


def ordinary_call(n: int) -> tuple[str, dict]:
    """None ends the search for the last edit. No two lines are alike, so none is parsed from a cache."""
    if n % 50 == 49:
        return bash(f"echo '- Step {n}' >> NOTES.md")
    return [
        *[("Read", {"file_path": f"/code/src/module{n}.py"})] * 3,
        ("Grep", {"pattern": f"name{n}", "path": "/code/src"}),
        ("Edit", {"file_path": f"/code/docs/page{n}.md", "old_string": "a", "new_string": "b"}),
        bash(f"cd /code && git log --oneline -{n} | head -20"),
        bash(f"sed -n 1,{n}p src/app.py"),
        bash(f"cat src/module{n}.py 2>/dev/null | grep -n import"),
        bash(f"cd /code && uv run pytest tests/test_{n}.py -q 2>&1 | tail -20"),
        bash(f"cat > /tmp/try{n}.py <<'EOF'\nimport app\nprint(app.run({n}))\nEOF\npython /tmp/try{n}.py"),
    ][n % 10]


def lines_of(n: int, call: tuple[str, dict], output_size: int) -> str:
    use = {"type": "tool_use", "id": f"toolu_{n:024}", "name": call[0], "input": call[1]}
    result = {"tool_use_id": use["id"], "type": "tool_result", "content": 'print("line")\n' * (output_size // 17)}
    messages = [
        {"role": "assistant", "content": [{"type": "text", "text": "Next. " * 30}], "stop_reason": "tool_use"},
        {"role": "assistant", "content": [use], "stop_reason": "tool_use"},
        {"role": "user", "content": [result]},
    ]
    common = {"sessionId": "0" * 36, "uuid": f"{n:036}", "cwd": "/code", "timestamp": "2026-02-01T10:00:00Z"}
    return "".join(json.dumps(common | {"type": it["role"], "message": it}) + "\n" for it in messages)


def write_transcript(file: Path, output_size: int, *, is_edit_first: bool) -> int:
    """Returns the number of calls."""
    calls = [ordinary_call(n) for n in range(SIZE // len(lines_of(0, EDIT, output_size)) + 1)]
    calls[0 if is_edit_first else -20] = EDIT
    file.write_text("".join(lines_of(n, call, output_size) for n, call in enumerate(calls)))
    return len(calls)


def measure(root: Path, arguments: list[str], request: dict, *, is_stopped: bool) -> float:
    started = time.perf_counter()
    done = subprocess.run([HILLCLIMB, *arguments], cwd=root, input=json.dumps(request).encode(), capture_output=True)
    seconds = time.perf_counter() - started
    assert (done.returncode, done.stderr, b'"deny"' in done.stdout) == (0, b"", is_stopped), done
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=30)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        # An installed package is compiled once, and so is this checkout.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(root / "compiled")
        subprocess.run(["git", "init", "-q", folder], check=True)
        (root / ".github").mkdir()
        (root / ".github/hillclimb.yml").write_text(CONFIG)
        (root / "guards.yaml").write_text(GUARDS)
        cases = {
            "`hillclimb --version`": (EDIT, "", False),
            "no match: a file is read": (ordinary_call(0), "0.jsonl", False),
            "no match: an edit, which is noted": (EDIT, "0.jsonl", False),
            "no match: a check, which is parsed and noted": (ordinary_call(8), "0.jsonl", False),
        }
        for n, (output_size, is_edit_first) in enumerate([(8000, False), (8000, True), (2000, True)]):
            calls = write_transcript(root / f"{n}.jsonl", output_size, is_edit_first=is_edit_first)
            name = f"20 MB, {calls:,} calls, last edit {'at the start' if is_edit_first else '20 calls back'}"
            cases[name] = bash("git add -A && git commit -m Fix"), f"{n}.jsonl", True
        write_transcript(root / "seen.jsonl", 2000, is_edit_first=True)
        cases["20 MB, and the hook has just noted an edit"] = cases[name][0], "seen.jsonl", True
        times: dict[str, list[float]] = {name: [] for name in cases}
        for repeat in range(repeats + 1):  # in turns, so that other load falls on all alike
            for name, ((tool, given), transcript, is_stopped) in cases.items():
                request = {"session_id": f"{name} {repeat}", "transcript_path": str(root / transcript), "cwd": folder}
                request |= {"tool_name": tool, "tool_input": given, "tool_use_id": "next"}
                if transcript == "seen.jsonl":
                    edit = {"tool_name": EDIT[0], "tool_input": EDIT[1], "tool_use_id": "last"}
                    measure(root, ["guard"], request | edit, is_stopped=False)
                arguments = ["guard" if transcript else "--version"]
                times[name].append(measure(root, arguments, request, is_stopped=is_stopped))
    version = statistics.median(times["`hillclimb --version`"][1:])
    print("| call | median s | worst s | median, times `--version` |\n|---|---|---|---|")
    for name, (_, *seconds) in times.items():  # the first turn warms the caches
        median = statistics.median(seconds)
        print(f"| {name} | {median:.3f} | {max(seconds):.3f} | {median / version:.2f} |")


if __name__ == "__main__":
    main()
