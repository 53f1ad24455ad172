"""Made-up classifiers in many shapes, and an editor that runs them in this process.

Each is shown as it is after an edit. Lines that begin with + are new, and so is text within .
In each, `old` leads to the bucket b, and `kin` to a.
"""

import json
import re
import tomllib
from contextlib import nullcontext

import yaml

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker.formats.python.child import read_result
from hillclimb.ranker.formats.tables.editor import TableEditor
from hillclimb.types import Item

LOOP = "def sort(text):\n    return next((b for b, ks in TABLE.items() if any(k in text.lower() for k in ks)), None)\n"
PAIRS = "def sort(text):\n    return next((b for p, b in TABLE if re.search(p, text, re.I)), None)\n"

# Each gets `New` and `two` for b, and then `c.d` for the new bucket c.
PYTHON = {
    "a dict of lists": """\
TABLE = {
+    # why
    "b": ["old", "elder"«, "new", "two"»],  # takeaways too
    "a": ["kin"],
+    # why
+    "c": ["c.d"],
}
"""
    + LOOP,
    "a keyword a line, and no last comma": """\
TABLE = {
    'b': (
        'old',
        'é'«,»  # last
+        # why
+        'new',
+        'two'
    ),

    'a': (
        'kin',  # a comment
    )«,»
+    # why
+    'c': (
+        'c.d',
+    )
}
"""
    + LOOP,
    "upper case, from keyword to bucket": """\
TABLE = {
    "OLD": "b",
    "KIN": "a",
    "ELDER": "b",
+    # why
+    "NEW": "b",
+    "TWO": "b",
+    "C.D": "c",
}
def sort(text):
    return next((b for k, b in TABLE.items() if k in text.upper()), "open")
""",
    "a name with a weight": """\
import re
TABLE = [
+    # why
    (r"old|elder«|new|two»", ("b", 0.9)),
    (r"kin|kith", ("a", 0.5)),
+    # why
+    (r"c\\.d", ("c", 0.5)),
]
def sort(text):
    return next((b for p, (b, _) in TABLE if re.search(p, text, re.I)), None)
""",
    "keywords as a key": """\
+# why
TABLE = {("old", "elder"«, "new", "two"»): "b", ("kin",): "a"«, ("c.d",): "c"»}
def sort(text):
    return next((b for ks, b in TABLE.items() if any(k in text.lower() for k in ks)), None)
""",
    "pairs of pattern and bucket": r"""import re
TABLE = [
+    # why
    (r"\b(?:old|elders?«|new|two»)\b", "b"),
    (r"\b(?:kin|kith)\b", "a"),
+    # why
+    (r"\b(?:c\.d)\b", "c"),
]
"""
    + PAIRS,
    "a pattern in pieces, not raw": r"""import re
TABLE = [
    ("\\bkin\\b", "a"),
    ("\\bold\\b|"
+     # why
     "\\b\d+elder\\b«|\\bnew\\b|\\btwo\\b»", "b"),
+    # why
+    ("\\bc\\.d\\b", "c"),
]
"""
    + PAIRS,
    "a dict of compiled patterns": r"""import re
TABLE = {
+    # why
    "b": re.compile(r"old«|new|two»", re.I),
    "a": re.compile(r"kin|kith", re.I),
+    # why
+    "c": re.compile(r"c\.d", re.I),
}
def sort(text):
    return [b for b, p in TABLE.items() if p.search(text)]
""",
    "lists of patterns": r"""import re
TABLE = {
+    # why
    "b": [r"\bold\b", r"\belders?\b"«, r"\bnew\b", r"\btwo\b"»],
    "a": [r"\bkin\b", r"\bkith\b"],
+    # why
+    "c": [r"\bc\.d\b"],
}
def sort(text):
    return next((b for b, ps in TABLE.items() if any(re.search(p, text, re.I) for p in ps)), None)
""",
    "records in a class, scored": """\
from collections import namedtuple
Rule = namedtuple("Rule", "name words weight about")
class Sorter:
    def __init__(self):
        self.rules = [
+            # why
            Rule("b", ["old"«, "new", "two"»], 2, about="what is no longer young"),
            Rule("a", ["kin"], 1, about="all of the family"),
+            # why
+            Rule("c", ["c.d"], 1, about="mentions c.d"),
        ]
    def sort(self, text):
        scores = {r.name: r.weight * sum(k in text.lower() for k in r.words) for r in self.rules}
        return max(scores, key=scores.get) if any(scores.values()) else None
sort = Sorter().sort
""",
    "branches": """\
def sort(text):
    "Sorts one item."
    text = text.lower()

+    # why
    if any(k in text for k in ("old"«, "new", "two"»,)):
        return "b", "known"

    if any(word in text for word in ("kin", "kith")):
        return "a", "one of us"
+
+    # why
+    if any(word in text for word in ("c.d",)):
+        return "c", "mentions c.d"

    # nothing matched
    return "open", ""
""",
    "branches on re.search, with tabs": """\
import re
def sort(text):
+\t# why
\tif re.search(r'(?i)old|elder«|new|two»', text):
\t\treturn {'bucket': 'b'}
\telif re.search(r'(?i)kin', text):
\t\treturn {'bucket': 'a'}
+\t# why
+\telif re.search(r'(?i)c\\.d', text):
+\t\treturn {'bucket': 'c'}
\telse:
\t\treturn {'bucket': 'open'}""",
    "branches that assign": """\
def sort(text):
  low = text.lower()
+  # why
  if "old" in low or "elder" in low« or "new" in low or "two" in low»: kind = "b"
  elif "kin" in low or "kith" in low: kind = "a"
+  # why
+  elif "c.d" in low: kind = "c"
  else: kind = "open"
  return kind
""",
    "named lists, and an enumeration": """\
import enum
class Kind(enum.Enum):
    A, B, C = "abc"
STOP = ["the", "a"]
+# why
OLD = frozenset(["old", "elder"«, "new", "two"»])
KIN = frozenset(["kin"])
def has(words, text):
    return any(w in text.lower() for w in words if w not in STOP)
def sort(text):
    if has(OLD, text):
        return Kind.B
    if has(KIN, text):
        return Kind.A
+    # why
+    if has(["c.d"], text):
+        return Kind.C
""",
    "words to split": """\
TABLE = {
+    # why
    "b": "old elder« new two»".split(),
    "a": "kin kith".split(),
+    # why
+    "c": "c.d".split(),
}
"""
    + LOOP,
    "a list that must not grow, beside the table": """\
(FIRST, SECOND) = ["x", "y"]
NEEDED = ["old"][1:] + ["q"][1:]
TABLE = [
+    # why
    ("b", {"old"«, "new", "two"»}),
    ("a", {"kin"}),
+    # why
+    ("c", {"c.d"}),
]
def sort(text):
    if all(k in text for k in NEEDED):
        return next((b for b, ks in TABLE if any(k in text.lower() for k in ks)), None)
""",
}
DATA = {
    "t.json": """\
{
\t"b": ["old", "\\u00e9"«, "new", "two"»],
\t"a": [
\t\t"kin"
\t]«,»
+\t"c": [
+\t\t"c.d"
+\t]
}
""",
    "one-line.json": '{"b":["old","elder"«,"new","two"»],"a":["kin","kith"]«,"c":["c.d"]»}',
    "records.json": """\
{"version": 2, "categories": [
  {"name": "b", "keywords": ["old"«, "new", "two"»], "not": ["bold"]},
  {"name": "a", "keywords": ["kin"], "not": ["skin"]}«,»
+  {"name": "c", "keywords": ["c.d"], "not": []}
]}
""",
    "empty.json": '{"b": [«"new", "two"»], "z": ["old"], "a": ["kin"]«, "c": ["c.d"]»}',
    "t.yaml": """\
# Our words
b:
- old  # since 2019
- 'elder'
+# why
+- 'new'
+- 'two'
a:
- kin
+# why
+c:
+- c.d
# The end
""",
    "flow.yml": """\
+# why
b: &shared [old, elder«, new, two»]
a: ["kin"]
+# why
+c: ["c.d"]
""",
    "records.yaml": """\
categories:
  - name: b
    keywords:
      - old
+      # why
+      - new
+      - two

  - name: a
    keywords: [kin]  # family
+
+  # why
+  - name: c
+    keywords: [c.d]
""",
    "t.toml": """\
# Our words
+# why
b = ["old", 'elder'«, 'new', 'two'»]
a = [
  "kin",  # family
]
+# why
+c = [
+  "c.d",
+]
""",
    "tables.toml": """\
[categories.b]
+# why
keywords = ["old"«, "new", "two"»]

[categories.a]
keywords = ["kin"]
+
+# why
+[categories.c]
+keywords = ["c.d"]

[other]
x = 1
""",
    "records.toml": """\
[[categories]]
name = "b"
+# why
keywords = ["old"«, "new", "two"»]

[[categories]]
name = "a"
keywords = ["kin"]
+
+# why
+[[categories]]
+name = "c"
+keywords = ["c.d"]
""",
}
EXAMPLES = {name: (f"{name}.py", text) for name, text in PYTHON.items()} | {it: (it, DATA[it]) for it in DATA}


