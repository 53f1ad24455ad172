"""Any text stays text: in Markdown, as a real parser reads it, and in terminals, Actions logs and commit messages."""

import json
import re
import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hillclimb.ranker.evidence import quote
from hillclimb.text import escape
from hillclimb.text.words import RULE_WORDS
from hillclimb.types import Item

MARKUP = [
    *"\\`*_[]()<>&~$!#+=|-:.@ \t\n\r\x00\x1b\x85\x9b\u2028\u202e\ud800a1é",
    *("```", "~~", "---", "1. ", "2) ", "    ", "<b>", "</details>", "<!--", "&amp;", "[a](b)", "[a]: b", "\\|"),
    *("http://a.example", "www.a.example", "@ann", "#12", "GH-3", "/pull/4", "[skip ci]", "[ci skip]"),
    *("::error::", "##[group]", "\nCo-authored-by: A"),
]
texts = st.lists(st.sampled_from(MARKUP) | st.characters(), max_size=12).map("".join)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=80)
parse = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse


def seen(characters):
    return characters.replace("\u200b", "").strip()


def blocks(markdown):
    return [token.type for token in parse(markdown)]


def inlines(markdown):
    """For each paragraph, heading or cell: the kinds of span in it, and what a reader sees."""
    lines = (token.children for token in parse(markdown) if token.type == "inline")
    return [({span.type for span in spans}, seen("".join(span.content for span in spans))) for spans in lines]


@seeded
@given(texts.filter(seen))
@example("1. Not a list")
@example("2) Nor this")
@example("A heading keeps its #")
def test_prose_reads_as_it_was_given(words):
    for place in ("{}", "- {}", "### {}"):
        markdown = place.format(escape.prose(words))
        assert blocks(markdown) == blocks(place.format("plain"))
        assert inlines(markdown) == [({"text"}, seen(escape.one_line(words)))]
    assert not re.search(r"://|(?i:\bwww\.)", escape.prose(words)), "GitHub would make a link"


@seeded
@given(texts.filter(seen))
@example("| a \\| b \\")
def test_a_cell_stays_one_cell(words):
    markdown = escape.table(["a", "b", "c"], [[escape.prose(words), escape.code(words), "end"]])
    line = seen(escape.one_line(words))
    assert inlines(markdown)[3:] == [({"text"}, line), ({"code_inline"}, line), ({"text"}, "end")]


@seeded
@given(texts)
def test_a_code_block_is_not_ended_by_its_content(words):
    markdown = escape.folded("More", escape.fenced(words, "diff"))
    assert blocks(markdown) == ["html_block", "fence", "html_block"]
    assert seen(parse(markdown)[1].content).split() == seen(escape.printable(words)).split()


@seeded
@given(texts)
def test_output_drives_no_terminal_and_no_actions_log(words):
    encoded = escape.printable_json(json.dumps(words, ensure_ascii=False))
    assert json.loads(encoded) == words
    for shown in (escape.printable(words), escape.one_line(words, 9), encoded):
        assert not [c for c in shown if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") and c not in "\n\t"]
        assert not [line for line in shown.splitlines() if line.lstrip().startswith("::") or "##[" in line]
        assert "\u202e" not in shown


@seeded
@given(texts)
def test_a_commit_subject_is_one_line_that_mentions_closes_and_skips_nothing(words):
    subject = escape.inert(escape.one_line(words, 72))
    assert len(subject.splitlines()) <= 1
    assert not re.search(r"@\w|#\d|\bGH-\d|/pull/\d|\[(skip ci|ci skip)\]", subject)


def test_a_million_blank_lines_stay():
    """A pattern that rescanned would take hours over this."""
    assert escape.printable("\n" * 10**6) == "\n" * 10**6


@pytest.mark.parametrize(
    ("phrases", "match"),
    [(("net",), ["the net price"]), ((".NET",), [".NET"]), (("C#",), ["C#"]), (("alpha", "omega"), ["alpha", "omega"])],
)
def test_an_example_shows_its_match(phrases, match):
    gap = " filler" * 40 + " "
    text = gap.join(["alpha networks in C and C++", "the net price", "ASP.NET", "C#", "omega", ""])
    excerpt = quote(Item("a", "", text, {}), phrases).excerpt
    assert all(part in excerpt for part in match)
    assert len(excerpt) <= 125


@pytest.mark.parametrize(
    ("phrase", "matched", "unmatched"),
    [
        ("C++", ["c++17", "用C++写"], ["C#", "Ctrl+C", "abc++"]),
        ("c#", ["In C#."], ["C++", "c #4"]),
        ("c", ["plain C"], ["C++", "C#"]),
        (".NET core", ["ASP.NET Core"], ["net core", "the end. Net core"]),
        ("asp net", ["ASP.NET"], ["asp\nnet"]),
    ],
)
def test_signs_that_tell_names_apart_are_part_of_a_keyword(phrase, matched, unmatched):
    needle, matching = RULE_WORDS.needle(phrase), RULE_WORDS.only_for([phrase])
    assert [text for text in matched + unmatched if needle in matching.haystack(text)] == matched
