"""Read a guards file."""

import re
import shlex

import yaml

from hillclimb.agent.guards.guard import Guard
from hillclimb.agent.guards.match import Match
from hillclimb.errors import InputError
from hillclimb.text.decoding import decode
from hillclimb.text.yaml import YamlFile, is_null, one_or_many

_KEYS = ("name", "run", "bare", "unquoted", "unless", "tool", "with", "path", "first", "ignore", "say")
_NAME = re.compile(r"[\w.-]{1,64}")
_JOINS = ("&&", "||", "|", ";")


def read(path: str, data: bytes) -> list[Guard]:
    file = YamlFile(path, decode(path, data))
    guards: dict[str, Guard] = {}
    for node in entries(file):
        guard = _guard(file, node)
        if guards.setdefault(guard.name, guard) is not guard:
            raise file.error(node, f"two guards are named `{guard.name}`", "Give this one a `name:` of its own.")
    return list(guards.values())


def entries(file: YamlFile) -> list[yaml.Node]:
    if file.root is None:
        return []
    if isinstance(file.root, yaml.SequenceNode):
        raise file.error(file.root, "the list has no heading", "Put a line `guards:` above it.")
    listed = file.mapping(file.root, "the guards file", ("guards",)).get("guards")
    if listed is not None and not is_null(listed) and not isinstance(listed, yaml.SequenceNode):
        raise file.error(listed, "`guards` must be a list", "Begin each guard with `- `, as in `- run: git push`.")
    return one_or_many(listed) if listed else []


def name_for(*parts: str) -> str:
    return "-".join(re.findall(r"\w+", " ".join(parts).lower()))[:56].strip("-") or "guard"


def _guard(file: YamlFile, node: yaml.Node) -> Guard:
    keys = file.mapping(node, "a guard", _KEYS)
    for key, value in keys.items():
        if is_null(value) or not value.value:
            raise file.error(value, f"`{key}` is empty", "Give it a value, or remove it.")

    def text(key: str) -> str:
        return file.text(keys[key], f"`{key}`").strip() if key in keys else ""

    def texts(key: str) -> tuple[str, ...]:
        return (
            tuple(file.text(it, f"`{key}`").strip() for it in file.values(keys[key], f"`{key}`")) if key in keys else ()
        )

    def commands(key: str) -> tuple[str, ...]:
        return tuple(_command(f"{file.path}:{keys[key].start_mark.line + 1}", it, key) for it in texts(key))

    given = file.mapping(keys["with"], "`with`") if "with" in keys else {}
    if text("bare").lower() not in ("", "true", "false"):
        raise file.error(keys["bare"], f"`bare` cannot be `{text('bare')}`", "Write true or false.")
    match = Match(
        run=commands("run"),
        bare=text("bare").lower() == "true",
        unquoted=text("unquoted"),
        unless=commands("unless"),
        tool=texts("tool"),
        arguments=tuple((name, file.text(value, f"`{name}`")) for name, value in given.items()),
        path=texts("path"),
    )
    if not (match.run or match.tool or match.path):
        raise file.error(node, "this guard names no call to stop", "Add `run:`, `tool:` or `path:`.")
    for key, needed in (("bare", "run"), ("unquoted", "run"), ("ignore", "first")):
        if key in keys and needed not in keys:
            raise file.error(keys[key], f"`{key}` means nothing without `{needed}`", f"Add `{needed}:`, or remove it.")
    if not text("say"):
        raise file.error(node, "this guard has no `say`", "Add a sentence that tells the agent what to do instead.")
    name = text("name") or name_for(*match.run, *match.tool, *match.path)
    if not _NAME.fullmatch(name):
        raise file.error(keys["name"], f"`{name}` cannot name a guard", "Use up to 64 letters, digits, - and _.")
    return Guard(name, match, " ".join(text("say").split()), commands("first"), texts("ignore"))


def _command(place: str, text: str, key: str) -> str:
    try:
        words = shlex.split(text)
    except ValueError:
        raise InputError(place, f"a quote in `{key}` is not closed", "Close it, or remove it.") from None
    if not words or not words[0] or any(word in _JOINS for word in words):
        raise InputError(place, f"`{text}` in `{key}` is not one command", "Write a list, such as `[lint, test]`.")
    return text
