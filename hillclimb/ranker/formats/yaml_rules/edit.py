"""Add, list, remove and narrow a YAML ranker's keywords by splicing text, so that every other byte stays."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import yaml
from msgspec.structs import replace

from hillclimb import splice
from hillclimb.ranker.formats.base import NotUnderstoodError, Placed, rule_key
from hillclimb.ranker.formats.yaml_rules.parse import Entry, Rule, as_yaml, compose, parse_rules, read_back
from hillclimb.ranker.formats.yaml_rules.style import JSON, YamlStyle, entry_text, rule_lines, scalar, style_of
from hillclimb.splice import NEWLINE, REST_OF_LINE, end_of_line, newline_of, start_of_line
from hillclimb.text.escape import one_line
from hillclimb.text.yaml import is_null, one_or_many
from hillclimb.types import Keyword


def add_rules(path: str, text: str, keywords: Sequence[Keyword], comment: str, *, first: bool) -> str:
    """The text with a new rule for each run of keywords that can share one."""
    old = parse_rules(path, text)
    new = [_rule_of(list(run)) for _, run in groupby(keywords, rule_key)]
    edited = _Splicer(path, text, comment).insert(new, first=first)
    return read_back(path, edited, [*new, *old] if first else [*old, *new])


def _rule_of(keywords: Sequence[Keyword]) -> Rule:
    first = keywords[0]
    where = first.where
    if not first.phrases and len(where) == 1:
        where = (replace(where[0], values=tuple(value for it in keywords for value in it.where[0].values)),)
    return Rule(
        first.bucket.strip(), tuple(it.phrases for it in keywords if it.phrases), field=first.field, where=where
    )


@lru_cache(maxsize=1)  # a change is written twice, first to learn its id, and PyYAML is slow
def _scanned(text: str) -> tuple[list[yaml.Token], yaml.Node | None]:
    return list(yaml.scan(as_yaml(text), Loader=yaml.SafeLoader)), compose(text)


class _Splicer:
    """Inserts rules in the file's own layout. Places come from tokens, since an alias has the place of its anchor."""

    def __init__(self, path: str, text: str, comment: str) -> None:
        self.text = text
        self.newline = newline_of(text)
        self.tokens, self.root = _scanned(text)
        # Other programs may read a .json file, and JSON has no comments.
        self.is_json = path.lower().endswith(".json") and text.lstrip().startswith("{")
        self.comment = [] if self.is_json else [re.sub("[\ufffe\uffff]", "\ufffd", f"# {one_line(comment)}".rstrip())]

    def insert(self, rules: Sequence[Rule], *, first: bool) -> str:
        if not isinstance(self.root, yaml.MappingNode):
            return self._start_file(rules)
        if not self.root.value:
            return self._start_flow_list(self.root.end_mark.index - 1, self.root.end_mark.index - 1, '"rules": ', rules)
        key, listed = self.root.value[-1]
        if key.value != "rules":
            raise NotUnderstoodError("`rules` comes from a `<<` merge; write it out at the top of the file")
        if isinstance(listed, yaml.SequenceNode) and listed.value:
            style = JSON if self.is_json else style_of(listed.value[0 if first else -1], self.text)
            return (self._extend_flow if listed.flow_style else self._extend_block)(listed, rules, style, first)
        if self.root.flow_style:
            return self._start_flow_list(listed.start_mark.index, listed.end_mark.index, "", rules)
        # Drop the `[]` or `null` that stood for no rules, but not a comment beside it or inside it.
        start, end = listed.start_mark.index, listed.end_mark.index
        inner = re.findall(r"#[^\r\n]*", self.text[start:end])
        text = self.text[:start].rstrip(" ") + self.text[end:]
        position = end_of_line(text, len(self.text[:start].rstrip(" ")))
        indent = key.start_mark.column + 2
        lines = [*(" " * indent + comment for comment in inner), *self._block(rules, YamlStyle(), indent)]
        return self._after(text, _past_comments(text, position, key.start_mark.column), lines)

    def _start_file(self, rules: Sequence[Rule]) -> str:
        lines = ["rules:", *self._block(rules, YamlStyle(), 2)]
        markers = [token for token in self.tokens if isinstance(token, yaml.DocumentEndToken)]
        end = markers[0].start_mark.index if markers else len(self.text)
        head = self.text[:end]
        if self.root is not None and self.root.value:  # a written `null`
            head = head[: self.root.start_mark.index] + head[self.root.end_mark.index :]
        if head and head[-1] not in "\r\n":
            head += self.newline
        return head + self.newline.join([*lines, ""]) + self.text[end:]

    def _start_flow_list(self, start: int, end: int, key: str, rules: Sequence[Rule]) -> str:
        margin = _margin(self.text, start)
        is_quoted = self.is_json or '"rules"' in self.text
        lines = self._flow(rules, JSON if is_quoted else YamlStyle(braces=True), margin + "  ")
        space = " " if self.text[start - 1] == ":" else ""
        return self.text[:start] + self.newline.join([f"{space}{key}[", *lines, f"{margin}]"]) + self.text[end:]

    def _extend_block(self, listed: yaml.Node, rules: Sequence[Rule], style: YamlStyle, first: bool) -> str:
        every_dash = [token.start_mark for token in self.tokens if isinstance(token, yaml.BlockEntryToken)]
        column = every_dash[0].column
        dashes = [mark.index for mark in every_dash if mark.column == column]
        gap = re.compile(r"-( +)[^\s#]").match(self.text, dashes[0])
        # The blank lines between the last two rules, or with one rule those under `rules:`.
        above = self.text[: _above_comments(self.text, dashes[-1])]
        spacing = [""] * (len(NEWLINE.findall(above[len(above.rstrip()) :])) - 1)
        lines = self._block(rules, style, column, len(gap[1]) if gap else 1, spacing)
        if first:
            position = _above_comments(self.text, dashes[0])
            return self.text[:position] + self.newline.join([*lines, *spacing, ""]) + self.text[position:]
        last = self._last_token_before(listed.end_mark.index)
        position = end_of_line(self.text, len(self.text[: last.end_mark.index].rstrip()))
        return self._after(self.text, _past_comments(self.text, position, column), [*spacing, *lines])

    def _extend_flow(self, listed: yaml.Node, rules: Sequence[Rule], style: YamlStyle, first: bool) -> str:
        opening = next(token for token in self.tokens if isinstance(token, yaml.FlowSequenceStartToken))
        model = listed.value[0].start_mark
        margin = _margin(self.text, model.index)
        if len(margin) != model.column:  # the first rule does not begin its line
            margin += "  "
        lines = self._flow(rules, replace(style, braces=True), margin)
        neighbour = opening if first else self._last_token_before(listed.end_mark.index - 1)
        position = neighbour.end_mark.index
        head, tail = self.text[:position], self.text[position:]
        if first or isinstance(neighbour, yaml.FlowEntryToken):
            lines[-1] += ","
        else:
            head += ","
        if rest := REST_OF_LINE.match(tail):
            head, tail = head + rest[0], tail[rest.end() :]
        elif first:
            lines.append(margin)
        return self.newline.join([head, *lines]) + tail

    def _block(
        self, rules: Sequence[Rule], style: YamlStyle, column: int, gap: int = 1, spacing: Sequence[str] = ()
    ) -> list[str]:
        lines: list[str] = []
        for rule in rules:
            head, *rest = rule_lines(rule, style, column + 1 + gap)
            own = [*self.comment, f"-{' ' * gap}{head}", *(" " * (1 + gap) + line for line in rest)]
            lines += [*(spacing if lines else ()), *(" " * column + line for line in own)]
        return lines

    def _flow(self, rules: Sequence[Rule], style: YamlStyle, margin: str) -> list[str]:
        lines: list[str] = []
        for rule in rules:
            if lines:
                lines[-1] += ","
            lines += [margin + line for line in (*self.comment, *rule_lines(rule, style, len(margin)))]
        return lines

    def _after(self, text: str, line_end: int, lines: Sequence[str]) -> str:
        return self.newline.join([text[:line_end], *lines]) + text[line_end:]

    def _last_token_before(self, end: int) -> yaml.Token:
        return [token for token in self.tokens if token.start_mark.index < token.end_mark.index <= end][-1]


