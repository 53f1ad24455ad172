"""A person's own function or program is run as it was written."""

import sys

import pytest

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker import formats
from hillclimb.services.git.files import WorkTree
from hillclimb.types import Item, Verdict


def items(*texts):
    fields = [{"title": "T", "raw": text, "human": "x", "because": "y"} for text in texts]
    return [Item(f"G-{number}", "T", own["raw"], own) for number, own in enumerate(fields, 1)]


@pytest.fixture
def ranker(tmp_path):
    def make(source, path="rankers/triage.py", name="verdict", **settings):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(source)
        config = RankerConfig(traces=(), ranker="" if "run" in settings else f"{path}:{name}", **settings)
        return formats.load(config, WorkTree(tmp_path), {}, list)

    return make


def buckets(ranker, *texts):
    return [verdict.bucket for verdict in ranker.sort(items(*texts))]


def test_every_return_shape_is_read_whatever_the_ranker_prints(ranker):
    source = """import os
RESULTS = ["a", ("b", "note"), ["c"], {"bucket": "d", "reason": "why"}, ("open", "no rule")]
def verdict(item):
    print('["verdict", "wrong", null, {}]', flush=True)
    os.write(1, b"noise")
    return RESULTS[item["raw"]]
"""
    expected = [("a", "verdict"), ("b", "note"), ("c", "verdict"), ("d", "why"), ("open", None)]
    assert ranker(source).sort(items(*range(5))) == [Verdict(*pair) for pair in expected]


