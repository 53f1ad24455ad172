"""The checkout's own loop, in each form that a user may keep one."""

import json
import subprocess
import sys

import pytest

from tests.support import CONFIG, sample_files


def grown_in_place(make, python):
    files = sample_files(python=python)
    runs = [files.pop(f"traces/gaplog/run-{n}.json") for n in (1, 2, 3, 4)]
    project = make(files | {CONFIG: files[CONFIG].replace("traces/gaplog/*.json", "gaplog.json")})
    for run in runs:
        project.commit({"gaplog.json": run})
    return project


def test_the_sample_grows_through_four_runs():
    files = sample_files()
    assert [len(json.loads(files[f"traces/gaplog/run-{n}.json"])["triaged"]) for n in (1, 2, 3, 4)] == [8, 16, 24, 26]


@pytest.mark.parametrize("python", [False, True], ids=["yaml", "python"])
@pytest.mark.parametrize("one_file", [False, True], ids=["four files", "one file"])
def test_a_pass_closes_two_of_three_and_refuses_the_broad_word(make, python, one_file):
    project = grown_in_place(make, python) if one_file else make(sample_files(python=python))
    design = project.lines("bucket", "design-action", "--json")

    result = project.one("pass")

    proposal = result["proposal"]
    assert (result["outcome"], proposal["claim"], proposal["grade"]) == ("proposed", "gain", "replayed")
    assert result["reason"].startswith(
        "3 of 7 open items were moved by a person to no-action; no rule sends items there"
    )
    assert "2 of 3" in result["reason"]
    assert result["spent"] == {"eval_runs": 0, "model_calls": 0, "tokens": 0}
    assert proposal["branch"] == f"hillclimb/gaplog/{proposal['id']}"
    record = project.file_of(proposal, "record.md")
    assert (
        "`correct` for `no-action` also matches items that belong elsewhere: 1 right, 1 wrong. "
        "It would have wrongly moved `G-13`" in record
    )
    assert "| `design-action` | 13 | 13 | unchanged |" in record
    assert "G-20" in record.partition("### What is not fixed")[2].partition("###")[0]
    assert project.json("verify", proposal["id"], "--rerun")["ok"]

    project.merge(proposal)
    assert [item["id"] for item in project.lines("bucket", "no-action", "--json")] == ["G-11", "G-17"]
    assert [item["id"] for item in project.lines("bucket", "--json")] == ["G-02", "G-13", "G-20", "G-22", "G-25"]
    assert project.lines("bucket", "design-action", "--json") == design
    after = project.one("pass")
    assert (after["outcome"], after["residual"]) == ("nothing-found", 1)
    assert project.json("verify", proposal["id"], "--rerun")["ok"]


def test_a_python_ranker_gains_one_branch_in_its_own_style(make):
    project = make(sample_files(python=True))
    proposal = project.propose()
    lines = project.git("diff", "-U0", "main", proposal["branch"], "--", "rankers").splitlines()[5:]
    assert [line[0] for line in lines] == ["+"] * 3
    assert lines[0].startswith(f"+    # hillclimb {proposal['id']}: ")
    assert lines[1] == "+    if any(k in text for k in ('fixed in', 'intentional')):"
    assert lines[2].startswith("+        return 'no-action', '")


def test_a_shallow_clone_of_one_growing_file_says_that_it_needs_the_history(make, tmp_path):
    result = grown_in_place(make, False).clone(tmp_path / "shallow", "--depth=1").one("pass")
    assert result["outcome"] == "not-ready"
    assert "git fetch --unshallow" in result["reason"]


def test_the_program_runs_in_a_process_of_its_own_from_a_subfolder(gaplog):
    command = [sys.executable, "-m", "hillclimb", "pass"]
    done = subprocess.run(command, cwd=gaplog.root / "traces", capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("gaplog: proposed (replayed)\n")