def _margin(text: str, position: int) -> str:
    before = text[start_of_line(text, position) : position]
    return before[: len(before) - len(before.lstrip(" \t"))]


def _above_comments(text: str, position: int) -> int:
    """The start of this line, or of the comments directly above it, which belong to it."""
    start = start_of_line(text, position)
    for line in reversed(text[:start].splitlines(keepends=True)):
        if not line.lstrip().startswith("#"):
            break
        start -= len(line)
    return start


def _past_comments(text: str, line_end: int, column: int) -> int:
    """The end of the comments below this line that are indented past `column`, and so belong to it."""
    comments = re.compile(rf"(?:(?:\r\n|\n|\r) {{{column + 1},}}#[^\r\n]*)*").match(text, line_end)
    return comments.end() if comments else line_end


def placed(path: str, text: str) -> list[Placed]:
    rules, found = parse_rules(path, text), []
    listed = _pairs(compose(text)).get("rules") if rules else None
    for number, rule in enumerate(rules):
        node = listed[1].value[number] if listed else None
        written = _pairs(node).get("any")  # absent where it comes from a `<<` merge
        if rule.listed and (where := _pairs(node).get("where")):
            written = _pairs(where[1]).get(rule.listed.field)
        lines = [entry.start_mark.line + 1 for entry in one_or_many(written[1])] if written else None
        comment = splice.comment_above(text, node.start_mark.index) if node else ""
        for n, keyword in enumerate(rule.keywords):
            found.append(Placed(keyword, lines[n] if lines else rule.line, number, comment, bool(rule.unless)))
    return found


