"""Each example is the file after an edit. Lines that begin with + are new, and so is text within «»."""

import ast
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.formats.python import FunctionRanker
from hillclimb.types import Keyword

NEW = [Keyword("b", ("New",)), Keyword("b", ("two",))]
LAST = {
    "a branch": """\
def verdict(item):
    "Sorts one item."
    text = (item["title"] + " " + item["raw"]).lower()

    if any(k in text for k in ("old",)):
        return "b", "known"

    if any(word in text for word in ("x", "y")):
        return "a", "note"
+
+    # why
+    if any(word in text for word in ("new", "two")):
+        return "b", "mentions new or two"

    # nothing matched
    return "open", ""
""",
    "an elif, with tabs and a list": """\
def verdict(item):
\tif any([k in item['raw'].lower() for k in ['x']]):
\t\treturn {'note': 'n', 'bucket': 'a', 'sure': True}
+\t# why
+\telif any([k in item['raw'].lower() for k in ['new', 'two']]):
+\t\treturn {'note': 'mentions new or two', 'bucket': 'b', 'sure': True}
\telse:
\t\treturn {'bucket': 'open'}""",
    "alternatives on one line, keeping case": """\
OPEN = "open"
def verdict(item):
  text = item["raw"]
  if "x" in text or "y" in text: return "a"
  elif "labels" in item: return "c"
+  # why
+  elif "New" in text or "two" in text: return "b"
  return OPEN
""",
    "a keyword a line": """\
def clean(raw):
    raw = raw.casefold()
    return " ".join(raw.split())
def verdict(item):
    text = clean(item["raw"])
    if any(
        k in text
        for k in {
            "x",  # seen once
        }
    ):
        return ("a", 0.5)
+    # why
+    if any(
+        k in text
+        for k in {
+            "new",
+            "two",
+        }
+    ):
+        return ("b", 0.5)
    return ("open", 0)
""",
    "the widest text, and tuples over several lines": """\
def verdict(item):
    text = f"{item['title']} {item.get('raw')}".lower()
    if any(k in text for k in (
        "x", "y",
    )):
        return (
            "a",
            "note",
        )
    if "z" in item["title"].lower():
        return "c", ""
+    # why
+    if any(k in text for k in (
+        "new", "two",
+    )):
+        return (
+            "b",
+            "mentions new or two",
+        )
    return "open", ""
""",
    "a longer tuple over several lines": """\
def verdict(item):
    if any(k in item["raw"].lower() for k in (
        "x",
+        # why
+        "new",
+        "two",
    )):
        return "b"
    return "open"
""",
    "the function's first branch": """\
def verdict(item):
    text = item["raw"].lower()
+    # why
+    if any(k in text for k in ("new", "two")):
+        return "b"
    return "open"
""",
    "a longer tuple": """\
def verdict(item):
+    # why
    if any(k in item["raw"].lower() for k in ("x"«, "new", "two"»,)):
        return "b"
    return "open"
""",
    "a longer constant": """\
WORDS = frozenset([
    'x',
    'é'«,»  # last
+    # why
+    'new',
+    'two'
])
def verdict(item):
    if any(k in item["raw"].lower() for k in WORDS):
        return "b"
    return "open"
""",
    "no change to a shared constant": """\
WORDS = ("x",)
ALL = [*WORDS]
def verdict(item):
    text = item["raw"].lower()
    if any(k in text for k in WORDS):
        return "b"
+    # why
+    if any(k in text for k in ("new", "two")):
+        return "b"
    return "open"
""",
    "no reach past a branch that is not understood": """\
def verdict(item):
    text = item["raw"].lower()
    if any(k in text for k in ("x",)):
        return "b"
    elif len(text) > 2:
        print("long")
+    # why
+    if any(k in text for k in ("new", "two")):
+        return "b"
    return "open"
""",
    "inside a final else": """\
def verdict(item):
    text = item["raw"].lower()
    if "x" in text:
        return "a"
    else:
        if len(text) > 900:
            return "c"
+        # why
+        if "new" in text or "two" in text:
+            return "b"
        return "open"
""",
}
FIRST = {
    "after guards, before rules": """\
def verdict(item):
    if item["raw"] is None:
        return "open"
+    # why
+    if "new" in item["raw"].lower() or "two" in item["raw"].lower():
+        return "b"
    # urgent ones
    if item.get("urgent"):
        return "a"
    elif "x" in item["raw"].lower():
        return "a"
    return "open"
""",
    "a longer first list": """\
def verdict(item):
    text = item["raw"].lower()
+    # why
    if any(k in text for k in ["x"«, "new", "two"»]):
        return "b"
    if "y" in text:
        return "a"
    return "open"
""",
}
EXAMPLES = LAST | FIRST


