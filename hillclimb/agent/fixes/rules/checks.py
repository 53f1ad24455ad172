"""A command that the instructions ask for, as a pattern that knows it however the agent types it."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from hillclimb.agent.fixes.rules.rule import Vocabulary
from hillclimb.agent.guards.match import SUBCOMMAND, fits
from hillclimb.text import shell

# The word after one of these names a task, though a folder may have that name too, as in `npm test`.
_RUNNERS = ("run", "npm", "pnpm", "yarn", "bun", "just", "task", "mise", "go", "cargo", "deno", "composer")
_BUILDERS = ("make", "gradle", "gradlew", "mvn", "mvnw")  # which take several targets, in any order
_INTERPRETER = re.compile(r"python[\d.]*|node|bash|sh|ruby|php|tsx")
_NO_CHECKS = ("cd", "echo", "export", "source", "git", "gh", "cat", "ls", "grep", "rg", "find", "rm", "cp", "open")
# Done once, or never finished: neither can pass after each edit.
_NO_CHECK = re.compile(r"\b(?:install|setup|dev|start|serve|watch|up)\b|^(?:npm ci|uv sync)$")


def checks(line: str, known: Vocabulary, *, is_code: bool = False) -> dict[str, str]:
    """Each as it is recognised, with how it is written. `is_code` trusts a program that no run has used."""
    found: dict[str, str] = {}
    commands = () if re.search(r"[<>{}\[]|\|\||(?<!/)\.\.\.", line) else shell.commands(line)
    for place, command in enumerate(commands):
        if command.program in _NO_CHECKS or command.is_inner or (place and commands[place - 1].is_piped):
            continue
        is_known = is_code or known.is_program(command.words[0]) or known.is_program(command.own[0])
        if not is_known or not re.fullmatch(r"[a-z][\w.+-]*", command.program):
            continue
        written = " ".join(it if re.fullmatch(r"[^\s'\"]+", it) else shlex.quote(it) for it in command.words)
        for pattern in _patterns(command.program, command.own[1:], known):
            if re.fullmatch(r"[\w ./:*+-]+", pattern) and fits(command, pattern) and not _NO_CHECK.search(pattern):
                found.setdefault(pattern, f"(cd {command.folder} && {written})" if command.folder else written)
    return found


def _patterns(program: str, arguments: Sequence[str], known: Vocabulary) -> Iterator[str]:
    """Without options, files and the program's folder, since the agent varies those."""
    if program in _BUILDERS:
        pairs = zip(("", *arguments), arguments, strict=False)
        targets = [it for before, it in pairs if re.fullmatch(r"[a-z:][\w:-]*", it) and not re.match(r"-\w+$", before)]
        # Only for make does the matcher look past another target, unless the word has a wildcard.
        star = "" if program == "make" else "*"
        yield from [f"{program} {star}{it}" for it in targets if it != "clean"] or [program]
    elif _INTERPRETER.fullmatch(program):
        if arguments and not arguments[0].startswith("-"):
            name = "python*" if program.startswith("python") else program
            yield " ".join(_with_subcommands([name, posixpath.normpath(arguments[0])], arguments[1:], known))
    else:
        words = _with_subcommands([program], arguments, known)
        if arguments and words[-1] in _RUNNERS and len(words) <= len(arguments):  # as in `pnpm -r test`
            words += filter(SUBCOMMAND.fullmatch, arguments[-1:])
        if words[-1] not in _RUNNERS or (len(words) > 1 and words[0] not in _RUNNERS):
            yield " ".join(words)


def _with_subcommands(words: list[str], arguments: Sequence[str], known: Vocabulary) -> list[str]:
    for word in arguments:
        is_task = words[-1] in (*_RUNNERS, "artisan", "manage.py") and bool(re.fullmatch(r"\+?\w[\w:-]*", word))
        is_task = is_task or (word == "test" and len(words) == 1 and "test" not in words[0])
        if not (is_task or (SUBCOMMAND.fullmatch(word) and not known.is_path(word))):
            break
        words = [*words, word]
    return words
