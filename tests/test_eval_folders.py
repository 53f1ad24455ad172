"""The folder in which a run happens: what it has, that runs stay apart, and that nothing outlasts the command."""

import os
import signal
import subprocess
import sys
import time
import venv

import psutil
import pytest

from hillclimb.agent.eval.folders import Folders
from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.missing import missing_from_runs
from hillclimb.base import Base
from hillclimb.change import Change
from hillclimb.errors import InputError
from hillclimb.services import process
from hillclimb.services.git.repo import Repo
from tests.evals import PROMPT, adding, agent_files
from tests.support import Project
from tests.terminal import COMMAND, pty

pytestmark = pytest.mark.usefixtures("tally")


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))


def judge_of(project):
    repo = Repo.discover(project.root)
    base = Base(repo, repo.head())
    loop = base.config.loops["agent"]
    return Judge(base, loop, loop.eval)


def shell(folders, script, files=None):
    """What a script prints in a run's folder, for the version with these files."""
    folders.prepare(str(files), Change(files or {}))
    with folders.lend(str(files), "in the test") as folder:
        return subprocess.check_output(["sh", "-ec", script], cwd=folder, env=folders.environment(folder))


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != "zombie"
    except psutil.NoSuchProcess:
        return False


LISTING = "find . -exec ls -ld {} + | awk '{print $1, $NF}' | sort; find . -type f -exec cksum {} + | sort"
MISCHIEF = [
    "echo more >> src/a.txt; echo more >> prompt.md; echo more >> deps/lib.txt",
    "cp -p src/a.txt ../kept; echo b > src/a.txt; touch -r ../kept src/a.txt",  # the same size and time
    "mkdir -p new/deep src/empty; touch new/deep/x deps/x; mkfifo pipe",
    "rm -r src deps prompt.md",
    "chmod +x src/a.txt; chmod 0 src/deep; chmod 500 .",
    "mv src moved; ln -s moved src",
    'rm -r src; ln -s "$HOME/outside" src',
    "rm src/a.txt; mkdir src/a.txt; touch src/a.txt/x; rm -r src/deep; touch src/deep",
]


def test_no_run_sees_what_an_earlier_one_did(make, tmp_path):
    project = make(agent_files(settings="untracked: [deps]") | {"src/a.txt": "a\n", "src/deep/b.txt": "b\n"})
    project.write({"deps/lib.txt": "lib\n", "../outside/a.txt": "mine\n"})
    untouched = project.fingerprint()
    with Folders(judge_of(project)) as folders:
        clean = shell(folders, LISTING)
        for script in MISCHIEF:
            shell(folders, script)
            assert shell(folders, LISTING) == clean, script
        other = {"prompt.md": None, "skills/new.md": b"New.\n"}
        assert shell(folders, "cat skills/new.md; [ ! -e prompt.md ]", other) == b"New.\n"
        assert shell(folders, LISTING) == clean
        assert shell(folders, "pwd") != shell(folders, "pwd")
    assert project.fingerprint() == untouched
    assert (tmp_path / "outside/a.txt").read_text() == "mine\n"


def test_a_daemon_does_not_live_into_the_next_run():
    detached = "import subprocess; print(subprocess.Popen(['sleep', '60'], start_new_session=True).pid)"
    env = process.clean_environment()
    finished = process.run([sys.executable, "-c", detached], stdin=b"", env=env, timeout=60, end_daemons=True)
    until(lambda: not is_alive(int(finished.stdout)))


@pytest.mark.parametrize("how", ["attributes", "autocrlf"])
def test_both_versions_have_a_checkouts_line_endings(make, how):
    project = make(agent_files() | ({".gitattributes": "*.md text eol=crlf\n"} if how == "attributes" else {}))
    project.git("config", "core.autocrlf", str(how == "autocrlf"))
    project.write({".gitattributes": "*.md -text\n"})  # not committed, so it has no say
    with Folders(judge_of(project)) as folders:
        assert shell(folders, "cat prompt.md") == PROMPT.replace("\n", "\r\n").encode()
        assert shell(folders, "cat prompt.md", {"prompt.md": b"One.\nTwo.\n"}) == b"One.\r\nTwo.\r\n"


def add_submodule(project, source, path):
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(source.root), path)
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "update", "--init", "--recursive")
    project.commit()


