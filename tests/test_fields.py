"""Passes, audits and warnings in loops that name `fields`. All the items are made up."""

import json
import random

import pytest
import yaml

from hillclimb.ranker import leaks
from hillclimb.types import Item
from tests.support import CONFIG, PYTHON_RANKER, ticket_files, tickets

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def items_of(count, describe, *, seed=0, start=0):
    """Items of random words, with whatever `describe` draws for each."""
    rng = random.Random(seed)
    return [item | describe(rng) for item in tickets(count, {}, seed=seed, start=start)]


def files(items, fields, rules="rules: []\n", settings=""):
    return ticket_files(items, f"    fields: [{fields}]\n{settings}") | {"rules.yaml": rules}


def rules_in(project, proposal):
    return yaml.safe_load(project.git("show", f"{proposal['branch']}:rules.yaml"))["rules"]


def job(rng):
    code = rng.choice([1, 1, 2, 137])
    return {"exit_code": code, "human": "infra" if code == 137 else "open"}


@pytest.mark.parametrize(("count", "grade"), [(40, "replayed"), (500, "proven")])
def test_a_value_is_learned_shown_verified_and_used(make, count, grade):
    project = make(files(items_of(count, job), "exit_code"))
    proposal = project.propose()
    assert proposal["grade"] == grade
    assert rules_in(project, proposal) == [{"bucket": "infra", "where": {"exit_code": 137}}]
    record = project.file_of(proposal, "record.md")
    assert "| `exit_code is 137` | `infra` |" in record
    assert "`exit_code: 137`" in record
    assert "Check before merging" not in record
    assert "the same counts" in project.run("verify", proposal["id"], "--rerun").output
    project.merge(proposal)
    (ranked,) = project.lines("rank", "-", stdin='{"text": "x", "exit_code": "137"}')
    assert (ranked["bucket"], ranked["rule"]) == ("infra", "exit_code is 137")


@pytest.mark.parametrize("count", [70, 400])
def test_a_range_has_a_round_end(make, count):
    def payment(rng):
        amount = round(rng.choice([rng.uniform(1, 480), rng.uniform(1, 480), rng.uniform(520, 900)]), 2)
        return {"amount": amount, "human": "large" if amount > 500 else "open"}

    project = make(files(items_of(count, payment), "amount"))
    assert rules_in(project, project.propose()) == [{"bucket": "large", "where": {"amount": {"min": 500}}}]


@pytest.mark.parametrize("count", [90, 600])
def test_the_same_payee_on_two_accounts(make, count):
    def payment(rng):
        payee, account = rng.choice(["acme", "acme", "zenith", "orbit"]), rng.choice(["card", "bank"])
        human = {"card": "travel", "bank": "rent"}[account] if payee == "acme" else "open"
        return {"title": payee, "account": account, "human": human}

    project = make(files(items_of(count, payment), "account"))
    learned = {rule["bucket"]: (rule["any"], rule["where"]) for rule in rules_in(project, project.propose())}
    assert learned == {"travel": (["acme"], {"account": "card"}), "rent": (["acme"], {"account": "bank"})}


def test_a_phrase_in_a_nested_field_of_items_with_hardly_any_text(make):
    def commit(rng):
        name = rng.choice([f"{first}{last}" for first in ("ash", "elm", "oak", "fir") for last in ("ley", "ton")])
        is_bot = rng.random() < 0.4
        return {"text": "", "user": {"login": name + "[bot]" * is_bot}, "human": "robots" if is_bot else "open"}

    items = items_of(400, commit)
    items[0]["text"] = "first"
    project = make(files(items, "user.login"))
    assert rules_in(project, project.propose()) == [{"bucket": "robots", "any": ["bot"], "in": "user.login"}]


def test_each_value_counts_against_the_budget(make):
    def ticket(rng):
        customer = rng.randrange(12)
        return {"customer": customer, "human": "priority" if customer in (1, 4, 7, 10) else "open"}

    project = make(files(items_of(600, ticket), "customer", settings="    max_keywords: 3\n"))
    (rule,) = rules_in(project, project.propose())
    assert len(rule["where"]["customer"]) == 3


@pytest.mark.parametrize("because", ["137", "exit code 137"])
def test_a_value_given_as_the_reason_needs_no_more_verdicts(make, because):
    items = items_of(12, lambda rng: {"exit_code": 1})
    items[0] |= {"exit_code": 137, "human": "infra", "because": because}
    project = make(files(items, "exit_code"))
    proposal = project.propose()
    assert "`exit_code is 137` (a person's reason)" in project.file_of(proposal, "record.md")
    assert "the same counts" in project.run("verify", proposal["id"], "--rerun").output


