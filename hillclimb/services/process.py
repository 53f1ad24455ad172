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
        family += [p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get(_MARK) == self.mark]
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()

    def end_group(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)


_running: set[_Child] = set()


def clean_environment(keep: Iterable[str] = ()) -> dict[str, str]:
    """What a program needs in order to start, and the variables named in `keep`. No token is among the former."""
    return {name: os.environ[name] for name in (*_HARMLESS, *keep) if name in os.environ}


def run(
    command: Sequence[str], *, stdin: bytes, env: Mapping[str, str], timeout: float, cwd: Path | None = None
) -> Finished:
    """Run a command to its end or its timeout, then end everything that it started."""
    mark = secrets.token_hex(8)
    marked = {**env, _MARK: mark} if env else {}  # an empty environment is a promise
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
        timer.start()
        try:
            popen.wait()
        except BaseException:
            child.stop()
            raise
        finally:
            timer.cancel()
            timer.join()
            child.end_group()
            popen.wait()
            _running.discard(child)
        out.seek(0)
        err.seek(0)
        return Finished(None if child.was_stopped else popen.returncode, out.read(), err.read())


def stop_all() -> None:
    """End what other threads are running."""
    for child in list(_running):
        child.stop()
