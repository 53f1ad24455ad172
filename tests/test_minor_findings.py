"""Which findings reach the first screen, and in what order."""

import pytest

from hillclimb.agent.findings.display import display
from hillclimb.agent.findings.finding import Occurrence, RawFinding
from tests.test_findings import agent, bash, call, edit, found, run, user

BAD_FLAG = bash("deploy --fast", "unknown flag: --fast", error=True)
GO_ON = bash("ls")


def screen(*runs, **given):
    return [finding.summary for finding in found(*runs, **given) if finding.needs_fix]


def minor(*runs, **given):
    return [finding.summary for finding in found(*runs, **given) if finding.minor]


def each(*steps, times=3):
    return [run(n, *steps) for n in range(times)]


def missing(path):
    return call("Read", "File does not exist.", error=True, file_path=path)


def test_lint_failures_are_one_minor_finding_whatever_they_say():
    said = {"npm run lint": "a.ts:1:1 unused", "ruff check .": "b.py:2:1: E501", "make lint | tail": "c.go:3: shadow"}
    runs = [run(line, bash(line, text, error=True), GO_ON) for line, text in said.items()]
    assert (screen(*runs), minor(*runs)) == ([], ["In 3 runs, the linter failed during the work."])


def test_a_command_of_any_name_that_an_edit_fixes_is_ordinary_work():
    failed, passed = bash("./verify.sh", "2 problems", error=True), bash("./verify.sh")
    assert minor(*each(failed, edit("a", "b"), passed)) == ["In 3 runs, another command failed during the work."]
    assert screen(*each(failed, passed, edit("a", "b"))) == ['In 3 runs, `verify.sh` gave an error: "2 problems".']


def test_a_check_that_cannot_start_or_is_left_failing_is_not_ordinary_work():
    absent = bash("npm run lint", "Missing script: lint", error=True)
    assert screen(*each(absent, GO_ON)) == ['In 3 runs, `npm run` gave an error: "Missing script: lint".']
    assert screen(*each(bash("pytest", "1 failed", error=True))) == [
        "In 3 runs, the agent stopped with the tests failing."
    ]


def test_an_error_is_minor_if_the_agent_at_once_gets_on_with_the_file():
    refused = edit("a", "b", text="Any words at all", error=True)
    summary = 'In 3 runs, `Edit` gave an error: "Any words at all".'
    assert summary in minor(*each(refused, call("Read", file_path="/src/a.py"), edit("a", "b")))
    assert screen(*each(refused, GO_ON)) == [summary]


def test_a_missing_path_matters_only_if_runs_share_it():
    runs = [run(n, missing(f"/home/{n}/app/lint.yml"), missing(f"/home/{n}/app/guess{n}.py")) for n in range(3)]
    assert screen(*runs) == ['In 3 runs, the agent tried a path that is not there: "app/lint.yml".']
    assert minor(*runs) == ["In 3 runs, the agent looked for files that are not there, which have nothing in common."]


def test_missing_paths_that_a_cd_explains_are_one_finding():
    lost = {name: bash(f"wc web/{name}", f"wc: web/{name}: No such file or directory", error=True) for name in "ab"}
    assert screen(*(run(name, bash("cd web && npm ci"), step) for name, step in lost.items())) == [
        "In 2 runs, the agent gave a path from the root while its shell was in a subfolder."
    ]


@pytest.mark.parametrize(
    "failure",
    [
        lambda name: bash("python3 try.py", f"KeyError: '{name}'", error=True),
        lambda name: call("WebFetch", "Status 404", error=True, url=f"https://{name}.example/page"),
    ],
)
def test_exceptions_and_fetches_matter_only_with_one_subject(failure):
    assert len(minor(*(run(name, failure(name)) for name in "abc"))) == 1
    assert len(screen(*each(failure("a")))) == 1


def test_a_message_that_never_varies_is_quoted_whole_and_its_commands_are_cited():
    (finding,) = found(*each(bash("gh api x/1", "Not Found (HTTP 404)", error=True)))
    assert finding.summary == 'In 3 runs, `gh api` gave an error: "Not Found (HTTP 404)".'
    assert finding.citations[0].excerpt == "gh api x/1"


