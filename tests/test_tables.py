"""Keywords are added to, listed in and removed from classifiers of many shapes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.types import Item, Keyword
from tests.tables import EXAMPLES, LOOP, PAIRS, after, before, classifier, editor

pytestmark = pytest.mark.filterwarnings("ignore:invalid escape")
NEW = [Keyword("b", ("New",)), Keyword("b", ("two",)), Keyword("c", ("c.d",))]


def edited(source, *keywords, path="sort.py", first=False, **options):
    added = [Keyword(bucket, (phrase,)) for bucket, phrase in keywords]
    return editor(path, source.encode(), **options).add(added, "why", first=first).decode()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_edit_follows_the_style_of_the_file(name, newline):
    path, example = EXAMPLES[name]
    example = example.replace("\n", newline)
    source = editor(path, before(example).encode()).add(NEW, "why")
    assert source.decode() == after(example)
    assert list(map(classifier(path, source), ["a NEW one", "c.d", "cxd", "kin"])) == ["b", "c", "open", "a"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_keyword_is_listed_and_can_be_removed_alone(name):
    path, example = EXAMPLES[name]
    source = after(example).encode()
    table, sort = editor(path, source, ["old", "kin", "c.d", "nothing"]), classifier(path, source)
    placed = table.keywords()
    words = {it.keyword.phrases[0].lower(): it for it in placed}
    assert {word: words[word].keyword.bucket for word in ("new", "kin", "c.d")} == {"new": "b", "kin": "a", "c.d": "c"}
    texts = ["old", "new", "two", "kin", "c.d", "nothing"]
    for word in texts[:-1]:
        assert word.split(".")[0] in source.decode().lower().splitlines()[words[word].line - 1]
        assert table.hits([Item("", "", word, {})]) == [[placed.index(words[word])]]
        rest = classifier(path, table.remove([placed.index(words[word])]))
        assert list(map(rest, texts)) == ["open" if text == word else sort(text) for text in texts]


@pytest.mark.parametrize("name", EXAMPLES)
def test_many_keywords_all_work(name):
    path, example = EXAMPLES[name]
    keywords = [Keyword(bucket, (f"{bucket}-phrase-{number}x",)) for bucket in "bcab" for number in range(9)]
    source = editor(path, before(example).encode()).add(keywords, "why")
    sort = classifier(path, source)
    assert [sort(it.phrases[0]) for it in keywords] == [it.bucket for it in keywords]


ODD = st.text(st.characters(codec="utf-8") | st.sampled_from("\"'\\#{}[]()|:,*?+$^/ \n\r\t\x00\x0c\u2028"), max_size=6)


@settings(derandomize=True, deadline=None, max_examples=250)
@given(st.sampled_from(list(EXAMPLES)), ODD, st.just("b") | ODD.map("z{}z".format), ODD, st.booleans())
def test_any_keyword_stays_literal_text_and_every_old_byte_stays(name, odd, bucket, comment, first):
    path, example = EXAMPLES[name]
    source, phrase = before(example).encode(), f"7{odd.upper().lower().upper().lower()}7"
    try:
        new = editor(path, source).add([Keyword(bucket, (phrase,))], f"coding: {comment}", first=first)
    except NotUnderstoodError:
        # An enumeration has no such member, and a string that is split at spaces can hold no phrase.
        assert (bucket != "b" and "enum" in example) or ("split()" in example and phrase.split() != [phrase])
        return
    sort = classifier(path, new)
    assert (sort(phrase), sort("7"), sort("old times") != "open", sort("my kin")) == (bucket, "open", True, "a")
    assert sort("7q7") == "open" or phrase in "7q7"
    remaining = iter(new)
    assert all(byte in remaining for byte in source)


def test_a_function_with_no_keyword_yet_gets_its_first_branch():
    source = 'def sort(text):\n    low = text.lower()\n    return "open", "no rule matched"\n'
    branch = '    # why\n    if any(k in low for k in ("new",)):\n        return "b", "mentions new"\n'
    assert edited(source, ("b", "New"), keywords=None) == source.replace("    return", f"{branch}    return")


BRANCHES = """def sort(text):
    # The usual ones
    if "old" in text:
        return "b"
    elif "kin" in text:
        return "a"
"""


@pytest.mark.parametrize(
    ("bucket", "first", "expected"), [("b", False, "a"), ("b", True, "b"), ("a", False, "a"), ("c", True, "c")]
)
def test_a_keyword_takes_from_another_rule_only_when_it_is_to_go_first(bucket, first, expected):
    source = edited(BRANCHES, (bucket, "my"), first=first)
    assert [classifier("sort.py", source)(text) for text in ("my kin", "my", "kin")] == [expected, bucket, "a"]


def test_a_long_line_is_wrapped_under_its_first_keyword():
    source = 'TABLE = {\n    "b": ["old"],\n}\n' + LOOP
    lines = edited(source, *(("b", f"keyword number {n}") for n in range(7))).splitlines()
    assert lines[3] == '          "keyword number 4", "keyword number 5", "keyword number 6"],'


def test_a_verbose_pattern_gets_its_spaces_escaped_and_a_comment_stays_out_of_it():
    source = 'import re\nTABLE = [(r"""(?x)\n    old  # (a|b)\n  | elder  # too\n""", "b")]\n' + PAIRS
    assert edited(source, ("b", "new #1")) == source.replace("elder", r"elder|new\ \#1")


@pytest.mark.parametrize(
    ("test", "texts"),
    [
        ("k in text.lower()", ["an old one", "bold", "OLD"]),
        ("k in text", ["an old one", "bold"]),
        ("k in text.lower().split()", ["an old one", "OLD"]),
        ("text.lower().startswith(k)", ["OLD"]),
    ],
)
def test_the_miner_is_told_how_keywords_match(test, texts):
    source = 'TABLE = {"b": ["old"]}\n' + LOOP.replace("k in text.lower()", test)
    every = ["an old one", "bold", "OLD", "none"]
    hits = editor("sort.py", source.encode()).hits([Item("", "", text, {}) for text in every])
    assert [text for text, found in zip(every, hits, strict=True) if found] == texts


def test_a_list_whose_words_count_only_together_is_found():
    source = 'TABLE = {"b": ["old", "times"]}\n' + LOOP.replace(
        "any(k in text.lower() for k in ks)", "sum(k in text for k in ks) > 1"
    )
    assert '["old", "times", "new"]' in edited(source, ("b", "new"))


@pytest.mark.parametrize(("header", "encoding"), [("# coding: latin-1\n", "latin-1"), ("", "utf-8-sig")])
def test_the_encoding_stays(header, encoding):
    source = (header + 'TABLE = {"b": ["é", "old"]}\n' + LOOP).encode(encoding)
    new = editor("sort.py", source).add([Keyword("b", ("故障",))], "why")
    assert new.startswith(source[:3])
    assert list(map(classifier("sort.py", new), ["故障", "é"])) == ["b", "b"]


@pytest.mark.parametrize(
    ("keyword", "reason"),
    [
        (Keyword("b", ("p", "q")), "one phrase"),
        (Keyword("b", ("p",), "title"), "not a chosen field"),
        (Keyword("b", ("p*",)), "leave out the `"),
        (Keyword("b", ("",)), "not blank"),
    ],
)
def test_what_only_yaml_rules_can_say_is_refused(keyword, reason):
    with pytest.raises(NotUnderstoodError, match=reason):
        editor("sort.py", BRANCHES.encode()).add([keyword], "why")
