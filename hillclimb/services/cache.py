"""What was slow or paid for, kept under the git directory. Deleting it loses nothing but time and money."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from math import inf
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from hillclimb.services.git.repo import Repo
from hillclimb.types import digest
from hillclimb.version import __version__

T = TypeVar("T")


class Cache(Generic[T]):
    """One file of JSON Lines, which a kill can cut short but not spoil."""

    def __init__(self, repo: Repo, shelf: str, scope: object, kind: type[T], *, seconds: float = inf) -> None:
        """Entries are dropped once none has been added for `seconds`."""
        self._file = repo.git_dir / "hillclimb" / "cache" / shelf / f"{digest(scope)[:32]}.jsonl"
        self._lock = threading.Lock()
        self.entries: dict[str, T] = {}
        lines: list[bytes] = []
        with suppress(OSError):
            if time.time() - self._file.stat().st_mtime > seconds:
                self.clear()
            else:
                lines = self._file.read_bytes().splitlines()
        for line in lines:
            try:
                key, value = msgspec.json.decode(line, type=tuple[str, object])
                self.entries[key] = msgspec.convert(value, kind)
            except ValueError:
                continue

    def put(self, key: str, value: T) -> None:
        with self._lock, suppress(OSError):  # what was just paid for is still good for this command
            self.entries[key] = value
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("ab") as stream:
                stream.write(b"\n" + msgspec.json.encode((key, value)))  # the break first, after any half line

    def clear(self) -> None:
        self.entries.clear()
        with suppress(OSError):
            self._file.unlink()


def remembered(repo: Repo, name: str, scope: object, kind: type[T], work_out: Callable[[], T]) -> T:
    """One value that is slow to work out, kept until its `scope` changes or hillclimb's code does."""
    file, key = repo.git_dir / "hillclimb" / "cache" / name, digest(scope, _code()).encode()
    with suppress(OSError, ValueError), file.open("rb") as stream:
        if stream.read(len(key)) == key:
            return msgspec.json.decode(stream.read(), type=kind)
    value, draft = work_out(), file.with_name(f".{name}.{os.getpid()}")
    if not repo.is_read_only:
        with suppress(OSError):  # without it, the next command is only slower
            try:
                draft.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(key + msgspec.json.encode(value))
                draft.replace(file)
            finally:
                draft.unlink(missing_ok=True)
    return value


@cache
def _code() -> tuple[str, int]:
    """An install from git can change while its version stays the same."""
    return __version__, max(path.stat().st_mtime_ns for path in Path(__file__).parent.parent.rglob("*.py"))
