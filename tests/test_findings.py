"""`find`, on made-up runs."""

import random

import msgspec
import pytest

from hillclimb.agent.findings import find
from hillclimb.agent.findings.checks import check_results
from hillclimb.agent.findings.finding import Citation, HarnessLine
from hillclimb.agent.findings.rules import Rulebook
from hillclimb.agent.findings.shapes import shape, telling_line
from hillclimb.agent.runs.run import Call, Run, Step
from hillclimb.errors import InputError


def call(tool, text="ok", *, error=False, block=None, **arguments):
    return Step("tool", text, tool, arguments, error, block)


def bash(command, text="ok", **how):
    return call("Bash", text, command=command, **how)


def edit(old, new, **how):
    return call("Edit", file_path="/src/a.py", old_string=old, new_string=new, **how)


def user(text, **how):
    return Step("user", text, **how)


def agent(text="Here you are."):
    return Step("assistant", text)


def run(name, *steps, **fields):
    return Run(id=str(name), steps=steps, **{"tool_errors": sum(step.error for step in steps)} | fields)


def found(*runs, kind=None, **given):
    findings = find(runs, **{"harness": {}, "harness_hash": None, "checks": {}, "checks_place": "here"} | given)
    return [finding for finding in findings if kind in (None, finding.kind)]


def summaries(*runs, **given):
    return [finding.summary for finding in found(*runs, **given)]


def test_healthy_runs_give_nothing():
    assert found() == []
    assert found(run("a"), run("b", user("Hello"), bash("ls"), agent(), outcome="pass")) == []


@pytest.mark.parametrize("steps", [(), (user("Go"),), (bash("ls"), agent())])
def test_one_failed_run_is_a_finding(steps):
    (finding,) = found(run("a", *steps, outcome="fail"))
    assert (finding.kind, finding.runs, finding.tasks) == ("failed", ("a",), 1)


def test_a_lone_pair_is_offered_for_comparison_and_not_as_a_cause():
    bad = run("bad", bash("ls"), bash("rm x"), task="t", outcome="fail")
    (finding,) = found(bad, run("good", bash("ls"), bash("pytest"), task="t", outcome="pass"))
    assert (finding.kind, finding.passing, finding.citations) == ("failed", ("good",), (Citation("bad", 2, "rm x"),))


def test_contrast_finds_what_failed_runs_leave_out():
    runs = [run(f"good{n}", bash("cd x && python -m pytest -q"), task=str(n), outcome="pass") for n in range(8)]
    runs += [run(f"bad{n}", agent(), task=str(n), outcome="fail") for n in range(8)]
    (finding,) = found(*runs, harness={"A.md": "Be brief.\nAlways run `pytest` first."})
    assert finding.summary.startswith("In 8 failed runs of 8 tasks, the agent never called `pytest`")
    assert finding.rule == HarnessLine("A.md", 2, "Always run `pytest` first.")


def test_contrast_does_not_blame_the_tools_of_hard_tasks():
    hard = [run(f"h{n}", call("prove"), task="hard", outcome="fail" if n else "pass") for n in range(20)]
    easy = [run(f"e{n}", call("add"), task="easy", outcome="pass" if n else "fail") for n in range(20)]
    assert found(*hard, *easy, kind="contrast") == []


def test_contrast_rarely_reports_chance():
    rng, tools = random.Random(0), [call(f"tool{n}") for n in range(12)]

    def corpus():
        outcomes = rng.choices(["pass", "fail"], k=60)
        return [run(n, *rng.choices(tools, k=6), task=str(n % 15), outcome=o) for n, o in enumerate(outcomes)]

    assert sum(bool(found(*corpus(), kind="contrast")) for _ in range(60)) <= 3


REFUND = Call("refund_order", {"order": "SECRET-7", "note": "as asked"})


def shop(*steps):
    """One failed run, among passing ones that look things up and word their notes freely."""
    right = (call("peruse"), call("refund_order", order="SECRET-7", note="my words"))
    passed = [run(n, *right, task=str(n), outcome="pass", expected=(REFUND,)) for n in range(5)]
    return [
        *passed,
        run("bad", call("peruse"), *steps, agent("SECRET-7"), task="0", outcome="fail", expected=(REFUND,)),
    ]


