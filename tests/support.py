"""Real temporary repositories, and made-up data to put in them."""

import contextlib
import hashlib
import json
import random
import subprocess
from pathlib import Path

from click.testing import CliRunner

from hillclimb.cli import main

CHECKOUT = Path(__file__).parent.parent
CONFIG = ".github/hillclimb.yml"
RANKER = "rankers/gaplog.yaml"
PYTHON_RANKER = """\
'''Sorts the gap log.'''


def verdict(entry):
    text = (entry['title'] + ' ' + entry['raw']).lower()
    if any(k in text for k in ('new token', 'new variant', 'missing from figma', 'design decision')):
        return 'design-action', 'needs a designer'
    if any(k in text for k in ('regression', 'stack trace')):
        return 'engineering', 'a defect'
    return 'open', 'no rule matched'
"""


class Project:
    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def create(cls, root, files=None, *options):
        Path(root).mkdir(parents=True)
        project = cls(root)
        project.git("init", "-q", "-b", "main", *options)
        if files:
            project.commit(files)
        return project

    def clone(self, root, *options):
        self.git("clone", "-q", *options, self.root.as_uri(), str(root))
        return Project(root)

    def git(self, *args):
        person = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        done = subprocess.run(["git", *person, *args], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.rstrip("\n")

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                text = content if isinstance(content, str | bytes) else json.dumps(content)
                path.write_bytes(text.encode() if isinstance(text, str) else text)

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Record")

    def patch(self, files):
        """A patch file for these edits, which are then undone."""
        self.write(files)
        self.git("add", "-A")
        file = self.root.parent / "change.patch"
        self.git("diff", "--cached", f"--output={file}")
        self.git("reset", "-q", "--hard")
        return str(file)

    def run(self, *args, status=0, stdin=None, env=None):
        with contextlib.chdir(self.root):
            result = CliRunner().invoke(main, list(map(str, args)), input=stdin, env=env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def lines(self, *args, **options):
        return [json.loads(line) for line in self.run(*args, **options).stdout.splitlines()]

    def one(self, *args, **options):
        (loop,) = self.json(*args, **options)["loops"]
        return loop

    def propose(self, *args):
        result = self.one(*(args or ["pass"]))
        assert result["outcome"] == "proposed", result["reason"]
        return result["proposal"]

    def merge(self, proposal):
        self.git("merge", "-q", "--no-edit", proposal["branch"])

    def file_of(self, proposal, name):
        return self.git("show", f"{proposal['branch']}:proposals/{proposal['id']}/{name}")

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads/hillclimb/").split()

    def events(self, kind=None):
        names = self.git("ls-tree", "-r", "--name-only", "hillclimb-ledger").split()
        chosen = [name for name in names if kind is None or f"-{kind}-" in name]
        return (
            [json.loads(line) for line in self.git("show", *(f"hillclimb-ledger:{n}" for n in chosen)).splitlines()]
            if chosen
            else []
        )

    def fingerprint(self, *, with_git=False):
        """Every byte of the work tree, the index and HEAD; or of the whole repository."""
        files = (path for path in self.root.rglob("*") if path.is_file())
        kept = (p for p in files if with_git or ".git" not in p.parts or (p.parent.name, p.name) in _CHECKOUT_STATE)
        return {path: hashlib.sha256(path.read_bytes()).digest() for path in kept}, self.git("rev-parse", "HEAD")


_CHECKOUT_STATE = {(".git", "index"), (".git", "HEAD"), (".git", "config")}


def sample_files(*, python=False, verdicts=True):
    """The checkout's own gap log, as it is before any proposal is merged."""
    patterns = (CONFIG, "traces/gaplog/*", *([".hillclimb/gaplog/verdicts/*"] if verdicts else []))
    files = {p.relative_to(CHECKOUT).as_posix(): p.read_text() for pattern in patterns for p in CHECKOUT.glob(pattern)}
    if python:
        files[CONFIG] = files[CONFIG].replace(RANKER, "rankers/triage.py:verdict")
        return files | {"rankers/triage.py": PYTHON_RANKER}
    return files | {RANKER: (CHECKOUT / RANKER).read_text().partition("  # hillclimb ")[0]}


def tickets(count, signals, *, seed=0, start=0, dated=True):
    """Made-up items of random words. `signals` maps a word to its bucket and how often a person agrees."""
    rng = random.Random(seed)
    filler = ["".join(random.Random(n).choices("bcdfghklmnprstvz", k=3)) + "ay" + "aeiou"[n % 5] for n in range(400)]
    items = []
    for number in range(start, start + count):
        words, human = rng.sample(filler, 8), "open"
        if signals and rng.random() < 0.6:
            word = rng.choice(sorted(signals))
            words.insert(rng.randrange(8), word)
            bucket, precision = signals[word]
            human = bucket if rng.random() < precision else "open"
        at = {"at": 1_700_000_000 + number * 3600} if dated else {}
        items.append({"id": f"T-{number}", "text": " ".join(words), "bucket": "open", "human": human, **at})
    return items


def ticket_files(items, settings=""):
    config = f"loops:\n  tickets:\n    traces: traces/*.json\n    ranker: rules.yaml\n{settings}"
    runs = {f"traces/run-{n}.json": items[n::3] for n in range(3)}
    return {CONFIG: config, "rules.yaml": "rules: []\n", **runs}
