import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yaml import safe_dump

from hillclimb.errors import InputError
from hillclimb.ranker.formats.yaml_rules import RulesRanker
from hillclimb.ranker.formats.yaml_rules.parse import Rule
from hillclimb.types import Item, Verdict

RULES = """\
rules:
  - bucket: " no-action "
    any: [intentional, fixed in, "supersed*", [duplicate, closed]]
    unless: [not intentional, [still, broken]]
    in: text
  - bucket: 404
    any: [no, on, 404, null, 1.10, intentional]
"""


def ranker(text):
    return RulesRanker("r.yaml", text.encode(), "open", fields=())


@pytest.mark.parametrize(
    ("title", "text", "expected"),
    [
        ("", "Fixed-in v2, and INTENTIONAL", Verdict("no-action", "intentional")),
        ("", "superseded", Verdict("no-action", "supersed*")),
        ("", "closed\nas a duplicate", Verdict("no-action", "duplicate + closed")),
        ("", "still intentional", Verdict("no-action", "intentional")),
        ("", "intentional, but still broken", Verdict("404", "intentional")),
        ("", "not intentional", Verdict("404", "intentional")),
        ("intentional", "", Verdict("404", "intentional")),
        ("", "since 1.10", Verdict("404", "1.10")),
        ("a null pointer", "", Verdict("404", "null")),
        ("closed", "duplicate", Verdict("open")),
        ("", "fixed\nin unintentional nothing", Verdict("open")),
    ],
)
def test_the_first_matching_rule_wins(title, text, expected):
    assert ranker(RULES).sort([Item("1", title, text, {})]) == [expected]


def test_rules_are_kept_as_typed():
    assert ranker(RULES).rules[1] == Rule(
        "404", (("no",), ("on",), ("404",), ("null",), ("1.10",), ("intentional",)), line=6
    )
    assert ranker(RULES).buckets() == {"no-action", "404"}


def test_json_with_tabs_and_escaped_surrogates_reads():
    assert ranker('{\n\t"rules": [{"bucket": "a", "any": "\\ud840\\udc00"}]}').verdict("\U00020000", "").bucket == "a"


@pytest.mark.parametrize("text", ["", "# soon\n", "---\n", "rules:", "rules: []", "{}"])
def test_a_file_may_have_no_rules(text):
    assert ranker(text).verdict("any", "thing") == Verdict("open")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("- bucket: a", 1, "Put a `rules:` line"),
        ("rule: []", 1, "Did you mean `rules`?"),
        ("rules:\n  bucket: a", 2, "must be a list"),
        ("rules:\n- word", 2, "must be a mapping"),
        ("rules:\n- any: [x]", 2, "no `bucket`"),
        ("rules:\n- bucket: ' '\n  any: [x]", 2, "no `bucket`"),
        ("rules:\n- bucket: [a]\n  any: [x]", 2, "must be text"),
        ("rules:\n- bucket: a", 2, "no phrases in `any`"),
        ("rules:\n- bucket: a\n  any: []", 2, "no phrases in `any`"),
        ("rules:\n- bucket: a\n  any: [x]\n  unles: [y]", 4, "Did you mean `unless`?"),
        ("rules:\n- bucket: a\n  any: [x]\n  in: body", 4, "`title` or `text`"),
        ("rules:\n- bucket: a\n  any:\n  - x\n  - '?!'", 5, "can never match"),
        ("rules:\n- bucket: a\n  any: [[]]", 3, "inner list is empty"),
        ("rules:\n- bucket: a\n  any: [[[x]]]", 3, "must be text"),
        ("rules:\n- bucket: a\n  any: [error: x]", 3, "Put it in quotes"),
    ],
)
def test_a_bad_rule_names_its_line_and_the_fix(text, line, words):
    with pytest.raises(InputError) as caught:
        ranker(text)
    assert caught.value.place == f"r.yaml:{line}"
    assert words in str(caught.value)


WORDS = st.sampled_from(["a", "ab", "b", "c"])
PHRASES = st.builds(
    lambda words, end: " ".join(words) + end, st.lists(WORDS, min_size=1, max_size=2), st.sampled_from(["", "*"])
)
ENTRIES = st.lists(PHRASES, min_size=1, max_size=2)
RULE = st.fixed_dictionaries(
    {"bucket": WORDS, "any": st.lists(ENTRIES, min_size=1, max_size=3), "unless": st.lists(ENTRIES, max_size=2)},
    optional={"in": st.sampled_from(["title", "text"])},
)
TEXTS = st.lists(WORDS | st.just("\n"), max_size=6).map(" ".join)


def holds(text, phrase):
    *whole, last = phrase.rstrip("*").split()
    return any(
        words[at - len(whole) : at] == whole and (word.startswith(last) if phrase.endswith("*") else word == last)
        for words in map(str.split, text.split("\n"))
        for at, word in enumerate(words)
    )


def naive_verdict(rules, title, text):
    for rule in rules:
        searched = {"title": title, "text": text, None: f"{title}\n{text}"}[rule.get("in")]
        matched = [entry for entry in rule["any"] if all(holds(searched, phrase) for phrase in entry)]
        if matched and not any(all(holds(searched, phrase) for phrase in entry) for entry in rule["unless"]):
            return Verdict(rule["bucket"], " + ".join(matched[0]))
    return Verdict("open")


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.lists(RULE, max_size=3), TEXTS, TEXTS)
def test_the_automaton_agrees_with_a_naive_matcher(rules, title, text):
    assert ranker(safe_dump({"rules": rules})).verdict(title, text) == naive_verdict(rules, title, text)
