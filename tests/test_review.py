"""`review`: what it asks first, and its keys on a real terminal."""

import json

from tests.support import ticket_files, tickets
from tests.terminal import Terminal

RULES = "rules:\n  - bucket: billing\n    any: [refund, invoice]\n"


def unjudged(words, count, start):
    items = tickets(count, {}, seed=start, start=start)
    return [item | {"text": f"{words} {item['text']}", "human": None} for item in items]


def loop(make, items):
    return make(ticket_files(items) | {"rules.yaml": RULES})


def verdicts(project):
    files = (json.loads(file.read_text()) for file in project.root.glob(".hillclimb/tickets/verdicts/*"))
    return {it["id"]: (it["human"], it["because"]) for it in files}


def test_leads_and_shared_wording_come_first_and_what_a_rule_closed_comes_last(make):
    moved = [item | {"human": "billing"} for item in unjudged("chargeback", 2, 0)]
    groups = [unjudged("chargeback", 1, 100), unjudged("login loop", 4, 200), unjudged("dark mode", 3, 300)]
    project = loop(
        make, [*moved, *groups[0], *groups[1], *groups[2], *unjudged("", 3, 400), *unjudged("refund", 1, 500)]
    )
    asked = project.lines("review", "--json")
    assert {it["text"].split()[0] for it in asked[1:3]} == {"login", "dark"}  # one of each, before a second of either
    assert asked[0]["why"] == '2 items with "chargeback" went to billing.'
    assert (len({it["id"] for it in asked}), len(asked), asked[-1]["id"]) == (12, 12, "T-500")


def test_without_dates_the_last_item_is_asked_about_first(make):
    items = [{"id": word, "text": word, "bucket": "open"} for word in ("old", "newer", "newest")]
    assert [it["id"] for it in loop(make, items).lines("review", "--json")] == ["newest", "newer", "old"]


def test_the_sample_is_the_one_that_an_audit_asks_for(make):
    project = loop(make, [*unjudged("refund", 30, 0), *unjudged("invoice", 2, 100), *unjudged("", 5, 200)])
    hint, _, named = project.run("audit").stdout.rpartition("`: ")
    assert hint.endswith("hillclimb review --loop tickets --sample 10")
    assert {it["id"] for it in project.lines("review", "--sample", 10, "--json")} == set(named.strip().split(", "))


def test_with_no_terminal_it_says_what_to_use(gaplog):
    assert "hillclimb override ID BUCKET" in gaplog.run("review", status=2).stderr


def test_with_no_items_it_says_where_to_get_some(make):
    with Terminal(loop(make, []), "review") as terminal:
        assert terminal.status() == 0
    assert "holds no item. Add some with `hillclimb import`" in terminal.text


def test_a_long_title_can_be_read_and_many_buckets_fit_the_width(make):
    judged = [item | {"human": f"a_rather_long_bucket_{n}"} for n, item in enumerate(tickets(9, {}))]
    project = loop(make, [*judged, {"id": "X", "title": "word " * 300 + "finally", "bucket": "open"}])
    with Terminal(project, "review", NO_COLOR="1") as terminal:
        terminal.expect("more lines; m shows all")
        terminal.press("m", "finally")
        terminal.press("x", "That key does nothing")
    assert "[9] a_rather_long_bucket_7" in terminal.text
    assert max(map(len, terminal.text.splitlines())) <= 80


def test_each_key_and_that_ctrl_c_loses_nothing(make):
    project = loop(make, unjudged("charged twice", 5, 0))
    first, second, third, fourth, _ = (it["id"] for it in project.lines("review", "--json"))
    with Terminal(project, "review") as terminal:
        terminal.press("u", "nothing to undo")
        terminal.press("2", "2 of 5")
        assert verdicts(project) == {first: ("billing", None)}
        terminal.press("u", "1 of 5")
        assert verdicts(project) == {}
        terminal.press("\x1b[1;2A", "quit")  # an arrow key, which has digits in it
        terminal.press("r", "Because")
        terminal.type("charged twice\n", "quit")
        terminal.press("b", "Bucket")
        terminal.type("Billing \n", "2 of 5")
        terminal.press("b", "Bucket")
        terminal.type("fraud\n", "is a new bucket")
        terminal.press("y", "3 of 5")
        terminal.press("s", "4 of 5")
        terminal.press("u", "3 of 5")
        terminal.press("3", "4 of 5")
        terminal.press("\r", "5 of 5")
        terminal.press("\x03", "Saved 4 verdicts")
        assert terminal.status() == 130
    assert verdicts(project) == {
        first: ("billing", "charged twice"),
        second: ("fraud", None),
        third: ("fraud", None),
        fourth: ("open", None),
    }
    assert len(project.lines("review", "--json")) == 1


def test_an_item_cannot_drive_the_terminal_and_the_last_verdict_can_be_undone(make):
    loud = "\x1b]0;title\x07\x1b[2J\x9b31m"
    item = {"id": f"X{loud}", "title": loud, "text": f"refund {loud}\n" + "line\n" * 20 + "the end", "bucket": "open"}
    project = loop(make, [item])
    with Terminal(project, "review", "--sample", "5", NO_COLOR="1") as terminal:
        terminal.expect("10 more lines")
        terminal.press("m", "the end")
        terminal.press("\r", "That was the last item")
        terminal.press("u", "1 of 1")
        terminal.press("q", "No verdict was saved")
        assert terminal.status() == 0
    assert not set(terminal.text) & set("\x1b\x07\x9b")
    assert verdicts(project) == {}
