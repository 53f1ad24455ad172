"""A real Gitea on loopback: a forge that nobody here wrote, to keep the test server honest."""

import contextlib
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import requests

_CONFIG = """\
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = false
[cron.update_checker]
ENABLED = false
"""


class Gitea:
    def __init__(self, program, home):
        self._home, self._program, self._account = home, program, {}
        port = _free_port()
        self.url = f"http://127.0.0.1:{port}"
        (home / "app.ini").write_text(_CONFIG.format(port=port))
        if os.geteuid() == 0:  # Gitea refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            self._program = shutil.copy(program, home)  # it may be where only root can read
            for path in (home, home / "app.ini"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

    def add_user(self, name):
        """Returns the user's token."""
        details = ("--email", f"{name}@example.test", "--random-password", "--must-change-password=false")
        output = self.run("admin", "user", "create", "--username", name, *details, "--access-token")
        return next(line for line in output.splitlines() if line.startswith("Access token")).split()[-1]

    def call(self, token, method, path, **sent):
        headers = {"Authorization": f"token {token}"}
        reply = requests.request(method, f"{self.url}/api/v1/{path}", headers=headers, json=sent or None, timeout=30)
        reply.raise_for_status()
        return reply.json() if reply.content else None

    def run(self, *args):
        with self.start(*args, stdout=subprocess.PIPE, text=True) as process:
            output = process.communicate()[0]
        assert process.returncode == 0, output
        return output

    def start(self, *args, **options):
        env = {"PATH": os.environ["PATH"], "HOME": str(self._home), "GITEA_WORK_DIR": str(self._home)}
        command = [self._program, "--config", self._home / "app.ini", *args]
        return subprocess.Popen(command, cwd=self._home, env=env, stderr=subprocess.STDOUT, **self._account, **options)


@contextlib.contextmanager
def running(program):
    # Not under pytest's temporary folder, which only its owner can enter.
    with tempfile.TemporaryDirectory(prefix="gitea-", ignore_cleanup_errors=True) as home:
        gitea = Gitea(program, Path(home))
        gitea.run("migrate")
        with gitea.start("web") as server:
            try:
                eventually(lambda: requests.get(f"{gitea.url}/api/healthz", timeout=5).raise_for_status())
                yield gitea
            finally:
                server.kill()


def eventually(request, seconds=60):
    """Repeat a request until Gitea, which does much in the background, is ready for it."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return request()
        except requests.RequestException:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
