"""A merged proposal's folder is gone. Was its change taken back, or was the folder only tidied away?"""

import re
from collections.abc import Collection, Iterator
from functools import cached_property

from hillclimb.base import Base
from hillclimb.change import ID
from hillclimb.config import AgentConfig
from hillclimb.errors import InputError
from hillclimb.proof import receipt as receipts
from hillclimb.proof.receipt import Receipt
from hillclimb.services.git import history
from hillclimb.services.git.files import Tree, read_blobs
from hillclimb.services.git.write import EXECUTABLE, REGULAR
from hillclimb.text import globs
from hillclimb.text.decoding import as_text
from hillclimb.text.words import WORDS
from hillclimb.types import ChangeFingerprint, Keyword

_STAMP = re.compile(rf"(?:#|//) hillclimb {ID}: .*")
_ALIKE = 0.6  # of a line's words, for it to be that line reworded


class _Harness:
    """The words of a loop's harness at one commit."""

    def __init__(self, tree: Tree, patterns: Collection[str]) -> None:
        paths = [it for it in tree.glob(list(patterns)) if tree.entries[it].mode in (REGULAR, EXECUTABLE)]
        text = "\n".join(_STAMP.sub("", as_text(data)) for _, data in tree.read_all(paths))
        self.lines = [_words(line) for line in text.splitlines()]
        self._text = f" {' '.join(word for line in self.lines for word in line)} "

    def keyword_count(self, keyword: Keyword) -> int:
        parts = (*keyword.phrases, *(part for it in keyword.where for part in (it.field, *it.values)))
        return min((self._text.count(f" {' '.join(words)} ") for words in map(_words, parts) if words), default=0)

    def line_count(self, words: set[str], new: set[str]) -> int:
        """Lines that are mostly these words, with most of those that the change brought."""
        return sum(
            len(words.intersection(it)) >= _ALIKE * len(words) and len(new.intersection(it)) >= _ALIKE * len(new)
            for it in self.lines
        )

    def traces_of(self, change: ChangeFingerprint, retired: Collection[Keyword]) -> list[int]:
        """How often it holds each thing that the change added."""
        if change.keywords:
            return [self.keyword_count(it) or int(it in retired) for it in change.keywords]
        new = {word[1:] for word in change.words if word.startswith("+")}
        lines = (set(_words(line)) for line in change.lines if line.startswith("+"))
        return [self.line_count(words, words & new) for words in lines if words & new]


class RemovedFolders:
    def __init__(self, base: Base) -> None:
        self._base = base
        self._harnesses: dict[tuple[str, str], _Harness] = {}

    def last_commit(self, proposal: str) -> str | None:
        """The last that held its folder, if this clone has that."""
        removal = self._removals.get(receipts.path(proposal))
        return removal.parent if removal else None

    def is_undone(self, proposal: str, loop: str, change: ChangeFingerprint, retired: Collection[Keyword] = ()) -> bool:
        """`retired` are keywords that later proposals took out, which is not a revert."""
        now, removal = self._harness(self._base.commit, loop), self._removals.get(receipts.path(proposal))
        before = self._harness(removal.parent, loop) if removal else now
        after = self._harness(removal.commit, loop) if removal else now
        # The same words may stand elsewhere too, so it also counts if they went with the folder.
        if counts := list(zip(*(it.traces_of(change, retired) for it in (now, before, after)), strict=True)):
            return not any(kept and then <= later for kept, then, later in counts)
        if lines := [words for line in change.lines if line.startswith("-") and (words := _words(line))]:
            return all(words in now.lines for words in lines)
        return all(map(now.keyword_count, change.retired)) and (not removal or before.lines != after.lines)

    def merged(self, loop: str) -> list[Receipt]:
        """A loop's receipts in the base, and from the history those of tidied changes that still stand."""
        names = self._base.config.loop(loop).names
        return [*(it for it in receipts.merged(self._base.tree) if it.loop in names), *self._tidied(loop)]

    def patch(self, proposal: str) -> bytes:
        path, tree = receipts.path(proposal, "change.patch"), self._base.tree
        if path not in tree.entries and (commit := self.last_commit(proposal)):
            tree = Tree(self._base.repo, commit, under=path)
        return tree.read(path) or b""

    def _tidied(self, loop: str) -> Iterator[Receipt]:
        names = self._base.config.loop(loop).names
        paths = [
            path for path in self._removals if path.endswith("/receipt.json") and path not in self._base.tree.entries
        ]
        for path, data in zip(
            paths, read_blobs(self._base.repo, [self._removals[it].oid for it in paths]), strict=True
        ):
            try:
                receipt = receipts.decode(path, data)
            except InputError:  # that may be why it was removed
                continue
            if receipt.loop in names and not self.is_undone(receipt.id, loop, receipt.fingerprint):
                yield receipt

    @cached_property
    def _removals(self) -> dict[str, history.Removal]:
        return history.removals(self._base.repo, self._base.commit, receipts.FOLDER)

    def _harness(self, commit: str, name: str) -> _Harness:
        if (commit, name) not in self._harnesses:
            base, patterns = self._base, list[str]()
            for loop in [base.config.loops[name]] if name in base.config.loops else base.config.loops.values():
                patterns += loop.harness
                patterns += map(globs.literal, base.harness(loop).paths) if isinstance(loop, AgentConfig) else ()
            tree = base.tree if commit == base.commit else Tree(base.repo, commit)
            self._harnesses[commit, name] = _Harness(tree, patterns)
        return self._harnesses[commit, name]


def _words(text: str) -> list[str]:
    return WORDS.haystack(text).split()
