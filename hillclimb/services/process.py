"""Run someone else's code: with no secrets, for a limited time, and leaving no process behind."""

import contextlib
import os
import secrets
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO

from msgspec import Struct

_HARMLESS = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "VIRTUAL_ENV")
_MARK = "HILLCLIMB_PROCESS"


class Finished(Struct, frozen=True):
    status: int | None  # None when it ran out of time, or was stopped
    stdout: bytes
    stderr: bytes


class _Child:
    def __init__(self, pid: int, mark: str) -> None:
        self.pid, self.mark, self.was_stopped = pid, mark, False

    def stop(self) -> None:
        """End it with all that it started, even what left its process group or lost its parent."""
        import psutil

        self.was_stopped = True
        family: list[psutil.Process] = []
        with contextlib.suppress(psutil.Error):
            family += psutil.Process(self.pid).children(recursive=True)
        self.end_group()
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.end_strays(set())

    def end_group(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)

    def end_strays(self, strangers: set[int]) -> None:
        """Find by their environment those that left the group. Reading it is slow, so `strangers` are passed over."""
        import psutil

        seen, found = set(strangers), True
        while found:  # one may have started another in the meantime
            found = False
            for pid in _pids() - seen:
                seen.add(pid)
                with contextlib.suppress(psutil.Error, OSError):
                    if (process := psutil.Process(pid)).environ().get(_MARK) == self.mark:
                        process.kill()
                        found = True


_running: set[_Child] = set()


def clean_environment(keep: Iterable[str] = ()) -> dict[str, str]:
    """What a program needs in order to start, and the variables named in `keep`. No token is among the former."""
    return {name: os.environ[name] for name in (*_HARMLESS, *keep) if name in os.environ}


def run(
    command: Sequence[str],
    *,
    stdin: bytes,
    env: Mapping[str, str],
    timeout: float,
    cwd: Path | None = None,
    tail: int | None = None,
    end_daemons: bool = False,
    stopping: threading.Event | None = None,
) -> Finished:
    """Run a command to its end or its timeout, then end its process group.

    With `tail`, only that many bytes are kept from the end of each output. What left the group is ended too after a
    timeout, and with `end_daemons` always. Set `stopping` before `stop_all`, to catch a command that is just starting.
    """
    mark = secrets.token_hex(8)
    marked = {**env, _MARK: mark} if env else {}  # an empty environment is a promise
    strangers = _pids() if end_daemons else set()
    # Files, not pipes: a grandchild that keeps a pipe open would block the reader.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin)
        given.seek(0)
        popen = subprocess.Popen(
            command, stdin=given, stdout=out, stderr=err, cwd=cwd, env=marked, start_new_session=True
        )
        _running.add(child := _Child(popen.pid, mark))
        # A timer, because waiting with a timeout polls, and adds up to 50 ms to every run.
        timer = threading.Timer(min(timeout, threading.TIMEOUT_MAX), child.stop)
        try:
            timer.start()
            if stopping and stopping.is_set():
                child.stop()
            popen.wait()
        except BaseException:
            child.stop()
            raise
        finally:
            timer.cancel()
            if timer.is_alive():
                timer.join()
            child.end_group()
            popen.wait()
            if end_daemons:
                child.end_strays(strangers)
            _running.discard(child)
        return Finished(None if child.was_stopped else popen.returncode, _read(out, tail), _read(err, tail))


def start_detached(command: Sequence[str], *, stdin: bytes, env: Mapping[str, str], log: Path) -> None:
    """It outlives this process and its terminal, and holds none of its pipes."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile() as given, log.open("wb") as output:
        given.write(stdin)
        given.seek(0)
        child = subprocess.Popen(
            command, stdin=given, stdout=subprocess.DEVNULL, stderr=output, env=env, start_new_session=True
        )
        child.returncode = 0  # or Python warns that nobody waited for it


def stop_all() -> None:
    """End what other threads are running."""
    for child in list(_running):
        child.stop()


def _read(output: IO[bytes], tail: int | None) -> bytes:
    size = output.seek(0, os.SEEK_END)
    if tail is None or size <= tail:
        output.seek(0)
        return output.read(size)
    output.seek(size - tail)
    # Half a line could pass for a result, or begin with half a secret that nothing would recognise.
    return b"[too long to keep]\n" + output.read(tail).partition(b"\n")[2]


def _pids() -> set[int]:
    import psutil

    return set(psutil.pids())
