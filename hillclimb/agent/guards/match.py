"""Which tool calls a guard, a rule or a detour is about. The hook and the replay share this one matcher."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase, translate
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

from hillclimb.agent import tools
from hillclimb.text import globs, shell
from hillclimb.text.shell import Command

# In place of an argument's value.
ANY, NONE, OBJECT, LIST, TEXT = "<any>", "<none>", "<object>", "<list>", "<text>"
NUMBER = "<n>"  # within a command's word
SUBCOMMAND = re.compile(r"[a-z][a-z\d:_-]*")

_TASK_RUNNERS = ("npm", "pnpm", "yarn", "bun", "mise")  # `run` is optional before a task's name
_RUN_PROGRAMS = ("pnpm", "yarn", "bun")  # as in `pnpm tsc`
# What follows one of these is a list of targets, files or packages, and no subcommand.
_TAKES_LIST = ("make", "rm", "rmdir", "cat", "cp", "mv", "chmod", "add", "install", "uninstall", "remove", "push")
TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SHORT_FORMS = {
    ("git", "push"): {"-f": "--force", "-d": "--delete", "-u": "--set-upstream"},
    ("git", "commit"): {"-n": "--no-verify", "-a": "--all"},
    ("git", "add"): {"-A": "--all", "-f": "--force"},
    ("git", "clean"): {"-f": "--force"},
    ("rm",): {"-f": "--force", "-r": "--recursive", "-R": "--recursive"},
}


class ToolCall:
    def __init__(self, tool: str, given: Any) -> None:
        self.tool, self.given = tool, given
        self.line = tools.command_line(tool, given)

    @property
    def commands(self) -> tuple[Command, ...]:
        return shell.commands(self.line) if self.line else ()

    @cached_property
    def files(self) -> list[str]:
        """Those that a tool other than a shell is pointed at."""
        files = tools.named_files(self.tool, self.given)
        if "glob" in tools.words(self.tool) and (pattern := tools.text_argument(self.given, "pattern")):
            files = [posixpath.join(*files, pattern)]
        return [file.replace("\\", "/") for file in files]

    def running(self, pattern: str, *, bare: bool = False) -> list[int]:
        """The places, among its commands, of those that fit the pattern."""
        if not self.line or not all(map(self.line.__contains__, _pattern(pattern).needs)):
            return []
        return [place for place, command in enumerate(self.commands) if fits(command, pattern, bare=bare)]


@dataclass(frozen=True)
class Match:
    """A call matches if all that is given holds. Of a list, one entry is enough."""

    run: tuple[str, ...] = ()  # commands
    bare: bool = False  # with no wrapper or variable before them
    unquoted: str = ""  # with one of these characters outside quotes
    unless: tuple[str, ...] = ()  # commands anywhere in the same line
    tool: tuple[str, ...] = ()
    arguments: tuple[tuple[str, str], ...] = ()
    path: tuple[str, ...] = ()

    def places(self, call: ToolCall) -> list[int]:
        """Which of the call's commands match; [0] for a matching call that is no command."""
        if self.tool and not any(_is_tool(call.tool, name) for name in self.tool):
            return []
        if self.arguments and not all(_has(call.given, name, value) for name, value in self.arguments):
            return []
        if not self.run:
            is_on_path = not self.path or self.named_paths(call)
            return [0] if is_on_path and not any(map(call.running, self.unless)) else []
        places = sorted({place for pattern in self.run for place in call.running(pattern, bare=self.bare)})
        if not places or any(map(call.running, self.unless)):
            return []
        return [place for place in places if self._holds_for(call.commands[place])]

    def named_paths(self, call: ToolCall) -> list[str]:
        """What the call names that fits `path`."""
        if call.line is None:
            return [file for file in call.files if is_under(file, self.path)]
        if not any(_last_name(pattern) in call.line for pattern in self.path):
            return []
        return [file for command in call.commands for file in _files_of(command) if is_under(file, self.path)]

    def _holds_for(self, command: Command) -> bool:
        is_unquoted = not self.unquoted or any(mark in word for word in command.unquoted for mark in self.unquoted)
        return is_unquoted and (not self.path or any(is_under(file, self.path) for file in _files_of(command)))


