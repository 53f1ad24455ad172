"""A shell command line as the commands that it runs. Quoted text, comments and here-documents are never commands."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

# Programs that run another, each with those of its own options that take a value.
_WRAPPERS = {
    "sudo": "-u -g",
    "env": "-u -C",
    "time": "",
    "timeout": "-s -k",
    "gtimeout": "-s -k",
    "nice": "-n",
    "nohup": "",
    "exec": "",
    "command": "",
    "xargs": "-n -I -P -L -d",
    "npx": "-p --package",
    "bunx": "",
    "uvx": "--from --with",
    "uv run": "--with --extra --group --package --project --directory --python -p",
    "poetry run": "",
    "pipenv run": "",
    "pdm run": "",
    "conda run": "-n -p",
    "bundle exec": "",
    "npm exec": "",
    "pnpm exec": "",
    "pnpm dlx": "",
    "yarn exec": "",
    "mise exec": "",
    "mise x": "",
    "python -m": "",
}
_SHELLS = ("sh", "bash", "zsh", "dash")
_OPERATORS = ("&&", "||", "|", "|&", ";", "&")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_WRAPPER_VALUE = re.compile(r"[\d.]+[smh]?|\S+@[\d.]+")  # a time limit, or a tool's version
_DEEPEST = 3  # `sh -c` within `sh -c`


@dataclass(frozen=True, slots=True)
class Command:
    words: tuple[str, ...]  # as the program gets them, with any variables and wrappers before it
    unquoted: tuple[str, ...]  # of each word, what stands outside quotes
    starts: tuple[int, ...]  # where each wrapper begins, and last the program itself
    folder: str = ""  # where `cd` or `git -C` took it
    writes: tuple[str, ...] = ()  # the files that its output goes to
    then: str = ""  # the operator before the next command
    is_inner: bool = False  # its output is part of another command's words

    @property
    def own(self) -> tuple[str, ...]:
        """The program and its arguments."""
        return self.words[self.starts[-1] :]

    @property
    def program(self) -> str:
        return posixpath.basename(self.own[0])

    @property
    def is_piped(self) -> bool:
        return self.then in ("|", "|&")


@lru_cache(maxsize=16384)
def commands(line: str) -> tuple[Command, ...]:
    """In the order in which they run. Of a line that is not valid, those that can be made out."""
    return tuple(_parse(line, "", 0))


@cache
def _parser() -> "Parser":
    # Most calls that the hook sees need no parser.
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _parse(line: str, folder: str, depth: int) -> list[Command]:
    found: list[Command] = []
    outer: list[tuple[str, bool]] = []
    is_inner = False
    for node, is_end in _walk(_parser().parse(line.encode(errors="replace")).root_node):
        kind = node.type
        if kind in _SUBSHELLS:
            if is_end:
                folder, is_inner = outer.pop()
            else:
                outer.append((folder, is_inner))
                is_inner |= kind != "subshell"
        elif kind == "command" and is_end and (command := _command(node, folder)):
            if script := _script(command) if depth < _DEEPEST else None:
                found += [replace(it, is_inner=is_inner or it.is_inner) for it in _parse(script, folder, depth + 1)]
                continue
            found.append(replace(command, is_inner=True) if is_inner else command)
            if command.program in ("cd", "pushd"):
                folder = _moved(folder, command.own[-1] if command.own[1:] else "~")
        elif kind in _OPERATORS and found and not found[-1].then:
            found[-1] = replace(found[-1], then=kind)
        elif kind == "file_redirect" and is_end and found and (file := _written(node)):
            found[-1] = replace(found[-1], writes=(*found[-1].writes, file))
    return [it if it.then else replace(it, then=";") for it in found[:-1]] + [replace(it, then="") for it in found[-1:]]


def _walk(root: "Node") -> Iterator[tuple["Node", bool]]:
    """Each node as it begins and as it ends. Not recursive, since a long chain is a deep tree."""
    pending = [(root, False)]
    while pending:
        node, is_end = pending.pop()
        yield node, is_end
        if not is_end and node.child_count and node.type != "function_definition":
            pending.append((node, True))
            pending.extend((child, False) for child in reversed(node.children))


def _command(node: "Node", folder: str) -> Command | None:
    parts = [_word(child) for child in node.named_children if not child.type.endswith(("redirect", "comment"))]
    if not (starts := _starts([word for word, _ in parts])):
        return None
    first = starts[-1] + 1
    if posixpath.basename(parts[first - 1][0]) == "git":
        while len(parts) > first + 1 and parts[first][0] in ("-C", "-c", "--no-pager", "-P"):
            option, value = parts[first][0], parts[first + 1][0]
            folder = _moved(folder, value) if option == "-C" else folder
            del parts[first : first + (2 if option in ("-C", "-c") else 1)]
    return Command(tuple(word for word, _ in parts), tuple(bare for _, bare in parts), starts, folder)


def _word(node: "Node") -> tuple[str, str]:
    """Its value, and the part of it that no quote or backslash protects."""
    text = (node.text or b"").decode(errors="replace")
    if node.type in ("concatenation", "command_name", "variable_assignment"):
        values, unquoted = zip(*map(_word, node.children), strict=True) if node.child_count else ((), ())
        return "".join(values), "".join(unquoted)
    if node.type == "raw_string":
        return text[1:-1], ""
    if node.type == "string":
        return re.sub(r'\\([$`"\\])', r"\1", text[1:-1]), ""
    if node.type == "word":
        return re.sub(r"\\(.)", r"\1", text), re.sub(r"\\.", "", text)
    return text, ""


def _starts(words: list[str]) -> tuple[int, ...]:
    starts, at = [], 0
    while at < len(words):
        starts.append(at)
        if _ASSIGNMENT.match(words[at]):
            at += 1
            continue
        name = re.sub(r"^python[\d.]*$", "python", posixpath.basename(words[at]))
        wrapper = next((it for it in (" ".join([name, *words[at + 1 : at + 2]]), name) if it in _WRAPPERS), None)
        if wrapper is None or (name == "command" and words[at + 1 : at + 2] in (["-v"], ["-V"])):
            break
        at += len(wrapper.split())
        while at < len(words) and (words[at].startswith("-") or _WRAPPER_VALUE.fullmatch(words[at])):
            at += 2 if words[at] in _WRAPPERS[wrapper].split() else 1
    return tuple(starts)


def _script(command: Command) -> str | None:
    """What it hands to another shell."""
    own = command.own
    is_script = command.program in _SHELLS and len(own) > 2 and re.fullmatch(r"-[a-z]*c", own[1])
    return own[2] if is_script else None


def _written(redirect: "Node") -> str | None:
    target = redirect.child_by_field_name("destination")
    is_output = any(child.type in (">", ">>", "&>", "&>>") for child in redirect.children)
    return _word(target)[0] if target and is_output else None


def _moved(folder: str, to: str) -> str:
    return "" if to == "-" else to if to.startswith(("~", "$")) else posixpath.normpath(posixpath.join(folder, to))
