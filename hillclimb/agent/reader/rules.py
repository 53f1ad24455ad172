"""The one call that drafts checks for the rules that the free reader did not understand."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from hillclimb.agent import tools
from hillclimb.agent.findings.calls import action, calls
from hillclimb.agent.fixes.trouble import Draft
from hillclimb.agent.runs.run import Run

_MOST_RULES, _MOST_CALLS = 12, 80
_TASK = f"""\
You turn the rules in an AI agent's instructions into checks that a program runs over the agent's tool calls. A call \
that fails a check may later be stopped, so write a check only where every call that it matches breaks the rule. Leave \
out a rule that has exceptions or needs judgement, advice, and the rules that are listed as understood. Write at most \
{_MOST_RULES}; none is a good answer.

A check either forbids a call, or demands commands before it. For each, give:
- file, quote: the file's number, and the words that state the rule, copied exactly from one line.
- run: the shell commands that it is about. Each is a program with the subcommands and options that must be there, \
such as `git push --force`. A call may have more, and `*` in a word is any text. No pipes or regular expressions.
- tool: the names of the tools that it is about, if they are not the shell.
- path: patterns for the files that such a call names, such as `*.lock`.
- first: empty, if the call is forbidden. Otherwise the commands that must have passed since the agent's last edit, \
exactly as the file writes them.
A call must match each of `run`, `tool` and `path` that is not empty."""


class _Rule(Struct, frozen=True):
    file: int
    quote: str
    run: list[str]
    tool: list[str]
    path: list[str]
    first: list[str]


class Reply(Struct, frozen=True):
    rules: list[_Rule]


class Request(NamedTuple):
    system: str
    prompt: str
    paths: list[str]

    def drafts(self, reply: Reply) -> tuple[Draft, ...]:
        return tuple(
            Draft(self.paths[it.file - 1], it.quote, tuple(it.run), tuple(it.tool), tuple(it.path), tuple(it.first))
            for it in reply.rules[:_MOST_RULES]
            if 1 <= it.file <= len(self.paths)
        )


def request(texts: Mapping[str, str], understood: Collection[str], runs: Sequence[Run], room: int) -> Request:
    """It is shown which calls the agent makes, and no run, so that the record can still test what it writes."""
    each = room // len(texts)
    files = (
        f'<file number="{n}" path="{path}">\n{text[:each]}\n</file>' for n, (path, text) in enumerate(texts.items(), 1)
    )
    steps = [step for run in runs for _, step in calls(run)]
    names = Counter(step.tool or "" for step in steps)
    commands = Counter(action(step) for step in steps if tools.is_shell(step.tool or ""))
    sections = {
        "understood": list(understood),
        "tools": [name for name, _ in names.most_common(_MOST_CALLS)],
        "usual_commands": [name[:60] for name, _ in commands.most_common(_MOST_CALLS)],
    }
    lists = (f"<{name}>\n" + "\n".join(lines) + f"\n</{name}>" for name, lines in sections.items() if lines)
    return Request(_TASK, "\n\n".join([*files, *lists]), list(texts))
