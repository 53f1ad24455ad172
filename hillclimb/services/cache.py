"""What was slow or paid for, kept under the git directory. Deleting it loses nothing but time and money."""

import os
import threading
import time
from contextlib import suppress
from math import inf
from typing import Generic, TypeVar

import msgspec

from hillclimb.services.git.repo import Repo
from hillclimb.types import digest

T = TypeVar("T")


class Cache(Generic[T]):
    """One file of JSON Lines, which a kill can cut short but not spoil."""

    def __init__(self, repo: Repo, shelf: str, scope: object, kind: type[T], *, seconds: float = inf) -> None:
        """Entries are dropped once none has been added for `seconds`."""
        self._file = repo.git_dir / "hillclimb" / "cache" / shelf / f"{digest(scope)[:32]}.jsonl"
        self._lock = threading.Lock()
        self.entries: dict[str, T] = {}
        if self._file.exists() and time.time() - self._file.stat().st_mtime > seconds:
            self.clear()
        for line in self._file.read_bytes().splitlines() if self._file.exists() else ():
            try:
                key, value = msgspec.json.decode(line, type=tuple[str, object])
                self.entries[key] = msgspec.convert(value, kind)
            except ValueError:
                continue

    def put(self, key: str, value: T) -> None:
        with self._lock:
            self.entries[key] = value
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("ab") as stream:
                stream.write(b"\n" + msgspec.json.encode((key, value)))  # the break first, after any half line

    def clear(self) -> None:
        self.entries.clear()
        self._file.unlink(missing_ok=True)


class Latest(Generic[T]):
    """One value that is slow to work out, kept until its `scope` changes."""

    def __init__(self, repo: Repo, name: str, scope: object, kind: type[T]) -> None:
        self._file, self._key = repo.git_dir / "hillclimb" / "cache" / name, digest(scope).encode()
        self._repo, self._kind = repo, kind

    def get(self) -> T | None:
        try:
            with self._file.open("rb") as stream:
                is_current = stream.read(len(self._key)) == self._key
                return msgspec.json.decode(stream.read(), type=self._kind) if is_current else None
        except (OSError, ValueError):
            return None

    def put(self, value: T) -> None:
        if self._repo.is_read_only:
            return
        draft = self._file.with_name(f".{self._file.name}.{os.getpid()}")
        with suppress(OSError):  # without it, the next command is only slower
            try:
                draft.parent.mkdir(parents=True, exist_ok=True)
                with draft.open("wb") as stream:
                    stream.writelines((self._key, msgspec.json.encode(value)))
                draft.replace(self._file)
            finally:
                draft.unlink(missing_ok=True)
