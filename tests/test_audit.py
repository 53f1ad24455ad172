"""Keywords after the merge: their standings, their retirement, and tidying."""

import json

import pytest

from hillclimb.ranker.audit import cusum
from tests.support import CONFIG, ticket_files, tickets

RULES = "rules:\n  - bucket: billing\n    any: [refund, invoice]  # ours\n"
FUNCTION = """\
def verdict(item):
    text = item["text"].lower()
    if any(k in text for k in ("refund", "invoice")):
        return "billing"
    return "open"
"""


def matches(words, verdicts, start=0):
    """Items with these words, which a person found to be billing (+), or not (-), or did not judge (?)."""
    judged = {"+": {"human": "billing"}, "-": {"bucket": "billing", "human": "open"}, "?": {"human": None}}
    return [
        item | {"text": f"{words} {item['text']}"} | judged[verdict]
        for item, verdict in zip(tickets(len(verdicts), {}, seed=start, start=start), verdicts, strict=True)
    ]


def files(items, rules=RULES, settings=""):
    return ticket_files(items, settings) | {"rules.yaml": rules}


def standings(project):
    return {entry["subject"].split(" -> ")[0]: entry for entry in project.one("status")["standings"]}


def merged_refund(make):
    project = make(files(matches("refund", "+" * 12) + tickets(30, {}, seed=99, start=20), "rules: []\n"))
    project.merge(gain := project.propose())
    return project, gain


def test_a_good_past_hides_no_decline_and_a_keyword_can_recover():
    assert cusum.alarm("----", 0.9) is None
    assert cusum.alarm("-----", 0.9) == (0, True)
    assert cusum.alarm("+" * 1000 + "-----+", 0.9) == (1000, False)
    assert cusum.alarm("-" * 100 + "+" * 30, 0.9) is None
    assert cusum.alarm(("+" * 9 + "-") * 100, 0.9) is None


def test_a_merged_keyword_is_traced_refuted_retired_and_not_mined_again(make):
    project, gain = merged_refund(make)
    assert standings(project)["refund"]["detail"] == "None of its matches since its merge has a verdict yet."
    reworded = "rules:\n  - bucket: billing\n    any: [invoice, refund*]\n"
    project.commit({"rules.yaml": reworded, "traces/later.json": matches("refund", "+--+----", 100)})
    found = standings(project)
    assert [found["refund*"][key] for key in ("state", "proposal", "claim")] == ["refuted", gain["id"], "gain"]
    assert (found["invoice"]["state"], found["invoice"]["proposal"]) == ("probation", None)

    result = project.one("pass")
    assert "right on only 1 of its last 7" in result["findings"][0]["summary"]
    retirement = result["proposal"]
    assert retirement["claim"] == "harm"
    assert json.loads(project.file_of(retirement, "receipt.json"))["results"]["verdicts"] == "+--+----"
    record = project.file_of(retirement, "record.md")
    for fact in (
        gain["id"],
        "in that test it was right on 12 of 12 items",
        "T-107",
        "6 that did not belong there, 14 that did",
        "14 to `open`",
    ):
        assert fact in record
    project.run("verify", retirement["id"], "--rerun")
    project.merge(retirement)
    assert project.read("rules.yaml") == reworded.replace(", refund*", "")


def test_only_what_arrived_after_the_merge_counts(make, tmp_path):
    project = make(files(matches("refund", "+" * 12) + tickets(30, {}, seed=99, start=20), "rules: []\n"))
    gain = project.propose()
    project.commit({"traces/meanwhile.json": matches("refund", "+++", 100)})
    project.merge(gain)
    undated = [item | {"at": None} for item in matches("refund", "+-", 200)]
    project.commit({"traces/later.json": undated})
    assert standings(project)["refund"]["detail"].startswith("Right on 1 of 2 judged matches since its merge")
    # A shallow clone has only the dates to go by.
    shallow = project.clone(tmp_path / "shallow", "--depth=1")
    assert standings(shallow)["refund"]["detail"].startswith("Right on 3 of 3 ")


def test_silence_and_repeats_are_no_evidence(make):
    mistake = matches("refund", "-", 400)[0]
    repeats = [mistake | {"id": f"R-{n}"} for n in range(9)]
    items = matches("legacy", "+") + matches("refund", "?" * 300, 1) + repeats + matches("invoice", "+" * 29, 500)
    project = make(files(items, RULES.replace("invoice", "invoice, legacy")))
    result = project.one("audit")
    refund, invoice, legacy = result["standings"]
    assert result["outcome"] == "nothing-found"
    assert [it["state"] for it in (refund, invoice, legacy)] == ["probation", "confirmed", "dormant"]
    assert refund["detail"].startswith("Right on 0 of 1 judged match,")
    assert len(set(refund["review"]) & {f"T-{n}" for n in range(1, 301)}) == 10
    assert standings(project)["refund"]["review"] == refund["review"]


def mistakes_about(phrase, later_phrase):
    parts = [("refund", "+"), (f"refund {phrase}", "-")] * 6 + [("refund", "+"), (f"refund {later_phrase}", "-")] * 6
    return [item for n, (words, verdict) in enumerate(parts) for item in matches(words, verdict, n)]


