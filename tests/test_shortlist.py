"""How the held-out side chooses among keywords, and what a refusal rules out. The items are made up."""

import json
from itertools import combinations

import pytest
import yaml

from hillclimb.proof.stats import ALPHA
from hillclimb.ranker.add_keywords.held_out import error_rate, objection, optimism
from hillclimb.ranker.add_keywords.results import Counts, ReplayCriteria, Row, Shortlist
from hillclimb.ranker.evidence import Tally
from hillclimb.ranker.mining.cases import Pick
from hillclimb.types import Keyword
from tests.support import ticket_files, tickets

GOOD = {"refund": ("billing", 1), "password": ("login", 1), "invoice": ("billing", 1), "crash": ("bug", 1)}


def keywords(project, proposal):
    receipt = json.loads(project.file_of(proposal, "receipt.json"))
    return [row["keyword"]["phrases"][0] for row in receipt["results"]["rows"]]


@pytest.mark.parametrize("precision", [0, 0.6])
def test_a_bad_keyword_costs_only_itself(make, precision):
    items = tickets(800, GOOD) + tickets(400, GOOD | {"refund": ("billing", precision)}, seed=1, start=800)
    project = make(ticket_files(items))
    proposal = project.propose()
    assert sorted(keywords(project, proposal)) == ["crash", "invoice", "password"]
    assert proposal["grade"] == "proven"
    assert "`refund` for `billing` was right on only" in project.file_of(proposal, "record.md")
    assert project.json("verify", proposal["id"], "--rerun")["ok"]
    project.merge(proposal)
    assert project.one("pass")["outcome"] == "nothing-found"


def test_keywords_share_a_rule_unless_that_would_change_what_moves(make):
    items = tickets(900, GOOD)
    project = make(ticket_files(items))
    project.merge(project.propose())
    assert sorted(rule["bucket"] for rule in yaml.safe_load(project.read("rules.yaml"))["rules"]) == [
        "billing",
        "bug",
        "login",
    ]


def test_a_keyword_stays_behind_the_one_that_takes_its_wrong_items(make):
    items = tickets(1500, {"invoice": ("billing", 1), "password": ("login", 1)})
    for item in items[::5]:
        if item["human"] == "open":
            item |= {"text": f"{item['text']} charge", "human": "billing"}
    for item in [item for item in items if item["human"] == "login"][::20]:
        item["text"] += " charge"
    project = make(ticket_files(items))
    project.merge(project.propose())
    ranked = project.lines("rank", "-", stdin='{"text": "charge password"}\n{"text": "charge"}\n{"text": "invoice"}')
    assert [it["bucket"] for it in ranked] == ["login", "billing", "billing"]


@pytest.mark.parametrize("reason", ["Crash is too vague.", "refund and invoice are fine, but not crash"])
def test_declining_for_a_named_keyword_frees_the_others(make, reason):
    project = make(ticket_files(tickets(900, GOOD)))
    project.run("decline", project.propose()["id"], "--reason", reason)
    assert sorted(keywords(project, project.propose())) == ["invoice", "password", "refund"]


@pytest.mark.slow
def test_after_a_decline_with_no_reason_each_keyword_gets_one_more_chance(make):
    project = make(ticket_files(tickets(900, GOOD), "pause_after: 0\n"))
    project.run("decline", project.propose()["id"])
    halves = []
    for _ in range(2):
        halves.append(keywords(project, proposal := project.propose()))
        project.run("decline", proposal["id"])
    assert list(map(len, halves)) == [2, 2]
    assert sorted(halves[0] + halves[1]) == sorted(GOOD)
    result = project.one("pass")
    assert (result["outcome"], "from a declined proposal" in result["reason"]) == ("nothing-found", True)


def test_sorted_items_are_the_contrast_for_a_last_bucket(make):
    items = tickets(600, {"crash": ("bug", 1)})
    for item in items:
        is_left = item["human"] == "open"
        item |= {"text": f"please, {item['text']}" + ", refund" * is_left, "human": "billing" if is_left else "bug"}
    project = make(ticket_files(items) | {"rules.yaml": "rules:\n  - {bucket: bug, any: [crash]}\n"})
    assert keywords(project, project.propose()) == ["refund"]


