"""Put the eval test to a real model's noise: the harness against itself, five rewordings, and two real edits.

    python benchmarks/real_model.py http://127.0.0.1:PORT

The server speaks the Messages API, and takes the key `dummy`. Hold it to one short sentence with a grammar, since a
reply that is cut off is a broken run. The built-in eval asks for 60 countries' capitals, and expects the name alone.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

_PAIRS = """
France Paris, Japan Tokyo, Kenya Nairobi, Peru Lima, Norway Oslo, Egypt Cairo, Canada Ottawa, Ghana Accra,
Nepal Kathmandu, Latvia Riga, Cuba Havana, Qatar Doha, Spain Madrid, Italy Rome, Chile Santiago, Poland Warsaw,
Austria Vienna, Greece Athens, Ireland Dublin, Portugal Lisbon, Sweden Stockholm, Finland Helsinki, Hungary Budapest,
Turkey Ankara, Iran Tehran, Iraq Baghdad, Jordan Amman, Oman Muscat, Thailand Bangkok, Vietnam Hanoi, China Beijing,
Australia Canberra, Morocco Rabat, Senegal Dakar, Uganda Kampala, Nigeria Abuja, Angola Luanda, Zambia Lusaka,
Ecuador Quito, Uruguay Montevideo, Venezuela Caracas, Jamaica Kingston, Germany Berlin, Belgium Brussels,
Denmark Copenhagen, Estonia Tallinn, Lithuania Vilnius, Croatia Zagreb, Serbia Belgrade, Bulgaria Sofia,
Romania Bucharest, Albania Tirana, Armenia Yerevan, Pakistan Islamabad, Bangladesh Dhaka, Laos Vientiane,
Lebanon Beirut, Tunisia Tunis, Rwanda Kigali, Fiji Suva
"""
CAPITALS = dict(pair.split() for pair in _PAIRS.split(","))
PROMPT = "Name the country's capital. Answer with the city's name only.\n"
EDITS = {
    "itself": PROMPT + "\n",  # the model is sent the same text
    "rewording 1": "Give the capital of the country. Reply with only the name of the city.\n",
    "rewording 2": "Say which city is the country's capital. Answer with just its name.\n",
    "rewording 3": "Answer with the city's name only. Name the country's capital.\n",
    "rewording 4": "Please name the country's capital, and write nothing but the city's name.\n",
    "rewording 5": "State the capital city of the country. Your answer is the name alone.\n",
    "a list of capitals": "".join(f"{country}: {city}\n" for country, city in CAPITALS.items()) + f"\n{PROMPT}",
    "saying what form the answer takes": PROMPT,
}
STARTS = {"saying what form the answer takes": "Name the country's capital.\n"}  # the others start from PROMPT


def make_loop(repo: Path, base_url: str, prompt: str) -> None:
    tasks = [
        {"id": country, "input": f"What is the capital of {country}?", "expect": {"pattern": rf"^{city}\.?$"}}
        for country, city in CAPITALS.items()
    ]
    loop = {"traces": "traces/*.json", "harness": ["prompt.md"], "eval": {"tasks": "tasks.jsonl", "max_runs": 360}}
    model = {"name": "local", "base_url": base_url, "reply_tokens": 64}
    files = {
        ".github/hillclimb.yml": json.dumps({"model": model, "loops": {"router": loop}}),
        "prompt.md": prompt,
        "tasks.jsonl": "".join(json.dumps(task) + "\n" for task in tasks),
    }
    for name, text in files.items():
        (repo / name).parent.mkdir(exist_ok=True)
        (repo / name).write_text(text, encoding="utf-8")
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        git(repo, *command)


def git(repo: Path, *args: str) -> str:
    person = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    return subprocess.check_output(["git", *person, *args], cwd=repo, text=True)


def attempt(base_url: str, start: str, prompt: str) -> tuple[dict, list[dict]]:
    """The result and its pairs of runs. Each edit has a repository of its own, and so the whole error budget."""
    with tempfile.TemporaryDirectory() as folder:
        make_loop(repo := Path(folder), base_url, start)
        (repo / "prompt.md").write_text(prompt, encoding="utf-8")
        done = subprocess.run(
            [sys.executable, "-m", "hillclimb", "try", "--patch", "-", "--json"],
            cwd=repo,
            input=git(repo, "diff"),
            stdout=subprocess.PIPE,
            text=True,
            env={"PATH": os.environ["PATH"], "HOME": folder, "ANTHROPIC_API_KEY": "dummy"},
        )
        looks = [
            name for name in git(repo, "ls-tree", "-r", "--name-only", "hillclimb-ledger").split() if "-look-" in name
        ]
        pairs = json.loads(git(repo, "show", f"hillclimb-ledger:{looks[0]}"))["results"]["pairs"] if looks else []
    return json.loads(done.stdout)["loops"][0], [pair for pair in pairs if pair["before"] and pair["after"]]


def share(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}" if flags else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("base_url")
    parser.add_argument("--only", nargs="+", choices=EDITS, default=list(EDITS), metavar="EDIT")
    args = parser.parse_args()
    print(
        "| edit | result | runs | before | after | tasks that changed on the first trial |\n|---|---|--:|--:|--:|--:|"
    )
    original = defaultdict(list)
    for name in args.only:
        result, pairs = attempt(args.base_url, STARTS.get(name, PROMPT), EDITS[name])
        print(f"{name}: {result['reason']}", file=sys.stderr)
        scores = [[pair[side]["score"] for pair in pairs] or [0] for side in ("before", "after")]
        changed = [pair["before"]["score"] != pair["after"]["score"] for pair in pairs if not pair["round"]]
        cells = [
            name,
            result["proposal"]["grade"] if result["proposal"] else result["outcome"],
            result["spent"]["eval_runs"],
            *(f"{sum(side) / len(side):.0%}" for side in scores),
            share(changed),
        ]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
        for pair in pairs if name not in STARTS else ():
            original[pair["task"]].append(pair["before"]["score"])
    fixed = [len(set(scores)) == 1 for scores in original.values() if len(scores) > 1]
    if fixed:
        print(f"\nWith the original wording, {share(fixed)} tasks gave one result on every run.")


if __name__ == "__main__":
    main()
