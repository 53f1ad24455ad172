"""Read the configuration, and refuse one that would let a patch reach its own judge."""

import json
import posixpath
import re
import shlex
from typing import Any, TypeVar

import yaml
from msgspec import inspect as types

from hillclimb.config.settings import OFF_LIMITS, PATH, AgentConfig, Config, LoopConfig, RankerConfig, Settings
from hillclimb.errors import InputError, suggest
from hillclimb.text import globs
from hillclimb.text.decoding import decode
from hillclimb.text.yaml import YamlFile, is_null, one_or_many

# A loop's name becomes part of a branch and of a path.
_LOOP_NAME = re.compile(r"[^\W_][\w-]{0,63}")
# A function, or a method of an object or a class. The class may be given plain values.
# Within braces, PyYAML would end a sentence at its first comma, and refuse its question mark.
_QUESTION = re.compile(r"(: +\{ *ask: +)([^\W\d_][^{}\r\n]* [^{}\r\n]*?)(?= *\})")
_CALLED = re.compile(r"[^\W\d]\w*(\(.*\)(?=\.))?(\.[^\W\d]\w*)*")

S = TypeVar("S", bound=Settings)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _quoted(question: re.Match[str]) -> str:
    return question[1] + json.dumps(question[2], ensure_ascii=False)


def parse(data: bytes) -> Config:
    file = YamlFile(PATH, _QUESTION.sub(_quoted, decode(PATH, data)))
    if file.root is None:
        raise InputError(
            PATH, "the file is empty", "Add `loops:` with one loop's `traces`, and its `ranker` or `harness`."
        )
    top = file.mapping(file.root, "the configuration")
    nodes = file.mapping(top["loops"], "`loops`") if "loops" in top else {}
    loops = {name: _loop(file, name, node) for name, node in nodes.items()}
    config = section(file, file.root, Config, "the configuration", loops=loops)
    if not loops:
        raise InputError(
            config.place("loops"),
            "there is no loop",
            "Add one under `loops:`, with `traces`, and `ranker` or `harness`.",
        )
    if config.model and bool(config.model.name) == bool(config.model.command):
        raise InputError(config.model.place(), "`model` needs either `name` or `command`", "Give exactly one.")
    for loop in loops.values():
        if isinstance(loop, AgentConfig) and loop.eval and not loop.eval.run and not config.model:
            raise InputError(loop.eval.place(), "`eval` has no `run`", "Add it, or a `model:` for the built-in eval.")
        _check_former_names(config, loop)
        _check_overlap(config, loop)
        _check_untracked(config, loop)
    return config


def _loop(file: YamlFile, name: str, node: yaml.Node) -> LoopConfig:
    if not _LOOP_NAME.fullmatch(name):
        raise file.error(node, f"`{name}` cannot name a loop", "Use letters, digits, - and _.")
    keys = file.mapping(node, f"loop `{name}`")
    sorters = [key for key in ("ranker", "run") if key in keys and not is_null(keys[key])]
    if len(kinds := [*sorters, *keys.keys() & {"harness"}]) > 1:
        fix = "Keep one, or make two loops." + " An eval's `run` goes under `eval`." * (kinds == ["run", "harness"])
        raise file.error(node, f"loop `{name}` has both `{kinds[0]}` and `{kinds[1]}`", fix)
    if not sorters and keys.keys() & {"harness", "lessons", "guards", "checks", "eval"}:
        agent = section(file, node, AgentConfig, f"loop `{name}`", name=name)
        if not agent.sources:
            fix = "Add `traces`, with the files that hold its runs, or `refs`, with the branches that do."
            raise file.error(node, f"loop `{name}` has no `traces`", fix)
        if agent.guards and (not agent.guards.endswith((".yaml", ".yml")) or agent.guards == agent.lessons):
            fix = "Name one YAML file of its own, such as `.claude/guards.yaml`."
            raise InputError(agent.place("guards"), f"{agent.guards} cannot be the guards file", fix)
        return agent
    if not sorters:
        file.mapping(node, f"loop `{name}`", keys_of(RankerConfig) | keys_of(AgentConfig))  # names a misspelt key
        raise file.error(node, f"loop `{name}` has no `ranker` or `harness`", "Add the files that it should improve.")
    loop = section(file, node, RankerConfig, f"loop `{name}`", name=name)
    _check_ranker(loop)
    return loop


