"""Add a guard to a guards file, or take one out, and keep the rest as it is written."""

import json
import re
from typing import Any

import yaml

from hillclimb import splice
from hillclimb.agent.guards import file as guards_file
from hillclimb.agent.guards.guard import Guard
from hillclimb.text.yaml import YamlFile

_HEADER = "# Calls that `hillclimb guard` stops, and what it tells the agent. A second attempt goes through."


def with_guard(path: str, text: str, guard: Guard, comment: str) -> str:
    file, newline = YamlFile(path, text), splice.newline_of(text)
    listed = file.mapping(file.root, "the guards file").get("guards") if file.root else None
    if isinstance(listed, yaml.SequenceNode) and listed.flow_style:
        entry = json.dumps(_fields(guard), ensure_ascii=False)
        at = listed.value[-1].end_mark.index if listed.value else listed.end_mark.index - 1
        if listed.value or not splice.REST_OF_LINE.match(text, at + 1):
            return f"{text[:at]}{', ' * bool(listed.value)}{entry}{text[at:]}"
    if isinstance(listed, yaml.SequenceNode) and listed.value:
        indent, at = " " * listed.start_mark.column, splice.end_of_line(text, _end(listed) - 1)
    elif listed is not None:  # empty, as `[]` or as nothing
        head = text[: listed.start_mark.index].rstrip(" ")
        text, indent = head + text[listed.end_mark.index :], "  "
        at = splice.end_of_line(text, len(head))
    else:
        text = f"{text.rstrip() if file.root is None and text.strip() else _HEADER}{newline}guards:{newline}"
        indent, at = "  ", len(text) - len(newline)
    first, *rest = (f"{key}: {_written(value)}" for key, value in _fields(guard).items())
    lines = [f"# {comment}", f"- {first}", *(f"  {line}" for line in rest)]
    return text[:at] + "".join(f"{newline}{indent}{line}" for line in lines) + (text[at:] or newline)


def without_guard(path: str, text: str, place: int) -> str:
    file = YamlFile(path, text)
    assert file.root
    listed, nodes = file.mapping(file.root, "the guards file")["guards"], guards_file.entries(file)
    spans = [(node.start_mark.index, _end(node)) for node in nodes]
    if isinstance(listed, yaml.SequenceNode) and listed.flow_style:
        return splice.without_element(text, spans, place, with_stamp=True)
    start, end = spans[place]
    return splice.without_lines(text, (text.rfind("-", 0, start), end - 1), with_stamp=True)


def _end(node: yaml.Node) -> int:
    """Where its last value ends. A block's own end lies beyond the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)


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
    return value if is_plain and yaml.safe_load(value) == value else json.dumps(value, ensure_ascii=False)