def test_secrets_and_markup_in_values_reach_no_rule_and_stay_text(make):
    def ticket(rng):
        sender, human = rng.choice([(SECRET, "a"), ("desk@acme.example", "b"), ("@all `x` <b>", "c"), ("", "open")])
        return {"sender": sender, "human": human}

    project = make(files(items_of(80, ticket), "sender"))
    proposal = project.propose()
    assert {"bucket": "c", "where": {"sender": "@all `x` <b>"}} in rules_in(project, proposal)
    written = project.git("show", proposal["branch"])
    assert SECRET[4:] not in written
    assert "desk@" not in written
    record = project.file_of(proposal, "record.md")
    assert "`sender: [redacted-email]`" in record
    assert "`` sender is @\u200ball `x` <b> ``" in record


@pytest.mark.parametrize("field", ["build", "runner"])
def test_a_burst_is_one_case_for_a_phrase_whatever_its_fields(make, field):
    items = items_of(60, lambda rng: {})
    items[:20] = [it | {"text": "disk quota exceeded", "human": "infra", "at": items[0]["at"]} for it in items[:20]]
    items = [it | {"build": f"b-{n}", "runner": f"r{n % 20}"} for n, it in enumerate(items)]
    assert make(files(items, field)).one("pass")["outcome"] == "nothing-found"


def test_a_counter_gives_no_range(make):
    items = [it | {"build": n, "human": "infra" if n >= 25 else "open"} for n, it in enumerate(tickets(50, {}))]
    assert make(files(items, "build")).one("pass")["outcome"] == "nothing-found"


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 10))])
@pytest.mark.parametrize("count", [60, 400])
def test_fields_that_say_nothing_give_no_proposal(make, count, seed):
    def noise(rng):
        fields = {"who": f"u{rng.randrange(60)}", "os": rng.choice("abc"), "cost": round(rng.uniform(0, 99), 2)}
        return fields | {"human": rng.choice(["open", "a", "b"])}

    assert make(files(items_of(count, noise, seed=seed), "who, os, cost")).one("pass")["proposal"] is None


def test_a_python_ranker_gets_no_rule_on_a_field(make):
    loop = files(items_of(40, lambda rng: job(rng) | {"raw": "x"}), "exit_code") | {"r.py": PYTHON_RANKER}
    loop[CONFIG] = loop[CONFIG].replace("rules.yaml", "r.py:verdict")
    assert make(loop).one("pass")["outcome"] == "nothing-found"


def test_questions_show_the_value_and_lead_to_its_rule(make):
    items = [it if n < 12 else it | {"human": None} for n, it in enumerate(items_of(300, job))]
    project = make(files(items, "exit_code", settings="    unreviewed: ignore\n"))
    assert "exit_code: 137" in project.run("pass").output
    truth = {it["id"]: "infra" if it["exit_code"] == 137 else "open" for it in items}
    for _ in range(4):
        if (result := project.one("pass"))["proposal"]:
            break
        items = [it | {"human": truth[it["id"]]} if it["id"] in result["questions"] else it for it in items]
        project.commit({f"traces/run-{n}.json": items[n::3] for n in range(3)})
    assert rules_in(project, result["proposal"]) == [{"bucket": "infra", "where": {"exit_code": 137}}]


def test_a_patch_is_tested_and_may_use_only_named_fields(make):
    project = make(files(items_of(40, job), "exit_code"))
    patch = project.patch({"rules.yaml": "rules:\n- bucket: infra\n  where: {exit_code: {min: 128}}\n"})
    proposal = project.propose("try", "--patch", patch, "--propose")
    assert "`exit_code: 137`" in project.file_of(proposal, "record.md")
    patch = project.patch({"rules.yaml": "rules:\n- bucket: infra\n  where: {os: linux}\n"})
    assert "rules.yaml:3: this rule tests `os`" in project.run("try", "--patch", patch, status=2).output


@pytest.mark.parametrize("name", ["human", "bucket", "id"])
def test_the_verdict_cannot_be_named_as_a_field(make, name):
    output = make(files(items_of(9, job), f"exit_code, {name}")).run("pass", status=2).output
    assert f"{CONFIG}:5: `{name}` " in output
    assert "Remove it" in output


@pytest.mark.parametrize(
    ("reason", "left"), [("exit_code 137 is often the test's fault", [143]), ("do not use the exit code", None)]
)
def test_a_decline_bars_the_value_or_the_field_that_it_names(make, reason, left):
    def killed(rng):
        code = rng.choice([1, 1, 137, 143])
        return {"exit_code": code, "human": "infra" if code > 1 else "open"}

    project = make(files(items_of(300, killed), "exit_code"))
    project.run("decline", project.propose()["id"], "--reason", reason)
    again = project.one("pass")["proposal"]
    assert (again and [rule["where"]["exit_code"] for rule in rules_in(project, again)]) == left


