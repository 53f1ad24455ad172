import json

import pytest

from hillclimb.errors import InputError
from hillclimb.text import decoding
from hillclimb.traces.documents import Document, parse


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_lines_know_their_lines(encoding):
    data = '{"a": "x\u2028y"}\r\n\r\n[2]\r\n'.encode(encoding)
    assert parse("t.json", data) == [Document({"a": "x\u2028y"}, 1), Document([2], 3)]


def test_one_value_or_several_may_span_lines():
    assert parse("t.jsonl", b'{\n"a": 1\n}') == [Document({"a": 1})]
    assert parse("t", b'{\n"a": 1\n}\n{\n"a": 2}') == [Document({"a": 1}, 1), Document({"a": 2}, 4)]


def test_what_python_and_javascript_write_is_read():
    assert parse("t", rb'[NaN, 1e999, "\ud83d cut", "\ud83d\ude00"]') == [Document([None, None, "\ufffd cut", "😀"])]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n", "^t: the file is empty"),
        (b'{"a": 1}\n{"a" 2}\n{"a": 3}', "^t:2:6: not valid JSON"),
        (b'{"a": [1,\n]}', "Remove the comma"),
        (b"{'a': 1}", "^t:1:2: .*double quotes"),
        (b"```json\n[]\n```", "Markdown code fence"),
        (b'// note\n{"a": 1}', "Remove the comment"),
        (b'{"a": 1}\n{"a": "b\n', "^t:2:9: the last line is half-written"),
        (b'{"items": [\n{"a": 1},\n', "^t:2:10: the JSON is cut off"),
        (b"[" * 100_000, "nested more than 200"),
        (b"[" * 201 + b"]" * 201, "nested more than 200"),
        (b"1" * 5000, "too many digits"),
        (b"version https://git-lfs.github.com/spec/v1\n", "LFS pointer"),
        (b"<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> theirs\n", "merge-conflict"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_for_what_it_is(data, message):
    with pytest.raises(InputError, match=message):
        parse("t", data)


def test_a_line_is_half_written_wherever_it_is_cut():
    line = json.dumps({"a": [True, False, None, -1.5e-30], "b": 'é"😀'})
    for end in range(1, len(line)):
        with pytest.raises(InputError, match="last line is half-written"):
            parse("t", f"{line}\n{line[:end]}".encode())


def test_brackets_in_strings_are_not_nesting():
    value = ["\\", '"' + "[" * 300, "]" * 300, json.loads("[" * 199 + "]" * 199)]
    assert parse("t", json.dumps(value).encode()) == [Document(value)]


def test_the_size_limit(monkeypatch):
    assert decoding.MAX_BYTES >= 200 * 2**20
    monkeypatch.setattr(decoding, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="too large: 2 MiB, where the limit is 1 MiB"):
        parse("t", b" " * 2**21)
