"""Find what may be an eval: tasks with ids, beside a script that runs them."""

import posixpath
import re
import shlex

from msgspec import Struct

from hillclimb import globs
from hillclimb.adopt.listing import Listing
from hillclimb.agent.eval import tasks
from hillclimb.errors import InputError

FOLDERS = ("eval", "evals", "evaluation", "evaluations", "benchmark", "benchmarks")
_INTERPRETERS = {".py": "python3", ".sh": "bash", ".js": "node", ".mjs": "node"}
_TASKS = re.compile("task|case|eval", re.IGNORECASE)
_SCRIPT = re.compile(r"(run|eval|evaluate)([_-]\w+)?\.\w+", re.IGNORECASE)
_HEAD = 2**16


class Eval(Struct, frozen=True):
    tasks: str
    script: str

    @property
    def command(self) -> str:
        return shlex.join([_INTERPRETERS[posixpath.splitext(self.script)[1]], self.script])

    @property
    def frozen(self) -> str:
        """The whole folder, if it is the eval's own."""
        folder = posixpath.dirname(self.tasks)
        return (
            globs.literal(self.script) if set(FOLDERS).isdisjoint(folder.split("/")) else f"{globs.literal(folder)}/**"
        )


def find(listing: Listing) -> Eval | None:
    scripts: dict[str, str] = {}
    for path in listing.ending_in(*_INTERPRETERS):
        if _SCRIPT.fullmatch(posixpath.basename(path)):
            scripts.setdefault(posixpath.dirname(path), path)
    beside = [path for path in listing.ending_in(".jsonl") if posixpath.dirname(path) in scripts]
    for path in sorted(filter(_TASKS.search, beside), key=lambda path: "task" not in posixpath.basename(path)):
        if _holds_tasks(listing, path):
            return Eval(path, scripts[posixpath.dirname(path)])
    return None


def _holds_tasks(listing: Listing, path: str) -> bool:
    try:
        return bool(tasks.read(path, listing.head(path, _HEAD)))
    except InputError:
        return False
