"""Leave out of a run what no finding needs: the contents of files, and most of what successful calls answered."""

import re
from collections import Counter
from typing import Any

from msgspec.structs import replace

from hillclimb.agent.findings import errors
from hillclimb.agent.findings.calls import found_nothing, went_wrong
from hillclimb.agent.findings.waste import unfinished
from hillclimb.agent.runs.compact import clip
from hillclimb.agent.runs.plans import APPROVED
from hillclimb.agent.runs.run import Run, Step
from hillclimb.types import digest

CONTENT, OUTPUT, CONTEXT = "file content", "tool output", "added context"
# What editing tools call the text that they write or replace.
_CONTENTS = re.compile(r"contents?|(old|new)_?(str|string|text|source)|file_text|code_edit|patch|diff", re.IGNORECASE)
_MARK = re.compile(r"\[left out [0-9a-f]{8}\]")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Begin Patch|(?:Add|Update|Delete) File: .*|End Patch)$", re.MULTILINE)
_HERE_DOCUMENT = re.compile(r"(<<-?\s*(['\"]?)(\w+)\2[^\n]*\n)(.*?)(\n\s*\3\b)", re.DOTALL)
_WRITES = re.compile(r"\b(?:cat|tee)\b[^\n|]*>|\btee\b|\bapply_patch\b")
_SELECTION = re.compile(r"(?<=<ide_selection>).*?(?=</ide_selection>|\Z)", re.DOTALL)
_LONGEST_INPUT = 1_000
_ERROR_LENGTHS = (500, 1_500)


def lean(run: Run, removed: Counter[str]) -> Run:
    """`removed` counts what was left out, by kind. Doing it twice changes nothing more."""
    return replace(run, steps=tuple(_step(run, step, removed) for step in run.steps))


def _step(run: Run, step: Step, removed: Counter[str]) -> Step:
    if step.role == "system" and not (step.block or step.is_interruption or step.text == APPROVED):
        return replace(step, text=_left_out(step.text, CONTEXT, removed))
    if step.role == "user" and "<ide_selection>" in step.text:
        return replace(step, text=_SELECTION.sub(lambda it: _left_out(it[0], CONTENT, removed), step.text))
    if step.role != "tool":
        return step
    if went_wrong(run, step) or step.is_cancelled:
        shorter = (it for it in _ERROR_LENGTHS if _reading(run, step, it) == _reading(run, step, len(step.text)))
        text = clip(step.text, next(shorter, len(step.text)), removed)
    elif _MARK.match(step.text) or found_nothing(step):
        text = step.text
    else:  # asking again about something that is still under way is no waste
        text = f"{_left_out(step.text, OUTPUT, removed)} {unfinished(step)}".strip()
    return replace(step, text=text, input=clip(_without_contents(step.input, removed), _LONGEST_INPUT, removed))


def _reading(run: Run, step: Step, length: int) -> tuple[object, ...]:
    """What the detectors would make of a result that was clipped to this length."""
    step = replace(step, text=clip(step.text, length, Counter()))
    return went_wrong(run, step), *errors.reading(step)


def _without_contents(value: Any, removed: Counter[str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _without_contents(member, removed, name) for name, member in value.items()}
    if isinstance(value, list):
        return [_without_contents(member, removed, key) for member in value]
    if not isinstance(value, str):
        return value
    if len(headings := _PATCHED_FILE.findall(value)) > 1:  # which files a patch touched still counts
        rest = _PATCHED_FILE.sub("", value).strip()
        return "\n".join([*headings, _left_out(rest, CONTENT, removed)])
    if _CONTENTS.fullmatch(key):
        return _left_out(value, CONTENT, removed)

    def without_document(found: re.Match[str]) -> str:
        line = value[value.rfind("\n", 0, found.start()) + 1 : found.end(1)]
        return found[1] + _left_out(found[4], CONTENT, removed) + found[5] if _WRITES.search(line) else found[0]

    return _HERE_DOCUMENT.sub(without_document, value) if "<<" in value else value


def _left_out(text: str, kind: str, removed: Counter[str]) -> str:
    """The hash keeps equal texts equal, so that a repeated call is still seen."""
    if not text or _MARK.fullmatch(text):
        return text
    removed[kind] += 1
    return f"[left out {digest(text.encode(errors='replace'))[:8]}]"
