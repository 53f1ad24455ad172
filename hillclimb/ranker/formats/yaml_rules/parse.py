"""Read a YAML ranker's text into rules, or say where it is wrong."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import lru_cache

import yaml
from msgspec import Struct
from msgspec.structs import replace

from hillclimb.config import PATH
from hillclimb.errors import InputError, suggest
from hillclimb.ranker.fields import is_reserved, number_of
from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.text.words import RULE_WORDS
from hillclimb.text.yaml import YamlFile, is_null
from hillclimb.types import TEXTS, Condition, Keyword

Entry = tuple[str, ...]  # matches when all of its phrases do

_COMPARISON = re.compile(r"[<>≤≥]=? *-?[\d.]+|-?[\d.]+ *(?:\.\.|–| to | - ) *-?[\d.]+")


class Rule(Struct, frozen=True):
    """Sends an item to `bucket` if it meets all of `where`, some entry of `any` if given, and none of `unless`."""

    bucket: str
    any: tuple[Entry, ...]
    unless: tuple[Entry, ...] = ()
    field: str | None = None
    line: int = 0
    where: tuple[Condition, ...] = ()

    @property
    def listed(self) -> Condition | None:
        """In a rule with no phrases, the condition whose values are a keyword each: the only one that has several."""
        several = [condition for condition in self.where if len(condition.values) > 1]
        return several[0] if len(several) == 1 and not self.any else None

    @property
    def keywords(self) -> list[Keyword]:
        if self.any:
            return [Keyword(self.bucket, entry, self.field, self.where) for entry in self.any]
        wheres = [self.with_values((value,)).where for value in self.listed.values] if self.listed else [self.where]
        return [Keyword(self.bucket, (), self.field, where) for where in wheres]

    def with_values(self, values: tuple[str, ...]) -> "Rule":
        """With these in place of its listed values."""
        return replace(self, where=tuple(replace(it, values=values) if it == self.listed else it for it in self.where))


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


def check_fields(path: str, text: str, named: Collection[str]) -> None:
    """Refuse a rule that tests a field which the loop does not name."""
    for number, rule in enumerate(parse_rules(path, text)):
        searched = [] if rule.field is None or rule.field in TEXTS else [("in", rule.field)]
        for key, name in (*searched, *(("where", condition.field) for condition in rule.where)):
            if name in named:
                continue
            file = YamlFile(path, as_yaml(text))
            assert file.root
            node = file.mapping(file.mapping(file.root, "a ranker")["rules"].value[number], "a rule")[key]
            fix = f"Set `fields: [{', '.join([*named, name])}]` for this loop in {PATH}."
            if (guess := suggest(name, [*named, *(TEXTS if key == "in" else ())])).startswith("Did"):
                fix = f"{guess} If not, s{fix[1:]}"
            if key == "in":
                raise file.error(node, f"`in` must be `title` or `text`, since `fields` does not name `{name}`", fix)
            node = next((written for written, _ in node.value if written.value == name), node)
            raise file.error(node, f"this rule tests `{name}`, which `fields` does not name", fix)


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
    keys = file.mapping(node, "a rule", ("bucket", "any", "unless", "in", "where"))
    if "bucket" not in keys or not (bucket := file.text(keys["bucket"], "`bucket`").strip()):
        raise file.error(node, "this rule has no `bucket`", "Add `bucket: NAME` to say where its matches go.")
    where = _conditions(file, keys["where"]) if "where" in keys else ()
    entries = _entries(file, keys["any"], "`any`") if "any" in keys else ()
    # An `any` that was emptied must not leave a rule that takes more.
    if not entries and ("any" in keys or not where):
        fix = "Add `any: [PHRASE, ...]` or `where: {FIELD: VALUE}`, or remove the rule."
        raise file.error(node, "this rule has no phrases in `any`", "Add some, or remove `any`." if where else fix)
    return Rule(
        bucket=bucket,
        any=entries,
        unless=_entries(file, keys["unless"], "`unless`") if "unless" in keys else (),
        field=_field(file, keys["in"], file.text(keys["in"], "`in`")) if "in" in keys else None,
        line=node.start_mark.line + 1,
        where=where,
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


def _field(file: YamlFile, node: yaml.Node, name: str) -> str:
    if not name.strip():
        raise file.error(node, "a field's name is missing here", "Write it, or remove the line.")
    if is_reserved(name):
        problem = f"a rule cannot test `{name}`, which names the item or gives its answer"
        raise file.error(node, problem, "Test a field that a new item has before it is sorted.")
    return name


def _conditions(file: YamlFile, node: yaml.Node) -> tuple[Condition, ...]:
    if not (tests := file.mapping(node, "`where`")):
        raise file.error(node, "`where` tests no field", "Write `where: {FIELD: VALUE}`, or remove it.")
    return tuple(_condition(file, test, _field(file, test, name)) for name, test in tests.items())


def _condition(file: YamlFile, node: yaml.Node, name: str) -> Condition:
    if isinstance(node, yaml.MappingNode):
        return _range(file, node, name)
    if isinstance(node, yaml.ScalarNode) and node.style is None and _COMPARISON.fullmatch(node.value):
        fix = f"Write `{name}: {{min: 5, max: 20}}`, with one end or both. If it is a value, put it in quotes."
        raise file.error(node, f"`{node.value}` looks like a range, but is read as text", fix)
    # `{amount: 1,200}` and `{author: a, b}` also come here, as a second field with no value.
    if node.value == [] or (is_null(node) and not node.value):
        fix = "Give it a value, a list `[a, b]`, a range `{min: 5, max: 20}`, or `null` for an empty field."
        raise file.error(node, f"`{name}` has no value in `where`", fix)
    values = [node] if is_null(node) else file.values(node, f"`{name}`")
    return Condition(name, tuple("" if is_null(it) else file.text(it, f"a value of `{name}`") for it in values))


def _range(file: YamlFile, node: yaml.MappingNode, name: str) -> Condition:
    ends = {}
    for key, end in file.mapping(node, f"the range of `{name}`").items():
        if key not in ("min", "max"):
            fix = f"A range has `min`, `max` or both, with no comma in a number. A nested field is `{name}.{key}`."
            raise file.error(end, f"unknown key `{key}` under `{name}`", fix)
        ends[key] = file.text(end, f"`{key}`").strip()
        if number_of(ends[key]) is None:
            fix = "Write it like 1200 or -12.50, with no unit, comma or leading zero."
            raise file.error(end, f"`{key}` of `{name}` must be a number, not {ends[key]!r}", fix)
    if not ends:
        raise file.error(node, f"the range of `{name}` has no end", "Give it `min`, `max` or both.")
    if len(ends) == 2 and Decimal(ends["min"]) > Decimal(ends["max"]):
        raise file.error(node, f"`min` of `{name}` is above its `max`, so it can never match", "Swap them.")
    return Condition(name, (), ends.get("min"), ends.get("max"))
