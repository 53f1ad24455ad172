"""Run someone else's code: with no secrets, for a limited time, and leaving no process behind."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

_HARMLESS = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "VIRTUAL_ENV")


class Finished(Struct, frozen=True):
    status: int | None  # None when it ran out of time
    stdout: bytes
    stderr: bytes


def clean_environment(keep: Iterable[str] = ()) -> dict[str, str]:
    """What a program needs in order to start, and the variables named in `keep`. No token is among the former."""
    return {name: os.environ[name] for name in (*_HARMLESS, *keep) if name in os.environ}


def run(
    command: Sequence[str], *, stdin: bytes, env: Mapping[str, str], timeout: float, cwd: Path | None = None
) -> Finished:
    """Run a command to its end or its timeout, then end everything that it started."""
    # Files, not pipes: a grandchild that keeps a pipe open would block the reader.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin)
        given.seek(0)
        child = subprocess.Popen(command, stdin=given, stdout=out, stderr=err, cwd=cwd, env=env, start_new_session=True)
        try:
            status: int | None = child.wait(timeout)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        out.seek(0)
        err.seek(0)
        return Finished(status, out.read(), err.read())
