"""Rules that test fields: how they read, match and are edited."""

import json
from decimal import Decimal

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb import Ranker
from hillclimb.errors import InputError
from hillclimb.ranker.fields import values_of
from hillclimb.ranker.formats.base import matches
from hillclimb.ranker.formats.yaml_rules import RulesRanker
from hillclimb.ranker.mining.cases import Case
from hillclimb.ranker.mining.corpus import Corpus
from hillclimb.ranker.mining.ranges import roundest
from hillclimb.text.words import RULE_WORDS
from hillclimb.types import Condition, Item, Keyword, Verdict


def ranker(text, path="r.yaml", **options):
    return RulesRanker(path, text.encode(), "open", **options)


def where(tests):
    return ranker(f"rules:\n- bucket: hit\n  where: {tests}\n")


@pytest.mark.parametrize(
    ("test", "matching", "others"),
    [
        ("137", [137, 137.0, "137", " 137.00 ", [1, 137]], [1370, "0137", "exit 137", None, -137]),
        ("'-12.50'", [-12.5, "-12.5"], [12.5]),
        ("02134", ["02134"], [2134]),
        (
            "123456789012345678901234567890123",
            ["123456789012345678901234567890123.0"],
            ["123456789012345678901234567890124"],
        ),
        ("true", [True, "TRUE"], [1, False, "yes"]),
        ("no", ["No"], [False, None]),
        ("null", [None, "", " ", [], [None], {}], [0, False, "null", {"a": 1}, ["a", ""]]),
        ("'null'", ["null"], [None]),
        ("[Zoë Roe, 'a[bot]']", ["ZOE\u0308  roe", "a[bot]"], ["Zoë", "a bot"]),
        ("Ann’s – card", ["ann's - card"], ["anns card"]),
        ("{min: 5, max: 20}", [5, "20.0", 7.5, [1, 6]], [4.99, 20.01, "7 USD", None, [1, 30]]),
        ("{max: -0.1}", [-0.1, -1e30], [0, "", False]),
    ],
)
def test_what_a_condition_matches(test, matching, others):
    rules = where(f"{{x: {test}}}")
    assert [it for it in matching if rules.verdict("", "", {"x": it}).bucket != "hit"] == []
    assert [it for it in others if rules.verdict("", "", {"x": it}).bucket == "hit"] == []


@pytest.mark.parametrize("fields", [{"user": {"login": "a"}}, {"user.login": "a"}, {"user": [{}, 3, {"login": ["a"]}]}])
def test_a_dotted_name_leads_through_objects_and_lists(fields):
    assert where("{user.login: a}").verdict("", "", fields) == Verdict("hit", "user.login is a")
    assert where("{user.name: null}").verdict("", "", fields).bucket == "hit"


def test_all_parts_of_a_rule_must_hold():
    rules = ranker("rules:\n- {bucket: b, any: bot, unless: release, in: author, where: {n: {min: 2}, os: [x, y]}}")
    item = {"author": "renovate[bot]", "n": 2, "os": "y"}
    assert rules.verdict("release", "", item) == Verdict("b", "bot (in author) + n is at least 2 + os is x or y")
    for change in ({"author": "release-bot"}, {"author": "robot"}, {"n": 1}, {"os": None}):
        assert rules.verdict("bot", "bot", item | change) == Verdict("open")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("where: {exitcode: 1}", "Did you mean `exit_code`? If not, set `fields: [exit_code, exitcode]`"),
        ("where: {os: x}", "tests `os`, which `fields` does not name. Set `fields: [exit_code, os]`"),
        ("in: author", "Set `fields: [exit_code, author]`"),
        ("in: titel", "Did you mean `title`?"),
        ("where: {human: a}", "gives its answer"),
        ("in: id", "names the item"),
        ("where: exit_code", "must be a mapping"),
        ("where: {}", "tests no field"),
        ("where: {exit_code: []}", "has no value"),
        ("where: {exit_code: 1,200}", "`200` has no value"),
        ("where: {exit_code: 5..20}", "{min: 5, max: 20}"),
        ("where: {exit_code: <5}", "looks like a range"),
        ("where: {exit_code: {min: $5}}", "must be a number"),
        ("where: {exit_code: {min: 9, max: 1}}", "Swap them"),
        ("where: {exit_code: {}}", "has no end"),
        ("where: {user: {login: a}}", "`user.login`"),
        ("where: {exit_code: [[1]]}", "must be text"),
    ],
)
def test_a_bad_condition_names_its_line_and_the_fix(line, words):
    with pytest.raises(InputError) as caught:
        ranker(f"rules:\n- bucket: a\n  any: [x]\n  {line}\n", fields=("exit_code",))
    assert caught.value.place == "r.yaml:4"
    assert words in str(caught.value)


