"""Which of an eval's tasks count as separate evidence. The tasks are made up."""

import pytest

from hillclimb.agent.eval import families
from hillclimb.ledger.events import Explored
from hillclimb.proof.split import stable_hash
from tests.evals import agent_files, attempt, title_of, with_tasks

pytestmark = pytest.mark.usefixtures("tally")

PREAMBLE = "Read the message below and answer with the name of the team that should get it and no other word at all: "
ASKS = ("my parcel never came", "wrong size was sent", "charged twice this month", "cannot log in today")


@pytest.mark.parametrize(
    ("fields", "cases"),
    [
        ([{"input": f"Refund order {n} in full, please."} for n in range(4)], 1),
        ([{"input": "Send the receipt."}] * 4, 1),
        ([{"suite": "billing"}] * 4, 4),
        ([{"file": f"evals/cases/support/case_{n}.json"} for n in range(4)], 4),
        ([{"input": f"Fix the bug that is described at https://example.test/issues/{n}"} for n in range(4)], 4),
        ([{"input": f"Refund and/or replace order {n} of 01/0{n}/2026."} for n in range(1, 5)], 1),
        ([{"input": f"请为订单{n}办理全额退款并通知客户"} for n in range(4)], 1),
        ([{"input": " ".join(f"{side}{'x' * n}" for n in range(80)) + f" {ask}"} for side in "ab" for ask in ASKS], 8),
        ([{"input": f"job {n}"} for n in range(4)], 4),
        ([{"input": PREAMBLE + ask} for ask in ASKS], 4),
        ([{"input": f"{PREAMBLE}{ask} on order {n}"} for ask in ASKS for n in range(3)], 4),
        ([{"input": ask, "family": n % 2} for n, ask in enumerate(ASKS)], 2),
        ([{"input": ASKS[0], "family": f"f{n}"} for n in range(4)], 4),
        ([{"input": ask, "family": ""} for ask in ASKS], 4),
        ([{"messages": [{"content": f"Refund order {n} in full"}]} for n in range(4)], 1),
    ],
)
def test_tasks_are_grouped_by_family_or_by_their_words(fields, cases):
    tasks = {f"t{n}": {"id": f"t{n}", **it} for n, it in enumerate(fields)}
    assert families.count_cases(tasks, families.find(tasks)) == cases


def test_a_family_is_held_out_whole_unless_one_of_it_was_seen_or_came_from_a_run():
    tasks = {f"t{n}": {"id": f"t{n}", "family": n // 2} for n in range(120)}
    groups = families.find(tasks)
    held_out = families.held_out(tasks, groups, Explored())
    assert 20 < len(held_out) == 2 * families.count_cases(held_out, groups) < 60
    seen, recorded, *_ = (task for task in sorted(held_out) if groups[task] != task)
    tasks[recorded]["run"] = "run-1"
    left = families.held_out(tasks, groups, Explored(hashes=(stable_hash(seen),)))
    assert held_out - left == {seen, groups[seen], recorded, groups[recorded]}


@pytest.mark.slow
def test_two_families_that_gain_are_no_more_than_a_rewording(make):
    project = make(with_tasks(agent_files(32), lambda n: {"family": n % 4}))
    assert "They count as 4 cases" in project.one("ready")["questions"][-1]["detail"]
    result = attempt(project, "Always check.")
    assert result["outcome"] == "inconclusive"
    assert "2 cases did better, and any rewording might do as much" in result["reason"]


@pytest.mark.slow
def test_a_few_large_families_are_sampled(make):
    project = make(with_tasks(agent_files(100, settings="max_runs: 80"), lambda n: {"family": n % 10}))
    assert attempt(project, "Always check.", "--propose")["proposal"]["grade"] == "replayed"
    assert project.json("verify")["ok"]


@pytest.mark.parametrize(("tasks", "from_runs", "grade"), [(32, 32, "replayed"), (44, 8, "proven")])
def test_tasks_made_from_runs_do_not_prove(make, tasks, from_runs, grade):
    project = make(with_tasks(agent_files(tasks), lambda n: {"run": f"r{n}"} if n < from_runs else {}))
    assert f"{from_runs} tasks came from runs" in project.one("ready")["questions"][-1]["detail"]
    proposal = attempt(project, "Always check.", "--propose")["proposal"]
    assert (proposal["grade"], "tasks made from runs" in title_of(project, proposal)) == (grade, grade == "replayed")
    assert grade == "proven" or "a mere rewording could have done the same" in project.file_of(proposal, "record.md")
    assert [look["alpha"] for look in project.events("look")] == [0]
    assert project.json("verify")["ok"]
