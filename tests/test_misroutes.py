"""Where people overrode a bucket other than the catch-all."""

import pytest

from tests.support import sample_files, ticket_files, tickets

RULES = "rules:\n  - bucket: billing\n    any: [refund, invoice]\n"


def misrouted(make, human, elsewhere=False):
    """One refund in fourteen mentions fraud and belongs in `human`: too few for an audit to refute the keyword."""
    items = tickets(3000, {"refund": ("billing", 1)})
    refunds = [item for item in items if item["human"] == "billing"]
    for item in refunds:
        item["bucket"] = "billing"
    for item in refunds[::14]:
        item |= {"text": f"fraud {item['text']}", "human": human}
    for item in [item for item in items if item["bucket"] == "open"][::5] if elsewhere else ():
        item["text"] += " fraud"
    return make(ticket_files(items) | {"rules.yaml": RULES})


def buckets(project, *texts):
    lines = "".join(f'{{"text": "{text}"}}\n' for text in texts)
    return [row["bucket"] for row in project.lines("rank", "-", stdin=lines)]


def test_items_that_belong_back_in_the_catch_all_get_an_exception(make):
    project = misrouted(make, "open")
    proposal = project.propose()
    assert (proposal["grade"], project.json("verify", "--rerun")["ok"]) == ("proven", True)
    project.merge(proposal)
    assert project.read("rules.yaml") == RULES + "    unless: [[refund, fraud]]\n"
    assert buckets(project, "refund fraud", "refund", "invoice fraud") == ["open", "billing", "billing"]


def test_items_that_belong_in_another_bucket_get_an_earlier_rule(make):
    project = misrouted(make, "security")
    project.merge(proposal := project.propose())
    assert (proposal["grade"], buckets(project, "refund fraud", "refund")) == ("proven", ["security", "billing"])


def test_an_earlier_rule_that_would_take_from_other_buckets_is_not_proposed(make):
    project = misrouted(make, "security", elsewhere=True)
    assert (project.one("pass")["outcome"], project.events("look")) == ("nothing-found", [])


@pytest.mark.parametrize("python", [False, True])
@pytest.mark.slow
def test_one_override_with_a_reason_corrects_a_rule(make, python):
    project = make(sample_files(python=python, verdicts=False))
    project.run("override", "G-09", "security", "--because", "pasting")
    project.commit()
    project.merge(project.propose())
    assert [item["id"] for item in project.lines("bucket", "security", "--json")] == ["G-09"]
