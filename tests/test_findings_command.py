"""`hillclimb findings`."""

import json

import pytest

from tests.support import CHECKOUT, CONFIG, Project, sample_files

AIRLINE = CHECKOUT.parent / "shared/runs/corpora/tau-airline-gpt4o"
LOOP = """\
loops:
  builder:
    traces: traces/**
    harness: [PROMPT.md]
    checks:
      ran-tests: any(.steps[]; .tool == "pytest")
"""


def chat(tool="push", result="ok"):
    asked = {"id": "1", "type": "function", "function": {"name": tool, "arguments": "{}"}}
    return [
        {"role": "user", "content": "Ship it"},
        {"role": "assistant", "content": None, "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": "1", "content": result},
    ]


def test_files_need_no_repository_and_fill_one_screen(tmp_path):
    folder = Project(tmp_path)
    folder.write({f"logs/{n}.json": chat(f"tool_{n}", "Error: \x1b[2Jbroken") for n in range(12)})
    lines = folder.run("findings", "logs").stdout.splitlines()
    assert (lines[0], lines[-1]) == ("12 findings in 12 runs (12 with no outcome).", "2 more with --all.")
    assert sum(line[:1].isdigit() and ". In " in line for line in lines) == 10
    everything = folder.run("findings", "logs", "--all").stdout
    assert "\n12. " in everything
    assert "\x1b" not in everything
    report = folder.one("findings", "logs")
    assert (report["loop"], report["runs"], len(report["findings"])) == (None, 12, 12)
    assert "nothing.md" in folder.run("findings", "logs", "--harness", "nothing.md", status=2).stderr


def test_a_loop_has_its_checks_and_its_runs_fade_when_the_harness_changes(tmp_path):
    project = Project.create(tmp_path / "repo", {CONFIG: LOOP, "PROMPT.md": "Be brief.\n"})
    assert "No run is recorded" in project.run("findings").stderr
    project.run("import", "-", stdin=json.dumps(chat()))
    (fresh,) = project.one("findings")["findings"]
    assert fresh["summary"] == "In 1 run, the check `ran-tests` failed."
    project.write({"PROMPT.md": "Run the tests.\n"})
    (faded,) = project.one("findings")["findings"]
    assert (faded["key"], faded["weight"]) == (fresh["key"], fresh["weight"] / 4)


def test_a_ranker_loop_prints_its_survey(tmp_path):
    project = Project.create(tmp_path / "repo", sample_files())
    assert "3 of 7 open items were moved by a person to no-action" in project.run("findings").stdout


def test_a_finding_shows_the_words_of_its_items(gaplog):
    shown = "G-11: Grid skips a row - The gap is intentional."
    assert shown in gaplog.run("findings").stdout
    gaplog.run("report")
    assert shown in gaplog.read("hillclimb-report.html")


@pytest.mark.skipif(not AIRLINE.exists(), reason="the airline corpus is not beside this checkout, in ../shared")
def test_the_airline_corpus(tmp_path):
    arguments = ("findings", AIRLINE, "--harness", AIRLINE / "policy.md")
    findings = Project(tmp_path).one(*arguments)["findings"]
    first = findings[0]
    assert "`cancel_reservation` more often than it should" in first["summary"]
    assert (len(first["runs"]), first["tasks"], first["rule"]["line"]) == (22, 10, 58)
    causes = [finding for finding in findings if finding["kind"] in ("expected", "contrast", "failed")]
    assert len({run for finding in causes for run in finding["runs"]}) == 116
    assert not any("`get_" in finding["summary"] or "`search_" in finding["summary"] for finding in causes)
