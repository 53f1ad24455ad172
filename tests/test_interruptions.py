"""A pass that is killed, or whose git or model call fails, harms nothing and is finished by the next one."""

import json
import multiprocessing
import os
import shlex
import shutil
import signal
from unittest.mock import ANY

import pytest

from tests.model_server import KEY, REFUSAL, ModelServer, Raw, Status
from tests.support import CONFIG, Project
from tests.test_agent_pass import edit, example, scripted

WRITES = {"hash-object", "write-tree", "commit-tree", "update-ref", "branch"}
WRAPPER = """\
#!/bin/sh
name() {{ while [ "$1" = -c ]; do shift 2; done; echo "$1"; }}
[ "$1" = -c ] || exec {git} "$@"  # GitPython asks for the version once, on import
name "$@" >> {log}
count=0
while read -r _; do count=$((count + 1)); done < {log}
[ "$count" = "$FAULT_AT" ] || exec {git} "$@"
if [ "$FAULT" = kill ]; then {git} "$@"; kill -KILL $PPID; fi
echo "fatal: Input/output error" >&2
exit 128
"""


class FaultyGit:
    """A `git` on PATH that fails its nth call, or makes it and then kills the caller."""

    def __init__(self, folder, project):
        self._folder, self._project, self._log = folder, project, folder / "calls"
        folder.mkdir()
        script = folder / "git"
        script.write_text(WRAPPER.format(git=shlex.quote(shutil.which("git")), log=shlex.quote(str(self._log))))
        script.chmod(0o755)
        sound, env = self.arm("none", 0)
        self.proposal = sound.one("pass", env=env)["proposal"]
        self.calls = list(enumerate(self._log.read_text().split(), 1))

    def arm(self, fault, number):
        """A copy of the project, and the environment in which a pass there meets the fault."""
        self._log.write_text("")
        copy = Project(shutil.copytree(self._project.root, self._folder / f"{fault}-{number}"))
        path = f"{self._folder}{os.pathsep}{os.environ['PATH']}"
        return copy, {"PATH": path, "FAULT": fault, "FAULT_AT": str(number)}

    def numbers(self, names):
        found = [number for number, name in self.calls if name in names]
        assert found, f"a pass no longer calls {names}"
        return found


@pytest.fixture
def git(gaplog, tmp_path):
    gaplog.write({"notes.txt": "Staged work.\n"})
    gaplog.git("add", "notes.txt")
    return FaultyGit(tmp_path / "bin", gaplog)


def assert_next_pass_finishes(project, before):
    assert project.fingerprint() == before
    result = project.one("pass")  # it reads every event in the ledger
    assert (result["outcome"], result["gate"]) in [("proposed", None), ("held", "review")], result["reason"]
    (branch,) = project.branches()
    assert project.git("rev-parse", branch) in [event["commit"] for event in project.events("offer")]
    assert project.fingerprint() == before
    return branch


def kill_after(git, number):
    print("Killed after", git.calls[number - 1])
    project, env = git.arm("kill", number)
    before = project.fingerprint()
    # A fork has the imports done, which take longer than the pass.
    victim = multiprocessing.get_context("fork").Process(target=project.run, args=["pass"], kwargs={"env": env})
    victim.start()
    victim.join()
    assert victim.exitcode == -signal.SIGKILL
    assert assert_next_pass_finishes(project, before) == git.proposal["branch"]


def fail_at(git, number):
    print("Failed at", git.calls[number - 1])
    project, env = git.arm("fail", number)
    before = project.fingerprint()
    result = project.run("pass", env=env, status=ANY)
    assert (result.exit_code, "proposed" in result.stdout) == (0, True) or "Input/output error" in result.output
    assert assert_next_pass_finishes(project, before) == git.proposal["branch"]


def test_a_pass_is_killed_once_its_branch_is_made(git):
    kill_after(git, *git.numbers({"branch"}))


@pytest.mark.slow
def test_git_fails_to_read_a_file_or_to_make_the_branch(git):
    fail_at(git, git.numbers({"cat-file"})[-1])
    fail_at(git, *git.numbers({"branch"}))


@pytest.mark.slow
def test_a_pass_is_killed_after_each_write(git):
    for number in git.numbers(WRITES):
        kill_after(git, number)


@pytest.mark.slow
def test_each_git_call_fails(git):
    for number, _ in git.calls:
        fail_at(git, number)


@pytest.mark.parametrize(
    ("call", "fault"),
    [
        (2, Status(500)),
        pytest.param(1, Status(500), marks=pytest.mark.slow),
        pytest.param(1, Raw(b"<html>"), marks=pytest.mark.slow),
        pytest.param(2, Raw(b"<html>"), marks=pytest.mark.slow),
        pytest.param(1, REFUSAL, marks=pytest.mark.slow),
        pytest.param(2, REFUSAL, marks=pytest.mark.slow),
    ],
)
def test_each_model_call_fails(make, monkeypatch, call, fault):
    """A pass makes two: the interview and the edit. The fault lasts, so that no retry hides it."""
    for name, value in KEY.items():
        monkeypatch.setenv(name, value)
    sound, files = scripted(edit()).answer, example(with_eval=False)
    with ModelServer(lambda request: fault if len(server.requests) >= call else sound(request)) as server:
        project = make(files | {CONFIG: files[CONFIG] + server.config()})
        before = project.fingerprint()
        (result,) = json.loads(project.run("pass", "--json", status=1).stdout)["loops"]
        assert (result["outcome"], project.branches()) == ("aborted", [])
        server.answer = sound
        assert_next_pass_finishes(project, before)
