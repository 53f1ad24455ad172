"""A reviewer answers a proposal on its pull request."""

import re

import pytest
import yaml

from tests.support import CONFIG, RANKER, sample_files


def keywords(hub, branch):
    return [word for rule in yaml.safe_load(hub.read(RANKER, branch))["rules"] for word in rule["any"]]


def replies(pull):
    return [it.body.partition("\n\n<!--")[0] for it in pull.comments if it.author.endswith("[bot]")]


@pytest.fixture
def proposal(hub):
    found = hub.start(sample_files()).beat()["proposal"]
    assert keywords(hub, found["branch"])[-2:] == ["fixed in", "intentional"]
    assert "`/hillclimb drop WORDS`" in hub.pull.body
    hub.requests.clear()
    return found


def test_a_dropped_keyword_gives_one_refreshed_pull_request_that_verifies_and_stays_barred(hub, proposal):
    # To GitHub, an organisation's member whose membership is private is nobody.
    hub.comment(hub.pull, "Nearly.\r\n/hillclimb drop intentional, it is too vague", association="NONE")
    hub.settings.check_runs.append({"name": "tests", "status": "completed", "conclusion": "failure"})
    result = hub.beat("--answer")
    assert (result["outcome"], result["proposal"]["id"]) == ("proposed", proposal["id"])
    pull = hub.pull
    assert (pull.state, keywords(hub, pull.branch)[-1]) == ("open", "fixed in")
    assert pull.body == hub.read(f"proposals/{proposal['id']}/record.md", pull.branch)
    assert "A reviewer dropped `intentional`." in pull.body
    assert hub.bare.git("rev-parse", f"{pull.sha}^") == hub.tip()
    assert hub.clone().json("verify", proposal["id"], "--rerun")["ok"]

    hub.settings.check_runs.clear()
    hub.commit({RANKER: "# Ours\n" + hub.read(RANKER)})
    assert hub.beat()["proposal"]["id"] == proposal["id"]  # proved again on the changed ranker
    (reply,) = replies(hub.pull)
    assert reply.startswith("Left out `intentional` for good")
    hub.merge(pull)
    assert hub.beat()["outcome"] == "nothing-found"
    assert [it["subject"] for it in hub.clone().one("status")["standings"] if it["proposal"]] == [
        "fixed in -> no-action"
    ]


@pytest.mark.slow
def test_only_what_was_dropped_is_barred(hub, proposal):
    hub.comment(hub.pull, "/hillclimb drop `fixed in`")
    clone = hub.clone()
    clone.run("pass", "--pr", "--answer", "--step", "claim")
    clone.run("pass", "--pr", "--step", "work")
    assert clone.one("pass", "--pr", "--step", "publish")["outcome"] == "proposed"
    barred = [it["keywords"] for event in hub.events("answer") for it in event["barred"]]
    assert barred == [[{"bucket": "no-action", "phrases": ["fixed in"]}]]
    assert keywords(hub, hub.pull.branch)[-1] == "intentional"


def test_an_outsiders_command_does_nothing(hub, proposal):
    hub.settings.permissions["ghost"] = None
    for author in ("stranger", "ghost", "helper[bot]"):
        hub.comment(hub.pull, "/hillclimb drop intentional", association="MEMBER", author=author)
    hub.comment(hub.pull, "> /hillclimb drop intentional\n```\n/hillclimb drop fixed in\n```\nNo, keep both.")
    assert hub.beat("--answer")["gate"] == "no-command"
    assert hub.writes() == []
    assert hub.beat()["gate"] == "review"
    assert set(hub.writes()) == {"PUSH hillclimb-ledger"}


@pytest.mark.slow
def test_each_command_gets_one_reply_also_when_it_cannot_be_done(hub, proposal):
    tip = hub.pull.sha
    for words in ("drop @everyone <img src=x> $(reboot)", "redo be brave", "merge"):
        hub.comment(hub.pull, f"/hillclimb {words}")
    hub.fail(r"POST issues/\d+/comments", skip=1, after=True)
    assert [hub.beat()["gate"] for _ in range(2)] == ["review", "review"]
    unknown, redo, other = replies(hub.pull)
    assert re.search(
        r"`[^`]*everyone[^`]*` is no part of this proposal. Choose from: `fixed in`, `intentional`", unknown
    )
    assert redo.startswith("No model wrote this change")
    assert other.startswith("That is not a command")
    assert hub.pull.sha == tip


@pytest.mark.slow
def test_dropping_all_of_it_withdraws_it(hub, proposal):
    hub.review(hub.pull, "", on_lines=["/hillclimb drop intentional\n/hillclimb drop fixed in"])
    assert hub.beat()["outcome"] == "nothing-found"
    (reply,) = replies(hub.pull)
    assert (hub.pull.state, "nothing is left" in reply) == ("closed", True)
    assert hub.beat()["outcome"] == "nothing-found"


@pytest.mark.slow
def test_reviews_and_comments_on_lines_are_reasons(hub, proposal):
    hub.comment(hub.pull, "fixed in is terrible", association="MEMBER", author="stranger")
    hub.review(hub.pull, "Not like this.", on_lines=["intentional is too vague"], association="NONE")
    hub.close(hub.pull)
    hub.beat()
    assert [it["reason"] for it in hub.events("decline")] == ["Not like this.\nintentional is too vague"]


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        ("[fixed in]", "passes, with the grade `replayed`"),
        ("[fixed in, correct]", "does not pass"),
        ("[", "does not pass"),
    ],
)
@pytest.mark.slow
def test_a_persons_commit_is_proved_in_a_comment_and_nothing_is_pushed(hub, proposal, words, verdict):
    branch, body = proposal["branch"], hub.pull.body
    hub.commit({"notes.txt": "later"})
    tip = hub.commit({RANKER: hub.read(RANKER, branch).replace("[fixed in, intentional]", words)}, branch)
    hub.comment(hub.pull, "/hillclimb drop fixed in")
    hub.beat("--answer")
    assert hub.events("look")[1:] == []  # the branch's own code did not run for a comment
    assert [hub.beat()["gate"] for _ in range(2)] == ["review", "review"]
    refusal, proof = replies(hub.pull)
    assert "a person has pushed to this branch" in refusal
    assert proof.startswith(f"As of `{tip[:12]}`, the change {verdict}")
    assert (hub.tip(branch), hub.pull.body) == (tip, body)


@pytest.mark.slow
def test_revise_does_the_same_from_a_terminal(hub, proposal):
    clone = hub.clone()
    assert "Add --pr" in clone.run("revise", proposal["id"], "--drop", "intentional", status=2).stderr
    assert clone.one("revise", proposal["id"], "--drop", "intentional", "--pr")["outcome"] == "proposed"
    assert (keywords(hub, hub.pull.branch)[-1], replies(hub.pull)) == ("fixed in", [])
    assert CONFIG not in hub.bare.git("diff", "--name-only", "main", hub.pull.branch)
