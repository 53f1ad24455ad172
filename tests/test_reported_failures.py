"""A person reports that the agent's work fails."""

import pytest

from tests.test_findings import agent, bash, call, edit, found, run, user

EDIT = edit("a", "b")


def corrections(*steps):
    return found(run("a", user("Add a flag."), *steps), kind="correction")


@pytest.mark.parametrize(
    ("reply", "reports"),
    [
        ("linting is failing now", True),
        ("lint fail :(", True),
        ("The build broke, can you take a look?", True),
        ("Thanks. `make test` doesn't pass any more", True),
        ("CI is red", True),
        ("The export button no longer works.", True),
        ("I'm getting a 500 when I save", True),
        ("it crashes when I click Save", True),
        ("FAILED tests/test_cart.py::test_total - assert 3 == 4", True),
        ('Traceback (most recent call last):\n  File "a.py", line 1', True),
        ("fix this:\nsrc/a.ts(3,1): error TS2304: Cannot find name 'x'.", True),
        ("Are the tests failing?", False),
        ("why is lint failing", False),
        ("If the build fails, retry it.", False),
        ("That would mean the tests are broken.", False),
        ("The upload fails if the token has expired.", False),
        ("Write a test that fails first.", False),
        ("Make sure that nothing is broken.", False),
        ("The tests are not failing any more.", False),
        ("No tests failed.", False),
        ("Lint is failing, but that's unrelated.", False),
        ("Show this instead:\nError: no such cart", False),
        ("We have error handling for that.", False),
    ],
)
def test_wording(reply, reports):
    assert bool(corrections(EDIT, agent(), user(reply))) == reports


def test_a_failure_is_the_agents_only_after_its_work():
    reply = user("The tests are failing.")
    assert found(run("a", reply, EDIT, agent("Done."))) == []
    assert corrections(bash("ls"), agent("What is wrong?"), reply) == []
    assert corrections(bash("./migrate"), agent("Done."), reply)
    assert corrections(EDIT, *[agent(), user("Explain it.")] * 2, agent(), user("The login is broken.")) == []


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([bash("ruff check ."), EDIT, bash("pytest")], "the linter failed, which the agent had not run"),
        ([EDIT, bash("gofmt -w ."), bash("git commit -m lint")], "the linter failed, which the agent had not run"),
        ([EDIT, bash("pytest | tail; ruff check a.py"), call("Write", file_path="A.md")], "last check had passed"),
        ([EDIT, bash("make check")], "last check had passed"),
        ([EDIT, bash("ruff check .", "a.py:1:1: F401", error=True)], "as the agent's own last check had"),
        ([EDIT, call("Task", prompt="Finish it.")], "a failure after the agent's work"),
    ],
)
def test_the_cause_is_what_became_of_the_check(steps, cause):
    (finding,) = corrections(*steps, agent("Done."), user("lint is failing"))
    assert cause in finding.summary
    assert finding.citations[0].step == len(steps) + 3


@pytest.mark.parametrize(
    ("replies", "is_minor"),
    [
        (["lint fails", "the tests are red", "The build is broken."], False),
        (["lint fails", "the tests are red"], True),
        (["Search is broken.", "The login crashes.", "Export doesn't work."], True),
    ],
)
def test_in_much_talk_one_known_cause_must_recur(replies, is_minor):
    talk = run("talk", *[agent(), user("Now the next part.")] * 60)
    runs = [run(n, EDIT, agent(), user(reply)) for n, reply in enumerate(replies)]
    assert [(len(it.runs), it.minor) for it in found(talk, *runs)] == [(len(replies), is_minor)]
