"""What a change breaks or loses in the files that it edits, and whether that rules it out."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from hillclimb.agent.harness.imports import imports, mentions
from hillclimb.agent.harness.syntax import breakage
from hillclimb.agent.harness.variables import variables
from hillclimb.change import Change
from hillclimb.harness_files import HarnessFiles
from hillclimb.text.decoding import as_text
from hillclimb.text.escape import one_line

# A person may mean it, and an audit only takes back what a proposal added.
_MAY_LOSE = ("person", "audit")


class Loss(NamedTuple):
    kind: Literal["variable", "import"]
    written: str
    place: str  # in the file before the change


def objection(harness: HarnessFiles, change: Change, proposer: str) -> str | None:
    """Why the change is refused, with the place and the fix."""
    for path, old, new in _edited(harness, change):
        if fault := breakage(path, old, new):
            return one_line(str(fault), 400)
    if proposer not in _MAY_LOSE and (loss := next(losses(harness, change), None)):
        return one_line(f"{loss.place}: the {loss.kind} `{loss.written}` is lost. Keep it in the file.", 400)
    return None


def losses(harness: HarnessFiles, change: Change) -> Iterator[Loss]:
    for path, old, new in _edited(harness, change):
        before, after = _held(harness, path, old or ""), _held(harness, path, new)
        for (kind, key), written in before.items():
            if (kind, key) not in after:
                line = (old or "").partition(written)[0].count("\n") + 1
                yield Loss(kind, written, f"{path}:{line}")


def may_hold_any(text: str) -> bool:
    """False for text that cannot be part of a variable or an import."""
    return any(mark in text for mark in "{$@")


def _edited(harness: HarnessFiles, change: Change) -> Iterator[tuple[str, str | None, str]]:
    """A file that is deleted whole leaves nothing broken behind."""
    for path, data in sorted(change.files.items()):
        if data is not None:
            old = harness.files.read(path)
            yield path, None if old is None else as_text(old), as_text(data)


def _held(harness: HarnessFiles, path: str, text: str) -> dict[tuple[Literal["variable", "import"], str], str]:
    filled = variables(harness.names(path), text, is_lessons=path == harness.lessons)
    personal = {name.rstrip(".,"): name.rstrip(".,") for name in mentions(path, text) if name.startswith("~/")}
    imported = imports(path, text, harness.regular, harness.links) | personal
    return {
        **{("variable", key): written for key, written in filled.items()},
        **{("import", target): f"@{name}" for target, name in imported.items()},
    }
