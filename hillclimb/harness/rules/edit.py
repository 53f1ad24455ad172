"""Add rules to a YAML ranker by splicing text, so that every other byte of the file stays."""

import re
from collections.abc import Sequence
from itertools import groupby

import yaml
from msgspec.structs import replace

from hillclimb.harness.ranker_file import NotUnderstoodError
from hillclimb.harness.rules.cuts import NEWLINE, REST_OF_LINE, end_of_line, newline_of, start_of_line
from hillclimb.harness.rules.parse import Rule, as_yaml, compose, parse_rules, read_back
from hillclimb.harness.rules.style import JSON, Style, rule_lines, style_of
from hillclimb.text import one_line
from hillclimb.types import Keyword


def add_rules(path: str, text: str, keywords: Sequence[Keyword], comment: str, *, first: bool) -> str:
    """The text with a new rule for each run of keywords that share a bucket and a field."""
    old = parse_rules(path, text)
    new = [
        Rule(bucket.strip(), tuple(keyword.phrases for keyword in run), field=field)
        for (bucket, field), run in groupby(keywords, lambda keyword: (keyword.bucket, keyword.field))
    ]
    edited = _Splicer(path, text, comment).insert(new, first=first)
    return read_back(path, edited, [*new, *old] if first else [*old, *new])


class _Splicer:
    """Inserts rules in the file's own layout. Places come from tokens, since an alias has the place of its anchor."""

    def __init__(self, path: str, text: str, comment: str) -> None:
        self.text = text
        self.newline = newline_of(text)
        self.tokens: list[yaml.Token] = list(yaml.scan(as_yaml(text), Loader=yaml.SafeLoader))
        self.root = compose(text)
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
        lines = [*(" " * indent + comment for comment in inner), *self._block(rules, Style(), indent)]
        return self._after(text, _past_comments(text, position, key.start_mark.column), lines)

    def _start_file(self, rules: Sequence[Rule]) -> str:
        lines = ["rules:", *self._block(rules, Style(), 2)]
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
        lines = self._flow(rules, JSON if is_quoted else Style(braces=True), margin + "  ")
        space = " " if self.text[start - 1] == ":" else ""
        return self.text[:start] + self.newline.join([f"{space}{key}[", *lines, f"{margin}]"]) + self.text[end:]

    def _extend_block(self, listed: yaml.Node, rules: Sequence[Rule], style: Style, first: bool) -> str:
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

    def _extend_flow(self, listed: yaml.Node, rules: Sequence[Rule], style: Style, first: bool) -> str:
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
        self, rules: Sequence[Rule], style: Style, column: int, gap: int = 1, spacing: Sequence[str] = ()
    ) -> list[str]:
        lines: list[str] = []
        for rule in rules:
            head, *rest = rule_lines(rule, style, column + 1 + gap)
            own = [*self.comment, f"-{' ' * gap}{head}", *(" " * (1 + gap) + line for line in rest)]
            lines += [*(spacing if lines else ()), *(" " * column + line for line in own)]
        return lines

    def _flow(self, rules: Sequence[Rule], style: Style, margin: str) -> list[str]:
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
