"""The split, the grades and the budget of looks."""

import json
import random

import pytest
from scipy import stats as reference

from hillclimb.base import Base
from hillclimb.ledger.events import Explored
from hillclimb.proof import duplicates, split, stats
from hillclimb.ranker.add_keywords.split import SplitItems
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.services.git.repo import Repo
from tests.support import ticket_files, tickets

REFUND = {"refund": ("billing", 1)}


def receipt_of(project, proposal):
    return json.loads(project.file_of(proposal, "receipt.json"))


def best_split(*args):
    return next(split.splits(*args))


def exploring_ids(project):
    base = Base(Repo.discover(project.root), project.git("rev-parse", "HEAD"))
    split = SplitItems(RankerWorkspace(base.config.loop(None), base.tree), Explored())
    return {case.id for case in split.exploring().cases}


@pytest.mark.parametrize(("k", "n"), [(0, 5), (5, 5), (29, 29), (45, 50), (930, 1000)])
def test_the_statistics_agree_with_scipy(k, n):
    assert stats.at_least(k, n, 0.9) == pytest.approx(reference.binom.sf(k - 1, n, 0.9))
    assert stats.at_most(k, n, 0.9) == pytest.approx(reference.binom.cdf(k, n, 0.9))
    assert stats.lower_bound(k, n) == pytest.approx(reference.beta.ppf(0.05, k, n - k + 1) if k else 0, abs=1e-5)
    assert stats.by_luck(k, n, 2 * n, 3 * n) == pytest.approx(reference.hypergeom.sf(k - 1, 3 * n, 2 * n, n))


def test_a_floor_of_nine_in_ten_takes_29_right_moves():
    assert stats.moves_to_prove(0.9) == 29
    assert stats.lower_bound(28, 28) < 0.9 < stats.lower_bound(29, 29)


def test_the_newest_third_is_held_out_and_what_was_explored_stays_so():
    ids, dates = [f"i{n}" for n in range(90)], [f"2026-01-01T00:{n:04}" for n in range(90)]
    first = best_split(ids, dates, Explored())
    assert first.held_out == set(range(60, 90))
    backfilled = best_split(ids + [f"old{n}" for n in range(90)], dates + ["2020"] * 90, first.explored)
    assert backfilled.held_out == first.held_out


def test_without_dates_a_stable_third_is_held_out():
    ids = [f"i{n}" for n in range(3000)]
    few, all_of_them = (best_split(ids[:size], [None] * size, Explored()).held_out for size in (300, 3000))
    assert few == {n for n in all_of_them if n < 300}
    assert 900 < len(all_of_them) < 1100


def test_near_duplicates_share_a_group():
    texts = [item["text"] + " " + item["text"][::-1] for item in tickets(300, {})]
    groups = duplicates.group([*texts, *(f"{text} thanks" for text in texts), "order 17 is late", "order 99 is late"])
    assert groups[:300] == list(range(300))
    assert sum(groups[300 + n] == n for n in range(300)) >= 294
    assert groups[-1] == groups[-2]


def test_reasons_and_copies_of_exploring_items_are_not_held_out(make):
    items = tickets(300, REFUND)
    items[-1]["because"] = "my reason"
    items[-2] |= {"text": items[0]["text"] + " again", "human": "other", "at": items[0]["at"]}
    items[-3] |= {"text": items[1]["text"] + " again", "human": "other"}  # on another day, so a new case
    assert exploring_ids(make(ticket_files(items))) == {f"T-{n}" for n in (*range(199), 298, 299)}


@pytest.mark.parametrize("dated", [True, False])
def test_a_clean_signal_is_proven(make, dated):
    project = make(ticket_files(tickets(300, REFUND, dated=dated)))
    proposal = project.propose()
    assert proposal["grade"] == "proven"
    assert project.json("verify", proposal["id"], "--rerun")["ok"]
    project.merge(proposal)
    assert project.lines("rank", "-", stdin='{"id": 1, "text": "A refund, please"}')[0]["bucket"] == "billing"