def before(example):
    return re.sub(r"(?m)^\+.*\n|«.*?»", "", example)


def add(source, keywords=NEW, comment="why", first=False):
    ranker = FunctionRanker("r.py", source, "open", function="verdict", checkout=pytest.fail, timeout=1)
    return ranker.add(keywords, comment, first=first)


def bucket_for(source, raw):
    namespace = {}
    exec(source, namespace)
    result = namespace["verdict"]({"title": "", "raw": raw})
    return result["bucket"] if isinstance(result, dict) else result if isinstance(result, str) else result[0]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_edit_follows_the_style_of_the_file(name, newline):
    example = EXAMPLES[name].replace("\n", newline)
    assert add(before(example).encode(), first=name in FIRST).decode() == re.sub(r"(?m)^\+|[«»]", "", example)


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("name", EXAMPLES)
def test_many_keywords_take_effect_in_order_on_short_lines(name, first):
    keywords = [Keyword(bucket, (f"{bucket} phrase {number}.",)) for bucket in "bcab" for number in range(9)]
    edited = add(before(EXAMPLES[name]).encode(), keywords, first=first)
    texts = ["a phrase 8.", "a phrase 8. c phrase 0.", "c phrase 0. b phrase 4.", "nothing"]
    assert [bucket_for(edited, text) for text in texts] == ["a", "c", "b", "open"]
    assert bucket_for(edited, "x c phrase 1.") == (
        "c" if first else bucket_for(before(EXAMPLES[name]), "x").replace("open", "c")
    )
    assert max(map(len, edited.splitlines())) <= 100


@pytest.mark.parametrize(("header", "encoding"), [("# coding: latin-1\n", "latin-1"), ("", "utf-8-sig")])
def test_the_encoding_stays(header, encoding):
    source = (header + before(LAST["a longer constant"])).encode(encoding)
    edited = add(source, [Keyword("b", ("故障",))])
    assert edited.startswith(source[:40])
    assert (bucket_for(edited, "故障"), bucket_for(edited, "é")) == ("b", "b")


@pytest.mark.parametrize(
    ("keyword", "reason"),
    [
        (Keyword("b", ("p", "q")), "one phrase"),
        (Keyword("b", ("p",), "title"), "not a chosen field"),
        (Keyword("b", ("p*",)), "matches substrings"),
        (Keyword("b", ("",)), "not blank"),
    ],
)
def test_what_only_yaml_can_say_is_refused(keyword, reason):
    with pytest.raises(NotUnderstoodError, match=reason):
        add(before(LAST["a branch"]).encode(), [keyword])


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def verdict(:", "could not be parsed"),
        ("from other import verdict", "no `def verdict`"),
        ("def verdict(item): return 'open'", "on a line with other code"),
        ("def verdict(item):\n if 'x' in item['raw']: return 'a'\n return 'c'", "does not end by returning"),
        ("def verdict(item):\n w = item['raw'].lower().split()\n if 'x' in w: return 'a'\n return 'open'", "no branch"),
    ],
)
def test_another_shape_is_refused_with_the_reason(source, reason):
    with pytest.raises(NotUnderstoodError, match=reason):
        add(source.encode())


ODD = st.text(st.characters() | st.sampled_from("\"'\\#{}\n\r\t\x00\x0c\u2028"), max_size=6)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from(list(EXAMPLES.values())), ODD, st.just("b") | ODD.map("<{}>".format), ODD, st.booleans())
def test_any_text_stays_text_and_every_old_byte_stays(example, phrase, bucket, comment, first):
    source, phrase = before(example).encode(), f"<{phrase.casefold().replace('x', '').replace('y', '')}>"
    edited = add(source, [Keyword(bucket, (phrase,))], f"coding: {comment}", first)
    if "clean(" not in example or phrase == " ".join(phrase.split()):
        assert bucket_for(edited, phrase) == bucket
    assert bucket_for(edited, "<") == "open"
    assert ast.dump(ast.parse(edited)) == ast.dump(ast.parse(add(source, [Keyword(bucket, (phrase,))], first=first)))
    remaining = iter(edited)
    assert all(byte in remaining for byte in source)


def test_a_file_that_nests_too_deeply_to_parse_has_no_visible_buckets():
    source = "def verdict(item):\n if item: return 'a'\n" + " elif item: return 'b'\n" * 20_000
    ranker = FunctionRanker("r.py", source.encode(), "open", function="verdict", checkout=pytest.fail, timeout=1)
    assert (ranker.buckets(), ranker.keywords()) == (set(), [])
