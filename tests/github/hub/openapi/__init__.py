"""Replies in the shape that GitHub's OpenAPI description gives them."""

import functools
import json
from pathlib import Path

from jsonschema import Draft4Validator

_SCHEMAS = json.loads(Path(__file__).with_name("schemas.json").read_bytes())
_NULL = {"type": "null"}
_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


def encode(name, value):
    """The value as JSON, with blanks for required fields that no test cares about. Raises if it is not valid."""
    encoded = json.dumps(_completed(value, _SCHEMAS[name])).encode()
    _validate(name, encoded)
    return encoded


@functools.lru_cache(maxsize=256)
def _validate(name, encoded):
    Draft4Validator(_SCHEMAS[name] | {"definitions": _SCHEMAS}).validate(json.loads(encoded))


def _completed(value, schema):
    schema = _resolved(schema)
    if value is not None and _is_nullable(schema):
        return _completed(value, schema["anyOf"][1])
    if isinstance(value, dict) and "event" in value and "anyOf" in schema:  # each kind has a schema of its own
        return _completed(value, _SCHEMAS[f"{value['event']}-issue-event"])
    for part in schema.get("allOf", ()):
        value = _completed(value, part)
    if isinstance(value, list):
        return [_completed(item, schema.get("items", {})) for item in value]
    if isinstance(value, dict):
        fields = schema.get("properties", {})
        blanks = {name: _blank(fields.get(name, {})) for name in schema.get("required", ()) if name not in value}
        return {name: _completed(part, fields.get(name, {})) for name, part in (value | blanks).items()}
    return value


def _blank(schema):
    schema = _resolved(schema)
    if schema.get("format") == "date-time":
        return "2020-01-01T00:00:00Z"
    return schema["enum"][0] if "enum" in schema else _BLANKS.get(schema.get("type"))


def _is_nullable(schema):
    return _NULL in schema.get("anyOf", ())


def _resolved(schema):
    return _resolved(_SCHEMAS[schema["$ref"].rpartition("/")[2]]) if "$ref" in schema else schema
