"""Time hillclimb's commands on made-up items, and measure their memory.

    python benchmarks/speed.py                # 100,000 items
    python benchmarks/speed.py --million      # and a pass over 1,000,000

An item is a title of about 8 words and a text of about 20, drawn from 20,000 words by Zipf's law. Six in ten hold one
of 200 telling words, which a person agrees with 96 times in 100. Needs `jq` on PATH for the comparison with it.
"""

import argparse
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

HILLCLIMB = f"{sysconfig.get_path('scripts')}/hillclimb"
CONFIG = "loops:\n  speed:\n    traces: traces/**\n    ranker: rules.yaml\n"
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
WORDS = ["".join(parts) for parts in itertools.product(SYLLABLES, repeat=3)]
random.Random(0).shuffle(WORDS)
TELLING, COMMON = WORDS[:200], WORDS[200:20_200]


def items(count: int):
    rng, weights = random.Random(1), list(itertools.accumulate(1 / rank for rank in range(1, len(COMMON) + 1)))
    for number in range(count):
        words, human = rng.choices(COMMON, cum_weights=weights, k=rng.randint(16, 40)), "open"
        if rng.random() < 0.6:
            sign = rng.randrange(len(TELLING))
            words[rng.randrange(len(words))] = TELLING[sign]
            human = f"bucket-{sign % 20}" if rng.random() < 0.96 else "open"
        title, text = " ".join(words[:8]).capitalize(), " ".join(words[8:]).capitalize() + "."
        yield {"id": f"I-{number}", "title": title, "text": text, "bucket": "open", "human": human}


def repository(folder: Path, count: int, files: int) -> Path:
    (folder / ".github").mkdir(parents=True)
    (folder / ".github/hillclimb.yml").write_text(CONFIG)
    (folder / "rules.yaml").write_text("rules: []\n")
    source = items(count)
    for number in range(files):
        file = folder / f"traces/{number // 1000}/run-{number}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_700_000_000 + 60 * number))
        file.write_text(
            json.dumps({"run": str(number), "at": at, "items": list(itertools.islice(source, count // files))})
        )
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    for command in ("init -q", "-c core.bigFileThreshold=1 add -A", "commit -qm Start"):  # one pack, as in a clone
        subprocess.run([*git, *command.split()], cwd=folder, check=True)
    return folder


def measure(name: str, repo: Path, *command: str, repeats: int = 1) -> None:
    """The best of `repeats`. Processor time includes git and other children."""
    runs = []
    for _ in range(repeats):
        start = time.monotonic()
        child = subprocess.Popen(command, cwd=repo, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{name} failed")
        runs.append((time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    wall, processor, megabytes = min(runs)
    print(f"| {name} | {wall:.2f} s | {processor:.2f} s | {megabytes:,.0f} MB |", flush=True)


def first_pass(name: str, repo: Path) -> None:
    measure(name, repo, HILLCLIMB, "pass")
    if not subprocess.check_output(["git", "branch", "--list", "hillclimb/*"], cwd=repo):
        sys.exit("The pass proposed nothing, so it did not do all of its work.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--million", action="store_true")
    args = parser.parse_args()
    print("| command | wall | processor | memory |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        repo = repository(Path(scratch, "few"), 100_000, 100)
        measure("`--help`", repo, HILLCLIMB, "--help", repeats=5)
        first_pass("`pass`, 100,000 items in 100 files", repo)
        subprocess.run([HILLCLIMB, "pass"], cwd=repo, stdout=subprocess.DEVNULL, check=True)
        measure("`pass` with nothing new", repo, HILLCLIMB, "pass", repeats=3)
        measure("`pass --if-due`, not due", repo, HILLCLIMB, "pass", "--if-due", repeats=3)
        measure("`bucket --json`, 100,000 items", repo, HILLCLIMB, "bucket", "--json", repeats=3)
        if shutil.which("jq"):
            traces = map(str, sorted(repo.glob("traces/*/*.json")))
            measure(
                "the same selection in `jq`",
                repo,
                "jq",
                "-c",
                '.items[] | select(.bucket == "open")',
                *traces,
                repeats=3,
            )
        rules = [{"bucket": f"bucket-{n}", "any": TELLING[n::20]} for n in range(20)]
        (repo / "rules.yaml").write_text(json.dumps({"rules": rules}))
        (repo / "new.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items(100_000)))
        measure("`rank`, 100,000 items and 200 keywords", repo, HILLCLIMB, "rank", "new.jsonl", repeats=3)
        first_pass("`pass`, 100,000 items in 100,000 files", repository(Path(scratch, "many"), 100_000, 100_000))
        if args.million:
            first_pass("`pass`, 1,000,000 items in 1,000 files", repository(Path(scratch, "million"), 1_000_000, 1000))


if __name__ == "__main__":
    main()
