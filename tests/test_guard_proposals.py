"""Rules become checks, checks become guards, and what was merged is counted in later sessions."""

import json

import pytest

from hillclimb.agent.guards import file, hook
from tests.coding import GUARDS, SETTINGS, bash, edit, sessions, stopped, team
from tests.support import CONFIG, Project

RULE = "# Shop\n\n## Before every commit\n\n```sh\nmake lint\nmake test\n```\n"
COMMIT = 'git add -A && git commit -m "Fix the cart"'
CHECKS = bash("make lint && make test")
KEPT, BROKEN = [edit(), CHECKS, bash(COMMIT)], [edit(), bash("make lint"), bash(COMMIT)]
PYTHON = [bash("python seed.py", "python: command not found"), bash("python3 seed.py")]
NAME = "before-git-commit"


@pytest.fixture
def make(tmp_path):
    return lambda *args, **options: Project.create(tmp_path / "shop", team(*args, **options))


def merged(project, kind, *command):
    proposal = project.propose(*command)
    assert (proposal["kind"], proposal["grade"]) == (kind, "replayed")
    project.run("verify", proposal["id"], "--rerun")
    project.merge(proposal)
    return project.read(f"proposals/{proposal['id']}/record.md")


def guards(project):
    return file.read(GUARDS, (project.root / GUARDS).read_bytes())


def rules(project):
    return [it for it in project.one("findings")["findings"] if it["kind"] == "rule"]


def standings(project):
    return [(it["state"], it["detail"]) for it in project.one("status")["standings"]]


def test_a_rule_that_keeps_being_broken_becomes_a_guard(make):
    other_tests = [edit(), bash("make lint && pytest tests/test_cart.py"), bash(COMMIT)]
    project = make(RULE, [BROKEN, KEPT, other_tests, BROKEN, KEPT, BROKEN])
    (found,) = rules(project)
    assert (found["rule"]["line"], len(found["runs"])) == (3, 4)
    assert "Broken in 4 of 6 calls" in found["advice"]
    record = merged(project, "guard")
    assert "would have stopped 4 of 6 `git commit` calls, in 4 of 6 sessions" in record
    assert "doubt in 1 of these 4: in 1, a similar command ran instead" in record
    assert json.dumps(hook.SETTINGS) in record
    (guard,) = guards(project)
    assert (guard.match.run, guard.first) == (("git commit",), ("make lint", "make test"))
    assert project.git("diff", "--name-only", "HEAD~", "--", ":!proposals") == GUARDS
    assert project.one("pass")["outcome"] == "nothing-found"


@pytest.mark.parametrize(
    ("calls", "is_broken"),
    [
        ([CHECKS, edit(), bash(COMMIT)], True),
        ([edit(), bash("make lint && make test", "1 failed"), bash(COMMIT)], True),
        ([edit(), bash("echo 'make lint && make test'"), bash("git -C src commit -m x")], True),
        ([edit(), bash(f"{COMMIT} && make lint && make test")], True),
        ([edit(), bash(f"cd src && timeout 90 make test lint 2>&1 | tail -3 && {COMMIT}")], False),
        ([edit(), bash("cat <<EOF\ngit commit\nEOF")], False),
        ([CHECKS, bash("sed -i s/a/b/ src/cart.py && make test", "1 failed"), bash(COMMIT)], True),
        ([edit(), bash(f"make lint --help; make test --version; {COMMIT}")], True),
        ([bash(COMMIT)], False),
    ],
)
def test_what_breaks_a_rule(make, calls, is_broken):
    assert bool(rules(make(RULE, [calls] * 3))) == is_broken


def test_edits_to_prose_alone_are_let_through(make):
    project = make(RULE, [BROKEN, [edit("README.md"), bash(COMMIT)]] * 3)
    assert "would have stopped 3 of 6" in merged(project, "guard")
    assert guards(project)[0].ignore == ("*.md",)