def paths_in(command: Command) -> list[str]:
    """Its words that could be paths, from the folder that it runs in."""
    words = (word for word in (*command.own, *command.writes) if not word.startswith("-") and len(word.split()) == 1)
    return [posixpath.normpath(posixpath.join(command.folder, word)) for word in words]


def _files_of(command: Command) -> list[str]:
    """Also those in `--file=path` and `< path`, and less the text that `echo` prints."""
    given = command.own[:1] if command.program in ("echo", "printf") else command.own
    words = (word.partition("=")[2] if word.startswith("-") else word for word in given)
    named = (word for word in words if len(word.split()) == 1 or word.startswith(("/", "./", "../", "~/", "$")))
    files = (*named, *command.reads, *command.writes)
    return [posixpath.normpath(posixpath.join(command.folder, file)) for file in files]


def is_under(path: str, patterns: Sequence[str]) -> bool:
    """Each machine has the repository in another folder, so a pattern may begin at any."""
    return globs.matches(path.replace("\\", "/"), [f"**/{_tail(pattern)}" for pattern in patterns])


@lru_cache(maxsize=1024)
def _tail(pattern: str) -> str:
    """Without a start that differs between machines. `dist/**` is the folder too."""
    return re.sub(r"^(?:(?:\.{0,2}|~|\$\w+|\$\{\w+\})(?:/|$))+|(?:/\*\*)?/*$", "", pattern.replace("\\", "/")) or "**"


def fits(command: Command, pattern: str, *, bare: bool = False) -> bool:
    wanted, words = _pattern(pattern), command.words
    if wanted.has_git_options:
        words = (*words[: command.starts[-1] + 1], *command.git_options, *command.own[1:])
    if bare and "/" in words[0] and "/" not in pattern.split()[0]:  # a path chooses the program, as a wrapper does
        return False
    starts = command.starts[:1] if bare else command.starts
    if not bare and command.program in _RUN_PROGRAMS and len(command.own) > 1:
        starts = (*starts, starts[-1] + 1)
    return any(wanted.fits(words[start:]) for start in starts)


def needs(pattern: str) -> list[str]:
    """Words that every line has in which a command fits the pattern."""
    return _pattern(pattern).needs


def kind_of_value(value: Any) -> str:
    return next((name for kind, name in ((dict, OBJECT), (list, LIST), (str, TEXT)) if isinstance(value, kind)), ANY)


