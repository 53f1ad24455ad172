"""Read a YAML ranker's text into rules, or say where it is wrong."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import yaml
from msgspec import Struct
from msgspec.structs import replace

from hillclimb.errors import InputError
from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.text.words import RULE_WORDS
from hillclimb.text.yaml import YamlFile, is_null

Field = Literal["title", "text"]
Entry = tuple[str, ...]  # matches when all of its phrases do


class Rule(Struct, frozen=True):
    """Sends an item to `bucket` if some entry of `any` matches and none of `unless` does."""

    bucket: str
    any: tuple[Entry, ...]
    unless: tuple[Entry, ...] = ()
    field: Field | None = None
    line: int = 0


def as_yaml(text: str) -> str:
    """The text with every character in its place, but readable by PyYAML if it is JSON indented with tabs."""
    if not text.lstrip().startswith("{"):
        return text
    return re.sub(r"(?m)^\t+", lambda tabs: " " * len(tabs[0]), text)


@lru_cache(maxsize=8)
def compose(text: str) -> yaml.Node | None:
    """The nodes of a text that `parse_rules` has accepted."""
    root: yaml.Node | None = yaml.compose(as_yaml(text), Loader=yaml.SafeLoader)
    return root


@lru_cache(maxsize=8)  # a pass reads each version several times, and PyYAML is slow
def parse_rules(path: str, text: str) -> tuple[Rule, ...]:
    file = YamlFile(path, as_yaml(text))
    if file.root is None:
        return ()
    if isinstance(file.root, yaml.SequenceNode):
        raise file.error(file.root, "a ranker must be a mapping, not a list", "Put a `rules:` line above the list.")
    rules = file.mapping(file.root, "a ranker", ("rules",)).get("rules")
    if rules is None or is_null(rules):
        return ()
    if not isinstance(rules, yaml.SequenceNode):
        raise file.error(rules, "`rules` must be a list", "Begin each rule with `- bucket: NAME`.")
    return tuple(_rule(file, node) for node in rules.value)


def read_back(path: str, edited: str, expected: Sequence[Rule]) -> str:
    """The edited text, if it holds just these rules. An anchor or alias can make a splice mean something else."""
    try:
        result = parse_rules(path, edited)
    except InputError as error:
        raise NotUnderstoodError(f"{path} would not be valid after the edit: {error.problem}") from None
    if [replace(rule, line=0) for rule in result] != [replace(rule, line=0) for rule in expected]:
        raise NotUnderstoodError(f"the edit would change other rules of {path} too, or not read back as written")
    return edited


def _rule(file: YamlFile, node: yaml.Node) -> Rule:
    keys = file.mapping(node, "a rule", ("bucket", "any", "unless", "in"))
    if "bucket" not in keys or not (bucket := file.text(keys["bucket"], "`bucket`").strip()):
        raise file.error(node, "this rule has no `bucket`", "Add `bucket: NAME` to say where its matches go.")
    if "any" not in keys or not (entries := _entries(file, keys["any"], "`any`")):
        raise file.error(node, "this rule has no phrases in `any`", "Add `any: [PHRASE, ...]`, or remove the rule.")
    return Rule(
        bucket=bucket,
        any=entries,
        unless=_entries(file, keys["unless"], "`unless`") if "unless" in keys else (),
        field=_field(file, keys["in"]) if "in" in keys else None,
        line=node.start_mark.line + 1,
    )


def _entries(file: YamlFile, node: yaml.Node, what: str) -> tuple[Entry, ...]:
    return tuple(_entry(file, entry) for entry in file.values(node, what))


def _entry(file: YamlFile, node: yaml.Node) -> Entry:
    if not isinstance(node, yaml.SequenceNode):
        return (_phrase(file, node),)
    if not node.value:
        raise file.error(node, "this inner list is empty", "List the phrases that must all match, or remove it.")
    return tuple(_phrase(file, phrase) for phrase in node.value)


def _phrase(file: YamlFile, node: yaml.Node) -> str:
    phrase = file.text(node, "a phrase")
    if isinstance(node, yaml.ScalarNode) and node.style in ("|", ">"):
        phrase = phrase.rstrip("\n")
    if not RULE_WORDS.needle(phrase):
        problem = f"the phrase {phrase!r} has no letter or digit, so it can never match"
        raise file.error(node, problem, "Write a word or remove it; quote a phrase that begins with #, & or !.")
    return phrase


def _field(file: YamlFile, node: yaml.Node) -> Field:
    match file.text(node, "`in`"):
        case "title":
            return "title"
        case "text":
            return "text"
    raise file.error(node, "`in` must be `title` or `text`", "Choose one, or leave `in` out to search both.")