def test_bare_counts_of_interruptions_and_refusals_are_minor():
    runs = each(user("Go"), call("Edit", block="refused"), user("[Request interrupted by user]"))
    assert sorted(minor(*runs)) == ["In 3 runs, a person interrupted the agent.", "In 3 runs, a person refused `Edit`."]
    assert screen(*runs, harness={"A.md": "Never edit generated files."}) == []
    assert screen(*runs, harness={"A.md": "Never use `Edit`."}) == ["In 3 runs, a person refused `Edit`."]


def test_refusals_to_run_the_tests_are_one_finding():
    lines = ["pytest -x", "make test-all", "make test-all 2>&1 | tail"]
    assert screen(*(run(line, bash(line, block="refused")) for line in lines)) == [
        'In 3 runs, a person refused to let the tests run: "make test-all".'
    ]


@pytest.mark.parametrize(("attempts", "is_minor"), [(1, True), (2, False)])
def test_a_block_is_minor_if_the_agent_heeds_it(attempts, is_minor):
    runs = [*each(*[bash("git push", block="hook")] * attempts), *(run(f"quiet{n}") for n in range(30))]
    assert [finding.minor for finding in found(*runs)] == [is_minor]


@pytest.mark.parametrize(("subjects", "is_minor"), [(["login", "export", "search"], True), (["changelog"] * 3, False)])
def test_in_much_talk_corrections_matter_only_with_one_subject(subjects, is_minor):
    talk = run("talk", *[agent(), user("Now the next part.")] * 60)
    runs = [run(n, agent(), user(f"You forgot the {subject}.")) for n, subject in enumerate(subjects)]
    assert [finding.minor for finding in found(talk, *runs)] == [is_minor]


@pytest.mark.parametrize(
    ("days", "is_minor"), [({29, 30}, True), ({1, 2, 3, 4}, True), ({12, 13, 14}, False), ({1, 2, 30}, False)]
)
def test_friction_that_is_rare_or_long_gone_is_minor(days, is_minor):
    runs = [run(day, BAD_FLAG if day in days else GO_ON, at=f"2026-01-{day:02}T09:00:00Z") for day in range(1, 31)]
    assert [finding.minor for finding in found(*runs)] == [is_minor]


def test_one_failure_or_complaint_among_many_runs_still_counts():
    runs = [*each(GO_ON, times=50), run("bad", outcome="fail", complaints=("Too slow",))]
    assert len(screen(*runs)) == 2


def explanation(kind, runs, **fields):
    occurrences = [Occurrence(it, 1) for it in runs]
    return RawFinding(kind=kind, about=(), what=kind, occurrences=occurrences, **{"severity": 0.1} | fields)


def test_explained_findings_come_first_by_their_runs_unless_minor():
    runs = [run(n, GO_ON, outcome="fail") for n in range(30)]
    explained = [
        explanation("stale", runs[:1], severity=9),
        explanation("rule", runs, minor=True),
        explanation("detour", runs[:2]),
    ]
    assert [finding.kind for finding in found(*runs, explained=explained)] == ["detour", "stale", "failed", "rule"]


@pytest.mark.parametrize("step", [BAD_FLAG, missing("/app/lint.yml"), bash("git push", block="hook")])
def test_an_explained_step_is_not_counted_again(step):
    runs = each(step, times=4)
    findings = found(*runs, explained=[explanation("detour", runs[:2])])
    assert [finding.runs for finding in findings] == [("0", "1"), ("2", "3")]


def test_a_screen_with_only_minor_findings_says_so():
    runs = each(bash("pytest", "1 failed", error=True), GO_ON)
    assert display(runs, found(*runs), everything=False) == [
        "Nothing worth a change to the harness in 3 runs (3 with no outcome).",
        "",
        "1 more with --all (1 minor).",
    ]
    assert "1. [minor] In 3 runs, the tests failed during the work." in display(runs, found(*runs), everything=True)
