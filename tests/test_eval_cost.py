"""What an eval says that a run cost."""

import pytest

from tests.evals import agent_files, attempt, title_of

pytestmark = pytest.mark.usefixtures("tally")


def report(field="tokens", before=1000):
    return f"""price={before}; grep -qw brief prompt.md && price=600; grep -qw slowly prompt.md && price=2500
echo "{{\\"checks\\": {{\\"solves\\": $ok}}, \\"{field}\\": $price}}"\n"""


@pytest.mark.parametrize(("field", "less"), [("tokens", "fewer tokens"), ("cost", "lower cost")])
@pytest.mark.slow
def test_a_clear_saving_with_no_loss_passes(make, field, less):
    project = make(agent_files(8, settings="max_loss: 0.2", report=report(field)))
    proposal = attempt(project, "Be brief.", "--propose", "--check")["proposal"]
    assert (proposal["claim"], proposal["grade"]) == ("saving", "replayed")
    assert f": at least 40% {less}, no loss, within 20" in title_of(project, proposal)
    assert f"| {field} a run | 1,000 | 600 | 0.60 times |" in project.file_of(proposal, "record.md")
    assert project.json("verify", "--rerun")["ok"]
    project.merge(proposal)
    assert project.json("verify", proposal["id"])["ok"]


def test_a_saving_that_breaks_tasks_does_not_pass(make):
    project = make(agent_files(8, settings="max_loss: 0.2", report=report()))
    assert attempt(project, "Be brief, and rush.")["outcome"] == "rejected"


def test_the_ratio_stands_beside_the_gain(make):
    project = make(agent_files(8, report=report()))
    proposal = attempt(project, "Always check, slowly.", "--propose")["proposal"]
    assert title_of(project, proposal).endswith("on these tasks, 2.5x the tokens")


@pytest.mark.slow
def test_a_gain_over_the_limit_on_cost_is_rejected(make):
    project = make(agent_files(8, settings="max_cost_ratio: 1.5", report=report()))
    result = attempt(project, "Always check, slowly.")
    assert (result["outcome"], "over `max_cost_ratio`, 1.5" in result["reason"]) == ("rejected", True)
    assert attempt(project, "Always check.")["outcome"] == "proposed"


@pytest.mark.parametrize(("settings", "outcome"), [("", "proposed"), ("max_cost_ratio: 1.5", "aborted")])
@pytest.mark.slow
def test_a_cost_that_is_no_number_matters_only_under_a_limit(make, settings, outcome):
    project = make(agent_files(8, settings=settings, report=report(before="[1]")))
    result = attempt(project, "Always check.", status=int(outcome == "aborted"))
    assert (result["outcome"], "do not say what they cost" in result["reason"]) == (outcome, outcome == "aborted")


@pytest.mark.parametrize(("noise", "outcome"), [("", "rejected"), ("echo No module named grader >&2", "aborted")])
@pytest.mark.slow
def test_a_grader_that_never_works_passes_no_saving(make, noise, outcome):
    stuck = report().replace('solves\\": $ok', 'solves\\": false, \\"polite\\": true')
    project = make(agent_files(8, settings="max_loss: 0.2", before=noise, report=stuck))
    result = attempt(project, "Be brief.", status=int(outcome == "aborted"))
    assert (result["outcome"], "No module named grader" in result["reason"]) == (outcome, bool(noise))
