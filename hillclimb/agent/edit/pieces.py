"""An edit as pieces that a reviewer can leave out: its files, and the lines or blocks that it changes."""

from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from hillclimb.change import Change
from hillclimb.services.git.files import Tree
from hillclimb.text.decoding import as_text, encode_like
from hillclimb.text.escape import one_line


class _Piece(NamedTuple):
    old: list[str]
    new: list[str]

    @property
    def label(self) -> str:
        """Empty for what is unchanged, or only spacing."""
        return "" if self.old == self.new else one_line(" ".join(self.new).strip() or " ".join(self.old), 300)


def labels(change: Change, tree: Tree) -> list[str]:
    found = [piece.label for path, data in change.files.items() for piece in _pieces(tree.read(path), data)]
    return [*(change.files if len(change.files) > 1 else ()), *dict.fromkeys(filter(None, found))]


def without(change: Change, tree: Tree, dropped: Collection[str]) -> Change:
    files: dict[str, bytes | None] = {}
    for path, data in change.files.items():
        pieces = list(_pieces(before := tree.read(path), data))
        if path in dropped or all(it.label in dropped for it in pieces if it.label):
            continue
        text = "".join(line for it in pieces for line in (it.old if it.label in dropped else it.new))
        files[path] = encode_like(before or b"", text) if any(it.label in dropped for it in pieces) else data
    return Change(files)


def only(change: Change, tree: Tree, label: str) -> Change:
    if label in change.files:
        return Change({label: change.files[label]})
    return without(change, tree, set(labels(change, tree)) - {label, *change.files})


def _pieces(before: bytes | None, after: bytes | None) -> Iterator[_Piece]:
    old, new = (as_text(data or b"").splitlines(keepends=True) for data in (before, after))
    for kind, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        gone, come = old[start:end], new[first:last]
        if kind == "replace" and len(gone) == len(come):
            yield from (_Piece([was], [now]) for was, now in zip(gone, come, strict=True))
        elif kind in ("insert", "delete"):
            yield from (_Piece(lines, []) if gone else _Piece([], lines) for lines in _entries(gone or come))
        else:
            yield _Piece(gone, come)


def _entries(lines: list[str]) -> list[list[str]]:
    """A line that is indented further goes on from the one before."""
    found: list[list[str]] = []
    for line in lines:
        is_more = found and found[-1][0].strip() and line.strip() and _depth(line) > _depth(found[-1][0])
        found[-1:] = [[*found[-1], line]] if is_more else [*found[-1:], [line]]
    return found


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
