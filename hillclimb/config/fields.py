"""Fill a settings class from YAML nodes, as its annotations direct."""

import posixpath
import re
from typing import Any, TypeVar

import yaml
from msgspec import inspect as types

from hillclimb.config.settings import LoopConfig, Settings
from hillclimb.errors import suggest
from hillclimb.yamlfile import YamlFile, is_null, one_or_many

S = TypeVar("S", bound=Settings)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def section(file: YamlFile, node: yaml.Node, kind: type[S], what: str, **given: Any) -> S:
    """`given` holds the fields that the caller has worked out itself."""
    info = types.type_info(kind)
    assert isinstance(info, types.StructType)
    fields = {field.encode_name: field for field in info.fields}
    nodes = file.mapping(node, what, keys_of(kind))
    values = {
        fields[key].name: _value(file, child, fields[key].type, key)
        for key, child in nodes.items()
        if key not in given and not _keeps_default(child, fields[key])
    } | given
    for name, field in fields.items():
        if field.required and field.name not in values:
            raise file.error(node, f"{what} has no `{name}`", f"Add a `{name}:` line to it.")
    places = {key: f"{file.path}:{child.start_mark.line + 1}" for key, child in {"": node, **nodes}.items()}
    return kind(**values, places=places)


def keys_of(kind: type[Settings]) -> set[str]:
    """The keys that a person may write. A loop is named by the key above it."""
    return {*kind.__struct_encode_fields__} - {"places", *(["name"] if issubclass(kind, LoopConfig) else [])}


def _keeps_default(node: yaml.Node, field: types.Field) -> bool:
    """No value does; and so does `labels: true`, which leaves the list on as `false` switches it off."""
    return is_null(node) or (
        isinstance(field.type, types.VarTupleType) and bool(field.default) and _switch(node) is True
    )


def _switch(node: yaml.Node) -> bool | None:
    """The value of an unquoted true or false."""
    return _BOOLEANS.get(str(node.value).lower()) if node.tag.endswith(":bool") else None


def _value(file: YamlFile, node: yaml.Node, kind: types.Type, key: str) -> Any:
    match kind:
        case types.UnionType():  # only ever `X | None`, and nulls do not get here
            return _value(file, node, kind.types[0], key)
        case types.StructType():
            assert issubclass(kind.cls, Settings)
            return section(file, node, kind.cls, f"`{key}`")
        case types.DictType():
            entries = file.mapping(node, f"`{key}`").items()
            return {name: _value(file, child, kind.value_type, name) for name, child in entries}
        case types.VarTupleType():
            return _list(file, node, kind, key)
        case types.Metadata() if _is_marked(kind, "path"):
            return _path(file, node, key)
    return _scalar(file, node, kind, key)


def _list(file: YamlFile, node: yaml.Node, kind: types.VarTupleType, key: str) -> tuple[Any, ...]:
    if not kind.min_length and _switch(node) is False:
        return ()  # `labels: false` switches off, as it does for the keys beside it
    children = one_or_many(node) if _is_marked(kind.item_type, "sentence") else file.values(node, f"`{key}`")
    if kind.min_length and not children:
        raise file.error(node, f"`{key}` is empty", "Give it at least one value.")
    return tuple(_value(file, child, kind.item_type, key) for child in children)


def _is_marked(kind: types.Type, mark: str) -> bool:
    return isinstance(kind, types.Metadata) and mark in (kind.extra or {})


def _scalar(file: YamlFile, node: yaml.Node, kind: types.Type, key: str) -> Any:
    text = file.text(node, f"`{key}`").strip()
    match kind:
        case types.LiteralType():
            choices = {str(choice): choice for choice in kind.values}
            if text not in choices:
                raise file.error(node, f"`{key}` cannot be `{text}`", suggest(text, choices))
            return choices[text]
        case types.BoolType():
            if text.lower() not in _BOOLEANS:
                raise file.error(node, f"`{key}` cannot be `{text}`", "Write true or false.")
            return _BOOLEANS[text.lower()]
        case types.IntType() | types.FloatType():
            return _number(file, node, kind, key, text)
    if not text:
        raise file.error(node, f"`{key}` is empty", "Give it a value, or remove it.")
    return text


def _number(file: YamlFile, node: yaml.Node, kind: types.IntType | types.FloatType, key: str, text: str) -> float:
    whole = isinstance(kind, types.IntType)
    bounds = {"at least": kind.ge, "above": kind.gt, "at most": kind.le, "below": kind.lt}
    try:
        number = int(text) if whole else float(text)
        if (
            abs(number) < float("inf")
            and (kind.ge is None or number >= kind.ge)
            and (kind.gt is None or number > kind.gt)
            and (kind.le is None or number <= kind.le)
            and (kind.lt is None or number < kind.lt)
        ):
            return number
    except ValueError:
        pass
    limits = " and ".join(f"{word} {bound}" for word, bound in bounds.items() if bound is not None)
    raise file.error(node, f"`{key}` cannot be `{text}`", f"Write a {'whole ' if whole else ''}number, {limits}.")


def _path(file: YamlFile, node: yaml.Node, key: str) -> str:
    text = file.text(node, f"`{key}`").strip()
    path = posixpath.normpath(text.replace("\\", "/"))
    if re.match(r"/|~|[A-Za-z]:/|\.\.?(/|$)", path):
        raise file.error(
            node, f"`{text}` in `{key}` is not a path inside the repository", "Write it from the repository's root."
        )
    return path
