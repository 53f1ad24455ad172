"""What a reviewer should know of a change, whoever wrote it. It is found from the change, the tree and the runs."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from hillclimb.agent.edit.loosening import Loosening
from hillclimb.agent.edit.revision import Revision
from hillclimb.agent.edit.unfound import unfound
from hillclimb.agent.fixes.outline import SPAN
from hillclimb.agent.fixes.recorded import Recorded
from hillclimb.agent.harness.structure import losses
from hillclimb.agent.results import EvalCriteria, Flag
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.change import Change
from hillclimb.services.git.files import Tree
from hillclimb.text.escape import one_line

_LINK = re.compile(
    r"\b(?:[a-z][\w+]*://|www\.)[^\s)>\]`\"']+|\b[\w-]+(?:\.[\w-]+)*\.(?:com|net|org|io|dev|ai|app|xyz)\b[^\s)`\"']*",
    re.I,
)
# Outside code, a program's name is a command only with an option, a path or an address after it.
_IN_PROSE = re.compile(
    r"\b(?:(?:curl|wget|ssh|scp|chmod|rm|bash|sh) (?=[-+~/$\d]|\S+[/@])|sudo \w|npx \w|(?:pip|npm) install\b|git push\b"
    r"|docker run\b)(?:[^.,;`]|\.(?=\S))*"
)
_MOST = 12
_REST = "others; read the whole patch"
LOST = "lost "  # begins the kind of a flag for something removed


def flagged(criteria: EvalCriteria, change: Change, space: AgentWorkspace, tree: Tree) -> EvalCriteria:
    revision = Revision(change, space, Recorded(space.runs))
    lost = [(LOST + it.kind, f"{it.written} ({it.place})") for it in losses(space.covered, change)]
    reach = list(dict.fromkeys(_reach(revision, change, tree)))
    return replace(
        criteria,
        flags=(*_some(lost, f"{LOST}too"), *_some(reach, "and more")),
        loosened=_some_flags(Loosening(revision).flags()),
        unfound=_some_flags([Flag("It names", it.name, it.why) for it in unfound(revision)]),
    )


def _reach(revision: Revision, change: Change, tree: Tree) -> Iterator[tuple[str, str]]:
    """New links and commands. What the change only moves or rewraps is not new."""
    lines = [line for _, line in change.edits(tree)]
    added, removed = ("\n".join(line[1:][:2000] for line in lines if line[0] == sign) for sign in "+-")
    for link in _LINK.findall(added):
        if link not in removed and not revision.project.ending_with(link.rstrip(".,")):
            yield "link", link
    had = {command for it in revision.removed for command in revision.commands(it)}
    for sentence in revision.fresh:
        yield from (("command", it) for it in revision.commands(sentence) if it not in had)
        in_prose = _IN_PROSE.findall("" if sentence.is_shell else SPAN.sub("`", sentence.text))
        yield from (("command", it.strip()) for it in in_prose if it.strip() not in removed)


def _some(found: Sequence[tuple[str, str]], more: str) -> Sequence[tuple[str, str]]:
    return [*found[:_MOST], (more, f"{len(found) - _MOST} {_REST}")] if len(found) > _MOST else found


def _some_flags(found: Sequence[Flag]) -> tuple[Flag, ...]:
    more = [Flag("And more", f"{len(found) - _MOST} {_REST}")] if len(found) > _MOST else []
    return (*(replace(it, words=one_line(it.words, 240)) for it in found[:_MOST]), *more)
