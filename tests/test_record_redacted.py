"""`rank --record --redact`, on made-up items."""

import json

import pytest

from hillclimb import Ranker
from tests.support import CONFIG

FILES = {
    CONFIG: "loops:\n  triage:\n    traces: traces/*.json\n    ranker: rules.yaml\n",
    "rules.yaml": "rules:\n  - {bucket: sales, any: [bigcorp]}\n",
}
ITEMS = [
    {"id": "ann@bigcorp.example.com", "text": "Write to ann@bigcorp.example.com", "env": {"password": "k9!Tz4-qq"}},
    {
        "id": "bob@example.com",
        "title": "From bob@example.com",
        "human": "help@example.com",
        "because": "cy@example.com",
    },
    {"id": 7, "text": "Hello", "amount": -12.5},
]


@pytest.mark.parametrize("through", ["command", "library"])
def test_the_original_is_sorted_and_the_redacted_is_stored(make, through):
    project = make(FILES)
    if through == "command":
        ranked = project.lines("rank", "-", "--record", "--redact", "--run", "r", stdin=json.dumps(ITEMS))
        assert [it["id"] for it in ranked] == [str(it["id"]) for it in ITEMS]
    else:
        Ranker.for_loop(root=project.root).record(ITEMS, run="r", redact=True)
    trace = project.read("traces/r.json")
    assert [secret for secret in ("ann@", "bob@", "cy@", "k9!") if secret in trace] == []
    ann, bob, plain = json.loads(trace)["items"]
    assert (ann["bucket"], ann["text"], bob["human"]) == ("sales", "Write to [redacted-email]", "help@example.com")
    assert plain == {"id": "7", "text": "Hello", "amount": -12.5, "bucket": "open"}
    assert project.json("override", ITEMS[0]["id"], "sales")["id"] == ann["id"] != bob["id"]
    assert project.json("override", bob["id"], "sales")["id"] == bob["id"]


def test_an_import_of_the_same_id_is_the_same_item(make):
    project = make(FILES | {"in.csv": "id,text,label\nbob@example.com,Hello,sales\n"})
    project.run("rank", "-", "--record", "--redact", stdin='{"id": "bob@example.com", "text": "Hello"}')
    project.run("import", "in.csv")
    assert [it["human"] for it in project.lines("bucket", "--json")] == ["sales"]


def test_it_needs_record(make):
    assert "needs --record" in make(FILES).run("rank", "-", "--redact", stdin="[]", status=2).stderr