def test_only_runs_that_had_the_rule_are_scored(make):
    project = make("# Shop\n", [BROKEN] * 6)
    project.commit({"CLAUDE.md": "Always run `make lint` and `make test` before committing.\n"})
    assert rules(project) == []
    project.commit(sessions([BROKEN, BROKEN, KEPT, BROKEN], later=1))
    project.commit({"CLAUDE.md": RULE})  # other words for the same rule
    assert "3 of 4 `git commit` calls" in merged(project, "guard")


def test_a_shallow_clone_that_hides_the_rules_age_proposes_no_guard(make, tmp_path):
    project = make("# Shop\n", [BROKEN] * 6)
    project.commit({"CLAUDE.md": RULE})
    result = project.clone(tmp_path / "shallow", "--depth", "1").one("pass")
    assert result["outcome"] == "nothing-found"
    assert "git fetch --unshallow" in result["reason"]


def test_another_agents_rule_is_not_held_against_this_one(make):
    assert rules(make("# Shop\n", [BROKEN] * 6, {"GEMINI.md": RULE})) == []


def test_a_rule_that_is_kept_now_gets_no_guard(make):
    assert make(RULE, [BROKEN] * 4 + [KEPT] * 2).one("pass")["outcome"] == "nothing-found"


def test_without_a_guards_file_the_pass_says_how_to_have_one(make):
    result = make(RULE, [BROKEN] * 6, {CONFIG: SETTINGS.rpartition("    guards")[0]}).one("pass")
    assert result["outcome"] == "nothing-found"
    assert "`guards: .claude/guards.yaml`" in result["reason"]


def test_a_prohibition_is_guarded_unless_people_ask_for_the_call(make):
    each = [[bash("git push -f origin cart")]] * 6
    project = make(
        "- **Never** run `git push --force`. Push a new branch.\n", each, request="Rebase it and force push."
    )
    assert project.one("pass")["outcome"] == "nothing-found"
    project.commit(sessions(each))
    assert "would have stopped 6 of the 42 recorded calls" in merged(project, "guard")
    assert guards(project)[0].say == "CLAUDE.md says: Never run `git push --force`. Push a new branch."


def test_a_guard_joins_those_that_people_wrote(make):
    own = "# Ours.\r\nguards:\r\n- run: rm -rf\r\n  say: Ask first.\r\n"
    project = make(RULE, [BROKEN] * 6, {GUARDS: own, hook.SETTINGS_PATH: hook.SETTINGS})
    assert "already runs the hook" in merged(project, "guard")
    assert (project.root / GUARDS).read_bytes().startswith(own.encode())
    assert [it.name for it in guards(project)] == ["rm-rf", NAME]


def test_a_persons_guard_is_replayed(make):
    project = make("# Shop\n", [BROKEN, KEPT] * 3)
    text = "guards:\n  - run: git commit\n    first: make test\n    say: Run the tests.\n"
    result = project.one("try", "--patch", project.patch({GUARDS: text}))
    assert (result["proposal"]["grade"], result["proposal"]["claim"]) == ("replayed", "fix")
    assert "would have stopped 3 of 6 `git commit` calls" in result["reason"]
    idle = project.one("try", "--patch", project.patch({GUARDS: "guards:\n  - {run: terraform apply, say: Ask.}\n"}))
    assert idle["proposal"]["grade"] == "unproven"
    assert "none of the 54 recorded calls" in idle["reason"]
    broken = project.one("try", "--patch", project.patch({GUARDS: text.replace("first", "frist")}))
    assert broken["outcome"] == "rejected"
    assert f"{GUARDS}:3: unknown key `frist`" in broken["reason"]
    merged(project, "guard", "try", "--propose", "--patch", project.patch({GUARDS: text}))


def test_a_broken_guards_file_stops_a_pass_with_its_line(make):
    project = make(RULE, [BROKEN] * 3, {GUARDS: "guards:\n  - run: git push\n"})
    assert f"{GUARDS}:2: this guard has no `say`" in project.run("pass", status=2).output


