"""`import --push`, its hook, and a person's own sessions. The remote is a bare repository in a scratch folder."""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from hillclimb.agent.runs import Run, Step
from hillclimb.agent.runs.lean import lean
from hillclimb.types import now
from tests.sessions import OURS, SOURCE, session, steps_by_id
from tests.support import Project

BRANCH = "hillclimb-traces"


@pytest.fixture
def origin(make, tmp_path):
    make(OURS).git("clone", "-q", "--bare", ".", str(tmp_path / "origin.git"))
    return Project(tmp_path / "origin.git")


@pytest.fixture
def person(origin, tmp_path):
    return lambda name="ann": origin.clone(tmp_path / name)


def saved(project, name, *args, **options):
    (file := project.root.parent / f"{project.root.name}-{name}.jsonl").write_text(session(name, *args, **options))
    return str(file)


def push(project, name, *args, flags=(), **options):
    return project.run("import", "--push", *flags, saved(project, name, *args, **options))


def test_a_push_touches_nothing_here_and_a_teammate_reads_it(origin, person):
    ann = person()
    ann.write({"CLAUDE.md": "Half edited.\n", "new.txt": "staged"})
    ann.git("add", "new.txt")
    before = ann.fingerprint(), ann.git("status", "--porcelain", "-b"), ann.git("rev-parse", "HEAD")
    assert "Pushed 1 run" in push(ann, "one").stderr
    assert (ann.fingerprint(), ann.git("status", "--porcelain", "-b"), ann.git("rev-parse", "HEAD")) == before
    assert "Nothing is new" in push(ann, "one").stderr
    push(ann, "one", 4)
    assert steps_by_id(person("bob")) == {"one": 5}
    stored = origin.git("log", "-p", BRANCH)
    assert ("No rule to make target" in stored, "secret_sauce" in stored) == (True, False)
    push(ann, "two", flags=["--full"])
    assert "secret_sauce" in origin.git("log", "-p", BRANCH)
    assert "Nothing is new" in push(ann, "two").stderr


def test_a_dry_run_shows_every_word_and_writes_nothing(origin, person):
    ann = person()
    before = ann.fingerprint(with_git=True)
    result = push(ann, "one", flags=["--dry-run"])
    assert ("Fix one." in result.stdout, "Would push 1 run" in result.stderr) == (True, True)
    assert (ann.fingerprint(with_git=True), origin.git("branch", "--list", BRANCH)) == (before, "")


@pytest.mark.slow
def test_five_people_at_once_lose_nothing(person):
    people = [person(f"p{n}") for n in range(5)]
    command = [sys.executable, "-m", "hillclimb", "import", "--push"]
    children = [
        subprocess.Popen(
            [*command, saved(it, f"s{n}"), saved(it, "both", n + 1)], cwd=it.root, stdout=subprocess.DEVNULL
        )
        for n, it in enumerate(people)
    ]
    assert [child.wait() for child in children] == [0] * 5
    assert steps_by_id(person("reader")) == {**{f"s{n}": 3 for n in range(5)}, "both": 6}


def test_offline_the_runs_wait_for_the_next_push(origin, person):
    ann, bob = person(), person("bob")
    origin.root.rename(away := origin.root.with_name("away"))
    assert "1 run will wait" in push(ann, "one").stderr
    assert list(steps_by_id(ann)) == ["one"]
    assert "Fix one." in ann.run("import", "--push", "--dry-run").stdout
    assert "has not pushed 1 run" in ann.run("doctor").stdout
    away.rename(origin.root)
    push(bob, "two")
    ann.git("fetch", "-q")
    assert sorted(steps_by_id(ann)) == ["one", "two"]
    assert "Pushed 1 run" in ann.run("import", "--push").stderr
    assert sorted(steps_by_id(person("reader"))) == ["one", "two"]