def remove(path: str, text: str, position: int) -> str:
    rules = list(parse_rules(path, text))
    number, n = _locate(rules, position)
    key, listed = _written(compose(text), "rules")
    if kept := rules[number].any[:n] + rules[number].any[n + 1 :]:
        rules[number] = replace(rules[number], any=kept)
        return read_back(path, _without(text, _written(listed.value[number], "any")[1], n), rules)
    if several := rules[number].listed:
        rules[number] = rules[number].with_values(several.values[:n] + several.values[n + 1 :])
        values = _written(_written(listed.value[number], "where")[1], several.field)[1]
        return read_back(path, _without(text, values, n), rules)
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
    entry = (phrase,) if len(rule.any) <= 1 else (*rule.any[n], phrase)
    rules[number] = replace(rule, unless=(*rule.unless, entry))
    node = _written(compose(text), "rules")[1].value[number]
    return read_back(path, _with_exception(text, node, entry), rules)


def _with_exception(text: str, rule: yaml.MappingNode, entry: Entry) -> str:
    style = style_of(rule, text)
    new, key = entry_text(entry, style.phrase_quote or style.key_quote), scalar("unless", style.key_quote)

    def spliced(start: int, end: int, insertion: str) -> str:
        return text[:start] + insertion + text[end:]

    def below(node: yaml.Node, line: str) -> str:
        end = splice.end_of_line(text, _span(text, node)[1])
        return spliced(end, end, splice.newline_of(text) + " " * node.start_mark.column + line)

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
        return splice.without_element(text, spans, n, with_stamp=with_stamp)
    dashes = [token.start_mark.index for token in yaml.scan(as_yaml(text)) if isinstance(token, yaml.BlockEntryToken)]
    dash = max(index for index in dashes if index < spans[n][0]) if n else listed.start_mark.index
    return splice.without_lines(text, (dash, spans[n][1]), with_stamp=with_stamp)


def _span(text: str, node: yaml.Node) -> splice.Span:
    """A block's own end mark lies past the comments that follow it, so its last value gives its end."""
    last = node
    while isinstance(last, yaml.CollectionNode) and not last.flow_style:
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    return node.start_mark.index, len(text[: last.end_mark.index].rstrip())


def _locate(rules: Sequence[Rule], position: int) -> tuple[int, int]:
    """From a keyword's position among all of them, to its rule's number and its own within that rule."""
    return [(number, n) for number, rule in enumerate(rules) for n in range(len(rule.keywords))][position]


def _pairs(mapping: yaml.Node | None) -> dict[str, tuple[yaml.Node, yaml.SequenceNode]]:
    return {key.value: (key, value) for key, value in mapping.value} if mapping else {}


def _written(mapping: yaml.Node | None, key: str) -> tuple[yaml.Node, yaml.SequenceNode]:
    if pair := _pairs(mapping).get(key):
        return pair
    raise NotUnderstoodError(f"`{key}` comes from a `<<` merge")
