"""Where most items have no verdict: what a pass asks, and what it may claim. The items are made up."""

import json
import re

import pytest

from hillclimb.base import Base
from hillclimb.ledger.events import Ended
from hillclimb.ledger.history import History
from hillclimb.proposals import dashboard
from hillclimb.ranker.mining.leads import has_content
from hillclimb.services.git.repo import Repo
from hillclimb.types import Keyword, Question
from tests.support import ticket_files, tickets

IGNORE = "    unreviewed: ignore\n"
TRY = ("try", "--bucket", "billing", "--keyword", "refund")


class Person:
    """Knows where every item belongs, and has judged only some."""

    def __init__(self, make, items, is_judged, settings=IGNORE):
        self.items, self.settings, self.answers = items, settings, 0
        self.truth = {item["id"]: item["human"] for item in items}
        self.judged = {item["id"] for number, item in enumerate(items) if is_judged(number, item)}
        self.project = make(self.files())

    def files(self):
        return ticket_files(
            [it | {"human": it["human"] if it["id"] in self.judged else None} for it in self.items], self.settings
        )

    def answer(self, ids):
        assert ids
        assert not self.judged & set(ids)
        self.judged |= set(ids)
        self.answers += len(ids)
        self.project.commit(self.files())

    def until_proposed(self, *command, rounds):
        for _ in range(rounds):
            result = self.project.one(*command)
            if result["outcome"] == "proposed":
                return result["proposal"]
            assert "unreviewed" not in result["reason"]
            self.answer(result["questions"])
        return None


@pytest.mark.parametrize("settings", [IGNORE, ""])
@pytest.mark.parametrize("command", [("pass",), (*TRY, "--propose")])
def test_verdicts_on_the_right_matches_alone_support_no_precision(make, settings, command):
    items = tickets(900, {"refund": ("billing", 0.5)})
    person = Person(make, items, lambda _, item: item["human"] == "billing", settings)
    assert person.until_proposed(*command, rounds=1) is None
    assert person.project.one(*command)["outcome"] != "proposed"
    assert person.project.branches() == []


@pytest.mark.parametrize("settings", [IGNORE, ""])
@pytest.mark.parametrize("command", [("pass",), (*TRY, "--propose")])
def test_a_drawn_sample_speaks_for_the_moves_that_nobody_judged(make, settings, command):
    person = Person(make, tickets(900, {"refund": ("billing", 1)}), lambda number, _: number % 4 == 0, settings)
    proposal = person.until_proposed(*command, rounds=2)
    assert 10 <= person.answers <= 30
    assert proposal["grade"] == "replayed"
    record = person.project.file_of(proposal, "record.md")
    assert "which hillclimb drew at random" in record
    assert record.count("- to `billing`: `T-") == 5
    results = json.loads(person.project.file_of(proposal, "receipt.json"))["results"]
    assert results["rows"][0]["tested"]["right"] < 40
    assert person.project.json("verify", proposal["id"], "--rerun")["ok"]


def test_a_few_unjudged_moves_are_counted_as_wrong_and_nothing_is_asked(make):
    person = Person(make, tickets(900, {"refund": ("billing", 1)}), lambda number, _: number % 50)
    result = person.project.one("pass")
    assert (result["outcome"], result["questions"]) == ("proposed", [])
    assert "nobody has judged, counted as wrong" in person.project.file_of(result["proposal"], "record.md")


def test_from_no_verdict_the_questions_lead_to_a_proposal(make):
    person = Person(make, tickets(900, {"refund": ("billing", 1)}), lambda *_: False)
    proposal = person.until_proposed("pass", rounds=7)
    assert person.answers <= 60
    person.project.merge(proposal)
    assert "any: [refund]" in person.project.read("rules.yaml")


def test_questions_come_first_in_review_and_status_until_they_are_answered(make):
    person = Person(make, tickets(600, {"refund": ("billing", 1)}), lambda number, _: number % 4 == 0)
    project = person.project
    result = project.one("pass")
    ids = result["questions"]
    assert {question["keyword"]["phrases"][0] for question in result["asked"]} == {"refund"}
    assert all("refund" in question["text"] for question in result["asked"])
    assert project.one("pass")["questions"] == ids  # held, for want of anything new
    listed = project.lines("review", "--json")
    assert [it["id"] for it in listed if it["asked"]] == [it["id"] for it in listed[: len(ids)]] == ids
    assert "`refund` for billing" in listed[0]["why"]
    project.run("override", ids[0], "billing")
    assert project.lines("review", "--json")[0]["id"] == ids[1]
    project.commit()
    assert project.json("status")["loops"][0]["questions"] == ids[1:]
    assert f"{ids[1]}: " in project.run("status").stdout


