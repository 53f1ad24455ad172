"""The judge: the tasks, the frozen files and the settings that turn a run into a score."""

import hashlib
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from hillclimb import config, globs
from hillclimb.agent.eval import tasks as task_files
from hillclimb.base import Base
from hillclimb.config import AgentConfig, Eval
from hillclimb.errors import AbortError, InputError
from hillclimb.proof import receipt
from hillclimb.services.files import WorkTree
from hillclimb.types import Spend, digest

_SMALL_FILE = 2**20
_DROPPINGS = re.compile(r"(^|/)(__pycache__|\.pytest_cache)/")


class Judge:
    def __init__(self, base: Base, loop: AgentConfig, settings: Eval) -> None:
        self.base, self.loop, self.settings = base, loop, settings

    @property
    def appetite(self) -> Spend:
        """The most that one proof could spend."""
        return Spend(eval_runs=self.settings.max_runs)

    @cached_property
    def tasks(self) -> task_files.Tasks:
        path = self.settings.tasks
        if (data := self.base.tree.read(path)) is None:
            raise InputError(
                self.settings.place("tasks"), f"{path} is not committed", "Commit it, with one task a line."
            )
        return task_files.read(path, data)

    @cached_property
    def patterns(self) -> tuple[str, ...]:
        """What must not change. A script that the command names is frozen even if nobody said so."""
        named = {word.removeprefix("./") for word in re.split(r"""[\s"';&|<>()=]+""", self.settings.run or "")}
        scripts = (path for path in sorted(named) if path in self.base.tree.entries)
        unlisted = (globs.literal(path) for path in scripts if not globs.matches(path, self.loop.harness))
        return (config.PATH, *self.settings.files, *unlisted)

    @cached_property
    def hash(self) -> str:
        """Leaves out what only sets the pace or the price."""
        it = self.settings
        return digest(self.base.hash(self.patterns[1:]), it.run, it.result, it.env, it.timeout, it.min_gain)

    @cached_property
    def omitted(self) -> tuple[str, ...]:
        """What a run must not see."""
        traces = (pattern for loop in self.base.config.loops.values() for pattern in loop.traces)
        return (*traces, globs.literal(self.settings.tasks), receipt.FOLDER, ".hillclimb")

    @cached_property
    def world(self) -> str:
        """Hashes all that a run can see, and the judge. Results from another world are never reused."""
        hidden = {config.PATH, *self.base.tree.glob(self.omitted)}
        return digest(self.hash, [(ascii(p), entry) for p, entry in self.base.tree.entries.items() if p not in hidden])


class Seal:
    """The state of some files in a folder, against which to check that folder or a copy of it."""

    def __init__(self, folder: Path, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._state = self._read(folder)

    def check(self, folder: Path, when: str) -> None:
        if changed := sorted({path for path, _ in self._state.items() ^ self._read(folder).items()}):
            raise AbortError(
                f"The judge is not frozen: {', '.join(changed[:3])} changed {when}. No result counts. "
                "Have the eval write its output elsewhere, or narrow `frozen`."
            )

    def _read(self, folder: Path) -> dict[str, object]:
        paths = WorkTree(folder).glob(self._patterns)
        return {path: _fingerprint(folder / path) for path in paths if not _DROPPINGS.search(path)}


def _fingerprint(file: Path) -> object:
    """The time catches a file that was changed and put back; copies keep it."""
    try:
        stat = file.stat()
        content = hashlib.sha256(file.read_bytes()).digest() if stat.st_size <= _SMALL_FILE else None
    except OSError:
        return None
    return stat.st_mode, stat.st_size, stat.st_mtime_ns, content