def test_submodules_are_there_at_their_pinned_commits_or_are_named(make, tmp_path):
    library = Project.create(tmp_path / "library", {"a.txt": "pinned\n"})
    add_submodule(library, Project.create(tmp_path / "inner", {"b.txt": "nested\n"}), "inner")
    project = make(agent_files())
    add_submodule(project, library, "vendor/lib")
    Project(project.root / "vendor/lib").commit({"a.txt": "later\n"})
    with Folders(judge_of(project)) as folders:
        for _ in range(2):
            assert shell(folders, "cd vendor/lib; cat a.txt inner/b.txt; rm -r ./*") == b"pinned\nnested\n"
    assert missing_from_runs(judge_of(project)) == ""
    said = missing_from_runs(judge_of(project.clone(tmp_path / "clone")))
    assert "vendor/lib is empty" in said
    assert "git submodule update --init" in said


def test_an_editable_install_and_a_linked_package_read_the_version_under_test(make, monkeypatch):
    finder = "import pathlib; print((pathlib.Path(__file__).parent.parent / 'prompt.md').read_text(), end='')\n"
    project = make(agent_files(settings="untracked: [.venv, node_modules]") | {"src/agent.py": finder})
    venv.create(project.root / ".venv", symlinks=True)
    (next(project.root.glob(".venv/lib/*/site-packages")) / "agent.pth").write_text(f"{project.root}/src\n")
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/own").symlink_to(project.root)
    monkeypatch.setenv("PATH", f"{project.root}/.venv/bin:{os.environ['PATH']}")
    script = "python -m agent; cat node_modules/own/prompt.md"
    with Folders(judge_of(project)) as folders:
        assert shell(folders, script, {"prompt.md": b"Changed.\n"}) == b"Changed.\n" * 2
        assert shell(folders, script) == PROMPT.encode() * 2


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (".venv", "names .venv, which this checkout does not have"),
        ("evals/run.sh", "is committed"),
        ("linked", "outside the repository"),
        ("skills", "overlaps the harness"),
        ("traces", "overlaps the traces"),
        (".git", "overlaps the files of git"),
    ],
)
def test_a_bad_untracked_folder_is_named_with_its_line(make, tmp_path, name, message):
    project = make(agent_files(settings=f"untracked: [{name}]"))
    (project.root / "linked").symlink_to(tmp_path)
    with pytest.raises(InputError, match=f"hillclimb.yml:10: .*{message}"), Folders(judge_of(project)):
        pass


def test_what_the_runs_lack_is_named(make):
    project = make(agent_files(settings="untracked: [given]") | {".gitignore": "node_modules\n__pycache__\n"})
    project.write(dict.fromkeys(["given/x", "evals/__pycache__/x", "traces/new/x.json", ".hillclimb/x", "note"], ""))
    project.git("add", "traces")
    assert missing_from_runs(judge_of(project)) == ""
    project.write({"node_modules/x": "", "data/x": "", ".gitattributes": "*.bin filter=lfs\n"})
    project.git("add", ".gitattributes")
    project.git("commit", "-qm", "Use LFS")
    said = missing_from_runs(judge_of(project))
    assert "node_modules, data are in your checkout but not committed" in said
    assert "only pointers (run `git lfs install`)" in said


@pytest.mark.parametrize(("script", "last"), [("seq 100000; echo end", b"end"), ("printf %9000s 1", b"keep]")])
def test_only_whole_lines_from_the_end_of_a_long_output_are_kept(script, last):
    finished = process.run(["/bin/sh", "-c", f"{script}; ({script}) >&2"], stdin=b"", env={}, timeout=60, tail=1000)
    for output in (finished.stdout, finished.stderr):
        assert (len(output) < 1100, output.split()[-1]) == (True, last)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_closed_terminal_ends_the_runs_and_removes_their_folders(make, tmp_path, tally):
    stall = f'[ $(wc -l < "$TALLY") -gt 2 ] && echo $$ >> "{tmp_path}/pids" && exec sleep 100'
    project = make(agent_files(before=stall, settings="jobs: 2"))
    (scratch := tmp_path / "scratch").mkdir()
    (pids := tmp_path / "pids").touch()
    ours, theirs = pty.openpty()
    # As a shell starts it: with the terminal as its own, and not deaf to a hangup.
    login = (
        "import os, signal, sys; os.login_tty(0); signal.signal(signal.SIGHUP, signal.SIG_DFL); "
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    command = [sys.executable, "-c", login, *COMMAND, "try", "--patch", adding(project, "Always check.")]
    with subprocess.Popen(command, cwd=project.root, stdin=theirs, env=os.environ | {"TMPDIR": str(scratch)}) as child:
        os.close(theirs)
        until(lambda: len(pids.read_text().split()) == 2)
        os.close(ours)
        child.send_signal(signal.SIGHUP)  # the shell passes on its own too
    assert (child.returncode, list(scratch.iterdir())) == (130, [])
    assert not any(is_alive(int(pid)) for pid in pids.read_text().split())
    assert project.json("status")["spent_this_month"]["eval_runs"] == len(tally())
