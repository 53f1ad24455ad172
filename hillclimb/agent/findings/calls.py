"""What a tool call does, as far as its name and arguments tell in any agent's vocabulary."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from hillclimb.agent import tools
from hillclimb.agent.findings.masked import masked_failure
from hillclimb.agent.runs.run import Run, Step
from hillclimb.agent.tools import words as words

_LOOKING = re.compile(
    "get|list|search|find|read|view|show|lookup|look|fetch|grep|rg|glob|ls|cat|head|tail|wc|nl|pwd|open|goto|scroll"
    "|describe|inspect|retrieve|status|diff|log|which|tree"
)
_CHANGING = re.compile("create|update|set|write|edit|delete|remove|add|send|cancel|replace|insert|pull|issue|clear")
_WITH_SUBCOMMANDS = re.compile("git|gh|npm|pnpm|yarn|bun|npx|cargo|go|docker|kubectl|helm|pip3?|uv|poetry|make")
_PREAMBLE = re.compile(r"\s*(?:(?:cd|source|export)\s[^;&\n]*(?:&&|;|\n)|\w+=\S*\s|sudo\s|timeout \d+\w?\s|\()")
_UNFLAGGED_ERROR = re.compile(
    r"\s*(?:(?:\w+ )?\w*(?:error|exception):|traceback \(most recent|.{0,60}(?:syntax error|command not found))", re.I
)


def calls(run: Run) -> Iterator[tuple[int, Step]]:
    """The tool calls that were not cancelled, with their step numbers."""
    return ((number, step) for number, step in enumerate(run.steps, 1) if step.tool and not step.is_cancelled)


def went_wrong(run: Run, step: Step) -> bool:
    """Where the format marks no errors, the start of the result has to tell."""
    if step.error or step.block or hidden_error(step):
        return True
    return run.tool_errors is None and _UNFLAGGED_ERROR.match(step.text) is not None


def found_nothing(step: Step) -> bool:
    """Whether a search came back empty, which is how it reports a folder that is not there."""
    return step.text.startswith(("No files found", "No matches found")) and len(step.text) < 100


def hidden_error(step: Step) -> str | None:
    """The line of output that shows a failure, where the command line kept it from the exit status."""
    line = None if step.error or not step.text else command(step)
    return masked_failure(line, step.text) if line else None


def command(step: Step) -> str | None:
    """The command line as it is worth quoting, if the tool is a shell: without the `cd` and the variables before it."""
    line = tools.command_line(step.tool or "", step.input)
    return None if line is None else _without_preamble(line)


@lru_cache(maxsize=4096)
def _without_preamble(line: str) -> str:
    start = 0
    while preamble := _PREAMBLE.match(line, start):
        start = preamble.end()
    return line[start:].strip()


def action(step: Step) -> str:
    """The tool, or for a shell the program that it ran, as in `git push`."""
    if not (line := command(step)):
        return step.tool or ""
    program, *rest = line.split(maxsplit=3)
    program = program.rpartition("/")[2]
    if program.startswith("python") and len(rest) > 1 and rest[0] == "-m":
        program = rest[1]
    elif rest and _WITH_SUBCOMMANDS.fullmatch(program) and rest[0].isalpha():
        program += f" {rest[0]}"
    return program if re.fullmatch(r"[\w. +-]{1,40}", program) else step.tool or ""


@lru_cache(maxsize=4096)
def named_as_look_up(name: str) -> bool:
    return any(map(_LOOKING.fullmatch, words(name))) and not any(map(_CHANGING.fullmatch, words(name)[:1]))


def only_looks(step: Step) -> bool:
    if line := command(step):
        if re.search(r"(?<!2)>|&&|;|\n|\b(?:xargs|tee)\b|-delete|-exec", line):
            return False
        return line.startswith("sed -n") or named_as_look_up(action(step))
    return named_as_look_up(step.tool or "") or argument(step, "command") == "view"


def argument(step: Step, *names: str) -> str | None:
    """The first of these arguments that is text."""
    return tools.text_argument(step.input, *names)


def patch(step: Step) -> str | None:
    """The text of a patch in the `apply_patch` format."""
    return tools.patch_text(step.tool or "", step.input)


def paths(step: Step) -> list[str]:
    """The files that the call names."""
    return tools.named_files(step.tool or "", step.input)


def leaves(value: Any) -> Iterator[Any]:
    """The plain values inside some JSON."""
    pending = [value]
    while pending:
        if isinstance(value := pending.pop(), dict):
            pending.extend(value.values())
        elif isinstance(value, list | tuple):
            pending.extend(value)
        else:
            yield value


def last_words(run: Run) -> int | None:
    """The step at which the agent last spoke or acted."""
    numbers = range(len(run.steps), 0, -1)
    return next((n for n in numbers if run.steps[n - 1].role in ("assistant", "tool")), None)