def test_like_items_judged_on_different_days_are_evidence(make):
    items = tickets(300, {})
    for day, item in enumerate(items):
        item["at"] = 1_700_000_000 + day * 86_400
        if day % 2:
            item |= {"text": f"STREAMBOX {4000 + day}", "human": "media"}
    project = make(ticket_files(items))
    proposal = project.propose()
    assert proposal["grade"] == "proven"
    assert receipt_of(project, proposal)["results"]["rows"][0]["tested"] == {"right": 50, "wrong": 0}


@pytest.mark.parametrize("at", [{}, {"at": 1_700_000_000}])
def test_copies_of_one_case_prove_nothing(make, at):
    items = tickets(300, {}, dated=bool(at))
    for item in items[::2]:
        item |= {"text": f"please refund my order {item['id']} today", "human": "billing", **at}
    project = make(ticket_files(items))
    assert project.one("pass")["outcome"] == "nothing-found"
    idea = project.propose("try", "--bucket", "billing", "--keyword", "refund", "--propose")
    assert receipt_of(project, idea)["results"]["rows"][0]["tested"] == {"right": 1, "wrong": 0}


def test_verdicts_that_are_all_old_are_split_by_hash(make):
    quiet = tickets(260, {}, seed=1, start=400) + tickets(30, REFUND, seed=2, start=660)
    project = make(ticket_files(tickets(400, REFUND) + quiet))
    proposal = project.propose()
    assert proposal["grade"] == "proven"
    assert "picked by a hash of their id" in project.file_of(proposal, "record.md")


def test_a_keyword_that_went_stale_is_rejected(make):
    items = tickets(400, REFUND) + tickets(200, {"refund": ("billing", 0.55)}, seed=1, start=400)
    project = make(ticket_files(items))
    result = project.one("pass")
    assert (result["outcome"], project.branches()) == ("rejected", [])
    assert project.one("pass")["outcome"] == "held"
    assert len(project.events("look")) == 1


def test_a_failed_look_uses_up_proven_until_fresh_cases_arrive(make):
    good = {"invoice": ("billing", 1), "crash": ("bug", 1)}
    refunds = tickets(800, good | {"refund": ("billing", 1)}) + tickets(400, good, seed=1, start=800)
    for item in refunds[800::3]:
        item |= {"text": f"refund {item['text'].replace('invoice', '').replace('crash', '')}", "human": "billing"}
    for item in refunds[800::45]:
        item["human"] = "open"  # enough to meet the floor, and too many to prove it
    for item in refunds[:800:4]:
        item |= {"text": f"refund {item['text'].replace('invoice', '').replace('crash', '')}", "human": "billing"}
    project = make(ticket_files(refunds, "    max_keywords: 1\n"))
    grades = []
    for _ in range(2):
        project.merge(proposal := project.propose())
        grades.append(proposal["grade"])
    assert grades == ["replayed", "replayed"]
    results = receipt_of(project, proposal)["results"]["rows"][0]["tested"]
    assert results["right"] >= 29
    assert results["wrong"] == 0
    assert "an earlier one was tested on these held-out items and fell short" in project.file_of(proposal, "record.md")
    project.commit({"traces/later.json": tickets(600, good, seed=2, start=1200)})
    assert project.propose()["grade"] == "proven"


@pytest.mark.parametrize(("size", "share"), [(40, 0.6), (600, 0.6), (200, 0.8), (600, 0.8), (600, 0.95)])
def test_random_labels_give_no_proposal(make, size, share):
    items, rng = tickets(size, REFUND), random.Random(size)
    for number, item in enumerate(items):
        item["human"] = "billing" if number < share * size else "open"
    for item, human in zip(items, rng.sample([item["human"] for item in items], size), strict=True):
        item["human"] = human
    assert make(ticket_files(items)).one("pass")["outcome"] in ("nothing-found", "inconclusive", "rejected")
