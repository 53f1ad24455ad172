"""Which findings a proposer is pointed at."""

from hillclimb.agent.findings.finding import Citation, RunFinding
from hillclimb.agent.propose.diagnosis import diagnose
from hillclimb.agent.propose.exploring import ExploringRuns
from hillclimb.agent.propose.interview import Answers, Interview
from hillclimb.agent.runs.run import Run

TASKS = {"a1": "t1", "a2": "t2", "b1": "t3", "b2": "t4", "b3": "t4"}


def order(said, goals=()):
    findings = tuple(
        RunFinding(
            key=key,
            kind="failed",
            summary=key,
            weight=weight,
            runs=runs,
            tasks=2,
            citations=(Citation(runs[0], 1, key),),
        )
        for key, weight, runs in (("refunds", 3, ("a1", "a2")), ("baggage", 2, ("b2", "b3", "b1")))
    )
    runs = {name: Run(id=name, steps=(), task=task) for name, task in TASKS.items()}
    exploring = ExploringRuns(
        harness={},
        runs=runs,
        findings=findings,
        interviews=(),
        task_texts=(),
        held_out_failures=0,
        goals=goals,
        refusals=(),
        has_eval=True,
    )
    asked = []

    def interview(run, finding):
        asked.append(run.id)
        answers = Answers(True, "", "", said.get(run.id, run.id), "", [], "")
        return Interview(run=run.id, at="", finding=finding.key, answers=answers, misquoted=0, own_harness=True)

    return [finding.key for finding in diagnose(exploring, interview, 9).findings], sorted(asked)


def test_by_weight_with_one_interview_a_task():
    assert order({}) == (["refunds", "baggage"], ["a1", "a2", "b1", "b2"])


def test_the_same_complaint_from_independent_runs_ranks_higher():
    assert order({"b1": "the two bag rules disagree", "b2": "those two bag rules disagree"})[0] == [
        "baggage",
        "refunds",
    ]


def test_a_goal_steers():
    assert order({}, goals=("Get baggage right",))[0] == ["baggage", "refunds"]
