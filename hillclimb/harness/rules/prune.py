"""List, remove and narrow a YAML ranker's keywords, by splicing text, so that every other byte of the file stays."""

from collections.abc import Sequence

import yaml
from msgspec.structs import replace

from hillclimb.harness.ranker_file import NotUnderstoodError, Placed
from hillclimb.harness.rules import cuts
from hillclimb.harness.rules.parse import Entry, Rule, as_yaml, compose, parse_rules, read_back
from hillclimb.harness.rules.style import entry_text, scalar, style_of
from hillclimb.types import Keyword
from hillclimb.yamlfile import is_null, one_or_many


def placed(path: str, text: str) -> list[Placed]:
    rules, found = parse_rules(path, text), []
    listed = _pairs(compose(text)).get("rules") if rules else None
    for number, rule in enumerate(rules):
        node = listed[1].value[number] if listed else None
        written = _pairs(node).get("any")  # absent where it comes from a `<<` merge
        lines = [entry.start_mark.line + 1 for entry in one_or_many(written[1])] if written else None
        comment = cuts.comment_above(text, node.start_mark.index) if node else ""
        for n, entry in enumerate(rule.any):
            keyword = Keyword(rule.bucket, entry, rule.field)
            found.append(Placed(keyword, lines[n] if lines else rule.line, number, comment, bool(rule.unless)))
    return found


def remove(path: str, text: str, position: int) -> str:
    rules = list(parse_rules(path, text))
    number, n = _locate(rules, position)
    key, listed = _written(compose(text), "rules")
    if kept := rules[number].any[:n] + rules[number].any[n + 1 :]:
        rules[number] = replace(rules[number], any=kept)
        return read_back(path, _without(text, _written(listed.value[number], "any")[1], n), rules)
    del rules[number]
    edited = _without(text, listed, number, with_stamp=True)
    if not rules and not listed.flow_style:
        after_colon = edited.index(":", key.end_mark.index) + 1
        edited = f"{edited[:after_colon]} []{edited[after_colon:]}"
    return read_back(path, edited, rules)


def narrow(path: str, text: str, position: int, phrase: str) -> str:
    rules = list(parse_rules(path, text))
    number, n = _locate(rules, position)
    rule = rules[number]
    # `unless` skips the whole rule, so beside other keywords the exception names its own.
    entry = (phrase,) if len(rule.any) == 1 else (*rule.any[n], phrase)
    rules[number] = replace(rule, unless=(*rule.unless, entry))
    node = _written(compose(text), "rules")[1].value[number]
    return read_back(path, _with_exception(text, node, entry), rules)


def _with_exception(text: str, rule: yaml.MappingNode, entry: Entry) -> str:
    style = style_of(rule, text)
    new, key = entry_text(entry, style.phrase_quote or style.key_quote), scalar("unless", style.key_quote)

    def spliced(start: int, end: int, insertion: str) -> str:
        return text[:start] + insertion + text[end:]

    def below(node: yaml.Node, line: str) -> str:
        end = cuts.end_of_line(text, _span(text, node)[1])
        return spliced(end, end, cuts.newline_of(text) + " " * node.start_mark.column + line)

    if "unless" not in _pairs(rule):
        end = _span(text, rule.value[-1][1])[1]
        return spliced(end, end, f", {key}: [{new}]") if rule.flow_style else below(rule, f"{key}: [{new}]")
    unless = _written(rule, "unless")[1]
    start, end = _span(text, unless)
    if is_null(unless) or not unless.value:
        return spliced(start, end, f"{' ' * (text[start - 1] == ':')}[{new}]")
    if isinstance(unless, yaml.ScalarNode):
        return spliced(start, end, f"[{text[start:end]}, {new}]")
    if isinstance(unless, yaml.SequenceNode) and unless.flow_style:
        end = _span(text, unless.value[-1])[1]
        return spliced(end, end, f", {new}")
    return below(unless, f"- {new}")


def _without(text: str, listed: yaml.SequenceNode, n: int, *, with_stamp: bool = False) -> str:
    spans = [_span(text, node) for node in listed.value]
    if listed.flow_style:
        return cuts.without_element(text, spans, n, with_stamp=with_stamp)
    dashes = [token.start_mark.index for token in yaml.scan(as_yaml(text)) if isinstance(token, yaml.BlockEntryToken)]
    dash = max(index for index in dashes if index < spans[n][0]) if n else listed.start_mark.index
    return cuts.without_lines(text, (dash, spans[n][1]), with_stamp=with_stamp)


def _span(text: str, node: yaml.Node) -> cuts.Span:
    """A block's own end mark lies past the comments that follow it, so its last value gives its end."""
    last = node
    while isinstance(last, yaml.CollectionNode) and not last.flow_style:
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    return node.start_mark.index, len(text[: last.end_mark.index].rstrip())


def _locate(rules: Sequence[Rule], position: int) -> tuple[int, int]:
    """From a keyword's position among all of them, to its rule's number and its own within that rule."""
    return [(number, n) for number, rule in enumerate(rules) for n in range(len(rule.any))][position]


def _pairs(mapping: yaml.Node | None) -> dict[str, tuple[yaml.Node, yaml.SequenceNode]]:
    return {key.value: (key, value) for key, value in mapping.value} if mapping else {}


def _written(mapping: yaml.Node | None, key: str) -> tuple[yaml.Node, yaml.SequenceNode]:
    if pair := _pairs(mapping).get(key):
        return pair
    raise NotUnderstoodError(f"`{key}` comes from a `<<` merge")
