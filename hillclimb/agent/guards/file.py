"""Read a guards file."""

import re
import shlex
from dataclasses import replace
from itertools import count

import yaml

from hillclimb.agent import tools
from hillclimb.agent.guards.guard import Guard
from hillclimb.agent.guards.match import NUMBER, TRUTHS, Match
from hillclimb.text.decoding import decode
from hillclimb.text.yaml import YamlFile, is_null, one_or_many

_KEYS = ("name", "run", "bare", "unquoted", "unless", "tool", "with", "path", "first", "ignore", "say")
_NAME = re.compile(r"[\w.-]{1,64}")
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\[^sbwd]""")
_TOOLS = ("Bash", "Edit", "Glob", "Grep", "MultiEdit", "NotebookEdit", "Read", "Task", "WebFetch", "WebSearch", "Write")
_WILDCARD = "Only `*` is special. For a choice, write a list: `[a, b]`."
# Forms from other tools, which here would match no call. Each has what it is, and the fix.
_NOT_COMMANDS = {
    r"^\w+\(.*\)$": ("is a permission rule", "Write the command alone, as in `run: git push`."),
    r"^\^|\$$|\\[sbwd]|\.[*+] ?-|(?<!\$)\(": ("is a regular expression", f"{_WILDCARD} Quote a word to keep it."),
    r"[;&|]": ("is not one command", "Write a list, such as `[lint, test]`."),
    r"[<>]": ("has a redirection", "Leave it out. `path:` names a file that a command reads or writes."),
    r"\{\S*,\S*\}": ("has a choice in braces", _WILDCARD),
    r"(?:^|\s)[\u2013\u2014]\w": ("has a typographic dash", "Write `-` or `--`."),
    r"^-": ("names no program", 'For any program, begin with `*`, as in `"* --no-verify"`.'),
}
_NOT_TOOLS = {
    r"\(.*\)$": ("is a permission rule", "Name the tool alone, and add `run:` or `path:`."),
    r"[|^$,{\s]|\.[*+]": ("is not a tool's name", _WILDCARD),
}
_NOT_PATHS = {
    r"^!": ("is a negation", "List only the paths that should match."),
    r"\{.*,.*\}": ("has a choice in braces", "Write a list: `[a, b]`."),
    r"^\^|\$$|\||\\\.": ("is a regular expression", 'Write a pattern such as `"*.lock"`, or a list of them.'),
}


def read(path: str, data: bytes) -> list[Guard]:
    file = YamlFile(path, decode(path, data))
    guards, taken = [], set()
    for node in entries(file):
        guards.append(guard := _guard(file, node))
        if guard.name and guard.name in taken:
            raise file.error(node, f"two guards are named `{guard.name}`", "Give this one a `name:` of its own.")
        taken.add(guard.name)
    for place, guard in enumerate(guards):
        if not guard.name:
            stem = name_for(*guard.match.run, *guard.match.tool, *guard.match.path)
            name = next(it for n in count(1) if (it := f"{stem}-{n}" if n > 1 else stem) not in taken)
            guards[place] = replace(guard, name=name)
            taken.add(name)
    return guards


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
    """With no name, if the file gives it none."""
    keys = file.mapping(node, "a guard", _KEYS)
    given = file.mapping(keys["with"], "`with`") if "with" in keys else {}
    for key, value in (*keys.items(), *given.items()):
        if is_null(value) or not value.value:
            raise file.error(value, f"`{key}` is empty", "Give it a value, or remove it. Quote one that begins with #.")

    def text(key: str) -> str:
        return file.text(keys[key], f"`{key}`").strip() if key in keys else ""

    def patterns(key: str) -> tuple[str, ...]:
        return tuple(_pattern(file, it, key) for it in file.values(keys[key], f"`{key}`")) if key in keys else ()

    if "bare" in keys and text("bare").lower() not in TRUTHS:
        raise file.error(keys["bare"], f"`bare` cannot be `{text('bare')}`", "Write true or false.")
    match = Match(
        run=patterns("run"),
        bare=TRUTHS.get(text("bare").lower(), False),
        unquoted=text("unquoted"),
        unless=patterns("unless"),
        tool=patterns("tool"),
        arguments=tuple((name, file.text(value, f"`{name}`").rstrip("\n")) for name, value in given.items()),
        path=patterns("path"),
    )
    first, ignore = patterns("first"), patterns("ignore")
    if not (match.run or match.tool or match.path):
        raise file.error(node, "this guard names no call to stop", "Add `run:`, `tool:` or `path:`.")
    for key, needed in (("bare", "run"), ("unquoted", "run"), ("ignore", "first")):
        if key in keys and needed not in keys:
            raise file.error(keys[key], f"`{key}` means nothing without `{needed}`", f"Add `{needed}:`, or remove it.")
    if match.run and match.tool and not any("*" in it or tools.is_shell(it) for it in match.tool):
        fix = "A call must match both `tool` and `run`. Write a guard for each."
        raise file.error(keys["tool"], f"`{match.tool[0]}` runs no commands", fix)
    if not text("say"):
        raise file.error(node, "this guard has no `say`", "Add a sentence that tells the agent what to do instead.")
    name = text("name") if not text("name") or _NAME.fullmatch(text("name")) else name_for(text("name"))
    return Guard(name, match, " ".join(text("say").split()), first, ignore)


def _pattern(file: YamlFile, node: yaml.Node, key: str) -> str:
    """One that could match no call is an error, since its guard would seem to work."""
    text = outside_quotes = file.text(node, f"`{key}`").strip()
    if is_null(node) or not text:
        raise file.error(node, f"an entry of `{key}` is empty", "Give it a value, or remove it.")
    if "\xa0" in text:
        raise file.error(node, f"`{key}` has a no-break space", "Replace it with an ordinary one.")
    if key == "tool" and (known := next((it for it in _TOOLS if it != text and it.lower() == text.lower()), None)):
        raise file.error(node, f"Claude Code has no tool `{text}`", f"Write `{known}`.")
    mistakes = _NOT_TOOLS if key == "tool" else _NOT_PATHS if key in ("path", "ignore") else _NOT_COMMANDS
    if mistakes is _NOT_COMMANDS:
        try:
            shlex.split(text)
        except ValueError:
            raise file.error(node, f"a quote in `{key}` is not closed", "Close it, or remove it.") from None
        outside_quotes = _QUOTED.sub("x", text).replace(NUMBER, "1")
    for mistake, (problem, fix) in mistakes.items():
        if re.search(mistake, outside_quotes):
            raise file.error(node, f"`{text}` in `{key}` {problem}", fix)
    return text
