"""Read a YAML ranker's text into rules, or say where it is wrong."""

import re
from functools import lru_cache
from typing import Literal

import yaml
from msgspec import Struct

from hillclimb.harness.phrases import WORDS
from hillclimb.yamlfile import YamlFile, is_null, one_or_many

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


def _rule(file: YamlFile, node: yaml.Node) -> Rule:
    keys = file.mapping(node, "a rule", ("bucket", "any", "unless", "in"))
    if "bucket" not in keys or not (bucket := _text(file, keys["bucket"], "`bucket`").strip()):
        raise file.error(node, "this rule has no `bucket`", "Add `bucket: NAME` to say where its matches go.")
    if "any" not in keys or not (entries := _entries(file, keys["any"])):
        raise file.error(node, "this rule has no phrases in `any`", "Add `any: [PHRASE, ...]`, or remove the rule.")
    return Rule(
        bucket=bucket,
        any=entries,
        unless=_entries(file, keys["unless"]) if "unless" in keys else (),
        field=_field(file, keys["in"]) if "in" in keys else None,
        line=node.start_mark.line + 1,
    )


def _entries(file: YamlFile, node: yaml.Node) -> tuple[Entry, ...]:
    return tuple(_entry(file, entry) for entry in one_or_many(node))


def _entry(file: YamlFile, node: yaml.Node) -> Entry:
    if not isinstance(node, yaml.SequenceNode):
        return (_phrase(file, node),)
    if not node.value:
        raise file.error(node, "this inner list is empty", "List the phrases that must all match, or remove it.")
    return tuple(_phrase(file, phrase) for phrase in node.value)


def _phrase(file: YamlFile, node: yaml.Node) -> str:
    phrase = _text(file, node, "a phrase")
    if not WORDS.needle(phrase):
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


def _text(file: YamlFile, node: yaml.Node, what: str) -> str:
    text = file.text(node, what)
    if isinstance(node, yaml.ScalarNode) and node.style in ("|", ">"):
        text = text.rstrip("\n")
    # JSON escapes a character beyond U+FFFF as two surrogates, which PyYAML leaves apart.
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
