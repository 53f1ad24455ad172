"""What docs/architecture.md says it takes to add a kind of ranker or of proposal."""

import json

import pytest

from hillclimb.ranker.formats import RANKER_FORMATS
from hillclimb.types import Verdict
from tests.support import CONFIG, RANKER, sample_files


class WordList:
    """A ranker with no editor: a word and its bucket on each line."""

    runs_code, editor = False, None

    def __init__(self, config, files, source):
        self.catch_all, self.rules = config.catch_all, dict(line.split() for line in source.decode().splitlines())

    load = classmethod(lambda cls, *arguments: cls(*arguments))
    dependencies = staticmethod(lambda config, tree: [])

    def buckets(self):
        return set(self.rules.values())

    def sort(self, items):
        words = (next((word for word in self.rules if word in item.text), None) for item in items)
        return [Verdict(self.rules.get(word, self.catch_all), word) for word in words]


@pytest.fixture
def listed(make, monkeypatch):
    monkeypatch.setitem(RANKER_FORMATS, ".words", WordList)
    files = sample_files()
    return make(files | {CONFIG: files[CONFIG].replace(RANKER, "r.words"), "r.words": "regression engineering\n"})


def test_a_ranker_with_no_editor_sorts_and_has_its_patches_proved(listed):
    assert listed.lines("rank", "-", stdin='{"id": "1", "text": "a regression"}')[0]["bucket"] == "engineering"
    assert listed.one("findings")["findings"][0]["cases"] == ["G-11", "G-17", "G-20"]
    patch = listed.patch({"r.words": "regression engineering\nintentional no-action\n"})
    proposal = listed.propose("try", "--patch", patch, "--propose")
    assert (proposal["kind"], proposal["grade"]) == ("keywords", "replayed")
    assert listed.json("verify", "--rerun")["ok"]
    listed.merge(proposal)
    assert listed.one("status")["standings"] == []


@pytest.mark.parametrize("command", ["pass", "consolidate"])
def test_a_pass_says_that_it_cannot_edit_such_a_ranker(listed, command):
    result = listed.one(command)
    assert result["outcome"] == "nothing-found"
    assert "cannot edit r.words" in result["reason"]


def test_a_receipt_names_its_kind_and_an_unknown_one_is_not_guessed_at(gaplog):
    proposal = gaplog.propose()
    path = f"proposals/{proposal['id']}/receipt.json"
    gaplog.git("checkout", "-q", proposal["branch"])
    receipt = json.loads(gaplog.read(path))
    assert receipt["kind"] == proposal["kind"] == "keywords"
    gaplog.commit({path: receipt | {"kind": "from-the-future"}})
    gaplog.git("checkout", "-q", "main")

    assert gaplog.json("show")["kind"] == "from-the-future"
    (failed,) = (check for check in gaplog.json("verify", status=1)["checks"] if not check["ok"])
    assert "no proposal of the kind `from-the-future`" in failed["detail"]
