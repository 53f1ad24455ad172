"""The Python interface: run your own loop on the very ranker that hillclimb improves."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from hillclimb import config
from hillclimb.base import read_config
from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker.items import traces
from hillclimb.ranker.items.traces import read_unsorted
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.services.git.files import WorkTree
from hillclimb.types import Item, Verdict

__all__ = ["Ranker", "Verdict"]


class Ranker:
    """A ranker as it is on disk. Items are mappings with `title` and `text`, and an `id` if they have one.

    >>> Ranker.for_loop("gaplog").rank({"title": "Grid skips a row", "text": "The gap is intentional."})
    Verdict(bucket='no-action', rule='intentional')
    """

    def __init__(self, path: str | os.PathLike[str], *, catch_all: str = "open") -> None:
        """Load `rules.yaml` or `module.py:function`, with no configuration or repository."""
        ranker = os.fspath(path)
        if ranker.endswith(".py"):
            raise InputError(ranker, "a Python ranker needs its function's name", f"Write it as `{ranker}:verdict`.")
        file = Path(ranker).absolute()
        root = Path.cwd() if file.is_relative_to(Path.cwd()) else file.parent
        relative = file.relative_to(root).as_posix()
        self._open(RankerConfig(traces=(), ranker=relative, catch_all=catch_all, places={"": ranker}), root)

    @classmethod
    def for_loop(cls, name: str | None = None, *, root: str | os.PathLike[str] = ".") -> "Ranker":
        """The ranker of a loop configured at `root` or above it. With one loop, the name is optional."""
        start = Path(root).resolve()
        top = next((folder for folder in (start, *start.parents) if (folder / config.PATH).exists()), start)
        ranker = cls.__new__(cls)
        ranker._open(read_config(WorkTree(top)).ranker_loop(name), top)
        return ranker

    def rank(self, item: Mapping[str, Any]) -> Verdict:
        return self.rank_all([item])[0]

    def rank_all(self, items: Iterable[Mapping[str, Any]]) -> list[Verdict]:
        """Sort many items. A Python ranker starts one process for each call, so prefer this to `rank` in a loop."""
        return self._ranker.sort(_read(items))

    def record(
        self, items: Iterable[Mapping[str, Any]], *, run: str | None = None, redact: bool = False
    ) -> list[Verdict]:
        """Sort the items, and write the run's trace where the loop keeps them, for a person to commit.

        `redact` takes secrets out of the trace. The ranker still sees the items as they are.
        """
        read = _read(items)
        verdicts = self._ranker.sort(read)
        traces.record_run(self._config, self._files, read, verdicts, run, redact=redact)
        return verdicts

    def _open(self, settings: RankerConfig, root: Path) -> None:
        self._config, self._files = settings, WorkTree(root)
        self._ranker = RankerWorkspace(settings, self._files).ranker


def _read(items: Iterable[Mapping[str, Any]]) -> list[Item]:
    return read_unsorted(
        "the items",
        msgspec.json.encode([dict(item) if isinstance(item, Mapping) else item for item in items], enc_hook=str),
        select=None,
    )
