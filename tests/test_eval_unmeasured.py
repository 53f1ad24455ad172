"""An eval that measures nothing proves nothing, and a recorded decision answers only for what it measured."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

from hillclimb.agent.eval import sensitivity
from hillclimb.proof.paired.scores import Pair, Score
from tests.evals import adding, agent_files, attempt
from tests.support import CONFIG

pytestmark = pytest.mark.usefixtures("tally")

RULES = "- Always check.\n- Be tidy.\n"


def reading_the_checkout(make, tasks, settings=""):
    """The eval reads the prompt from the real checkout, as with an editable install, while a link points there."""
    project = make(agent_files(tasks, settings=settings) | {"prompt.md": RULES})
    (link := project.root.parent / "installed").symlink_to(project.root)
    project.commit({"evals/run.sh": f"cd {link} 2>/dev/null\n{project.read('evals/run.sh')}"})
    return project, link


@pytest.mark.slow
def test_ablation_removes_nothing_until_the_eval_notices_an_emptied_harness(make):
    project, link = reading_the_checkout(make, 8, "max_runs: 160\nmax_loss: 0.4")
    result = project.one("ablate")
    assert (result["outcome"], project.branches()) == ("inconclusive", [])
    assert "editable install" in result["reason"]
    assert {it["state"] for it in result["standings"]} == {"probation"}

    link.unlink()
    proposal = project.propose("ablate")
    assert (proposal["claim"], "-- Be tidy." in project.file_of(proposal, "change.patch")) == ("no-loss", True)
    assert "the eval notices an emptied harness" in project.file_of(proposal, "record.md")

    link.symlink_to(project.root)
    assert project.json("verify")["ok"]
    assert "could not tell the harness from an empty one" in project.run("verify", "--rerun", status=1).output

    receipt = json.loads(project.file_of(proposal, "receipt.json"))
    receipt["results"]["eval"]["control"] = []
    project.git("checkout", "-q", proposal["branch"])
    project.commit({f"proposals/{proposal['id']}/receipt.json": receipt})
    project.git("checkout", "-q", "main")
    assert "notices an emptied harness" in project.run("verify", status=1).output


@pytest.mark.parametrize("emptied", [Score(0), None, Score(0.51)])
def test_one_task_that_needs_the_harness_is_enough_to_notice(emptied):
    def measure(slots):
        return [Pair(it.task, it.round, emptied if it.task == "9" else Score(0.5), Score(0.5)) for it in slots]

    pairs = sensitivity.search(list(map(str, range(40))), 400, 1, measure)
    assert (sensitivity.has_noticed(pairs), len(pairs)) == (True, 16)
    assert not sensitivity.has_noticed(pairs[:-1])


def test_equal_results_name_the_usual_causes_and_fresh_asks_again(make):
    project, link = reading_the_checkout(make, 8)
    assert "may not be reading the version under test" in attempt(project, "Just rush.")["reason"]
    link.unlink()
    assert attempt(project, "Just rush.")["spent"]["eval_runs"] == 0
    again = attempt(project, "Just rush.", "--fresh")
    assert (again["spent"]["eval_runs"] > 0, "may not be reading" in again["reason"]) == (True, False)
    assert len(project.events("look")) == 2


@pytest.mark.slow
def test_when_every_run_fails_its_stderr_is_shown_and_nothing_is_recorded(make):
    files = agent_files(8, settings="result: exit-status", report="cat deps/util >/dev/null && $ok\n")
    project = make(files | {".gitignore": "deps\n", "deps/util": "x"})
    result = attempt(project, "Always check.", status=1)
    assert (result["outcome"], project.events("look")) == ("aborted", [])
    assert "cat: deps/util: No such file" in result["reason"]
    assert "untracked" in result["reason"]
    project.commit({CONFIG: project.read(CONFIG) + "      untracked: [deps]\n"})
    assert attempt(project, "Always check.")["outcome"] == "proposed"


@pytest.mark.slow
def test_another_value_of_env_is_another_decision_and_another_secret_is_not(make):
    files = agent_files(8, before='[ "$MODEL" = old ] || [ "$needs" = easy ] || ok=false')
    project = make(files | {CONFIG: files[CONFIG].replace("[TALLY]", "[TALLY, MODEL, SERVICE_TOKEN]")})

    def ask(model, token):
        result = attempt(project, "Always check.", env={"MODEL": model, "SERVICE_TOKEN": token})
        return result["outcome"], result["spent"]["eval_runs"] > 0

    answers = [ask("old", "a1" * 12), ask("old", "b2" * 12), ask("new", "b2" * 12), ask("old", "c3" * 12)]
    assert answers == [("proposed", True), ("proposed", False), ("rejected", True), ("proposed", False)]


@pytest.mark.slow
def test_a_decision_expires_and_the_record_counts_the_tests(make, monkeypatch):
    project = make(agent_files(8))
    attempt(project, "Always check.")
    monkeypatch.setattr("hillclimb.agent.eval.looks.LIFETIME", timedelta(seconds=-5))
    result = attempt(project, "Always check.", "--propose")
    assert result["spent"]["eval_runs"] > 0
    assert "tested 1 time before" in project.file_of(result["proposal"], "record.md")


@pytest.mark.slow
def test_a_fresh_test_pays_for_its_look(make):
    project = make(agent_files(30))
    for options in ((), ("--fresh",)):
        attempt(project, "Just rush.", *options)
    assert sorted(look["alpha"] for look in project.events("look")) == [0.001, 0.043]


@pytest.mark.slow
def test_a_result_that_todays_settings_would_not_have_asked_for_is_taken_again(make, tmp_path):
    project, patches = make(agent_files(120)), []
    for name, line in (("nice", "Be nice."), ("check", "Always check.")):
        (file := tmp_path / f"{name}.patch").write_text(Path(adding(project, line)).read_text())
        patches += ["--patch", file]
    project.propose("try", *patches)
    project.commit({CONFIG: project.read(CONFIG) + "    require: proven\n"})
    assert project.propose("try", *patches)["grade"] == "proven"


@pytest.mark.slow
def test_doctor_shows_why_every_run_fails(make):
    project = make(agent_files(8, settings="result: exit-status", report="cat deps/util\n"))
    assert "cat: deps/util: No such file" in project.run("doctor", "--judge", status=1).stdout
