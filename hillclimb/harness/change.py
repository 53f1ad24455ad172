"""A change to a harness: its contents, its identity, and the fence around it."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from hillclimb.base import Base
from hillclimb.config import LoopConfig
from hillclimb.decoding import decode
from hillclimb.errors import AbortError, InputError
from hillclimb.harness.phrases import WORDS
from hillclimb.services.files import Tree
from hillclimb.services.git import GitError
from hillclimb.services.index import EXECUTABLE, REGULAR, private_index
from hillclimb.text import one_line
from hillclimb.types import Gist, digest

ID = "[0-9a-f]{12}"
NO_ID = "0" * 12
STAMP = re.compile(rf"\s*# hillclimb {ID}: ")


class Change(Struct, frozen=True):
    files: dict[str, bytes | None]  # the new contents by path; None deletes

    def edits(self, tree: Tree) -> Iterator[tuple[str, str]]:
        """Each path with each of its removed (-) and added (+) lines, other than hillclimb's own comments."""
        for path, data in sorted(self.files.items()):
            old, new = _lines(path, tree.read(path)), _lines(path, data)
            for line in list(difflib.unified_diff(old, new, n=0))[2:]:
                if line[0] in "+-" and not STAMP.match(line, 1):
                    yield path, line

    def id(self, loop: str, tree: Tree) -> str:
        """The same for the same edit, wherever in the file and on whichever commit it is made."""
        return digest(loop, list(self.edits(tree)))[:12]

    def gist(self, tree: Tree) -> Gist:
        lines = [line for _, line in self.edits(tree) if line[1:].strip()]
        added, removed = (
            {w for line in lines if line[0] == sign for w in WORDS.haystack(line).split()} for sign in "+-"
        )
        # Words on both sides are the rest of a reworded line, which any edit to that line would share.
        words = {f"+{word}" for word in added - removed} | {f"-{word}" for word in removed - added}
        return Gist(words=tuple(sorted(words)), lines=tuple(one_line(line, 300) for line in lines[:8]))


def stamp(proposal: str, reason: str) -> str:
    """The comment that ties a rule to its proposal."""
    return f"hillclimb {proposal}: {one_line(reason, 88)}"


def check_paths(base: Base, loop: LoopConfig, paths: Iterable[str]) -> None:
    for path in paths:
        if not base.may_touch(loop, path):
            raise AbortError(
                f"The change touches {one_line(ascii(path), 200)}, outside the harness of {loop.name} "
                f"({', '.join(loop.harness)}). Take that part out of it."
            )
        if path in base.tree.entries and base.tree.entries[path].mode not in (REGULAR, EXECUTABLE):
            raise AbortError(f"The change touches {path}, which is a link or a submodule. Edit the file itself.")


def from_patch(base: Base, loop: LoopConfig, patch: bytes, name: str) -> Change:
    """Apply a patch to the base, in private. One that leaves the harness raises AbortError."""
    if not patch.strip():
        raise InputError(name, "the patch is empty", "Edit the harness first. For staged edits use `git diff HEAD`.")
    with private_index(base.repo, keep_objects=False) as index:
        try:
            # Reversed, the listing names the sources of renames and copies too.
            listed = b"".join(index.git("apply", "--numstat", "-z", *way, stdin=patch) for way in ((), ("-R",)))
            paths = {os.fsdecode(entry.split(b"\t", 2)[-1]) for entry in listed.split(b"\0") if entry}
            check_paths(base, loop, sorted(paths))
            index.add({path: base.tree.entries[path] for path in paths if path in base.tree.entries})
            before = index.tree()
            index.git("apply", "--cached", "--whitespace=nowarn", stdin=patch)
        except GitError as error:
            fix = "Make it with `git diff` against the committed files."
            raise InputError(name, f"the patch does not apply to {base.commit[:12]} ({error.detail})", fix) from None
        fields = os.fsdecode(index.git("diff-tree", "-r", "-z", "--no-renames", before, index.tree())).split("\0")
        files: dict[str, bytes | None] = {}
        for about, path in zip(fields[:-1:2], fields[1::2], strict=True):
            old_mode, new_mode, _, oid, status = about[1:].split()
            if status != "D" and new_mode != (REGULAR if status == "A" else old_mode):
                raise AbortError(f"The change makes {path} a link or alters its mode. A patch may change only text.")
            files[path] = None if status == "D" else index.git("cat-file", "blob", oid)
    check_paths(base, loop, files)
    if not files:
        raise InputError(name, "the patch changes nothing", "Make it with `git diff` after editing the harness.")
    return Change(files)


def _lines(path: str, data: bytes | None) -> list[str]:
    try:
        return decode(path, data or b"").splitlines()
    except InputError:
        return (data or b"").decode("latin-1").splitlines()
