"""Trace each entry of the harness to the proposal that wrote it, wherever it has moved and however it is now worded."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from hillclimb.agent.lessons.entries import Entry, entries, is_prose
from hillclimb.base import Base
from hillclimb.proof.receipt import Receipt
from hillclimb.proposals.removed import RemovedFolders
from hillclimb.services.git.files import Tree
from hillclimb.text.decoding import as_text
from hillclimb.text.words import words

_STEM = 5  # letters
_ALIKE = 0.45


class Lesson(Struct, frozen=True):
    id: str  # stays the same when a person rewords it
    entry: Entry
    receipt: Receipt


def trace(base: Base, loop: str, harness: Mapping[str, str]) -> list[Lesson]:
    """In the harness's order. What a person wrote is not among them."""
    present = [entry for path, text in harness.items() if is_prose(path) for entry in entries(path, text)]
    matches, folders = [], RemovedFolders(base)
    # A note has an audit of its own, and is never withheld.
    for receipt in (it for it in folders.merged(loop) if it.claim != "fix"):
        for number, text in enumerate(_written(as_text(folders.patch(receipt.id)))):
            for place, entry in enumerate(present):
                score = _likeness(text, entry.text)
                if score >= _ALIKE and not _predates(base, receipt, entry):
                    matches.append((-score, f"{receipt.id}-{number + 1}", place, receipt))
    lessons: dict[int, Lesson] = {}  # the likest first, one to one
    for _, lesson_id, place, receipt in sorted(matches, key=lambda match: match[:3]):
        if place not in lessons and all(lesson.id != lesson_id for lesson in lessons.values()):
            lessons[place] = Lesson(lesson_id, present[place], receipt)
    return [lessons[place] for place in sorted(lessons)]


def _written(patch: str) -> Iterator[str]:
    """The entries, or parts of entries, that a patch adds."""
    added = (line[1:] if line.startswith("+") and not line.startswith("+++ ") else "" for line in patch.split("\n"))
    return (entry.text for entry in entries("", "\n" + "\n".join(added)))


def _likeness(written: str, present: str) -> float:
    """By stems, weighted by length so that grammar counts for little. A patch may hold just one line of an entry."""
    ours, theirs = ({word[:_STEM] for word in words(text)} for text in (written, present))
    shared, own, other = (sum(map(len, stems)) for stems in (ours & theirs, ours, theirs))
    return max(2 * shared / (own + other), 0.7 * shared / own if len(ours) >= 4 else 0) if shared else 0


def _predates(base: Base, receipt: Receipt, entry: Entry) -> bool:
    """An entry that was there before the proposal is not its lesson, however alike they are."""
    if not base.repo.resolve(receipt.base):
        return False
    then = Tree(base.repo, receipt.base, under=entry.path)
    old = then.read(entry.path) if entry.path in then.layout().regular else None  # it may have been a link
    return any(earlier.text == entry.text for earlier in entries(entry.path, as_text(old or b"")))