def test_a_phrase_that_holds_on_later_cases_narrows_only_its_keyword(make):
    project = make(files(mistakes_about("policy", "policy") + matches("invoice policy", "+", 50)))
    narrowing = project.propose("audit")
    project.run("verify", narrowing["id"], "--rerun")
    project.merge(narrowing)
    assert project.read("rules.yaml") == RULES + "    unless: [[refund, policy]]\n"
    assert (
        standings(project)["refund"]["detail"] == "None of its matches since its exception was added has a verdict yet."
    )
    project.commit({"traces/later.json": matches("refund", "-----", 100)})
    project.merge(project.propose("audit"))
    assert list(standings(project)) == ["invoice"]


@pytest.mark.parametrize(
    "items",
    [mistakes_about("policy", "terms"), mistakes_about("policy", "policy") + matches("invoice refund policy", "?", 50)],
    ids=["fails later", "weakens another"],
)
def test_any_other_phrase_leaves_removal(make, items):
    project = make(files(items))
    project.merge(project.propose("audit"))
    assert project.read("rules.yaml") == RULES.replace("refund, ", "")


def test_a_declined_retirement_blocks_nothing_and_a_retired_keyword_stays_out(make):
    bad = matches("refund", "-" * 7) + matches("invoice", "-" * 6, 10)
    project = make(files(bad + tickets(60, {}, seed=99, start=20)))
    project.run("decline", project.propose()["id"])
    project.merge(project.propose())
    assert list(standings(project)) == ["refund"]
    assert "a person chose to keep it" in project.one("audit")["reason"]
    # With the mistakes gone from the traces, only the retirement speaks against `invoice`.
    fresh = matches("invoice", "+" * 12, 100) + matches("chargeback", "+" * 12, 200)
    project.commit(files(fresh + bad[:7] + tickets(60, {}, seed=99, start=20), project.read("rules.yaml")))
    project.merge(project.propose())
    assert list(standings(project)) == ["refund", "chargeback"]


def test_a_removal_takes_the_copies_and_the_same_word_in_another_field_is_audited_next(make):
    in_text = "  - {bucket: billing, any: [refund, Refund], in: text}\n"
    project = make(files(matches("refund", "-" * 5), RULES.replace("rules:\n", f"rules:\n{in_text}")))
    project.merge(project.propose())
    assert project.read("rules.yaml") == RULES
    project.merge(project.propose())
    assert list(standings(project)) == ["invoice"]


def test_a_keyword_from_a_patch_is_traced(make):
    project = make(files(matches("chargeback", "+" * 12) + tickets(30, {}, seed=99, start=20)))
    patch = project.patch({"rules.yaml": RULES.replace("invoice", "invoice, chargeback")})
    project.merge(gain := project.propose("try", "--patch", patch, "--propose"))
    assert [entry["proposal"] for entry in standings(project).values()] == [None, None, gain["id"]]


@pytest.mark.slow
def test_a_waiting_retirement_follows_the_harness_and_the_verdicts(make):
    project = make(files(matches("refund", "-" * 5)))
    project.propose()
    project.commit({"rules.yaml": RULES.replace("invoice", "invoice, receipt")})
    again = project.propose()
    assert project.branches() == [again["branch"]]
    project.commit({"traces/later.json": matches("refund", "+++", 100)})
    assert project.one("pass")["outcome"] == "held"
    project.commit({"traces/later.json": matches("refund", "+" * 20, 100)})
    assert "no longer show that the keyword is under the required precision" in project.one("pass")["reason"]
    assert project.branches() == []


@pytest.mark.slow
def test_a_python_keyword_is_retired(make):
    project_files = files(mistakes_about("policy", "policy"))
    config = project_files[CONFIG].replace("rules.yaml", "triage.py:verdict")
    project = make(project_files | {CONFIG: config, "triage.py": FUNCTION})
    retirement = project.propose()
    project.run("verify", retirement["id"], "--rerun")
    project.merge(retirement)
    assert project.read("triage.py") == FUNCTION.replace('"refund", "invoice"', '"invoice",')


def test_audits_can_be_left_out_of_a_pass_and_nothing_is_ablated(make):
    project = make(files(matches("refund", "-" * 5), settings="    audit: false\n"))
    assert project.one("pass")["outcome"] == "nothing-found"
    ablated = project.one("ablate")
    assert (ablated["outcome"], "hillclimb audit" in ablated["reason"]) == ("nothing-found", True)
    assert project.propose("audit")["claim"] == "harm"


@pytest.mark.parametrize(("others", "kept", "gone"), [(20, "refund, unicorn", 3), (300, "refund", 4)])
def test_consolidation_moves_nothing_and_calls_a_keyword_idle_only_on_enough_items(make, others, kept, gone):
    first = "rules:\n  - bucket: billing\n    any: [{}]\n"
    rules = first.format("refund policy, refund, Refund, unicorn") + "  - bucket: legal\n    any: [[refund, court]]\n"
    project = make(files(matches("refund policy", "++-") + tickets(others, {}, seed=99, start=20), rules))
    proposal = project.propose("consolidate")
    assert (proposal["claim"], proposal["grade"]) == ("no-loss", "replayed")
    record = project.file_of(proposal, "record.md")
    assert record.count("redundant:") + record.count("a duplicate of") + record.count("unused:") == gone
    project.run("verify", proposal["id"], "--rerun")
    project.merge(proposal)
    assert project.read("rules.yaml") == first.format(kept)
    assert project.one("consolidate")["outcome"] == "nothing-found"
