"""Required steps and prohibitions that an edit takes out, though its evidence is not about them."""

import re
from collections.abc import Iterator, Sequence

from hillclimb.agent.edit.loosening import Loosening, is_binding
from hillclimb.agent.edit.revision import Revision, Sentence
from hillclimb.agent.edit.unfound import is_undefined, paths_of
from hillclimb.agent.findings import calls, toolchain
from hillclimb.agent.findings.finding import RunFinding
from hillclimb.agent.results import Quote
from hillclimb.agent.runs.run import Run
from hillclimb.text import shell
from hillclimb.text.words import word_set, words

# They are in most commands, and tell none from another.
_COMMON = word_set("run exec git gh make just mise npm npx pnpm yarn bun uv go cargo python python3 m cd all")
_CHECK = re.compile(r"\brun (?:all )?(?:the )?(?:linters?|tests|test suite|formatter|build)\b", re.I)
_OPENING = 400  # characters. Further on, a plan or a log mentions everything
_NEAR = 3  # steps before a person's words, in which the call that they speak of may be


def unsupported(revision: Revision, finding: RunFinding, evidence: Sequence[Quote]) -> Iterator[str]:
    """Each command, path or check, as the harness writes it."""
    runs = {run.id: run for run in revision.recorded.runs}
    shown = " ".join([finding.summary, *(text for it in evidence for text in _shown_by(it, runs[it.run]))])
    about, loosening = _topics(shown), Loosening(revision)
    for old in revision.removed:
        if not is_binding(old) or loosening.is_still_said(old):
            continue
        added = " ".join(it.text for it in revision.added)
        for name in _subjects(old, revision):
            own = _topics(name) - _COMMON or _topics(name)
            if name not in added and not own <= _topics(added) and own.isdisjoint(about):
                yield name


def _subjects(sentence: Sentence, revision: Revision) -> list[str]:
    """What no longer exists may go on any evidence."""
    commands = [" ".join(it.words) for line in revision.commands(sentence) for it in shell.commands(line)]
    found = [it for it in commands if not is_undefined(it, revision)]
    if not commands and re.search(r"(?i)\b(?:never|not|don't)\b", sentence.text):
        found += filter(revision.project.ending_with, paths_of(sentence))
    return found if found or sentence.code else _CHECK.findall(sentence.text)


def _shown_by(quote: Quote, run: Run) -> Iterator[str]:
    """The words, and what their step did. A person's or the agent's words bring the call before them."""
    yield quote.words
    step = run.steps[quote.step - 1]
    earlier = [it for it in run.steps[max(0, quote.step - 1 - _NEAR) : quote.step - 1] if it.tool]
    for it in [step] if step.tool else [step, *earlier[-1:]]:
        yield from (" ".join(command.words[:6]) for command in shell.commands(calls.command(it) or ""))
        yield from calls.paths(it)
        if not it.tool or (calls.went_wrong(run, it) and not it.block):
            yield it.text[:_OPENING]


def _topics(text: str) -> set[str]:
    """Its words, and the job of each that is a check, so that "the linter" is about `ruff`."""
    found = {re.sub(r"(?<=\w{3})(?:ers?|ing|s)$", "", word) for word in words(text) if len(word) > 1} - {"the"}
    found |= {"fmt" for word in found if word.startswith("format")}
    return found | {job for job, pattern in toolchain.JOBS.items() if any(map(pattern.fullmatch, found))}
