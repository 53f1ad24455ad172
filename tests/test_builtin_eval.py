"""The built-in eval, against a scripted model."""

import contextlib
import json
from itertools import count

import pytest
from click.testing import CliRunner

from hillclimb.agent.eval.judge import Judge
from hillclimb.base import Base
from hillclimb.budget import Budget
from hillclimb.cli import main
from hillclimb.services.git.repo import Repo
from hillclimb.types import Spend
from tests.evals import TRACE, adding
from tests.model_server import KEY, REFUSAL, ModelServer
from tests.support import CONFIG

PROMPT = "Answer as the concierge.\n"


def files(server, tasks, *, settings="", **model):
    loop = "loops:\n  agent:\n    traces: traces/*.json\n    harness: [prompt.md]\n"
    rows = ({"id": f"t{n}", "input": f"Question {n}"} | task for n, task in enumerate(tasks))
    return {
        CONFIG: f"{server.config(**model)}{loop}    eval: {{tasks: tasks.jsonl, frozen: [evals/**], {settings}}}\n",
        "prompt.md": PROMPT,
        "evals/rubric.md": "It is polite.\n",
        "tasks.jsonl": "".join(json.dumps(row) + "\n" for row in rows),
        "traces/run-1.json": TRACE,
    }


def polite_if_told(request):
    if request.schema:
        return {"reason": "Read it.", "passes": "please" in json.loads(request.prompt)["answer"]}
    return " Yes please\n" if "manners" in request.system else "No"


def attempt(project, line="Mind your manners.", **options):
    return project.run("try", "--patch", adding(project, line), "--json", **{"env": KEY} | options)


def result_of(attempted):
    return json.loads(attempted.stdout)["loops"][0]


@pytest.mark.slow
def test_each_kind_of_expectation_proves_a_change(make):
    expects = ["Yes please", {"pattern": r"(?i)^yes\b"}, {"rubric": "It is kind."}, {"rubric": "evals/rubric.md"}]
    with ModelServer(polite_if_told) as server:
        project = make(files(server, [{"expect": expect} for expect in expects], max_calls=1))
        result = result_of(attempt(project))
    assert result["outcome"] == "proposed", result["reason"]
    grading = [request for request in server.requests if request.schema]
    answering = [request for request in server.requests if not request.schema]
    assert result["spent"] == {
        "eval_runs": len(answering),
        "model_calls": len(server.requests),
        "tokens": server.tokens,
    }
    assert len({request.text for request in answering}) < len(answering), "a repeat is asked again"
    assert {request.system.splitlines()[-1] for request in grading} == {"It is kind.", "It is polite."}
    assert not any("concierge" in request.text for request in grading)


def test_a_prompt_and_a_rubric_saved_as_utf16_reach_the_model_as_text(make):
    saved = {"prompt.md": PROMPT.encode("utf-16"), "evals/rubric.md": "It is polite.".encode("utf-16")}
    with ModelServer(polite_if_told) as server:
        project = make(files(server, [{"expect": {"rubric": "evals/rubric.md"}}], settings="max_runs: 60") | saved)
        project.run("doctor", "--judge", env=KEY, status=1)
    answering, grading = server.requests[:2]
    assert (answering.system, grading.system.splitlines()[-1]) == (PROMPT.strip(), "It is polite.")


def test_a_checkers_rubric_is_the_harness_and_peoples_verdicts_the_judge(make):
    replies = dict.fromkeys(("Refund sent.", "We paid you back.", "It is on its way.", "All settled now."), "fail")
    replies |= dict.fromkeys(("Refund sent, receipt R4.", "Your receipt is attached."), "pass")

    def checker(request):
        return "fail" if "receipt" in request.system and "receipt" not in request.prompt else "pass"

    with ModelServer(checker) as server:
        project = make(files(server, [{"input": reply, "expect": verdict} for reply, verdict in replies.items()]))
        assert result_of(attempt(project, "Fail a refund that names no receipt."))["outcome"] == "proposed"


@pytest.mark.parametrize(
    ("task", "says"),
    [
        ({"input": 3, "expect": "x"}, "`input`"),
        ({}, "`expect`"),
        ({"expect": {"pattern": "x", "rubric": "y"}}, "`expect`"),
        ({"expect": {"pattern": "("}}, "not valid"),
        ({"expect": {"rubric": "evals/gone.md"}}, "not committed"),
        ({"expect": {"rubric": "prompt.md"}}, "not frozen"),
    ],
)
def test_a_bad_task_is_named_before_any_call(make, task, says):
    with ModelServer(None) as server:
        output = attempt(make(files(server, [{"expect": "x"}, task])), status=2).output
    assert "tasks.jsonl:2" in output
    assert says in output
    assert not server.requests


@pytest.mark.parametrize(
    ("answer", "model", "env", "says"),
    [
        (REFUSAL, {}, KEY, "Too many runs broke"),
        ("No", {}, {}, "ANTHROPIC_API_KEY is not set"),
        ("No", {"max_tokens": 10_100}, KEY, "model.max_tokens"),
    ],
)
def test_a_fault_is_never_a_score(make, answer, model, env, says):
    with ModelServer(lambda _: answer) as server:
        output = attempt(make(files(server, [{"expect": "x"}] * 8, **model)), env=env, status=1).output
    assert says in output
    assert server.tokens <= model.get("max_tokens", server.tokens)


def judge_of(project):
    repo = Repo.discover(project.root)
    base = Base(repo, repo.head())
    loop = base.config.agent_loop(None)
    return Judge(base, loop, loop.eval)


def test_a_runaway_pattern_is_a_broken_run(make):
    with ModelServer(None) as server:
        judge = judge_of(make(files(server, [{"expect": {"pattern": "(a+)+$"}}], settings="timeout: 0.2")))
    ran = judge.builtin(Budget(Spend())).score(judge.cases["t0"], "a" * 60 + "b")
    assert (ran.score, ran.fault) == (None, "its pattern did not finish within 0.2 s")


def test_the_model_and_the_rubric_are_part_of_the_judge(make):
    tasks = [{"expect": {"rubric": "evals/rubric.md"}}]
    with ModelServer(None) as server:
        project = make(files(server, tasks))
    hashes = [judge_of(project).hash]
    for edit in (files(server, tasks, max_calls=3), files(server, tasks, name="other"), {"evals/rubric.md": "Short."}):
        project.commit(edit)
        hashes.append(judge_of(project).hash)
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 3


@pytest.mark.parametrize(("wavers", "state", "says"), [(False, "ok", "on 2 of 2"), (True, "warn", "on 0 of 2")])
def test_doctor_reports_the_judges_agreement_with_itself(make, wavers, state, says):
    turn = count()

    def answer(request):
        return {"reason": "", "passes": wavers and next(turn) % 2 == 0} if request.schema else "No"

    with ModelServer(answer) as server:
        project = make(files(server, [{"expect": {"rubric": "It is kind."}}] * 4, settings="max_runs: 40"))
        with contextlib.chdir(project.root):
            output = CliRunner().invoke(main, ["doctor", "--judge", "--json"], env=KEY).stdout
    check = json.loads(output)["checks"][0]
    assert (check["name"], check["state"]) == ("rubric judge", state)
    assert says in check["detail"]
