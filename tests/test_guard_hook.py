"""The real hook, as a process, through made-up sessions."""

import json
import subprocess
import sys

import pytest

from hillclimb.agent.fixes.recorded import Recorded
from hillclimb.agent.fixes.trouble import Trouble
from hillclimb.agent.guards import MARK, file, hook
from hillclimb.agent.runs.formats import read_file
from tests.support import CONFIG

PATH = ".claude/guards.yaml"
GUARDS = """\
guards:
  - name: check-first
    run: git commit
    first: make check
    ignore: "*.md"
    say: Run `make check` before you commit.
  - name: no-force
    run: git push --force
    say: Push to a new branch.
"""
FILES = {CONFIG: f"loops:\n  team:\n    harness: [CLAUDE.md]\n    guards: {PATH}\n", PATH: GUARDS}
COMMIT, CHECK, FORCE = "git commit -m Fix", "make check", "git push -f"
EDIT, PROSE = ("Edit", {"file_path": "/code/a.py"}), ("Write", {"file_path": "/code/a.md"})


def run_hook(folder, stdin, *arguments):
    """What the agent is told, if the call is stopped, and the warnings."""
    command = [sys.executable, "-m", "hillclimb", "guard", *arguments]
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"Traceback" not in done.stderr
    if not done.stdout:
        return None, done.stderr.decode()
    answer = json.loads(done.stdout)["hookSpecificOutput"]
    told = answer.pop("permissionDecisionReason")
    assert answer == {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    return told, done.stderr.decode()


class Session:
    """Plays Claude Code: asks the hook, and writes the call and its result to the transcript."""

    def __init__(self, cwd, transcript):
        self.cwd, self.transcript = cwd, transcript
        self.id, self.calls, self.warning = "one", 0, ""
        self.writes = "at once"
        self.has_ids = True
        self._unwritten = ""

    def ask(self, call, *arguments, **more):
        tool, given = ("Bash", {"command": call}) if isinstance(call, str) else call
        request = {"session_id": self.id, "transcript_path": str(self.transcript), "cwd": str(self.cwd)}
        request |= {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": given}
        request |= {"tool_use_id": f"call-{self.calls}"} if self.has_ids else {}
        told, self.warning = run_hook(self.cwd, json.dumps(request | more).encode(), *arguments)
        return told

    def call(self, call, *, fails=False, hooks=1, agent=None):
        self.calls += 1
        name = f"call-{self.calls}"
        tool, given = ("Bash", {"command": call}) if isinstance(call, str) else call
        self._write("assistant", {"type": "tool_use", "id": name, "name": tool, "input": given}, agent)
        answers = [self.ask(call, **({"agent_id": agent} if agent else {})) for _ in range(hooks)]
        told = next(filter(None, answers), None)
        result = {"content": told or ("Exit code 1" if fails else "Done."), "is_error": bool(told or fails)}
        self._write("user", {"type": "tool_result", "tool_use_id": name, **result}, agent)
        assert not self.warning
        return told

    def _write(self, role, block, agent):
        line = {"type": role, "sessionId": self.id, "uuid": f"{role}-{self.calls}"}
        self._unwritten += json.dumps(line | {"message": {"role": role, "content": [block]}}) + "\n"
        if self.writes == "never" or (self.writes == "late" and (role == "assistant" or self.calls % 3)):
            return
        path = self.transcript.with_suffix("") / "subagents" / f"agent-{agent}.jsonl" if agent else self.transcript
        path.parent.mkdir(parents=True, exist_ok=True)
        cut = -40 if self.writes == "in half lines" else len(self._unwritten)
        with path.open("a") as transcript:
            transcript.write(self._unwritten[:cut])
        self._unwritten = self._unwritten[cut:]


@pytest.fixture
def project(make):
    return make(FILES)


@pytest.fixture
def session(project, tmp_path):
    return Session(project.root, tmp_path / "one.jsonl")


@pytest.mark.parametrize("writes", ["at once", "late", "never", "in half lines"])
def test_the_agent_is_stopped_is_told_why_complies_and_passes(project, session, writes):
    session.writes = writes
    assert session.call(EDIT) is None
    assert session.call(COMMIT) == (
        f"{MARK} `check-first`. Run `make check` before you commit. Not passed since the last edit: `make check`.\n"
        "If this call is right as it is, make it again and it will go through."
    )
    assert session.call(EDIT) is None  # so that the next commit is no second attempt
    assert session.call(CHECK) is None
    assert session.call(COMMIT) is None
    assert project.git("status", "--porcelain") == ""


def test_a_failed_check_does_not_count(session):
    session.call(EDIT)
    session.call(CHECK, fails=True)
    assert "`make check`" in session.call(COMMIT)


def test_an_edit_counts_though_the_rest_of_its_line_failed(session):
    session.call(CHECK)
    session.call(f"sed -i s/a/b/ a.py && {CHECK}", fails=True)
    assert session.call(COMMIT)


def test_a_second_attempt_passes_and_is_told_anew_after_an_edit(session):
    session.call(EDIT, hooks=0)
    assert session.call(COMMIT)
    session.call(PROSE, hooks=0)
    assert session.call(COMMIT) is None
    session.call(EDIT)
    assert session.call(COMMIT)


def test_a_forbidden_command_passes_only_when_repeated_and_only_once(session):
    assert "Push to a new branch." in session.call(FORCE)
    assert session.call(f"{FORCE} origin main")
    assert session.call(FORCE) is None
    assert session.call(FORCE)


def test_one_repeat_is_enough_for_two_guards_and_a_hook_that_is_installed_twice(session):
    line = f"sed -i s/a/b/ a.py && {COMMIT} && {FORCE}"
    assert session.call(line, hooks=2).count(MARK) == 2
    assert session.call(line, hooks=2) is None


def test_calls_with_no_id(session):
    session.has_ids = False
    session.call(EDIT, hooks=0)
    session.call(CHECK, fails=True)
    assert session.call(f"{COMMIT} && {CHECK}")
    session.call(EDIT, hooks=0)
    line = f"echo a > a.py && {COMMIT}"
    assert session.call(line)
    assert session.call(line) is None


def test_a_fork_has_the_history_but_is_told_for_itself(session, tmp_path):
    session.call(EDIT)
    assert session.call(COMMIT)
    session.id, session.transcript = "two", tmp_path / "two.jsonl"
    session.transcript.write_bytes((tmp_path / "one.jsonl").read_bytes())
    assert session.call(COMMIT)
    assert session.call(COMMIT) is None


def test_subagents_share_edits_and_checks_but_not_attempts(session):
    session.call(EDIT, agent="a")
    session.call(CHECK, agent="a", fails=True)
    assert session.call(COMMIT, agent="a")
    assert session.call(COMMIT)
    session.call(EDIT, agent="a")
    assert session.call(COMMIT) is None


def test_a_journal_that_ends_in_half_a_line(project, session):
    assert session.call(f"{FORCE} a")
    (journal,) = (project.root / ".git/hillclimb/guard").iterdir()
    journal.write_bytes(journal.read_bytes()[:-9])
    assert session.call(FORCE)
    assert session.call(FORCE) is None


@pytest.mark.parametrize("place", ["subfolder", "linked work tree", "outside"])
def test_wherever_the_agent_stands(project, session, tmp_path, monkeypatch, place):
    session.cwd = project.root / "src" if place == "subfolder" else tmp_path / "other"
    if place == "linked work tree":
        project.git("worktree", "add", "-q", str(session.cwd))
    else:
        session.cwd.mkdir()
    if place == "outside":
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project.root))
    assert session.call(FORCE)
    assert session.call(FORCE) is None


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        ({PATH: GUARDS + "  - run: [a\n"}, f"{PATH}:11:1: not valid YAML"),
        ({PATH: GUARDS + "    later: 1\n"}, f"{PATH}:10: unknown key `later`"),
        ({PATH: b"\xff\xfe\xfd"}, "Save the file as UTF-8"),
        ({CONFIG: "loops: ["}, f"{CONFIG}:1:9: not valid YAML"),
        ({".git/hillclimb": "A file, so that not even root can write the journal."}, ".git/hillclimb"),
        ({PATH: None}, ""),
        ({CONFIG: None}, ""),
    ],
)
def test_nothing_is_stopped_if_a_file_is_broken_or_absent(project, session, files, warning):
    project.write(files)
    assert session.ask(FORCE) is None
    assert warning in session.warning
    assert session.warning.count("\n") == bool(warning)


