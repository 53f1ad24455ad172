"""Removing and narrowing keywords changes their own bytes and no others."""

import pytest

from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.formats.yaml_rules import RulesRanker
from tests.tables import editor

RULE = "rules:\n  - bucket: x\n    any:"
STAMP = "# hillclimb 0123456789ab: why"
HEAD, TAIL = "def sort(text):\n    text = text.lower()\n", "    return 'open'\n"


def rules(text):
    return RulesRanker("rules.yaml", text.encode(), "open")


def function(text):
    return editor("r.py", text.encode(), ["go", "none"])


def without(ranker, word):
    return ranker.remove([n for n, it in enumerate(ranker.keywords()) if word in it.keyword.phrases]).decode()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{RULE} [go, a]  # note\n", f"{RULE} [a]  # note\n"),
        (f"{RULE} [a, [go, b], c]\n", f"{RULE} [a, c]\n"),
        (f"{RULE} [a, 'go']", f"{RULE} [a]"),
        (f"{RULE} [a, go,\n          b]\n", f"{RULE} [a,\n          b]\n"),
        (f"{RULE} [a,\n          go]\n", f"{RULE} [a]\n"),
        (f"{RULE}\n      - a\n      - go  # its own\n      # mine\n", f"{RULE}\n      - a\n      # mine\n"),
        (f"{RULE}\n    - go\n    - a\n", f"{RULE}\n    - a\n"),
        (f"{RULE} a\n\n  {STAMP}\n  - bucket: y\n    any: go\n\n# end\n", f"{RULE} a\n\n# end\n"),
        ("rules:\n- bucket: y\n  any:\n  - go\n- {bucket: x, any: a}\n", "rules:\n- {bucket: x, any: a}\n"),
        (f"# top\nrules:\n  {STAMP}\n  - bucket: y\n    any: [go]\n", "# top\nrules: []\n"),
        (
            '{"rules": [\n\t{"bucket": "x", "any": ["a"]},\n\t{"bucket": "y", "any": ["go"]}\n]}',
            '{"rules": [\n\t{"bucket": "x", "any": ["a"]}\n]}',
        ),
    ],
)
def test_a_yaml_keyword_is_removed(before, after, newline):
    assert without(rules(before.replace("\n", newline)), "go") == after.replace("\n", newline)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{RULE} [a]  # note\n", f"{RULE} [a]  # note\n    unless: [new]\n"),
        (f"{RULE} [a, b]\n", f"{RULE} [a, b]\n    unless: [[a, new]]\n"),
        (f"{RULE} a\n    unless: old\n", f"{RULE} a\n    unless: [old, new]\n"),
        (f"{RULE} a\n    unless: []\n", f"{RULE} a\n    unless: [new]\n"),
        (f"{RULE} a\n    unless: [old]\n", f"{RULE} a\n    unless: [old, new]\n"),
        (f"{RULE} a\n    unless:\n      - old\n", f"{RULE} a\n    unless:\n      - old\n      - new\n"),
        (f"{RULE} a\n    unless:\n    - old\n", f"{RULE} a\n    unless:\n    - old\n    - new\n"),
        ('{"rules": [{"bucket": "x", "any": "a"}]}', '{"rules": [{"bucket": "x", "any": "a", "unless": ["new"]}]}'),
    ],
)
def test_a_yaml_keyword_is_narrowed(before, after):
    assert rules(before).narrow(0, "new").decode() == after


def test_a_list_that_two_rules_share_is_left_alone():
    with pytest.raises(NotUnderstoodError):
        rules(f"{RULE} &words [a, go]\n  - bucket: y\n    any: *words\n    in: title\n").remove([1])


def branch(test, opener="if"):
    return f"    {opener} {test}:\n        return 'x'\n"


def among(keywords, opener="if"):
    return branch(f"any(k in text for k in {keywords})", opener)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (among("('a', 'go', 'b')"), among("('a', 'b')")),
        (among("('a', 'go')"), among("('a',)")),
        (among("('go', 'a')"), among("('a',)")),
        (among("(\n        'a',  # mine\n        'go',\n    )"), among("(\n        'a',  # mine\n    )")),
        (branch("'a' in text or 'go' in text or 'b' in text"), branch("'a' in text or 'b' in text")),
        (branch("'go' in text or 'a' in text"), branch("'a' in text")),
        (among("['a']") + f"    {STAMP}\n" + among("['go']"), among("['a']")),
        (among("['go']") + among("['a']", "elif"), among("['a']")),
        (among("['a']") + among("['go']", "elif"), among("['a']")),
        ("    K = ['go']\n" + among("K"), "    K = []\n" + among("K")),
    ],
)
def test_a_python_keyword_is_removed(before, after):
    assert without(function(HEAD + before + TAIL), "go") == HEAD + after + TAIL