def test_a_persons_reason_on_small_data_needs_no_sample(make):
    items = tickets(300, {"refund": ("billing", 1)})
    first = next(item for item in items if item["human"] == "billing")
    first["because"] = "refund"
    proposal = Person(make, items, lambda _, item: item is first).project.propose()
    assert proposal["grade"] == "replayed"


def audited(make, precision, is_judged):
    items = tickets(500, {"refund": ("billing", precision)}, seed=3)
    items = [item | {"bucket": "billing"} if "refund" in item["text"] else item for item in items]
    person = Person(make, items, is_judged)
    person.files = lambda files=person.files: files() | {"rules.yaml": "rules:\n  - {bucket: billing, any: [refund]}\n"}
    person.project.commit(person.files())
    return person


def test_a_good_keyword_survives_people_who_record_only_mistakes(make):
    person = audited(make, 0.95, lambda _, item: item["human"] == "open")
    result = person.project.one("audit")
    assert (result["outcome"], result["standings"][0]["state"]) == ("nothing-found", "probation")
    person.answer(result["questions"])
    assert person.project.one("audit")["outcome"] == "nothing-found"


def test_a_bad_keyword_is_refuted_even_with_its_unjudged_matches_counted_as_right(make):
    person = audited(make, 0.4, lambda _, item: item["human"] == "open")
    proposal = person.project.propose("audit")
    assert "even with all of those counted as right" in person.project.file_of(proposal, "record.md")


def test_a_sample_refutes_a_bad_keyword_whose_mistakes_mostly_went_unrecorded(make):
    person = audited(make, 0.4, lambda number, item: item["human"] == "open" and number < 40)
    proposal = person.until_proposed("audit", rounds=2)
    assert 10 <= person.answers <= 20
    assert proposal["claim"] == "harm"
    assert person.project.json("verify", proposal["id"], "--rerun")["ok"]


def test_the_dashboard_shows_questions_before_all_else_and_as_text(make):
    project = make(ticket_files([]))
    config = Base(Repo.discover(project.root), project.git("rev-parse", "HEAD")).config
    asked = Question("T-1", "refund @someone <b>", Keyword("billing", ("refund",)))
    event = Ended(loop="tickets", command="pass", outcome="nothing-found", reason="Too few verdicts.", asked=(asked,))
    body = dashboard.render(config, History([event]), [])
    assert body.index("- `T-1` `refund @") < body.index("Too few verdicts.")


@pytest.mark.slow
def test_a_held_out_side_that_is_judged_in_full_speaks_for_the_older_moves(make):
    items = tickets(900, {})
    for item in items[::18]:
        item |= {"text": f"{item['text']} refund", "human": "billing"}
    person = Person(make, items, lambda number, it: number < 100 or (number >= 590 and it["human"] == "billing"))
    proposal = person.until_proposed("pass", rounds=1)
    assert "all of which people judged" in person.project.file_of(proposal, "record.md")
    assert person.project.json("verify", proposal["id"], "--rerun")["ok"]


@pytest.mark.parametrize(
    ("phrases", "is_asked"),
    [(("can i",), False), (("in",), False), (("card", "the"), False), (("pin",), True), (("my card",), True)],
)
def test_no_question_is_spent_on_short_common_words(phrases, is_asked):
    assert has_content(Keyword("pin_linking", phrases)) == is_asked


@pytest.mark.slow
def test_a_loop_that_requires_proof_asks_for_enough_verdicts(make):
    items = tickets(900, {"refund": ("billing", 1)})
    person = Person(make, items, lambda *_: False, IGNORE + "    require: proven\n")
    assert person.until_proposed("pass", rounds=7)["grade"] == "proven"


def test_a_rejection_gives_the_samples_figure_and_not_that_of_chosen_verdicts(make):
    items = tickets(900, {"refund": ("billing", 0.15)})
    person = Person(make, items, lambda _, item: item["human"] == "billing")
    person.answer(person.project.one(*TRY)["questions"])
    moved = sum("refund" in item["text"] for item in items)
    assert re.search(rf"moves {moved} items. It is right on \d of a sample of", person.project.one(*TRY)["reason"])


def test_a_pass_says_when_the_moves_that_failed_its_test_only_lack_a_verdict(make):
    items = tickets(300, {"refund": ("billing", 1)})
    unjudged = sum(item["human"] == "billing" for item in items[200::2])
    reason = Person(make, items, lambda number, _: number < 200 or number % 2).project.one("pass")["reason"]
    assert f"no verdict counts as wrong, and the change moves {unjudged} of those" in reason