def test_the_ranker_sees_no_answers_and_no_secrets(ranker, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    source = (
        "import os, sys\nverdict = lambda item: str([*item, os.getenv('GITHUB_TOKEN'), sys.flags.hash_randomization])"
    )
    assert ranker(source).sort(items(""))[0].bucket == "['title', 'raw', 'text', None, 0]"


@pytest.mark.parametrize("folder", ["rankers", ".github/my-rankers", "json", "."])
def test_it_runs_among_the_repository_files(ranker, tmp_path, folder):
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    files = {"top.py": "A = 'a'", f"{folder}/rules.py": "B = 'b'", f"{folder}/c.txt": "c", "d.txt": "d"}
    if folder == "rankers":
        files["rankers/__init__.py"] = "from .triage import verdict"
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    source = """import pathlib, rules, top
from .rules import B
def verdict(item):
    return top.A + rules.B + B + pathlib.Path(__file__).with_name("c.txt").read_text() + open("d.txt").read()
"""
    assert ranker(source, f"{folder}/triage.py").sort(items(""))[0].bucket == "abbcd"
    assert not list(tmp_path.rglob("*.pyc"))


SECOND = "import os, sys\ndef verdict(item):\n    if item['raw']:\n        {}\n    return 'open'\n".format


@pytest.mark.parametrize(
    ("source", "line", "problem"),
    [
        (SECOND("item['body']"), ":4", "on item `G-2`, the ranker raised KeyError: 'body'"),
        (SECOND("return 7"), ":2", "on item `G-2`, `verdict` returned 7"),
        (SECOND("input()"), ":4", "on item `G-2`, the ranker asked for input"),
        (SECOND("return 3, 'note'"), ":2", "on item `G-2`, `verdict` returned (3, 'note')"),
        (SECOND("sys.exit(0)"), ":4", "on item `G-2`, the ranker exited with 0"),
        (SECOND("os._exit(0)"), ":2", "on item `G-2`, the ranker's process ended with status 0"),
        (SECOND("return ="), ":4", "the ranker does not compile (invalid syntax)"),
        ("\nimport absent", ":2", "the ranker raised ModuleNotFoundError: No module named 'absent'"),
        ("verdict = 1", "", "there is no function `verdict`"),
    ],
)
def test_a_failure_names_its_line_and_item(ranker, source, line, problem):
    with pytest.raises(InputError) as caught:
        ranker(source).sort(items("", "x", ""))
    assert (caught.value.place, caught.value.problem) == (f"rankers/triage.py{line}", problem)


def test_a_timeout_names_the_line_that_hangs(ranker):
    with pytest.raises(InputError, match=r"triage.py:4: on item `G-2`, the ranker ran out of time \(0.5 s\)"):
        ranker(SECOND("while True: os.getpid()"), timeout=0.5).sort(items("", "x"))


RESULTS = """import dataclasses, enum, typing
class Kind(enum.Enum):
    BUG, DOCS = 1, "docs"
@dataclasses.dataclass
class Result:
    category: str
    score: float = 0.5
class Pair(typing.NamedTuple):
    score: float
    label: str
def verdict(item):
    return {}
""".format


@pytest.mark.parametrize(
    ("result", "returns", "bucket"),
    [
        ("{'errors': [{'kind': 'disk', 'line': 'x'}], 'verdict': 'bad'}", "errors.kind", "disk"),
        ("None", None, "open"),
        ("''", None, "open"),
        ("[]", None, "open"),
        ("None, 0.0", None, "open"),
        ("Kind.BUG", None, "BUG"),
        ("Kind.DOCS, 'note'", None, "docs"),
        ("{'bug'}", None, "bug"),
        ("Result('bug')", None, "bug"),
        ("[Result('bug'), Result('docs')]", None, "bug"),
        ("[('bug', 2), ('docs', 1)]", None, "bug"),
        ("{'kind': 'bug', 'score': 1}", None, "bug"),
        ("{'kind': None, 'score': 0}", "kind", "open"),
        ("{'text': 'x', 'kind': 'bug'}", "kind", "bug"),
        ("0.9, 'bug'", "1", "bug"),
        ("Pair(0.9, 'bug')", "label", "bug"),
    ],
)
def test_the_bucket_is_found_in_what_it_returns(ranker, result, returns, bucket):
    assert buckets(ranker(RESULTS(result), returns=returns), "") == [bucket]


def test_an_answer_that_could_be_read_two_ways_names_the_setting(ranker):
    with pytest.raises(InputError, match="Set `returns` to the one that holds the bucket: team, kind"):
        ranker(RESULTS("{'team': 'web', 'kind': 'bug'}")).sort(items(""))


METHODS = """import json
class Sorter:
    def __init__(self, word="made"):
        self.word = word
    def plain(self, text): return self.word
    @staticmethod
    def static(text): return "static"
    @classmethod
    def of_class(cls, text): return cls.__name__
class Needy(Sorter):
    def __init__(self, word): self.word = word
WORD = "constant"
ready = Sorter("ready")
async def later(text): return text
def named(title, *, body, loud=False): return f"{title}-{body}"
def attribute(item): return item.raw
"""


@pytest.mark.parametrize(
    ("name", "args", "bucket"),
    [
        ("Sorter.plain", ["text"], "made"),
        ("Sorter.static", ["text"], "static"),
        ("Sorter.of_class", ["text"], "Sorter"),
        ("Needy('given').plain", ["text"], "given"),
        ("Needy(word=WORD).plain", ["text"], "constant"),
        ("ready.plain", ["text"], "ready"),
        ("later", ["title+text"], "T x"),
        ("named", ["title", "raw"], "T-x"),
        ("attribute", [], "x"),
    ],
)
def test_a_method_or_a_function_of_strings_is_called(ranker, name, args, bucket):
    assert buckets(ranker(METHODS, name=name, args=tuple(args)), "x") == [bucket]


@pytest.mark.parametrize(
    ("source", "settings", "words"),
    [
        ("def verdict(memo: str): return 'a'", {}, "takes a string.*`args: .text.`"),
        ("def verdict(memo): return 'a' if 'taxi' in memo else None", {}, "takes a string.*`args: .text.`"),
        ("def verdict(memo): return memo.lower()", {}, "`args: .text.`"),
        ("import re\ndef verdict(memo): return re.search('a', memo)", {}, "got 'dict'.*`args: .text.`"),
        ("def verdict(title, body): pass", {}, r"takes \(title, body\).*`args: .title, text.`"),
        ("def verdict(memo): pass", {"args": ("title", "text")}, "`args` names 2"),
        ("def verdict(memo): return memo.lower()", {"args": ("row",)}, "No item has `row`.*raw"),
        (METHODS, {"name": "Needy.plain", "args": ("text",)}, "cannot be made without word"),
    ],
)
def test_a_wrong_way_to_call_it_names_the_fix(ranker, source, settings, words):
    with pytest.raises(InputError, match=words):
        ranker(source, **settings).sort(items("taxi home"))


def test_a_script_finds_the_data_file_beside_it(ranker, tmp_path):
    made = ranker("WORD = open('word.txt').read()\ndef verdict(item): return WORD")
    (tmp_path / "rankers/word.txt").write_text("beside")
    assert buckets(made, "") == ["beside"]


def test_several_labels_are_said_to_be_so_and_a_note_is_not(ranker):
    several = ranker("verdict = lambda item: item['raw'].split()")
    assert buckets(several, "bug docs", "docs") == ["bug", "docs"]
    assert "several labels to 1 of 2 items, such as bug, docs to `G-1`" in several.warnings[0]
    noted = ranker("verdict = lambda item: item['raw'].split()")
    assert (buckets(noted, "bug crashed", "docs"), noted.warnings) == (["bug", "docs"], [])


def program(ranker, body, **settings):
    source = f"import json, sys\nfor line in sys.stdin:\n    item = json.loads(line)\n    {body}\n"
    return ranker(source, "sort.py", run=f"'{sys.executable}' sort.py", **settings)


def test_any_program_gets_items_without_their_verdicts_and_prints_text_or_json(ranker):
    lines = ["bug", " docs\r", "", "null", '"a b"', '{"bucket": "c", "why": "w"}', '["d", "bug"]', "[wip]"]
    echo = program(ranker, "print(item.get('human', item['raw']))")
    assert buckets(echo, *lines) == ["bug", "docs", "open", "open", "a b", "c", "d", "[wip]"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("print('loading'); print('a')", "printed 4 lines for 2 items.*stderr"),
        ("pass", "printed 0 lines for 2 items"),
        ("sys.exit('no rules file')", "ended with status 1: no rules file"),
        ("print('[1]')", r"on item `G-1`.* printed \[1\]"),
        ("while True: pass", "ran out of time"),
    ],
)
def test_a_program_that_misbehaves_gets_a_clear_error(ranker, body, words):
    with pytest.raises(InputError, match=words):
        program(ranker, body, timeout=0.5 if "while" in body else 30).sort(items("a", "b"))


def test_the_buckets_that_a_function_returns_are_seen_without_running_it(ranker):
    source = (
        'exit()\nBUG = "bug"\ndef pick(n):\n    return BUG if n else "open"\ndef verdict(i):\n    return pick(i), ""'
    )
    assert ranker(source).buckets() == {"bug"}


def test_a_null_or_missing_text_is_empty_to_a_function(ranker):
    bare = [Item("1", "Refund", "", fields) for fields in ({"title": "Refund"}, {"title": "Refund", "text": None})]
    verdicts = ranker("verdict = lambda item: item['title'] + item['text']").sort(bare)
    assert [verdict.bucket for verdict in verdicts] == ["Refund", "Refund"]