def test_a_refused_push_is_an_error_and_loses_nothing(origin, person):
    ann, hook = person(), origin.root / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    assert "1 run will wait" in ann.run("import", "--push", saved(ann, "one"), status=1).stderr
    hook.rename(off := hook.with_name("off"))
    assert "Pushed 1 run" in ann.run("import", "--push").stderr
    off.rename(hook)
    assert f"git branch -D {BRANCH}" in ann.run("import", "--push", saved(ann, "two"), status=1).stderr
    ann.git("branch", "-D", BRANCH)
    hook.unlink()
    push(ann, "three")
    assert sorted(steps_by_id(person("reader"))) == ["one", "three"]


def test_old_runs_leave_the_history_and_nobody_brings_them_back(origin, person):
    ann, bob, today = person(), person("bob"), f"{now():%Y-%m-%d}"
    push(bob, "old", day="2020-01-01")
    push(ann, "new", day=today)
    assert "Dropped 1 run" in ann.run("import", "--push", "--drop-older-than", "90").stderr
    push(bob, "newer", day=today)
    assert "Fix old" not in origin.git("log", "-p", BRANCH)
    assert sorted(steps_by_id(bob)) == sorted(steps_by_id(person("reader"))) == ["new", "newer"]


def test_the_branch_is_not_moved_under_someone_who_has_it_checked_out(person):
    ann = person()
    push(ann, "one")
    ann.git("worktree", "add", "-q", "../look", BRANCH)
    assert "is checked out here" in ann.run("import", "--push", saved(ann, "two"), status=2).stderr


@pytest.mark.parametrize(("answer", "is_pushed"), [(b"n\n", False), (b"y\n", True)])
def test_at_a_terminal_the_first_push_asks(origin, person, answer, is_pushed):
    ann, (keys, terminal) = person(), os.openpty()
    os.write(keys, answer)
    command = [sys.executable, "-m", "hillclimb", "import", "--push", saved(ann, "one")]
    said = subprocess.run(command, cwd=ann.root, stdin=terminal, capture_output=True, text=True, check=True).stderr
    os.close(keys), os.close(terminal)
    assert "everyone who can read the repository" in said
    assert bool(origin.git("branch", "--list", BRANCH)) == ("push = true" in ann.read(".git/config")) == is_pushed


def end_session(project, transcript):
    event = json.dumps({"transcript_path": transcript}).encode()
    command = [sys.executable, "-m", "hillclimb", "import", "--hook", "--push"]
    done = subprocess.run(command, cwd=project.root, input=event, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def logged(project):
    log = project.root / ".git/hillclimb/hook.log"
    for _ in range(600):
        if log.exists() and (text := log.read_text()):
            return text
        time.sleep(0.1)
    return ""


@pytest.mark.slow
def test_the_hook_returns_while_the_push_is_still_under_way(origin, person):
    ann, hook = person(), origin.root / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\nfor n in $(seq 600); do [ -e go ] && exit 0; sleep 0.1; done\n")
    hook.chmod(0o755)
    end_session(ann, saved(ann, "one"))
    assert not origin.git("branch", "--list", BRANCH)
    (origin.root / "go").touch()
    assert "Pushed 1 run" in logged(ann)


@pytest.mark.parametrize("place", [".claude/settings.json", "scripts/at-end.sh"])
@pytest.mark.slow
def test_a_hook_in_the_teams_settings_waits_for_each_persons_consent_and_never_fails(person, place):
    ann = person()
    ann.commit({place: "hillclimb import --hook --push"})
    end_session(ann, saved(ann, "one"))
    assert not (ann.root / ".git/hillclimb").exists()
    ann.git("config", "hillclimb.push", "true")
    end_session(ann, "no-such-file.jsonl")
    assert "no-such-file.jsonl" in logged(ann)
    assert "Its last run said: error: no-such-file.jsonl" in ann.run("doctor").stdout


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ({"file_path": "a.py", "edits": [{"old_string": "x", "new_string": SOURCE}]}, "a.py"),
        ({"command": f"cat > a.py <<'EOF'\n{SOURCE}EOF\nmake"}, "EOF\\nmake"),
        (f"*** Begin Patch\n*** Add File: a.py\n{SOURCE}*** End Patch", "Add File: a.py"),
        ({"command": "git commit -m \"$(cat <<'EOF'\nMend the parser\nEOF\n)\""}, "Mend the parser"),
    ],
)
def test_what_a_call_wrote_to_a_file_is_left_out(given, kept):
    run = lean(Run(id="r", steps=(Step("tool", SOURCE, "any", given),)), Counter())
    stored = json.dumps([run.steps[0].input, run.steps[0].text])
    assert (kept in stored, "secret_sauce" in stored) == (True, False)
    assert lean(run, Counter()) == run