@pytest.mark.parametrize(
    ("orders", "what", "step"),
    [
        (["SECRET-7", "B-2"], "more often than it should", 3),
        ([], "less often than it should", 2),
        (["B-2"], "with wrong arguments, namely `order`", 2),
    ],
)
def test_actions_are_compared_with_the_answer_which_stays_hidden(orders, what, step):
    (finding,) = found(*shop(*(call("refund_order", order=order, note="x") for order in orders)))
    assert finding.summary == f"In 1 failed run, the agent called `refund_order` {what}."
    assert (finding.citations[0].step, finding.passing) == (step, ("0",))
    assert b"SECRET" not in msgspec.json.encode(finding)


def test_an_attempt_that_gave_an_error_is_not_an_action():
    steps = (call("refund_order", "No", error=True, order="B-2"), call("refund_order", order="SECRET-7"))
    assert [finding.kind for finding in found(*shop(*steps))] == ["failed"]


def test_with_no_passing_run_look_ups_are_told_by_name_and_unseen_tools_go_unnamed():
    assert summaries(run("a", call("get_order"), call("drop_order"), outcome="fail", expected=(REFUND,))) == [
        "In 1 failed run, the agent called `drop_order` more often than it should.",
        "In 1 failed run, the agent left out an action that the task needs.",
    ]


def test_a_broken_rule_asks_for_a_guard():
    steps = [call("refund_order", order=order) for order in ("SECRET-7", "B-2")]
    (finding,) = found(*shop(*steps), harness={"p.md": "You refund orders.\nOrders can be refunded only if unsent."})
    assert (finding.rule.line, "Enforce it in the tool" in finding.advice) == (2, True)


@pytest.mark.parametrize(
    ("line", "is_rule"),
    [
        ("Never call `refund_order` twice.", True),
        ("Do not refund a shipped order.", True),
        ("Only refund an order when it is unsent.", True),
        ("Gift orders cannot be refunded.", True),
        ("## Refund order", False),
        ("Use refund_order to refund an order.", False),
        ("Never be rude when you refund an order.", False),
        ("Do not forget to refund the order.", False),
        ("Never refund postage.", False),
    ],
)
def test_a_mention_is_not_a_rule(line, is_rule):
    assert (Rulebook({"p.md": line}).limiting("refund_order") is not None) == is_rule


def test_errors_group_by_shape():
    texts = ["No seat 12A on 'Ajax'", "No seat 7 on 'Hero'", "Card declined"]
    runs = [run(n, call("book", text, error=True), call("book", seat=1)) for n, text in enumerate(texts)]
    assert summaries(*runs) == ['In 2 runs, `book` gave an error: "No seat … on …".']


def test_the_telling_line_of_a_traceback_is_its_last():
    text = "Exit code 1\nTraceback (most recent call last):\n  File 'a.py'\nKeyError: 'x' in /tmp/a.py\n"
    assert shape(telling_line(text)) == "KeyError: … in …"


def test_red_tests_and_empty_searches_are_ordinary_work():
    red, nothing = bash("pytest", "1 failed", error=True), bash("grep x a", "Exit code 1", error=True)
    (finding,) = found(*(run(n, nothing, red, edit("a", "b"), bash("pytest")) for n in range(3)))
    assert (finding.summary, finding.minor) == ("In 3 runs, the tests failed during the work.", True)


def test_success_claimed_after_an_error():
    error = call("pay", "Declined", error=True)
    claim, *_ = found(
        run("a", error, agent("It has been updated."), user("Really?"), agent("Sorry.")),
        run("b", error, agent("Sorry, it failed.")),
    )
    assert ("reported success" in claim.summary, claim.runs, claim.citations[0].step) == (True, ("a",), 2)


def test_a_tool_that_only_the_harness_has():
    (finding,) = found(run("a", call("track", "No such tool", error=True)), harness={"p.md": "Call `track`."})
    assert "take it out of the harness" in finding.advice


def test_blocks_are_not_errors():
    (finding,) = found(*(run(n, bash(f"git push origin b{n}", error=True, block="hook")) for n in range(2)))
    assert finding.summary == "In 2 runs, a hook blocked `git push`."


def test_a_request_that_is_turned_down_again_and_again():
    runs = [run(n, user("A PDF?"), agent("Sorry, I can't make a PDF.")) for n in range(2)]
    assert (found(runs[0]), found(*runs)[0].runs) == ([], ("0", "1"))


