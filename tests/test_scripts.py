"""Keywords in made-up JavaScript classifiers, which Node runs. New text is marked as in tests/tables.py."""

import json
import shutil
import subprocess
from contextlib import nullcontext
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker.formats.tables.editor import TableEditor
from hillclimb.types import Item, Keyword
from tests.tables import after, before
from tests.test_classifiers import CORRECTED, bucket_of, settings_of
from tests.test_tables import NEW, ODD

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
MAIN = """
for (const line of require("fs").readFileSync(0, "utf8").split("\\n").filter(Boolean))
  console.log(JSON.stringify(sort(JSON.parse(line).text) || null));
"""
EXAMPLES = {
    "an object of arrays": """\
const TABLE = {
  b: ['old', 'é'«, 'new', 'two'»], // takeaways too
  a: ['kin'],
+  c: ['c.d'],
};
const sort = (text) => Object.keys(TABLE).find((b) => TABLE[b].some((k) => text.toLowerCase().includes(k)));
""",
    "records with a regular expression": r"""const RULES = [
  { label: "b", test: /\b(old|elder«|new|two»)\b/i },
  { label: "a", test: /\b(kin|kith)\b/i }«,
  { label: "c", test: /\b(c\.d)\b/i }»
];
const sort = (text) => RULES.find((it) => it.test.test(text))?.label;
""",
    "a chain of branches": """\
function sort(text) {
  const low = text.toLowerCase();
  if (low.includes("old") || low.includes("elder")« || low.includes("new") || low.includes("two")») {
    return "b";
  } else if (low.includes("kin")) {
    return "a";
  }« else if (low.includes("c.d")) {
    return "c";
  }» else {
    return null;
  }
}
""",
    "early returns, and named lists": """\
const B = ["old"«, "new", "two"»];
const A = ["kin"];
function sort(text) {
  const has = (words) => words.some((k) => text.toLowerCase().includes(k));
  if (has(B)) return "b";
  if (has(A)) return "a"; // last
+  if (has(["c.d"])) return "c";
}
""",
}


def run(source, items):
    lines = "".join(json.dumps({"text": item.text}) + "\n" for item in items)
    done = subprocess.run(["node", "-e", source.decode() + MAIN], input=lines.encode(), capture_output=True)
    if done.returncode:
        raise InputError("sort.js", done.stderr.decode(), "")
    return [json.loads(line) or "open" for line in done.stdout.splitlines()]


def as_items(*texts):
    return [Item(text, "", text, {"text": text}) for text in texts]


@cache
def editor(source):
    config = RankerConfig(traces=(), run="node sort.js")
    return TableEditor(config, source.encode(), lambda: as_items("old", "kin"), lambda: nullcontext(run))


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_edit_follows_the_style_of_the_file(name):
    source = editor(before(EXAMPLES[name])).add(NEW, "why")
    assert source.decode() == after(EXAMPLES[name])
    assert run(source, as_items("a NEW one", "c.d", "cxd", "kin")) == ["b", "c", "open", "a"]


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.slow
def test_each_keyword_can_be_removed_alone(name):
    table, buckets = editor(after(EXAMPLES[name])), {"old": "b", "two": "b", "kin": "a", "c.d": "c"}
    words = [it.keyword.phrases[0] for it in table.keywords()]
    for word in buckets:
        rest = table.remove([words.index(word)])
        assert run(rest, as_items(*buckets)) == list((buckets | {word: "open"}).values())


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.sampled_from(list(EXAMPLES)), ODD | st.sampled_from(["/;x;/", "`${x}`", "*/"]), st.sampled_from(["b", "c'\" d"])
)
def test_any_keyword_stays_literal_text_and_every_old_byte_stays(name, odd, bucket):
    source, phrase = before(EXAMPLES[name]), f"7{odd.upper().lower().upper().lower()}7"
    new = editor(source).add([Keyword(bucket, (phrase,))], "why")
    assert run(new, as_items(phrase, "7", "old times", "my kin")) == [bucket, "open", "b", "a"]
    remaining = iter(new)
    assert all(byte in remaining for byte in source.encode())


@pytest.mark.slow
def test_init_finds_the_module_that_a_program_requires(make):
    program = 'const TABLE = require("./words");\n' + EXAMPLES["an object of arrays"].splitlines()[-1] + MAIN
    words = 'module.exports = { food: ["pizza"], travel: ["taxi"] };\n'
    project = make({"sort.js": program, "words.js": words, **{f"log/{n}.json": CORRECTED[n::3] for n in range(3)}})
    assert settings_of(project.json("init", "--run", "node sort.js"))["keywords"] == "words.js"
    project.commit()
    project.merge(project.propose())
    assert project.read("words.js") == words.replace('"pizza"', '"pizza", "noodles"')
    assert bucket_of(project, "more noodles") == "food"