def test_what_began_to_recur_in_the_newest_third_is_learned(make):
    items = tickets(600, {})
    for day, item in enumerate(items):
        item["at"] = 1_700_000_000 + day * 86_400
        if day > 420 and day % 4:
            item |= {"text": f"STREAMBOX {4000 + day}", "human": "media"}
    project = make(ticket_files(items))
    proposal = project.propose()
    assert keywords(project, proposal) == ["streambox"]
    assert project.json("verify", proposal["id"], "--rerun")["ok"]


@pytest.mark.parametrize("new", [24, 150])
def test_a_new_kind_of_mistake_is_learned_before_it_leaves_the_newest_third(make, new):
    project = make(ticket_files(tickets(900, {}) + tickets(new, {"voucher": ("billing", 1)}, seed=1, start=900)))
    proposal = project.propose()
    assert (keywords(project, proposal), proposal["grade"]) == (["voucher"], "replayed")
    assert project.json("verify", proposal["id"], "--rerun")["ok"]


@pytest.mark.parametrize("seed", range(3))
def test_new_mistakes_that_no_word_explains_give_no_proposal(make, seed):
    new = [it | {"human": "billing"} for it in tickets(24, {}, seed=seed + 1, start=900)]
    assert make(ticket_files(tickets(900, {}) + new)).one("pass")["proposal"] is None


@pytest.mark.parametrize("length", [1, 2, 5, 9])
def test_all_the_changes_that_a_list_could_give_share_one_error_rate(length):
    total = 0
    for size in range(1, length + 1):
        for kept in combinations(range(length), size):
            shortlist = Shortlist(
                length=length, is_whole=size == length, moves=0, optimism=0, passed_over=kept[-1] + 1 - size
            )
            total += error_rate(Counts((), shortlist, None))
    assert ALPHA / 2 < total <= ALPHA


def test_a_keyword_whose_items_have_stopped_coming_is_left_out(make):
    project = make(ticket_files(tickets(800, GOOD) + tickets(400, {"crash": ("bug", 1)}, seed=1, start=800)))
    proposal = project.propose()
    assert keywords(project, proposal) == ["crash"]
    assert "`refund` for `billing` may not last" in project.file_of(proposal, "record.md")


def row(right, wrong, expected):
    tally, keyword = Tally(right, wrong), Keyword("a", (f"word {right} {wrong}",))
    return Row(
        bucket="a",
        keyword=keyword,
        vouched=False,
        items=tally,
        tested=tally,
        among=2000,
        wanted=400,
        right=(),
        wrong=(),
        expected=expected,
    )


@pytest.mark.parametrize(
    ("expected", "optimism", "earlier", "passes"),
    [
        (0.97, 0, Tally(), True),
        (0.97, 0.1, Tally(), False),
        (0.87, 0, Tally(), False),
        (0.87, 0, Tally(970, 30), True),
        (0.8, 0, Tally(970, 30), False),
    ],
)
def test_a_lucky_record_is_drawn_toward_what_was_expected(expected, optimism, earlier, passes):
    rows = (row(9, 1, expected), row(10, 0, expected), row(8, 1, expected))
    shortlist = Shortlist(length=3, is_whole=True, moves=29, optimism=optimism, passed_over=0)
    criteria = ReplayCriteria(0.9, "open", "stays", earlier, may_prove=True)
    assert (objection(Counts(rows, shortlist, None), criteria) is None) == passes


def test_a_very_bad_keyword_counts_against_its_list_no_more_than_a_doubtful_one():
    good, bad = (Pick(Keyword("a", (word,)), expected=0.95) for word in ("good", "bad"))
    found = [optimism([(good, Tally(38, 2)), (bad, Tally(right, 20 - right))], 0.9) for right in (0, 15, 19)]
    assert found == [0.05, 0.05, 0]


def test_a_word_with_a_leading_dot_is_found_and_a_mark_of_redaction_is_not(make):
    signals = {".NET": ("dotnet", 1), "net": ("open", 1), "C#": ("sharp", 1), "[redacted-email]": ("mail", 1)}
    project = make(ticket_files(tickets(900, signals)))
    assert sorted(keywords(project, project.propose())) == [".net", "c#"]