def test_with_no_configuration_findings_reads_my_own_sessions_and_writes_nothing(make):
    project, home = make({"CLAUDE.md": "Work well.\n"}), Project(Path.home())
    assert "hillclimb init" in project.run("findings", status=2).stderr

    def codex(name, cwd):
        said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": f"Fix {name}."}]}
        lines = (
            {"type": "session_meta", "payload": {"id": name, "cwd": str(cwd)}},
            {"type": "response_item", "payload": said},
        )
        return {f".codex/sessions/2026/02/01/rollout-{name}.jsonl": "".join(json.dumps(it) + "\n" for it in lines)}

    def claude(name, cwd, text=None):
        folder = re.sub("[^A-Za-z0-9]", "-", str(cwd))
        return {f".claude/projects/{folder}/{name}.jsonl": text or session(name, cwd=cwd) + '{"type": "us'}

    root, neighbour = project.root, f"{project.root}-2"
    Project.create(root / "vendor/private")
    home.write(claude("nested", root / "vendor/private"))
    home.write(claude("top", root) | claude("below", root / "src") | claude("other", neighbour))
    home.write(codex("rollout", root) | codex("elsewhere", neighbour) | claude("odd", root, '{"what": 1}\n{"x": 2}\n'))
    before = project.fingerprint(with_git=True), sorted(home.root.rglob("*"))
    result = project.run("findings", "--json")
    (found,) = json.loads(result.stdout)["loops"]
    assert (found["runs"], sorted(found["findings"][0]["runs"])) == (3, ["below", "top"])
    assert "odd.jsonl" in result.stderr
    assert "Fix top." in project.run("runs", "--run", "top").stdout
    assert (project.fingerprint(with_git=True), sorted(home.root.rglob("*"))) == before

    project.commit(OURS | {".gitignore": "vendor\n"})
    assert len(project.lines("import", "--mine", "--push", "--json")) == len(steps_by_id(project)) == 3


@pytest.mark.parametrize("place", [0, 900])
def test_a_lean_error_keeps_the_line_that_findings_quote(place):
    noise = "compiling module\n" * 120
    step = Step(
        "tool", f"{noise[:place]}\nerror: no such option --fast\n{noise}", "Bash", {"command": "make"}, error=True
    )
    (kept,) = lean(Run(id="r", steps=(step,)), Counter()).steps
    assert ("no such option --fast" in kept.text, len(kept.text) <= 500) == (True, not place)


def test_code_that_came_with_a_message_or_a_result_is_left_out():
    steps = (
        Step("system", f"<bash-stdout>{SOURCE}</bash-stdout>"),
        Step("user", f"<ide_selection>{SOURCE}</ide_selection> No, not that."),
        Step("tool", f"# wait while it is running\n{SOURCE}", "Read", {"file_path": "a.py"}),
    )
    run = lean(Run(id="r", steps=steps), Counter())
    stored = " ".join(step.text for step in run.steps)
    assert ("No, not that." in stored, "secret_sauce" in stored, lean(run, Counter())) == (True, False, run)
