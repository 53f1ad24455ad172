"""Withholding where the record is not whole, whose word an outcome is, and what `dormant` rules out."""

import json
import random

import pytest

from benchmarks import withholding_simulation as simulation
from hillclimb.agent.lessons import betting
from hillclimb.agent.lessons.audit import LessonAudit
from hillclimb.agent.lessons.withholding import Observation, is_withheld
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.base import Base
from hillclimb.ledger.events import Ended
from hillclimb.ledger.history import History
from hillclimb.services.git.repo import Repo
from hillclimb.types import Standing
from tests.support import CONFIG
from tests.test_lessons import BAD, LESSONS, OWN, SETTINGS, run, standings, teach

OWN_WORD = "the agent's own word"


def verdicts(worth, record, length, trials=20):
    return [simulation.trial(seed, worth, record, length)[0].verdict for seed in range(trials)]


def coins(count):
    rng = random.Random(0)
    return [(rng.random() < 0.5, rng.random()) for _ in range(count)]


@pytest.fixture
def loop(make):
    return make({CONFIG: SETTINGS, "prompt.md": "Work.\n", LESSONS: OWN, "traces/first.json": run("first", False)})


def record(project, count, make_run):
    """Merge a lesson, then commit what `make_run(id, had_it, luck)` gives for each run, unless that is None."""
    lesson, rng = f"{teach(project, BAD)}-1", random.Random(0)
    runs = (make_run(f"r{n}", not is_withheld(lesson, f"r{n}"), rng.random()) for n in range(count))
    project.commit({"traces/later.jsonl": "\n".join(json.dumps(it) for it in runs if it)})


@pytest.mark.parametrize("lost", [simulation.CRASHES, simulation.HIDES], ids=lambda it: it.name)
def test_a_harmful_lesson_that_loses_its_failures_is_refuted_and_never_confirmed(lost):
    found = verdicts(-0.15, lost, 2000)
    assert (found.count("helps"), found.count("harms") >= 17) == (0, True)


@pytest.mark.parametrize("name", ["WHOLE", "CRASHES", "HIDES", "BOASTS", "FAILURES", "MOSTLY_FAILURES", "SPARSE"])
def test_a_useless_lesson_is_seldom_refuted_or_confirmed(name):
    found = verdicts(0, getattr(simulation, name), 600, trials=100)
    assert max(found.count("harms"), found.count("helps")) <= 5


@pytest.mark.parametrize(
    ("worth", "name"), [(0.05, "WHOLE"), (-0.05, "HIDES_FEW"), (0.05, "MOSTLY_FAILURES"), (0.05, "SPARSE")]
)
def test_a_lesson_worth_five_points_is_seldom_dormant(worth, name):
    assert verdicts(worth, getattr(simulation, name), 10_000, trials=8).count("nothing") <= 1


def test_a_useless_lesson_is_dormant_in_the_end():
    assert verdicts(0, simulation.WHOLE, 15_000, trials=5).count("nothing") >= 4


@pytest.mark.parametrize("score", [0.0, 1.0])
def test_outcomes_of_one_kind_never_show_a_lesson_dormant(score):
    assert betting.compare([Observation(had_it, score) for had_it, _ in coins(20_000)], 0.05).verdict == "undecided"


def test_a_rising_success_rate_alone_decides_nothing():
    runs = [Observation(had_it, float(n > 200)) for n, (had_it, _) in enumerate(coins(400))]
    assert betting.compare(runs, 0.05).verdict == "undecided"


def test_later_runs_leave_a_decision_as_it_was():
    runs = [Observation(had_it, float(luck < 0.7 - 0.4 * had_it)) for had_it, luck in coins(3000)]
    decided = betting.compare(runs, 0.05)
    assert (decided.verdict, betting.compare(runs[: decided.last + 1], 0.05)) == ("harms", decided)
    assert betting.compare(runs[: decided.last], 0.05).verdict == "undecided"


@pytest.mark.parametrize("lost", [True, False], ids=["passing the check", "failing the check"])
def test_a_check_decides_nothing_where_the_lesson_only_leaves_fewer_runs_on_record(lost):
    runs = [
        Observation(had_it, float(luck < 0.5))
        for n, (had_it, luck) in enumerate(coins(3000))
        if not (had_it and (luck < 0.5) == lost and n % 3)
    ]
    result = betting.compare(runs, 0.05, is_check=True)
    assert (result.verdict, result.uneven) == ("undecided", True)


def test_neither_a_check_nor_runs_that_saw_the_lesson_show_it_dormant():
    runs = [Observation(had_it, float(luck < 0.5)) for had_it, luck in coins(15_000)]
    leaky = [it._replace(leaked=not it.had_it and n % 4 == 0) for n, it in enumerate(runs)]
    results = betting.compare(runs, 0.05), betting.compare(runs, 0.05, is_check=True), betting.compare(leaky, 0.05)
    assert [it.verdict for it in results] == ["nothing", "undecided", "undecided"]


