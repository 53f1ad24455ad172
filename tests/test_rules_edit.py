import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.formats.yaml_rules import RulesRanker
from hillclimb.types import Keyword

NEW = [Keyword("b", ("y z",))]
WITH_RULES = [
    "rules:\n  - bucket: a\n    any: [x]\n",
    "# head\r\nrules:\r\n- bucket: a  # why\r\n  any:\r\n  - x\r\n\r\n# two\r\n- bucket: 'c'\r\n  any: ['w']",
    "%YAML 1.1\n---\nrules: &all\n  - &one\n    bucket: a\n    any: &words\n      - x\n  - <<: *one\n  - *one\n...\n",
    "rules:\n  - bucket: a\n    any: &words\n      - x\n  - bucket: c\n    any: *words\n",
    "rules:\n  - bucket: a\n    any: |\n      x\n\n# foot\n",
    "rules:\n  - bucket: a\n    any: >\n      x",
    "rules:\n  - bucket: a\n    any: x\n    unless:\n",
    "rules:\n  - {bucket: a, any: [x]}\n",
    "rules: [{bucket: a, any: [x]}]  # all\n",
    "rules: [  # open\n  {bucket: a, any: [x]},  # one\n]\n",
    '{"rules": [{"bucket": "a", "any": ["x"]}]}',
]
WITHOUT_RULES = [
    *("", "# soon", "---\n", "---\n...\n", "null\n", "{}", "{rules: }", "{rules: []}", '{"rules": null}'),
    *("rules:", "rules: ~\n", "rules:\n  []\n", "rules: [ # none\n]\n", "rules:  # none\n...\n"),
]


def add(text, keywords=NEW, path="r.yaml", first=False):
    return RulesRanker(path, text.encode(), "open").add(keywords, "why", first=first).decode()


@pytest.mark.parametrize(
    ("before", "added", "after"),
    [
        (
            "rules:\n  - bucket: a\n    any: [x]\n    # in: text\n",
            "  # why\n  - bucket: b\n    any: [y z]\n",
            "# foot\n",
        ),
        ("rules:\n-   bucket: a\n    any:\n      - 'x'", "\n# why\n-   bucket: b\n    any:\n      - 'y z'", ""),
        (
            "rules:\r\n- {bucket: a, any: x}\r\n\r\n# two\r\n- {bucket: c, any: w}\r\n",
            "\r\n# why\r\n- {bucket: b, any: [y z]}\r\n",
            "...\r\n",
        ),
        ("rules: [\n  {bucket: a, any: x},  # one\n", "  # why\n  {bucket: b, any: [y z]},\n", "]\n"),
        ("# soon\n", "rules:\n  # why\n  - bucket: b\n    any: [y z]\n", ""),
    ],
)
def test_a_new_rule_looks_like_the_others(before, added, after):
    assert add(before + after) == before + added + after


def test_a_first_rule_goes_above_the_old_first_rule_and_its_comment():
    old = "  # old\n  - bucket: a\n    any: [x]\n"
    assert add(f"rules:\n{old}", first=True) == f"rules:\n  # why\n  - bucket: b\n    any: [y z]\n{old}"


def test_an_empty_list_gives_way_to_one_rule_for_each_run_of_keywords():
    keywords = [Keyword("b", ("no",)), Keyword("b", ("p", "q*")), Keyword("b", ("r",), "title")]
    assert add("rules: []  # none\n", keywords) == (
        'rules:  # none\n  # why\n  - bucket: b\n    any: ["no", [p, "q*"]]\n'
        "  # why\n  - bucket: b\n    any: [r]\n    in: title\n"
    )


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("text", WITH_RULES + WITHOUT_RULES)
def test_every_layout_takes_many_keywords_on_short_lines(text, first):
    phrases = [f"phrase number {number}" for number in range(30)]
    edited = add(text, [Keyword("b", (phrase,)) for phrase in phrases], first=first)
    assert yaml.safe_load(edited)["rules"][0 if first else -1] == {"bucket": "b", "any": phrases}
    assert "# why" in [line.strip() for line in edited.splitlines()]
    assert max(map(len, edited.splitlines())) <= 110