@pytest.mark.parametrize("stdin", [b"", b"\xff{", b"[]", b'{"tool_name": "Bash", "cwd": 5}'])
def test_nothing_is_stopped_on_bad_input(project, stdin):
    told, warning = run_hook(project.root, stdin)
    assert told is None
    assert warning.startswith("warning: no guard was checked.")


def test_no_other_event_is_answered(session):
    assert session.ask(FORCE, hook_event_name="PostToolUse") is None


def test_arguments_and_settings_from_a_later_version_switch_no_guard_off(project, session):
    project.write({CONFIG: FILES[CONFIG] + "    later: 1\n"})
    assert session.ask(FORCE, "--later", "x", "--loop")


def test_one_loop_can_be_chosen(project, session):
    project.write({CONFIG: FILES[CONFIG] + "  other:\n    harness: [a.md]\n"})
    assert session.ask(FORCE, "--loop", "other") is None
    assert session.ask(FORCE, "--loop", "teem") is None
    assert "Did you mean `team`?" in session.warning
    assert session.ask(FORCE, "--loop", "team")


@pytest.mark.parametrize("program", [None, "#!/bin/sh\nexit 2\n"], ids=["absent", "old"])
def test_the_installed_command_stops_nothing_without_a_hillclimb_that_has_it(tmp_path, program):
    if program:
        (tmp_path / "hillclimb").write_text(program)
        (tmp_path / "hillclimb").chmod(0o755)
    done = subprocess.run(["/bin/sh", "-c", hook.COMMAND], env={"PATH": str(tmp_path)}, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_the_hook_and_the_replay_object_to_the_same_calls(session):
    calls = [COMMIT, EDIT, COMMIT, "make check -k", f"cd a && {COMMIT}", CHECK, PROSE, COMMIT, f"echo '{FORCE}'"]
    calls += ["sed -i s/a/b/ a.py", f"{COMMIT} && {FORCE}", f"{CHECK} && {COMMIT}"]
    stopped = []
    for index, call in enumerate(calls):
        # Each is a first attempt and then goes ahead, as in a session that was recorded with no hook.
        told = session.ask(call, session_id=index, tool_use_id="next") if "git" in call else None
        stopped += [(index, name) for name in ("check-first", "no-force") if f"`{name}`" in (told or "")]
        session.call(call, fails=call == "make check -k", hooks=0)
    recorded = Recorded(read_file("one.jsonl", session.transcript.read_bytes()))
    guards = file.read(PATH, GUARDS.encode())
    replayed = [(hit.seen.index, it.name) for it in guards for hit in recorded.count(Trouble.of(it)).hits]
    assert stopped == replayed == [(2, "check-first"), (4, "check-first"), (10, "check-first"), (10, "no-force")]
