from contextlib import nullcontext

import pytest

from hillclimb.errors import InputError
from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.formats.python import FunctionRanker
from hillclimb.types import Item, Keyword, Verdict


def items(*texts):
    fields = [{"title": "T", "raw": text, "human": "x", "because": "y"} for text in texts]
    return [Item(f"G-{number}", "T", own["raw"], own) for number, own in enumerate(fields, 1)]


@pytest.fixture
def ranker(tmp_path):
    def make(source, path="rankers/triage.py", timeout=30):
        return FunctionRanker(
            path, source.encode(), "open", function="verdict", checkout=lambda: nullcontext(tmp_path), timeout=timeout
        )

    return make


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
def test_the_given_source_runs_among_the_repository_files(ranker, tmp_path, folder):
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    files = {"top.py": "A = 'a'", f"{folder}/rules.py": "B = 'b'", f"{folder}/c.txt": "c", "d.txt": "d"}
    files[f"{folder}/triage.py"] = "verdict = lambda item: 'on disk'"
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
        (SECOND("return None"), ":2", "on item `G-2`, `verdict` returned None"),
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


def test_searched_is_what_a_new_branch_would_see(ranker):
    source = """def verdict(item):
    if item["raw"] is None:
        return "invalid"
    text = (item["title"] + "|" + item["raw"]).lower()
    if "crash" in text:
        return "bug"
    elif "skip" in text:
        return "open"
    else:
        return "open"
"""
    assert ranker(source).searched(items("A  b", "Crash", "skip", None)) == [
        ("", text) for text in ("t|a  b", "t|crash", "", "")
    ]


def test_searched_follows_a_text_that_changes_between_branches(ranker):
    source = """def verdict(item):
    text = item["title"]
    if "x" in text or item["raw"] == "crash":
        return "bug"
    text += item["raw"]
    return "open"
"""
    assert ranker(source).searched(items("A", "crash")) == [("", "TA"), ("", "")]
    with pytest.raises(NotUnderstoodError, match="none can go first"):
        ranker(source).add([Keyword("b", ("k",))], "why", first=True)


def test_searched_refuses_a_list_and_reports_the_true_line_of_a_fault(ranker):
    source = "def verdict(item):\n    if 'x' in item['raw']:\n        return 'a'\n    return 'open'\n"
    with pytest.raises(NotUnderstoodError, match="not a string for item `G-1`"):
        ranker(source).searched(items(["label"]))
    with pytest.raises(InputError, match=r"triage.py:2: on item `G-1`"):
        ranker(source).searched(items(7))


def test_a_function_of_another_shape_still_sorts(ranker):
    odd = ranker(
        'BUG = "bug"\ndef pick(n):\n    return BUG if n else "open"\ndef verdict(i):\n    return pick(i["raw"]), ""'
    )
    assert [verdict.bucket for verdict in odd.sort(items(1, 0))] == ["bug", "open"]
    assert odd.buckets() == {"bug"}
    with pytest.raises(NotUnderstoodError, match=r"triage.py:5: `verdict` does not end by returning the catch-all"):
        odd.searched(items(1))


def test_reading_and_editing_run_no_code():
    source = b"def verdict(item):\n    if 'x' in item['raw']:\n        return {'bucket': 'a'}\n    return 'open'\n"
    unrun = FunctionRanker("r.py", source, "open", function="verdict", checkout=pytest.fail, timeout=1)
    assert unrun.buckets() == {"a"}
    assert b"{'bucket': 'b'}" in unrun.add([Keyword("b", ("k",))], "why")


def test_a_null_or_missing_text_is_empty_to_a_function(ranker):
    bare = [Item("1", "Refund", "", fields) for fields in ({"title": "Refund"}, {"title": "Refund", "text": None})]
    verdicts = ranker("verdict = lambda item: item['title'] + item['text']").sort(bare)
    assert [verdict.bucket for verdict in verdicts] == ["Refund", "Refund"]