def before(example):
    return re.sub(r"(?m)^\+.*\n|«[^»]*»", "", example)


def after(example):
    return re.sub(r"(?m)^\+|[«»]", "", example)


def classifier(path, source):
    if path.endswith(".py"):
        namespace = {}
        exec(compile(source, path, "exec"), namespace)
        return lambda text: read_result(namespace["sort"](text), None)[0] or "open"
    text = source.decode("utf-8-sig")
    data = {"json": json.loads, "toml": tomllib.loads}.get(path.rpartition(".")[2], yaml.safe_load)(text)
    table = data.get("categories", data)
    rows = table if isinstance(table, list) else [{"name": name, "keywords": it} for name, it in table.items()]
    words = {
        it["name"]: it["keywords"]["keywords"] if isinstance(it["keywords"], dict) else it["keywords"] for it in rows
    }
    return lambda text: next((name for name in words if any(k in text.lower() for k in words[name])), "open")


def editor(path, source, texts=("old times", "my kin", "nothing here"), **settings):
    def run(source, items):
        try:
            return list(map(classifier(path, source), (item.text for item in items)))
        except Exception as error:
            raise InputError(path, repr(error), "") from None

    sort = classifier(path, source)
    items = [Item(str(n), "", text, {"text": text}, bucket=sort(text)) for n, text in enumerate(texts)]
    config = RankerConfig(traces=(), ranker="sort.py:sort", args=("text",), **{"keywords": path} | settings)
    return TableEditor(config, source, lambda: items, lambda: nullcontext(run))