def test_a_ranker_loaded_by_itself_may_test_any_field(tmp_path):
    (tmp_path / "r.yaml").write_text("rules:\n- {bucket: infra, where: {exit_code: 137}}\n")
    assert Ranker(tmp_path / "r.yaml").rank({"text": "x", "exit_code": 137}) == Verdict("infra", "exit_code is 137")


def value(field, *values):
    return Keyword("b", (), where=(Condition(field, values),))


def test_values_of_one_field_share_a_rule_and_leave_it_one_by_one():
    amount = (Condition("amount", min="5", max="20.5"),)
    keywords = [value("code", "137"), value("code", "a, b"), value("code", ""), Keyword("b", ("x",), "to", amount)]
    added = ranker("rules:\n").add(keywords, "why").decode()
    assert added == (
        'rules:\n  # why\n  - bucket: b\n    where: {code: [137, "a, b", null]}\n'
        "  # why\n  - bucket: b\n    any: [x]\n    in: to\n    where: {amount: {min: 5, max: 20.5}}\n"
    )
    assert [it.keyword for it in ranker(added).keywords()] == keywords
    assert ranker(added).remove([1]).decode() == added.replace('"a, b", ', "")
    assert [it.keyword for it in ranker(ranker(added).remove([0, 1, 2]).decode()).keywords()] == keywords[3:]


FILES = [
    ("r.yaml", "# head\r\nrules:\r\n- bucket: a  # why\r\n  any:\r\n  - 'x'\r\n", "# foot\r\n"),
    ("r.yaml", "rules:\n  - bucket: a\n    where:\n      n: [1, 2]  # codes\n", ""),
    ("r.yaml", "rules: [\n  {bucket: a, where: {n: 1}},\n", "]\n"),
    ("r.json", '{"rules": [\n  {"bucket": "a", "where": {"n": 1}}', "\n]}\n"),
]
NUMBERS = st.decimals(allow_nan=False, allow_infinity=False, places=3).map("{:f}".format)
VALUES = (
    st.text() | NUMBERS | st.sampled_from(["null", "~", "true", "no", "1e3", "<5", "1..2", "*a", "<<", "007", "“a”"])
)
NAMES = st.text(min_size=1, max_size=20).filter(lambda name: name.strip() and name.partition(".")[0] != "id")


@settings(max_examples=150, deadline=None)
@given(st.sampled_from(FILES), NAMES, VALUES, st.sampled_from([(), ("y z",)]))
def test_any_value_reads_back_and_every_other_byte_stays(file, name, text, phrases):
    path, head, tail = file
    keyword = Keyword("b", phrases, where=(Condition(name, (text,)),))
    added = ranker(head + tail, path).add([keyword], "why").decode()
    assert added.startswith(head)
    assert added.endswith(tail)
    assert ranker(added, path).keywords()[-1].keyword == keyword
    assert len(ranker(added, path).hits([Item("i", "", "y z", {name: text})])[0]) >= 1
    # Other programs read the same value.
    (read,) = (json.loads if path == "r.json" else yaml.safe_load)(added)["rules"][-1]["where"].values()
    assert read == text or not isinstance(read, str)


SMALL = st.sampled_from([None, "", "a", "A b", 1, "1.0", 2.5, True, ["a", 3], {"k": "a"}])
CONDITIONS = st.builds(Condition, st.just("x"), st.tuples(st.sampled_from(["", "a", "1", "true"]))) | st.builds(
    Condition, st.just("y"), min=st.sampled_from(["0", "2"]), max=st.sampled_from([None, "2.5"])
)


@given(SMALL, SMALL, CONDITIONS, st.sampled_from([((), None), (("a",), None), (("b",), "x")]))
def test_the_miner_and_the_ranker_agree_on_what_matches(x, y, condition, phrases):
    keyword, fields = Keyword("b", *phrases, (condition,)), {"x": x, "y": y}
    sorted_there = ranker(ranker("").add([keyword], "why").decode()).verdict("", "a", fields).bucket == "b"
    case = Case("i", "", "a", None, fields={name: values_of(fields, name) for name in fields})
    assert matches(keyword, "", "a", RULE_WORDS, fields) == sorted_there
    assert Corpus([case], RULE_WORDS).match([keyword])[0].hits == sorted_there


@pytest.mark.parametrize(
    ("low", "high", "end"),
    [("93.2", "118", 100), ("71", "78", 75), ("-3", "8", 0), ("-260", "-190", -200), ("1", "2", 2)],
)
def test_a_range_ends_on_a_round_number(low, high, end):
    assert roundest(Decimal(low), Decimal(high)) == end
