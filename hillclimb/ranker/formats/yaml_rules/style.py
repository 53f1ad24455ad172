"""Write a rule as lines of YAML that look like the file's own."""

import json
import re
from collections.abc import Sequence

import yaml
from msgspec import Struct

from hillclimb.ranker.fields import key_of, number_of
from hillclimb.ranker.formats.yaml_rules.parse import Entry, Rule
from hillclimb.text.yaml import one_or_many
from hillclimb.types import Condition

WIDTH = 100
_PLAIN = re.compile(r"[^\W\d_][\w'./-]*(?: [\w'./-]+)*")


class YamlStyle(Struct, frozen=True):
    braces: bool = False  # `{bucket: x, any: [y]}`, not a key a line
    list_indent: int | None = None  # how far a block list's dashes stand in from `any`; None for `[a, b]`
    key_quote: str = ""
    bucket_quote: str = ""
    phrase_quote: str = ""


JSON = YamlStyle(braces=True, key_quote='"', bucket_quote='"', phrase_quote='"')


def style_of(rule: yaml.MappingNode, text: str) -> YamlStyle:
    pairs = {key.value: (key, value) for key, value in rule.value}
    key, phrases = pairs.get("any", (None, None))
    if phrases is None:  # it has only `where`, or they come from a `<<` merge
        quote = _quote_of(pairs["where"][0]) if "where" in pairs else ""
        return YamlStyle(braces=bool(rule.flow_style), key_quote=quote)
    list_indent = None
    if isinstance(phrases, yaml.SequenceNode) and not phrases.flow_style:
        dash = re.search(r"[\r\n]( *)-", text[key.end_mark.index : phrases.end_mark.index])
        list_indent = len(dash[1]) - key.start_mark.column if dash else 2
    quotes = {_quote_of(phrase) for entry in one_or_many(phrases) for phrase in one_or_many(entry) if _is_free(phrase)}
    return YamlStyle(
        braces=bool(rule.flow_style),
        list_indent=list_indent,
        key_quote=_quote_of(key),
        bucket_quote=_quote_of(pairs["bucket"][1]) if "bucket" in pairs and _is_free(pairs["bucket"][1]) else "",
        phrase_quote=min(quotes, default=_quote_of(key)),
    )


def rule_lines(rule: Rule, style: YamlStyle, column: int) -> list[str]:
    """The rule's lines, without indentation, for a rule that will begin at `column`."""
    bucket_key, any_key, in_key = (scalar(key, style.key_quote) for key in ("bucket", "any", "in"))
    bucket = f"{bucket_key}: {scalar(rule.bucket, style.bucket_quote or style.key_quote)}"
    field = [f"{in_key}: {scalar(rule.field, style.bucket_quote or style.key_quote)}"] if rule.field else []
    entries = [entry_text(entry, style.phrase_quote or style.key_quote) for entry in rule.any]
    tests = [piece for condition in rule.where for piece in _condition_pieces(condition, style)]
    where_key, width = scalar("where", style.key_quote), WIDTH - column
    if style.braces:
        pieces = [bucket, *_between(f"{any_key}: [", entries, "]"), *field, *_between(f"{where_key}: {{", tests, "}")]
        return _wrap("{", _between("", pieces, "}"), width)
    where = _wrap(f"{where_key}: {{", _between("", tests, "}"), width) if tests else []
    if not entries:
        return [bucket, *where]
    if style.list_indent is not None:
        return [bucket, f"{any_key}:", *(f"{' ' * style.list_indent}- {entry}" for entry in entries), *field, *where]
    return [bucket, *_wrap(f"{any_key}: [", _between("", entries, "]"), width), *field, *where]


def _condition_pieces(condition: Condition, style: YamlStyle) -> list[str]:
    """Its text, in the parts between which a line may break."""
    name, quote = scalar(condition.field, style.key_quote), style.phrase_quote or style.key_quote
    values = [_value_text(value, quote) for value in condition.values]
    if values:
        return [f"{name}: {values[0]}"] if len(values) == 1 else _between(f"{name}: [", values, "]")
    ends = (("min", condition.min), ("max", condition.max))
    written = ", ".join(f"{scalar(key, style.key_quote)}: {_value_text(end, quote)}" for key, end in ends if end)
    return [f"{name}: {{{written}}}"]


def _value_text(value: str, quote: str) -> str:
    is_number = number_of(value) is not None and key_of(value) == value
    return value if is_number or value in ("true", "false") else scalar(value, quote) if value else "null"


def _between(opening: str, pieces: Sequence[str], closing: str) -> list[str]:
    enclosed = list(pieces)
    if enclosed:
        enclosed[0] = opening + enclosed[0]
        enclosed[-1] += closing
    return enclosed


def scalar(text: str, quote: str = "") -> str:
    """Text as YAML that any reader takes for that very string, in the preferred quotes where they will do."""
    if not quote and _can_be_plain(text):
        return text
    if quote == "'" and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    # These escapes mean the same in JSON and in YAML.
    encoded = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() or ord(char) > 0xFFFF else f"\\u{ord(char):04x}" for char in encoded)


def entry_text(entry: Entry, quote: str) -> str:
    phrases = ", ".join(scalar(phrase, quote) for phrase in entry)
    return phrases if len(entry) == 1 else f"[{phrases}]"


def _wrap(opening: str, pieces: Sequence[str], width: int) -> list[str]:
    lines = [opening + pieces[0]]
    for piece in pieces[1:]:
        lines[-1] += ","
        if len(f"{lines[-1]} {piece},") <= width:
            lines[-1] += f" {piece}"
        else:
            lines.append(" " * len(opening) + piece)
    return lines


def _can_be_plain(text: str) -> bool:
    # PyYAML reads `y` and `n` as text, but other YAML 1.1 readers do not.
    return bool(_PLAIN.fullmatch(text)) and text.lower() not in ("y", "n") and yaml.safe_load(text) == text


def _is_free(node: yaml.Node) -> bool:
    """Did its author have the choice of leaving it unquoted? Only then do its quotes show a habit."""
    return isinstance(node, yaml.ScalarNode) and _can_be_plain(node.value)


def _quote_of(node: yaml.Node) -> str:
    return str(node.style) if isinstance(node, yaml.ScalarNode) and node.style in ("'", '"') else ""
