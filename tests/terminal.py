"""hillclimb as a person runs it: in its own process, on a real terminal."""

import os
import select
import subprocess
import sys
import time

import pytest

pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")

COMMAND = (sys.executable, "-m", "hillclimb")
_PATIENCE = 60  # seconds


class Terminal:
    def __init__(self, project, *args, **env):
        self._fd, theirs = pty.openpty()
        env = os.environ | {"TERM": "xterm", "COLUMNS": "80", "NO_COLOR": ""} | env
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        self._child = subprocess.Popen([*COMMAND, *args], cwd=project.root, env=env, start_new_session=True, **streams)
        os.close(theirs)
        self._output, self._seen = b"", 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._child.kill()
        self._child.wait()
        os.close(self._fd)

    @property
    def text(self):
        return self._output.decode(errors="replace").replace("\r\n", "\n")

    def expect(self, text):
        self._until(lambda: text in self.text[self._seen :])
        self._seen = self.text.index(text, self._seen) + len(text)

    def press(self, key, then):
        """What is typed before a key is asked for is dropped, so this waits until the terminal is raw."""
        self._until(lambda: not termios.tcgetattr(self._fd)[3] & termios.ICANON)
        while self._read():  # so that `then` is not found in the answer to an earlier key
            pass
        self._seen = len(self.text)
        self.type(key, then)

    def type(self, text, then):
        os.write(self._fd, text.encode())
        self.expect(then)

    def status(self):
        self._until(lambda: self._child.poll() is not None)
        while self._read():
            pass
        return self._child.returncode

    def _until(self, condition):
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.text
            self._read()

    def _read(self):
        try:
            data = os.read(self._fd, 65536) if select.select([self._fd], [], [], 0.02)[0] else b""
        except OSError:  # the other end has closed
            time.sleep(0.02)
            return False
        self._output += data
        return bool(data)