def test_an_audit_retires_one_value_of_a_list(make):
    items = items_of(60, job)
    project = make(files(items, "exit_code", "rules:\n- bucket: infra\n  where: {exit_code: [2, 137]}  # killed\n"))
    proposal = project.propose("audit")
    assert "`exit_code: 2` (a person chose `open`)" in project.file_of(proposal, "record.md")
    assert "the same results" in project.run("verify", proposal["id"], "--rerun").output
    project.merge(proposal)
    assert project.read("rules.yaml") == "rules:\n- bucket: infra\n  where: {exit_code: [137]}  # killed\n"


def test_an_audit_narrows_a_rule_on_a_field(make):
    items = items_of(40, lambda rng: {"exit_code": 137, "human": "infra"})
    items[1::2] = [it | {"text": f"{it['text']} leak", "human": "open"} for it in items[1::2]]
    project = make(files(items, "exit_code", "rules:\n- bucket: infra\n  where: {exit_code: 137}\n"))
    assert rules_in(project, project.propose("audit")) == [
        {"bucket": "infra", "where": {"exit_code": 137}, "unless": ["leak"]}
    ]


def test_an_audit_knows_where_a_rule_came_from(make):
    project = make(files(items_of(40, job), "exit_code"))
    project.merge(first := project.propose())
    later = items_of(8, lambda rng: {"exit_code": 137}, seed=1, start=100)
    project.commit({"traces/later.json": later})
    assert f"Proposal `{first['id']}` added it" in project.file_of(project.propose("audit"), "record.md")


def test_consolidation_removes_only_what_another_condition_covers(make):
    kept = [
        {"bucket": "a", "any": ["bot"]},
        {"bucket": "a", "any": ["bot"], "in": "user"},
        {"bucket": "a", "where": {"n": {"min": 5, "max": 9}}},
        {"bucket": "a", "where": {"n": {"min": 6}}},
        {"bucket": "a", "any": ["x"], "where": {"user": "u"}},
        {"bucket": "a", "any": ["x"]},
    ]
    covered = [
        {"bucket": "a", "where": {"n": ["5.0", 70]}},
        {"bucket": "b", "any": ["y"], "where": {"n": {"min": 7, "max": 8}}},
    ]
    project = make(files(items_of(12, job), "n, user", yaml.safe_dump({"rules": kept + covered})))
    assert rules_in(project, project.propose("consolidate")) == kept


def test_a_copy_of_the_verdict_is_named_and_proves_nothing(make):
    items = [it | {"team": it["human"].upper()} for it in items_of(400, job)]
    project = make(files(items, "team"))
    done = project.run("pass", "--json")
    assert json.loads(done.stdout)["loops"][0]["proposal"] is None
    assert "The field `team` gives the verdict away" in done.stderr
    assert "The field `team` gives the verdict away" in " ".join(project.run("doctor").output.split())
    patch = project.patch({"rules.yaml": "rules:\n- bucket: infra\n  where: {team: infra}\n"})
    assert "a copy of the verdict" in project.one("try", "--patch", patch)["reason"]


def test_a_field_that_only_looks_like_a_copy_is_used_with_a_caution(make):
    items = [it | {"killed": it["human"] == "infra"} for it in items_of(60, job)]
    project = make(files(items, "killed"))
    proposal = project.propose()
    assert rules_in(project, proposal) == [{"bucket": "infra", "where": {"killed": True}}]
    assert "Do new items have killed before anyone judges them?" in project.file_of(proposal, "record.md")


@pytest.mark.parametrize(
    ("judged", "unjudged", "words"),
    [
        ({"a": "a", "b": "b", "open": "none"}, [], "gives the verdict away"),
        ({"a": ["p1", "a"], "b": ["b"], "open": []}, [[]], "gives the verdict away"),
        ({"a": "a", "b": "b", "open": "open"}, ["open"], "gives the verdict away"),
        ({"a": "a", "b": "b", "open": "open"}, ["a", "b"], None),
        ({"a": 1, "b": 2, "open": 3}, [], "may be a copy"),
        ({"a": 1, "b": 2, "open": 3}, [1, 2, 3], None),
        ({"a": 1, "b": 1, "open": 3}, [], None),
        ({"a": "sam", "b": "sam", "open": "sam"}, [None], "gives the verdict away"),
        ({"a": "sam", "b": "sam", "open": None}, [None], "may be a copy"),
        ({"a": "a", "b": "x", "c": "x", "open": "x"}, [], None),
        ({"a": "a", "b": "a", "open": "a"}, ["a"], None),
        ({"a": None, "b": None, "open": None}, [], "No item has a value for `x`"),
    ],
)
def test_which_fields_get_a_warning(judged, unjudged, words):
    rows = [*judged.items(), *((None, value) for value in unjudged)] * 12
    items = [Item(str(n), "", "", {"x": value}, bucket="open", human=human) for n, (human, value) in enumerate(rows)]
    assert [words in warning for warning in leaks.warnings(items, ["x"], "open")] == [True] * bool(words)
