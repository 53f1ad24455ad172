"""From a reply's type to the schema that a model is given, and from its text back to that type."""

import json
import re
from typing import Any, TypeVar

import msgspec

from hillclimb.services.model.call import BadReplyError, excerpt

T = TypeVar("T")
Schema = dict[str, Any]
# Structured output refuses these, so the model reads them as prose, and `decode` enforces them.
_BOUNDS = re.compile(r"min[A-Z].*|max[A-Z].*|minimum|maximum|exclusive.*|multipleOf|pattern")
_FENCED = re.compile(r"^```\w*[ \t]*\r?\n(.*?)^```", re.DOTALL | re.MULTILINE)


def schema_of(reply: type) -> Schema:
    """In the subset of JSON Schema that structured output takes. The type may not be recursive."""
    root = msgspec.json.schema(reply)
    return _plain(root, root.pop("$defs", {}))


def instruction(schema: Schema) -> str:
    """For a model that may not enforce a schema."""
    return f"Reply with one JSON object that fits this JSON Schema, and nothing else.\n{json.dumps(schema)}"


def decode(text: str, reply: type[T], schema: Schema) -> T:
    fenced = None if text.lstrip().startswith("{") else _FENCED.search(text)
    try:
        return msgspec.convert(_respelled(msgspec.json.decode(fenced[1] if fenced else text), schema), reply)
    except (ValueError, RecursionError) as error:
        raise BadReplyError(
            f"The model's reply was malformed ({excerpt(str(error))}). Try again, or use a more capable model."
        ) from None


def _plain(node: Schema, definitions: dict[str, Schema]) -> Schema:
    node = (definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}) | node
    plain = {
        k: v for k, v in node.items() if k not in ("$ref", "default", "discriminator") and not _BOUNDS.fullmatch(k)
    }
    if bounds := ", ".join(f"{key}: {value}" for key, value in node.items() if _BOUNDS.fullmatch(key)):
        plain["description"] = f"{node.get('description', '')} ({bounds})".lstrip()
    if "properties" in node:
        plain["properties"] = {name: _plain(inner, definitions) for name, inner in node["properties"].items()}
        plain["additionalProperties"] = False
    if isinstance(node.get("items"), dict):
        plain["items"] = _plain(node["items"], definitions)
    if "anyOf" in node:
        plain["anyOf"] = [_plain(inner, definitions) for inner in node["anyOf"]]
    if "enum" in node and all(isinstance(choice, str) for choice in node["enum"]):
        plain["type"] = "string"
    return plain


def _respelled(value: object, schema: Schema) -> object:
    """Structured output may return an enum's value in another case."""
    for option in schema.get("anyOf", ()):
        value = _respelled(value, option)
    if isinstance(value, dict) and "properties" in schema:
        return {key: _respelled(inner, schema["properties"].get(key, {})) for key, inner in value.items()}
    if isinstance(value, list) and isinstance(schema.get("items"), dict):
        return [_respelled(inner, schema["items"]) for inner in value]
    if isinstance(value, str) and value not in (choices := schema.get("enum", ())):
        return next((choice for choice in choices if str(choice).lower() == value.lower()), value)
    return value