@pytest.fixture
def noted(make):
    project = make("# Shop\n", [PYTHON, []] * 4 + [PYTHON])
    merged(project, "detour")
    return project


def test_a_note_whose_trouble_is_gone_is_kept(noted):
    assert standings(noted) == [("probation", "No session has been recorded since the merge.")]
    noted.commit(sessions([PYTHON[1:]] * 6, later=1))
    ((state, detail),) = standings(noted)
    assert state == "confirmed"
    assert detail.startswith("Observational: it came in 0 of 6 sessions since the merge, and in 5 of 9 before.")
    assert noted.one("audit")["outcome"] == noted.one("pass")["outcome"] == "nothing-found"
    noted.run("report", "--output", noted.root.parent / "report.html")
    assert "it came in 0 of 6 sessions" in (noted.root.parent / "report.html").read_text()


def test_old_sessions_that_are_committed_late_say_nothing_of_a_note(noted):
    noted.commit(
        {path.replace("s0", "old"): text.replace("s0", "old") for path, text in sessions([PYTHON] * 4).items()}
    )
    assert standings(noted)[0][0] == "probation"
    assert noted.one("pass")["outcome"] == "nothing-found"


@pytest.mark.parametrize("command", ["pass", "audit"])
@pytest.mark.slow
def test_a_note_that_did_not_help_gets_a_guard(noted, command):
    noted.commit(sessions([PYTHON] * 3, later=1))
    assert standings(noted)[0][0] == "refuted"
    assert "It has come in 3 of 3 sessions that had it" in merged(noted, "guard", command)
    (guard,) = guards(noted)
    assert (guard.match.run, guard.say) == (("python",), "`python` fails here. Use `python3`.")
    assert noted.one("pass")["outcome"] == "nothing-found"


@pytest.mark.slow
def test_a_note_that_is_no_longer_true_is_retired(noted):
    noted.commit(sessions([[bash("python seed.py")]] * 2, later=1))
    merged(noted, "retire-note", "audit")
    assert noted.read("CLAUDE.md") == "# Shop\n"
    assert standings(noted) == []
    assert noted.one("pass")["outcome"] == "nothing-found"


def test_a_persons_own_warning_that_is_ignored_gets_a_guard(make):
    project = make("Mind that `python` fails on our machines.\n", [PYTHON] * 6)
    assert "CLAUDE.md:1" in merged(project, "guard")


@pytest.fixture
def guarded(make):
    project = make(RULE, [BROKEN] * 6)
    merged(project, "guard")
    return project


def test_a_guard_that_is_heeded_is_kept(guarded):
    guarded.commit(sessions([[edit(), stopped(COMMIT, NAME), CHECKS, bash(COMMIT)]] * 3, later=1))
    ((state, detail),) = standings(guarded)
    assert state == "confirmed"
    assert "stopped 3 calls in 3 of 3 sessions, and the agent overrode it 0 times" in detail
    assert guarded.one("pass")["outcome"] == "nothing-found"


@pytest.mark.parametrize(
    ("each", "state"),
    [([[edit(), stopped(COMMIT, NAME), bash(COMMIT)]] * 3, "refuted"), ([KEPT] * 10, "dormant")],
    ids=["always overridden", "never fires"],
)
@pytest.mark.slow
def test_a_guard_is_retired(guarded, each, state):
    guarded.commit(sessions(each, later=1))
    assert standings(guarded)[0][0] == state
    assert "Observational" in merged(guarded, "retire-guard")
    assert guards(guarded) == []
    assert guarded.one("pass")["outcome"] == "nothing-found"


def test_a_guard_whose_hook_is_not_installed_is_not_retired(guarded):
    guarded.commit(sessions([BROKEN] * 12, later=1))
    assert "The hook is not running" in standings(guarded)[0][1]
    assert guarded.one("pass")["outcome"] == "nothing-found"
    assert "does not run the hook" in guarded.run("doctor").stdout
    guarded.commit({hook.SETTINGS_PATH: hook.SETTINGS})
    assert "runs the hook" in guarded.run("doctor").stdout
