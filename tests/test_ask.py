"""`bucket --ask`: suggestions that count for nothing until a person confirms them."""

import json
import shlex

import pytest

from hillclimb.ranker.evidence import quote
from hillclimb.types import Item
from tests.model_server import KEY, ModelServer, Status
from tests.support import CONFIG

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3
ITEMS = [
    {"id": "ruled", "text": "This is intentional."},
    {"id": "judged", "text": "A person chose.", "human": "open"},
    {"id": "-1 $(x)", "text": f"It's by design, see {SECRET}."},
    {"id": "invented", "text": "The grid skips a row."},
    {"id": "elsewhere", "text": "The font is wrong."},
    {"id": "garbled", "text": "Who knows."},
]
LOOP = "loops:\n  gaps:\n    traces: traces/*.json\n    ranker: rules.yaml\n"


def guess(request):
    answers = {
        "design": {"bucket": "No-Action", "phrase": "It's by design"},
        "grid": {"bucket": "no-action", "phrase": "works as meant"},
        "font": {"bucket": "typography", "phrase": "font"},
    }
    return next((answer for word, answer in answers.items() if word in request.prompt), "Sure!")


@pytest.fixture
def server():
    with ModelServer(guess) as server:
        yield server


@pytest.fixture
def project(make, server):
    rules = "rules:\n  - bucket: no-action\n    any: [intentional]\n"
    return make(
        {
            CONFIG: server.config() + LOOP,
            "rules.yaml": rules,
            "traces/one.json": [item | {"bucket": "open"} for item in ITEMS],
        }
    )


def test_only_a_checked_suggestion_is_offered_and_only_a_person_records_it(project, server):
    before = project.fingerprint()
    (row,) = project.lines("bucket", "--ask", 9, "--json", env=KEY)
    suggestion = row["suggestion"]
    assert (row["bucket"], suggestion["bucket"], suggestion["source"]) == ("open", "no-action", "model-labelled")
    assert len(server.requests) == 4
    assert not any(SECRET in request.text or "A person chose" in request.text for request in server.requests)
    assert project.fingerprint() == before
    assert "design" not in json.dumps(project.events())
    assert [event["spent"]["tokens"] for event in project.events() if "spent" in event] == [server.tokens]

    shown = project.run("bucket", "--ask", 1, env=KEY).stdout
    assert "model-labelled" in shown
    assert suggestion["confirm"] in shown
    assert len(server.requests) == 4

    project.run(*shlex.split(suggestion["confirm"])[1:])
    verdicts = {row["id"]: (row["human"], row["because"]) for row in project.lines("bucket", "--json")}
    assert verdicts["-1 $(x)"] == ("no-action", "It's by design")


@pytest.mark.parametrize(
    ("model", "top", "calls", "says"),
    [({"max_calls": 2}, "", 2, "model.max_calls"), ({}, "monthly: {tokens: 100}\n", 0, "monthly.tokens")],
)
def test_it_stays_within_the_budgets(project, server, model, top, calls, says):
    project.commit({CONFIG: top + server.config(**model) + LOOP})
    assert says in project.run("bucket", "--ask", 9, env=KEY).stderr
    assert len(server.requests) == calls


def test_what_was_paid_for_is_shown_when_the_model_fails(project, server):
    server.answer = lambda request: guess(request) if "design" in request.prompt else Status(529)
    result = project.run("bucket", "--ask", 9, env=KEY, status=1)
    assert "hillclimb override" in result.stdout
    assert "529" in result.stderr


def test_it_needs_a_model_and_the_catch_all(project):
    assert "leaves in open" in project.run("bucket", "no-action", "--ask", 1, status=2).stderr
    project.write({CONFIG: LOOP})
    assert "`model:`" in project.run("bucket", "--ask", 1, status=2).stderr


def test_a_record_quotes_no_part_of_a_secret():
    example = quote(Item("1", SECRET, f"{'word ' * 20}{SECRET}", {}))
    assert SECRET[:10] not in repr(example)
