"""A shell command line as the commands that it runs. Quoted text, comments and here-documents are never commands."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

# Programs that run another, each with those of its own options that take a value.
_WRAPPERS = {
    "sudo": "-u -g --user --group",
    "doas": "-u",
    "stdbuf": "-i -o -e",
    "setsid": "",
    "watch": "-n",
    "env": "-u -C",
    "time": "",
    "timeout": "-s -k --signal --kill-after",
    "gtimeout": "-s -k",
    "nice": "-n",
    "nohup": "",
    "exec": "",
    "command": "",
    "xargs": "-n -I -P -L -d",
    "npx": "-p --package",
    "bunx": "",
    "uvx": "--from --with",
    "uv run": "--with --env-file --extra --group --package --project --directory --python -p",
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
_COMMANDS = ("command", "declaration_command", "unset_command")
_STATEMENTS = (*_COMMANDS, "variable_assignment", "test_command", "case_item", "function_definition")
_GIT_VALUES = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_LINE_END = re.compile(rb"(?:[ \t\r]|\\\n)*(?:#.*)?\n")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_WRAPPER_VALUE = re.compile(r"[\d.]+[smh]?|\S+@[\d.]+")  # a time limit, or a tool's version
_DEEPEST = 3  # `sh -c` within `sh -c`
_MOST_PARSES = 20


@dataclass(frozen=True, slots=True)
class Command:
    words: tuple[str, ...]  # as the program gets them, with any variables and wrappers before it
    unquoted: tuple[str, ...]  # of each word, what stands outside quotes
    starts: tuple[int, ...]  # where each wrapper begins, and last the program itself
    folder: str = ""  # where `cd` or `git -C` took it
    writes: tuple[str, ...] = ()  # the files that its output goes to
    then: str = ""  # the operator before the next command
    is_inner: bool = False  # its output is part of another command's words
    reads: tuple[str, ...] = ()  # the files that its input comes from
    git_options: tuple[str, ...] = ()  # those before the subcommand, which `words` leaves out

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


def _tree(line: str) -> "Node":
    """The grammar can run a line into the next, as after a pipeline of three. A `;` keeps them apart."""
    source = line.encode(errors="replace")
    for _ in range(_MOST_PARSES):
        root = _parser().parse(source).root_node
        if b"\n" not in source or not (ends := sorted(_missed_ends(root, source))):
            break
        source = b";".join(source[start:end] for start, end in pairwise([0, *ends, len(source)]))
    return root


def _missed_ends(root: "Node", source: bytes) -> set[int]:
    return {
        child.end_byte
        for node, is_end in _walk(root)
        if is_end and node.type in (*_COMMANDS, "file_redirect", "redirected_statement")
        for child in node.children[:-1]
        if child.type != "comment" and _LINE_END.match(source, child.end_byte)
    }


def _parse(line: str, folder: str, depth: int) -> list[Command]:
    found: list[Command] = []
    outer: list[tuple[str, bool]] = []
    pushed: list[str] = []
    leading: set[int] = set()  # redirections before their command, which `_command` reads
    is_inner = False
    for node, is_end in _walk(_tree(line)):
        kind = node.type
        if kind == "command":
            leading.update(child.id for child in node.children_by_field_name("redirect"))
        if kind in _SUBSHELLS and node.child_count:
            if is_end:
                folder, is_inner = outer.pop()
            else:
                outer.append((folder, is_inner))
                is_inner |= kind != "subshell"
        elif kind in _STATEMENTS and not is_end and found and not found[-1].then:
            found[-1] = replace(found[-1], then=";")  # a line's end, so the next operator is not this command's
        elif kind in _COMMANDS and is_end and (command := _command(node, folder)):
            if script := _script(command) if depth < _DEEPEST else None:
                found += [replace(it, is_inner=is_inner or it.is_inner) for it in _parse(script, folder, depth + 1)]
                continue
            found.append(replace(command, is_inner=True) if is_inner else command)
            if command.program in ("cd", "pushd"):
                pushed += [folder] * (command.program == "pushd")
                folder = _moved(folder, command.own[-1] if command.own[1:] else "~")
            elif command.program == "popd":
                folder = pushed.pop() if pushed else ""
        elif kind in _OPERATORS and found and not found[-1].then:
            found[-1] = replace(found[-1], then=kind)
        elif kind in ("file_redirect", "heredoc_redirect") and not is_end and found and node.id not in leading:
            found[-1] = _redirected(found[-1], node)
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
    children = node.named_children if node.type == "command" else node.children
    parts = [_word(child) for child in children if not child.type.endswith(("redirect", "comment"))]
    if not (starts := _starts([word for word, _ in parts])):
        return None
    first = starts[-1] + 1
    options: list[str] = []
    if posixpath.basename(parts[first - 1][0]) == "git":
        while len(parts) > first + 1 and (option := parts[first][0]).startswith("-"):
            folder = _moved(folder, parts[first + 1][0]) if option == "-C" else folder
            options += [parts.pop(first)[0] for _ in range(1 + (option in _GIT_VALUES))]
    words, unquoted = zip(*parts, strict=True)
    command = Command(words, unquoted, starts, folder, git_options=tuple(options))
    for child in children:
        command = _redirected(command, child) if child.type == "file_redirect" else command
    return command


def _redirected(command: Command, redirect: "Node") -> Command:
    """The grammar gives a redirection the words that follow it too, though they are the command's."""
    targets = [_word(child) for child in redirect.children_by_field_name("destination")]
    rest = targets[1:] + [_word(child) for child in redirect.children_by_field_name("argument")]
    signs, file = {child.type for child in redirect.children}, tuple(word for word, _ in targets[:1])
    return replace(
        command,
        words=(*command.words, *(word for word, _ in rest)),
        unquoted=(*command.unquoted, *(bare for _, bare in rest)),
        writes=command.writes + (file if signs & {">", ">>", ">|", "&>", "&>>"} else ()),
        reads=command.reads + (file if "<" in signs else ()),
    )


def _word(node: "Node") -> tuple[str, str]:
    """Its value, and the part of it that no quote or backslash protects."""
    text = (node.text or b"").decode(errors="replace")
    if node.type in ("concatenation", "command_name", "variable_assignment"):
        values, unquoted = zip(*map(_word, node.children), strict=True) if node.child_count else ((), ())
        return "".join(values), "".join(unquoted)
    if node.type == "raw_string":
        return text[1:-1], ""
    if node.type == "ansi_c_string":
        return text[2:-1], ""
    if node.type == "string":
        return re.sub(r'\\([$`"\\])', r"\1", text[1:-1]), ""
    if node.type == "word":
        text = text.lstrip()  # the grammar takes in the line break before a backslash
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
        if name in _SHELLS and re.search(r"^[^-].*\.\w*sh$|^[^-].*/", "".join(words[at + 1 : at + 2])):
            at += 1  # it runs a script, as if that were the program
            continue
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
    if command.program == "eval":
        return " ".join(own[1:])
    for before, word in pairwise(own if command.program in _SHELLS else ()):
        if re.fullmatch(r"-[a-z]*c[a-z]*", before):
            return word
        if not word.startswith(("-", "+")) and not re.fullmatch(r"[-+][a-z]*o", before):
            break  # a script's file, with options of its own
    return None


def _moved(folder: str, to: str) -> str:
    return "" if to == "-" else to if to.startswith(("~", "$")) else posixpath.normpath(posixpath.join(folder, to))
