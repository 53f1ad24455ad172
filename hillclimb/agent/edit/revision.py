"""A change as the sentences that it takes out and puts in, beside the tree and the runs that it can be held against."""

import difflib
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from hillclimb.agent.fixes.outline import SHELLS, SPAN, Block, blocks, plain, sentences
from hillclimb.agent.fixes.project import Project
from hillclimb.agent.fixes.recorded import Recorded
from hillclimb.agent.lessons.entries import is_prose
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.change import STAMP, Change
from hillclimb.text import shell
from hillclimb.text.decoding import as_text
from hillclimb.text.words import words

_LONGEST = 2000  # characters of a sentence that are read, which bounds the time that a pattern can take
# These count as programs though no run has used them.
_PROGRAMS = re.compile(
    r"sudo|curl|wget|ssh|scp|chmod|chown|rm|kill|bash|sh|git|gh|make|just|mise|npm|npx|pnpm|yarn|bun|node|pip3?|uvx?"
    r"|python3?|pytest|go|cargo|docker|kubectl|helm|terraform|aws|gcloud|brew|apt(?:-get)?"
)
_OPTION = re.compile(r"--?[A-Za-z][\w-]*(?:=.*)?")


class Sentence(NamedTuple):
    """Or a heading, or a line of code or of a file that is not prose."""

    text: str
    block: Block
    lead: str = ""  # the heading above it, and the line that introduces its list or its code

    @property
    def path(self) -> str:
        return self.block.path

    @property
    def is_shell(self) -> bool:
        return self.block.kind == "code" and self.block.language in SHELLS

    @property
    def code(self) -> list[str]:
        """What is written as code, without a prompt or a comment."""
        if self.is_shell or self.text.startswith("$ "):
            return [line] if (line := f" {self.text}".partition(" #")[0].strip().removeprefix("$ ")) else []
        return SPAN.findall(self.text)


class Revision:
    def __init__(self, change: Change, space: AgentWorkspace, recorded: Recorded) -> None:
        self.space, self.recorded = space, recorded
        self.project = Project(space.instructions, space)
        self.old = {path: as_text(space.files.read(path) or b"") for path in sorted(change.files)}
        self.new = {path: as_text(change.files[path] or b"") for path in self.old}
        self.removed: list[Sentence] = []
        self.added: list[Sentence] = []
        for path in self.old:
            before, after = read(path, self.old[path]), read(path, self.new[path])
            matcher = difflib.SequenceMatcher(None, [it.text for it in before], [it.text for it in after], False)
            for tag, start, end, new_start, new_end in matcher.get_opcodes():
                if tag != "equal":
                    self.removed += before[start:end]
                    self.added += after[new_start:new_end]

    @cached_property
    def fresh(self) -> list[Sentence]:
        """What is added, and not only moved."""
        moved = {it.text for it in self.removed}
        return [it for it in self.added if it.text not in moved]

    @cached_property
    def kept(self) -> list[Sentence]:
        """Of all the instructions."""
        gone = set(self.removed)
        return [it for path, text in self.space.instructions.items() for it in read(path, text) if it not in gone]

    @cached_property
    def formats(self) -> list[str]:
        return sorted({run.format for run in self.recorded.runs})

    def commands(self, sentence: Sentence) -> list[str]:
        """The code in it that is a command line, and not a name, a message or another language."""
        is_declared = sentence.is_shell and bool(sentence.block.language)
        return [
            line
            for line in sentence.code
            if self._is_command(line, is_declared or re.search(rf"(?i)\brun `{re.escape(line)}`", sentence.text))
        ]

    def is_program(self, word: str) -> bool:
        is_script = word.startswith("./") or ("/" in word and word.endswith(".sh"))
        return is_script or _PROGRAMS.fullmatch(word) is not None or self._was_run(word)

    def _is_command(self, line: str, is_said_to_be: object) -> bool:
        # A placeholder would be read as a redirection.
        commands = shell.commands(re.sub(r"<([\w -]+)>", "X", line))
        if not commands or re.match(r"[\w.]+ ?(?:\(|:= |= |: )|go func", line):
            return False
        first = commands[0]
        if not re.fullmatch(r"[a-z][\w.+-]*", first.program):
            return False
        if is_said_to_be or (self.is_program(first.own[0]) and (" " in line or "/" in line)):
            return True
        is_part = (f"git {first.program} " in (it.call.line or "") for it in self.recorded.all)  # as `reset --hard` is
        return any(map(_OPTION.fullmatch, first.own[1:3])) and not any(is_part)

    def _was_run(self, name: str) -> bool:
        """`Recorded.programs` is quick, but takes the words of a pattern such as "a|b" for programs too."""
        if name not in self.recorded.programs:
            return False
        calls = (it.call for it in self.recorded.all if it.worked and name in (it.call.line or ""))
        return any(command.words[0] == name for call in calls for command in call.commands)


def read(path: str, text: str) -> list[Sentence]:
    return [it for it in _read(path, text) if words(it.text) and not STAMP.match(it.text)]


def _read(path: str, text: str) -> Iterator[Sentence]:
    found = blocks(path, text) if is_prose(path) else ()
    # Front matter is in no block, and holds settings such as `allowed-tools`.
    start = found[0].start if found else None
    for number, line in enumerate(text.split("\n")[:start]):
        if not line.lstrip().startswith(("```", "~~~", "<!--")):
            yield Sentence(line.strip()[:_LONGEST], Block(path, number, number + 1, "code", line, 0, (), "data"))
    lead = ""
    for block in found:
        is_led = block.kind == "code" or block.depth
        above = plain(" ".join([*block.headings[-1:], lead if is_led else ""]))
        if block.kind == "code":
            yield from (Sentence(line.strip()[:_LONGEST], block, above) for line in block.text.split("\n"))
        else:
            yield from (Sentence(plain(part[:_LONGEST]), block, above) for part in sentences(block.text))
        if not is_led:
            lead = block.text[-200:] if block.text.rstrip("*_").endswith(":") else ""