def written_value(value: Any) -> str:
    """As a person would type it in YAML."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _has(given: Any, name: str, wanted: str) -> bool:
    value = given.get(name) if isinstance(given, dict) else None
    if value is None:
        return wanted == NONE
    if isinstance(value, bool) and wanted.lower() in TRUTHS:
        return value is TRUTHS[wanted.lower()]
    # Some tools take a lone `*` as a value.
    if "*" in wanted and wanted != "*" and _wildcard(wanted).fullmatch(written_value(value)):
        return True
    return wanted in (ANY, kind_of_value(value), written_value(value))


def _is_tool(tool: str, wanted: str) -> bool:
    """As in Claude Code's permissions, a server's name stands for all its tools."""
    return fnmatchcase(tool, wanted) or (wanted.startswith("mcp__") and tool.startswith(f"{wanted}__"))


def _last_name(pattern: str) -> str:
    return max(re.split(r"\[.*\]|[*?]", posixpath.basename(_tail(pattern))), key=len)


class _Pattern:
    """A command as a person names it: the program, its subcommands in order, and options and operands anywhere."""

    def __init__(self, text: str) -> None:
        words = shlex.split(text)
        if len(words) > 1 and words[-1] == "*":  # more words may always follow
            words.pop()
        if len(words) > 1 and words[-1].endswith(":*") and _is_option(words[-1]):
            words[-1] = words[-1].removesuffix(":*")
        self.program, rest = words[0].removeprefix("./"), _without_run(words)[1:]
        self.operands = [word for word in rest if not _is_option(word)]
        self.options = {_longer(words).get(option, option) for option in _options(words)}
        self.values = {name: word for name, word in pairwise(rest) if name.startswith("--") and not _is_option(word)}
        self.has_git_options = any(name in ("git", "*") and _is_option(word) for name, word in pairwise(words))
        literal = [posixpath.basename(self.program), *self.operands]
        self.needs = [word for word in literal if re.fullmatch(r"[\w:.-]+", word)]  # to skip parsing most lines

    def fits(self, words: Sequence[str]) -> bool:
        program = words[0].removeprefix("./") if "/" in self.program else posixpath.basename(words[0])
        if not _is_like(program, self.program):
            return False
        if self.options:
            given = _options(words) | {f"{name}={value}" for name, value in pairwise(words) if name.startswith("--")}
            given |= {longer for short, longer in _longer(words).items() if short in given}
            if not all(any(_is_like(it, option) for it in given) for option in self.options):
                return False
        left, before, matched = list(self.operands), "", program
        for word in self._apart(_without_run(words)[1:]):
            if not left or _is_option(word) or (program == "cargo" and word.startswith("+") and word != left[0]):
                pass
            elif _is_like(word, left[0]):
                del left[0]
                matched = matched if matched in _TAKES_LIST else word
            elif SUBCOMMAND.fullmatch(left[0]) and matched not in _TAKES_LIST and not self._is_value(left):
                is_value = _is_option(before) and "=" not in before
                if not is_value and not ("=" in matched and "=" in word):  # nor one more variable before the program
                    return False  # another subcommand
            before = word
        return not left

    def _is_value(self, left: Sequence[str]) -> bool:
        """Whether the next operand follows an option. The first may be a subcommand all the same."""
        return len(left) < len(self.operands) and left[0] in self.values.values()

    def _apart(self, words: Sequence[str]) -> list[str]:
        """`--name=value` as two words, where the pattern has it so."""
        return [it for word in words for it in (word.split("=", 1) if word.split("=")[0] in self.values else [word])]


_pattern = lru_cache(maxsize=1024)(_Pattern)


def _is_like(word: str, wanted: str) -> bool:
    if "*" not in wanted and NUMBER not in wanted:
        return word == wanted or (bool(word and wanted) and posixpath.normpath(word) == posixpath.normpath(wanted))
    if wanted.endswith(":*") and word == wanted[:-2]:  # as Claude Code's permissions write a prefix
        return True
    return any(_wildcard(wanted).fullmatch(it) for it in (word, word.removeprefix("./")))


@lru_cache(maxsize=1024)
def _wildcard(wanted: str) -> re.Pattern[str]:
    """Only `*` and `<n>` are special, since brackets are common in real paths."""
    return re.compile(translate(re.sub(r"[?\[]", r"[\g<0>]", wanted)).replace(NUMBER, r"\d+"))


def _is_option(word: str) -> bool:
    return word.startswith("-") and len(word) > 1


def _without_run(words: Sequence[str]) -> Sequence[str]:
    return [word for word in words if word != "run"] if words[0] in _TASK_RUNNERS and len(words) > 2 else words


def _options(words: Sequence[str]) -> set[str]:
    """Each by itself, so that `-rf` is `-f -r`; and `--name=value` is also `--name`."""
    found = set()
    for word in filter(_is_option, words[1:]):
        # Elsewhere a longer word may be one option, such as `-delete`.
        is_cluster = re.fullmatch(r"-[A-Za-z]{2,}" if _longer(words) else r"-[A-Za-z]{2,3}", word)
        found |= {f"-{letter}" for letter in word[1:]} if is_cluster else {word, word.partition("=")[0]}
    return found


def _longer(words: Sequence[str]) -> dict[str, str]:
    program = posixpath.basename(words[0])
    return _SHORT_FORMS.get((program, *words[1:2])) or _SHORT_FORMS.get((program,), {})