READ = call("Read", "text", file_path="/src/a.py")


@pytest.mark.parametrize(
    ("steps", "wasted"),
    [
        ([READ, call("Grep"), READ], [3]),
        ([bash("make", "no", error=True)] * 3, [2, 3]),
        ([READ, edit("a", "b"), READ], []),
        ([READ, user("Look again"), READ], []),
        ([READ, call("Read", "newer", file_path="/src/a.py")], []),
        ([call("write_stdin", chars="")] * 3, []),
        ([bash("gh run view 1", "in_progress")] * 3, []),
        ([bash("curl x"), bash("sleep 5"), bash("curl x")], []),
        ([edit("a", "b"), edit("b", "a")], [2]),
        ([edit("a", "b"), edit("b", "c")], []),
        ([edit("a", "b"), bash("git checkout -- src/a.py")], [2]),
        ([edit("a", "b"), bash("git checkout main")], []),
        ([call("Write", path="a", content=text) for text in "xyx"], [3]),
    ],
)
def test_waste(steps, wasted):
    assert [cited.step for finding in found(run("a", *steps), kind="waste") for cited in finding.citations] == wasted


@pytest.mark.parametrize(
    ("text", "corrects"),
    [
        ("No, that's not what I asked for.", True),
        ("You forgot the changelog.", True),
        ("No, don't touch the tests.", True),
        ("[Request interrupted by user]", True),
        ("That didn't work.", True),
        ("That doesn't work for me, is there a later one?", False),
        ("No, thank you.", False),
        ("No, I don't want insurance.", False),
        ("Actually, make it Tuesday.", False),
        ("I gave you the wrong date, sorry.", False),
        ("<system-reminder>You forgot the list</system-reminder>", False),
    ],
)
def test_corrections(text, corrects):
    assert bool(found(run("a", user("Go"), agent(), user(text)), kind="correction")) == corrects
    assert found(run("a", user(text), agent(), user(text, agent="helper"))) == []


@pytest.mark.parametrize(("said", "corrects"), [("I installed it with npm.", True), ("Shall I use npm?", False)])
def test_another_choice_is_a_correction_unless_the_agent_asked(said, corrects):
    assert bool(found(run("a", user("Go"), agent(said), user("No, use pnpm.")), kind="correction")) == corrects


def test_a_complaint_is_quoted_redacted():
    (finding,) = found(run("a", complaints=("It wrote to jo@corp.io",)))
    assert finding.summary.startswith('In 1 run, a person complained: "It wrote to')
    assert b"jo@corp.io" not in msgspec.json.encode(finding)


def test_the_file_that_trouble_centres_on():
    (finding,) = found(run("a", *(edit(old, "z", text="Not found", error=True) for old in "abc")), kind="file")
    assert "/src/a.py" in finding.summary


def test_older_harnesses_fade_and_answered_runs_drop_out():
    runs = [run(name, outcome="fail", harness=name) for name in ("old", "new")]
    (both,) = found(*runs, harness_hash="new")
    (left,) = found(*runs, harness_hash="new", addressed={both.key: {"new"}})
    assert (both.runs, both.weight, left.runs, left.weight) == (("new", "old"), 1.25, ("old",), 0.25)
    assert (left.key, left.summary[:43]) == (both.key, "In 1 failed run (1 under an older harness),")
    assert found(*runs, addressed={both.key: {"old", "new"}}) == []


def test_a_run_that_is_answered_for_one_finding_still_counts_for_others():
    both = run("a", outcome="fail", complaints=("Too slow",))
    complaint, failure = found(both)
    assert found(both, addressed={complaint.key: {"a"}}) == [failure]


def test_checks_see_every_field():
    runs = [run("a", bash("pytest")), run("b", bash("ls", error=True))]
    checks = {"clean": "all(.steps[]; .error == false) # why", "fields": 'has("task")', "silent": "empty"}
    assert check_results(runs, checks, "here") == {"clean": [True, False], "fields": [True] * 2, "silent": [False] * 2}
    assert summaries(*runs, kind="check", checks={"c": checks["clean"]}) == ["In 1 run, the check `c` failed."]


def test_a_broken_check_is_named():
    with pytest.raises(InputError, match="check `bad`"):
        check_results([run("a")], {"good": "true", "bad": ".id + 1"}, "here")