@pytest.mark.parametrize("indent", [None, 2, "\t"])
@pytest.mark.parametrize("old", [[], [{"bucket": "a", "any": ["x"]}]])
def test_a_json_file_stays_json(old, indent):
    edited = add(json.dumps({"rules": old}, indent=indent), path="r.json")
    assert json.loads(edited) == {"rules": [*old, {"bucket": "b", "any": ["y z"]}]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_the_encoding_stays(encoding):
    text = "rules:\n- bucket: é\n  any: [x]\n"
    assert RulesRanker("r.yaml", text.encode(encoding), "open").add(NEW, "why") == add(text).encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-16-le", "utf-32-be", "utf-32-le"])
def test_the_byte_order_and_its_mark_stay(encoding):
    text = "rules:\n- bucket: é\n  any: [x]\n"
    edited = RulesRanker("r.yaml", f"\ufeff{text}".encode(encoding), "open").add(NEW, "why")
    assert edited == f"\ufeff{add(text)}".encode(encoding)


@pytest.mark.parametrize("keyword", [Keyword("b", ("?!",)), Keyword(" ", ("x",)), Keyword("b", ())])
def test_a_keyword_that_makes_no_rule_is_refused(keyword):
    with pytest.raises(NotUnderstoodError, match="would not be valid"):
        add(WITH_RULES[0], [keyword])


ODD = st.text(
    st.characters(codec="utf-8") | st.sampled_from("\"'\\#:,[]{}*&!-? \n\t\x85\u2028\ufeff\uffff"), max_size=6
)
ANY_TEXT = st.builds("{}a{}".format, ODD, ODD) | st.sampled_from(["no", "Null", "1e3", "0x1f", "1:30", "2026-01-01"])


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.sampled_from(WITH_RULES), ANY_TEXT, ANY_TEXT, ODD, st.booleans())
def test_any_text_stays_text_and_every_old_byte_stays(text, bucket, phrase, comment, first):
    phrase += " word"
    edited = RulesRanker("r.yaml", text.encode(), "open").add([Keyword(bucket, (phrase,))], comment, first=first)
    assert yaml.safe_load(edited)["rules"][0 if first else -1] == {"bucket": bucket.strip(), "any": [phrase]}
    old = text.encode()
    assert any(edited.startswith(old[:cut]) and edited.endswith(old[cut:]) for cut in range(len(old) + 1))


PRUNABLE = [
    "# head\nrules:\n  - bucket: a  # why\n    any: [p, 'q', [r, s]]\n\n"
    "  # two\n  - bucket: c\n    any: t\n    unless: u\n",
    "rules:\r\n- bucket: a\r\n  any:\r\n  - p  # seen\r\n  - q\r\n  unless:\r\n  - u\r\n"
    "- {bucket: c, any: [t], unless: [u]}",
    '{"rules": [\n  {"bucket": "a", "any": ["p", "q"]},\n  {"bucket": "c", "any": ["t"]}\n]}\n',
]


def holds_in_order(whole, part):
    remaining = iter(whole)
    return all(character in remaining for character in part)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.sampled_from(PRUNABLE), ANY_TEXT, st.data())
def test_an_exception_stays_text_and_every_old_byte_stays(text, phrase, data):
    ranker, phrase = RulesRanker("r.yaml", text.encode(), "open"), f"{phrase} word"
    position, placed = data.draw(st.sampled_from(list(enumerate(ranker.keywords()))))
    edited = ranker.narrow(position, phrase)
    assert yaml.safe_load(edited)["rules"][placed.rule]["unless"][-1] in (phrase, [*placed.keyword.phrases, phrase])
    assert holds_in_order(edited, text.encode())


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from(PRUNABLE), st.data())
def test_a_removal_only_cuts_and_leaves_the_lines_of_other_rules(text, data):
    ranker = RulesRanker("r.yaml", text.encode(), "open")
    placed = ranker.keywords()
    gone = data.draw(st.sets(st.integers(0, len(placed) - 1), min_size=1, max_size=len(placed) - 1))
    edited = ranker.remove(gone)
    kept = [it.keyword for it in RulesRanker("r.yaml", edited, "open").keywords()]
    assert kept == [it.keyword for n, it in enumerate(placed) if n not in gone]
    assert holds_in_order(text.encode(), edited)
    spared = [it for it in placed if it.rule not in {placed[n].rule for n in gone}]
    assert all(text.splitlines()[it.line - 1].rstrip(",") in edited.decode() for it in spared)
