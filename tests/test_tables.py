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
