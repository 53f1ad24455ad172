"""YAML means what it looks like, or is refused."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hillclimb import config
from hillclimb.errors import InputError
from hillclimb.ranker.formats.yaml_rules import RulesRanker
from tests.support import CONFIG
from tests.test_text_properties import outside, seeded

LOOP = "loops:\n  a:\n    traces: t/*.json\n    ranker: r.yaml\n"
RULE = "rules:\n  - bucket: a\n"


def read_yaml(text):
    return (
        RulesRanker("r.yaml", text.encode(), "open").rules if text.startswith("rules") else config.parse(text.encode())
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{RULE}    any: crash, error\n", ":3: `any` looks like several values"),
        (f"{RULE}    any: [退款，发票]\n", ":3: `any` looks like several values"),
        (f"{RULE}    any:\n      crash\n      error\n", ":4: `any` looks like several values"),
        (f"{RULE}    any: |\n      crash\n      error\n", ":3: `any` looks like several values"),
        (f"{RULE}    any:\n      - crash\n        - error\n", ":4: `any` looks like several values"),
        (f"{RULE}    any:\n      - !important thing\n", ":4: a phrase begins with !"),
        (f"{RULE}    any: [“not now, later”]\n", ":3: a phrase is in curly quotes"),
        (f"{RULE}    any: [a]\n\xa0\xa0unless: [b]\n", ":4: .* no-break spaces"),
        (f"{LOOP}safety:\n  labels: hold, blocker\n", ":6: `labels` looks like several values"),
        (f"{LOOP}model:\n  command: ! true\n", ":6: `command` begins with !"),
        (f"{LOOP}    catch_all: “open”\n", ":5: `catch_all` is in curly quotes"),
        (f"{LOOP}    timeout: 1e300\n", ":5: `timeout` cannot be"),
        (f"{LOOP}---\n", ":5: a second YAML document"),
        (f"{LOOP}\x1a", r":5: .*U\+001A"),
        (LOOP.replace("t/", "C:\\t\\"), ":3: .* not a path inside the repository"),
        (LOOP.replace("ranker:", "goals: x\n    harnes:"), ":5: .*Did you mean `harness`"),
    ],
)
def test_yaml_that_would_be_misread_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_yaml(text)


def test_yaml_that_means_what_it_says_is_read():
    (rule,) = read_yaml(f"{RULE}    any: [wrapped\n      here, !!str 404]\n    unless: 'a, b'\n")
    assert (rule.any, rule.unless) == ((("wrapped here",), ("404",)), (("a, b",),))
    labels = json.dumps(["🧗"])
    read = read_yaml(f"{LOOP}goals: “Done” means tested, too\nsafety: {{labels: true}}\nlabels: {labels}\n")
    assert (read.goals, read.safety.labels, read.labels) == (
        ("“Done” means tested, too",),
        ("hillclimb:hold",),
        ("🧗",),
    )


def test_too_many_values_are_refused():
    with pytest.raises(InputError, match="200,000 values"):
        read_yaml(f"rules: [{'a,' * 900_000}]")


@seeded(150)
@given(st.sampled_from([f"{LOOP}labels: [a]\nmonthly: {{tokens: 5}}\n", f"{RULE}    any: [a, [b, c]]\n"]), st.data())
def test_damaged_yaml_is_read_or_refused_with_its_place(text, data):
    start, length = data.draw(st.integers(6, len(text))), data.draw(st.integers(0, 4))
    noise = data.draw(outside | st.sampled_from(["!!bool x", "!!int ", "<<: ", "*a", "&a ", "? ", "{", '"\\ud800"']))
    place = None
    try:
        read_yaml(text[:start] + noise + text[start + length :])
    except InputError as error:
        place = error.place
    assert place is None or re.fullmatch(rf"(r\.yaml|{CONFIG}):\d+(:\d+)?", place)