def _check_ranker(loop: RankerConfig) -> None:
    try:
        path = "" if loop.run and shlex.split(loop.run) else loop.program[0]
    except ValueError as error:
        raise InputError(loop.place("run"), f"`run` is not a command ({error})", "Close its quotes.") from None
    if path.endswith(".py") and not _CALLED.fullmatch(loop.function or ""):
        fix = f"Write it as `{path}:verdict`, or `{path}:Class.method`."
        raise InputError(loop.place("ranker"), "a Python ranker needs its function's name", fix)
    if loop.args and not loop.function:
        fix = "Remove it. A program in `run` gets each whole item as a line of JSON."
        raise InputError(loop.place("args"), "only a Python function takes `args`", fix)
    for key in ("keywords", "returns"):
        if getattr(loop, key) and not (loop.function or loop.run or getattr(loop, key) == path):
            fix = "Remove it, or name your classifier in `ranker` or `run`."
            raise InputError(loop.place(key), f"`{key}` is for a function or a program, which {path} is not", fix)
    if loop.match == "all" and (loop.function or loop.run):
        raise InputError(loop.place("match"), "`match` is only for a table of labels and patterns", "Remove it.")
    for key, names in (("args", loop.passed), ("fields", loop.fields)):
        if answer := next((name for name in names if name in ("human", "because")), None):
            problem = f"`{answer}` in `{key}` would show the ranker a person's verdict"
            raise InputError(loop.place(key), problem, "Remove it.")


def _check_former_names(config: Config, loop: LoopConfig) -> None:
    place = loop.place("formerly")
    for name in loop.formerly:
        if not _LOOP_NAME.fullmatch(name):
            raise InputError(place, f"`{name}` cannot have named a loop", "Write the name that it had under `loops:`.")
        if name in config.loops:
            fix = "Two loops cannot share a history. Take it out of `formerly`, or give that loop a new name."
            raise InputError(place, f"`{name}` is still the name of a loop", fix)
        if (other := config.renamed[name]) != loop.name:
            raise InputError(place, f"`{name}` is a former name of `{other}` too", "Keep it under one of them.")


def _check_overlap(config: Config, loop: LoopConfig) -> None:
    for pattern in loop.harness:
        for forbidden in config.off_limits:
            if globs.overlap(pattern, forbidden):
                raise InputError(
                    loop.place(_key_of(loop, pattern)),
                    f"the harness of `{loop.name}` ({pattern}) overlaps {forbidden}, which no patch may touch",
                    "Move the harness, or change the pattern so that it leaves that out.",
                )


def _key_of(loop: LoopConfig, pattern: str) -> str:
    """The key that puts this pattern in the harness."""
    if isinstance(loop, AgentConfig):
        return "harness"
    return "keywords" if loop.keywords and pattern == globs.literal(loop.path) else "run" if loop.run else "ranker"


def _check_untracked(config: Config, loop: LoopConfig) -> None:
    if not (isinstance(loop, AgentConfig) and loop.eval and loop.eval.untracked):
        return
    place = loop.eval.place("untracked")
    if not loop.eval.run:
        raise InputError(place, "the built-in eval has no folder for `untracked`", "Remove it, or add `run`.")
    kept_out = {
        "the harness": loop.harness,
        "the traces": [pattern for each in config.loops.values() for pattern in each.traces],
        "the tasks": [globs.literal(loop.eval.tasks)],
        "the files of git or hillclimb": OFF_LIMITS,
    }
    for path in loop.eval.untracked:
        for what, patterns in kept_out.items():
            if clash := next((it for it in patterns if globs.overlap(globs.literal(path.lower()), it.lower())), None):
                fix = "Name only what the eval needs, such as `.venv`, and keep it apart from those."
                raise InputError(place, f"{path} in `untracked` overlaps {what} ({clash})", fix)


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
        case types.UnionType():  # `X | None`, whose nulls do not get here, or a text or a section
            sections = (it for it in kind.types if isinstance(it, types.StructType))
            is_section = isinstance(node, yaml.MappingNode)
            return _value(file, node, next(sections, kind.types[0]) if is_section else kind.types[0], key)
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
