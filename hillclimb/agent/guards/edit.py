"""Add a guard to a guards file, or take one out, and keep the rest as it is written."""

import json
import re
from typing import Any

import yaml

from hillclimb import splice
from hillclimb.agent.guards.guard import Guard
from hillclimb.text.yaml import YamlFile

_HEADER = "# Calls that `hillclimb guard` stops, and what it tells the agent. A second attempt goes through."
_OPENS = (
    yaml.BlockMappingStartToken
    | yaml.BlockSequenceStartToken
    | yaml.FlowMappingStartToken
    | yaml.FlowSequenceStartToken
)
_CLOSES = yaml.BlockEndToken | yaml.FlowMappingEndToken | yaml.FlowSequenceEndToken


def with_guard(path: str, text: str, guard: Guard, comment: str) -> str:
    file, newline = YamlFile(path, text), splice.newline_of(text)
    root, entry = file.root, _escaped(json.dumps(_fields(guard), ensure_ascii=False))
    listed = file.mapping(root, "the guards file").get("guards") if root else None
    is_flow = isinstance(root, yaml.MappingNode) and root.flow_style
    if isinstance(listed, yaml.SequenceNode) and listed.flow_style and (listed.value or is_flow):
        at = _spans(text)[-1][1] if listed.value else listed.end_mark.index - 1
        return f"{text[:at]}{', ' * bool(listed.value)}{entry}{text[at:]}"
    if root and is_flow:
        start, end = (listed.start_mark.index, listed.end_mark.index) if listed else (root.end_mark.index - 1,) * 2
        head = text[:start].rstrip(" ") + (" " if listed else '"guards": ')
        return f"{head}[{entry}]{text[end:]}"
    if isinstance(listed, yaml.SequenceNode) and listed.value:
        dash, end = _spans(text)[-1]
        indent, at = " " * (dash - splice.start_of_line(text, dash)), splice.end_of_line(text, end)
    elif root and listed:  # empty, as `[]` or as nothing
        head = text[: listed.start_mark.index].rstrip(" ")
        inside = text[listed.start_mark.index : listed.end_mark.index]
        comments = "".join(f"{newline}{it}" for it in re.findall(r"#[^\r\n]*", inside))
        text, indent = head + comments + text[listed.end_mark.index :], " " * (root.start_mark.column + 2)
        at = splice.end_of_line(text, len(head + comments))
    else:  # nothing but comments, and perhaps `---`
        start, end = (root.start_mark.index, root.end_mark.index) if root else (len(text),) * 2
        head = text[:start] if text.strip() else _HEADER
        head += newline * (not head.endswith(("\n", "\r"))) + "guards:"
        text, indent, at = head + newline + text[end:], "  ", len(head)
    first, *rest = (f"{key}: {_written(value)}" for key, value in _fields(guard).items())
    lines = [f"# {comment}", f"- {first}", *(f"  {line}" for line in rest)]
    return text[:at] + "".join(f"{newline}{indent}{line}" for line in lines) + (text[at:] or newline)


def without_guard(path: str, text: str, place: int) -> str:
    file = YamlFile(path, text)
    assert file.root
    listed = file.mapping(file.root, "the guards file")["guards"]
    if isinstance(listed, yaml.SequenceNode) and listed.flow_style:
        return splice.without_element(text, _spans(text), place, with_stamp=True)
    return splice.without_lines(text, _spans(text)[place], with_stamp=True)


def _spans(text: str) -> list[splice.Span]:
    """Of each guard, from its dash if it has one to its last character.

    By tokens, since a node ends beyond the comments that follow it, and an alias's node is where its anchor is.
    """
    spans: list[splice.Span] = []
    depth, level, is_next = 0, None, False
    for token in yaml.scan(text, Loader=yaml.SafeLoader):
        start, end = token.start_mark.index, token.end_mark.index
        depth += isinstance(token, _OPENS) - isinstance(token, _CLOSES)
        if level is None and isinstance(token, yaml.BlockEntryToken | yaml.FlowSequenceStartToken):
            level = depth
        elif level is None:
            continue
        if depth < level:
            break
        if depth == level and isinstance(token, yaml.FlowSequenceStartToken | yaml.FlowEntryToken):
            is_next = True
        elif is_next or (depth == level and isinstance(token, yaml.BlockEntryToken)):
            spans.append((start, end))
            is_next = False
        elif start < end:
            spans[-1] = spans[-1][0], start + len(text[start:end].rstrip(" \r\n"))
    return spans


def _fields(guard: Guard) -> dict[str, Any]:
    match = guard.match
    fields = {
        "name": guard.name,
        "run": match.run,
        "bare": match.bare,
        "unquoted": match.unquoted,
        "unless": match.unless,
        "tool": match.tool,
        "with": dict(match.arguments),
        "path": match.path,
        "first": guard.first,
        "ignore": guard.ignore,
        "say": guard.say,
    }
    return {key: it[0] if isinstance(it, tuple) and len(it) == 1 else it for key, it in fields.items() if it}


def _written(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_written(key)}: {_written(it)}" for key, it in value.items()) + "}"
    is_plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z](?:[\w ./=-]|:(?=\w))*", value)
    return value if is_plain and yaml.safe_load(value) == value else _escaped(json.dumps(value, ensure_ascii=False))


def _escaped(encoded: str) -> str:
    """JSON allows characters that YAML refuses, or takes for a line's end."""
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda it: f"\\u{ord(it[0]):04x}", encoded)