def test_a_lesson_that_makes_runs_break_off_is_retired_and_the_record_says_on_what_ground(loop):
    record(loop, 200, lambda name, had_it, luck: run(name, (luck < 0.2 or None) if had_it else luck < 0.7))
    proposal = loop.propose("audit")
    text = loop.file_of(proposal, "record.md")
    assert all(words in text for words in ("No outcome was", "Fewer runs with it ended in a recorded pass", OWN_WORD))
    assert "with `hillclimb feedback`" in text
    assert loop.json("verify", "--rerun")["ok"]


def test_failures_that_are_never_recorded_are_reported_and_give_no_worth(loop):
    record(loop, 400, lambda name, had_it, luck: None if had_it and luck > 0.5 else run(name, luck < 0.4))
    result = loop.one("audit")
    (lesson,) = result["standings"]
    assert (lesson["state"], lesson["worth"]) == ("probation", None)
    assert "differ beyond chance in how many have an outcome" in lesson["detail"]
    assert result["reason"].endswith("could hide harm at LESSONS.md:4.")


def test_failures_alone_refute_and_the_audit_says_whose_word_they_are(loop):
    record(loop, 200, lambda name, had_it, luck: run(name, False) if luck < 0.1 + 0.6 * had_it else None)
    lesson = standings(loop)["Skip"]
    assert (lesson["state"], lesson["worth"]) == ("refuted", None)
    assert all(words in lesson["detail"] for words in ("Only failures", "More failures were recorded", OWN_WORD))

    judged = loop.read("traces/later.jsonl").replace('"outcome"', '"judged_by": "tests", "outcome"')
    loop.commit({"traces/later.jsonl": judged})
    lesson = standings(loop)["Skip"]
    assert (lesson["state"], OWN_WORD in lesson["detail"]) == ("refuted", False)


def test_feedback_an_imported_outcome_and_a_scorer_are_not_the_agents_word(loop, tmp_path):
    record(loop, 6, lambda name, had_it, luck: run(name, luck < 0.5) | {"judged_by": "agent"})
    loop.run("feedback", "r0", "--fail")
    (session := tmp_path / "session.json").write_text(json.dumps(run("imported", True)))
    loop.run("import", session, "--outcome", "pass")
    loop.run("import", session)  # seen again, it keeps its judge
    scored = {"id": "scored", "reward": 1, "messages": [{"role": "user", "content": "Go."}]}
    loop.git("add", "-A")
    loop.commit({"traces/scored.json": scored})
    assert f"5 of the outcomes are {OWN_WORD}" in standings(loop)["Skip"]["detail"]


def test_a_lesson_in_the_traces_that_should_lack_it_is_reported(loop):
    prompt = {"steps": [{"role": "system", "text": OWN + BAD.replace(" tests", "\n  tests")}]}
    record(loop, 12, lambda name, had_it, luck: run(name, luck < 0.5) | prompt)
    assert "that should have lacked it" in standings(loop)["Skip"]["detail"]


def test_dormant_removes_nothing_and_is_not_given_against_other_evidence(loop):
    record(loop, 4000, lambda name, had_it, luck: run(name, luck < 0.2, "plan" if had_it else "think"))
    result = loop.one("audit")
    (lesson,) = result["standings"]
    assert (result["outcome"], lesson["state"]) == ("nothing-found", "dormant")
    assert "rules out an effect of 5 points" in lesson["detail"]

    # Consolidation reads these states, and never drops what is confirmed.
    repo = Repo.discover(loop.root)
    base = Base(repo, repo.head())
    audit = LessonAudit(base, AgentWorkspace(base.config.agent_loop(None), base.tree))
    shown = Standing(subject=lesson["subject"], place=lesson["place"], state="confirmed", detail="")
    ablation = Ended(loop="agent", command="ablate", outcome="nothing-found", reason="", standings=(shown,))
    assert audit.states(History([ablation])) == {lesson["subject"]: "confirmed"}

    loop.commit({CONFIG: SETTINGS + '    checks:\n      plans: any(.steps[]; .tool == "plan")\n'})
    lesson = standings(loop)["Skip"]
    assert (lesson["state"], "It improves the check plans" in lesson["detail"]) == ("probation", True)

    # Release 0.2 stopped withholding after 1,000 runs, so later ones may all have had the lesson.
    path = f"proposals/{lesson['proposal']}/receipt.json"
    loop.commit({CONFIG: SETTINGS, path: json.loads(loop.read(path)) | {"hillclimb": "0.2.0"}})
    assert standings(loop)["Skip"]["state"] == "probation"


def test_a_lesson_that_costs_20_points_is_refuted_within_400_runs():
    assert verdicts(-0.2, simulation.WHOLE, 400, trials=300).count("harms") >= 270


def test_a_field_of_the_writers_own_named_judged_is_ignored(loop):
    loop.commit({"traces/own.json": {**run("own", False), "judged": True}})
    assert {it["id"]: it["judged_by"] for it in loop.lines("runs", "--json")} == {"first": None, "own": None}
