"""A change to a harness: its contents and identity, the paths that it may touch, and how one is read from git."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from hillclimb.base import Base
from hillclimb.config import AgentConfig, LoopConfig
from hillclimb.errors import AbortError, InputError
from hillclimb.services.git.files import Tree
from hillclimb.services.git.links import resolve
from hillclimb.services.git.patch import apply_options, touched
from hillclimb.services.git.repo import GitError, Repo
from hillclimb.services.git.write import EXECUTABLE, REGULAR, private_index
from hillclimb.text.decoding import as_text
from hillclimb.text.escape import one_line
from hillclimb.text.words import WORDS
from hillclimb.types import ChangeFingerprint, digest

ID = "[0-9a-f]{12}"
NO_ID = "0" * 12
STAMP = re.compile(rf"\s*# hillclimb {ID}: ")

_USUAL_BASES = ("origin/HEAD", "main", "master", "origin/main", "origin/master")


class Change(Struct, frozen=True):
    files: dict[str, bytes | None]  # the new contents by path; None deletes

    def edits(self, tree: Tree) -> Iterator[tuple[str, str]]:
        """Each path with each of its removed (-) and added (+) lines, other than hillclimb's own comments."""
        for path, data in sorted(self.files.items()):
            old, new = (as_text(version or b"").splitlines() for version in (tree.read(path), data))
            for line in list(difflib.unified_diff(old, new, n=0))[2:]:
                if line[0] in "+-" and not STAMP.match(line, 1):
                    yield path, line

    def id(self, loop: str, tree: Tree) -> str:
        """The same for the same edit, wherever in the file and on whichever commit it is made."""
        return digest(loop, list(self.edits(tree)))[:12]

    def fingerprint(self, tree: Tree) -> ChangeFingerprint:
        lines = [line for _, line in self.edits(tree) if line[1:].strip()]
        added, removed = (
            {w for line in lines if line[0] == sign for w in WORDS.haystack(line).split()} for sign in "+-"
        )
        # Words on both sides are the rest of a reworded line, which any edit to that line would share.
        words = {f"+{word}" for word in added - removed} | {f"-{word}" for word in removed - added}
        return ChangeFingerprint(words=tuple(sorted(words)), lines=tuple(one_line(line, 300) for line in lines[:8]))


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
        if isinstance(loop, AgentConfig) and (real := resolve(path, base.harness(loop).links)) != path:
            raise AbortError(f"The change touches {path}, which is behind a link. Edit {real or 'the file'} itself.")


def from_patch(base: Base, loop: LoopConfig, patch: bytes, name: str, *, made_here: bool = False) -> Change:
    """Apply a patch to the base, in private. One that leaves the harness raises AbortError."""
    if not patch.strip():
        raise InputError(name, "the patch is empty", "Edit the harness first. For staged edits use `git diff HEAD`.")
    with private_index(base.repo, keep_objects=False) as index:
        try:
            options = apply_options(base.tree, patch, made_here=made_here)
            paths = touched(base.repo, patch, options)
            check_paths(base, loop, sorted(paths))
            index.add({path: base.tree.entries[path] for path in paths if path in base.tree.entries})
            before = index.tree()
            index.git("apply", "--cached", "--whitespace=nowarn", *options, stdin=patch)
        except GitError as error:
            fix = "Make it against the committed files, with `git diff HEAD --no-ext-diff --no-textconv --no-color`."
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


def fork_point(repo: Repo, ref: str, against: str | None) -> tuple[str, str]:
    """The merge base and the ref's own commit. By default against HEAD, or, if HEAD has the ref, the usual base."""
    for name in filter(None, (ref, against)):
        if not repo.resolve(name):
            raise InputError(name, "this clone has no such branch or commit", "Check the name, or run `git fetch`.")
    tip = repo.resolve(ref) or ""
    in_actions = [f"origin/{target}"] if (target := os.environ.get("GITHUB_BASE_REF")) else []
    for name in [against] if against else [*in_actions, "HEAD", *_USUAL_BASES]:
        other = repo.resolve(name)
        fork = repo.call("merge-base", other, tip).stdout.decode().strip() if other else ""
        if fork and fork != tip:
            return fork, tip
    fix = "Name its base with --against; a shallow clone needs `git fetch --unshallow` first."
    raise InputError(ref, "found no base that this is ahead of", fix)


def patch_of(base: Base, loop: LoopConfig, tip: str, *, harness_only: bool) -> tuple[bytes, list[str]]:
    """The branch's patch, and the paths left out of it. A proposal's own folder is always left out."""
    changed = sorted({path for path, _ in base.tree.entries.items() ^ Tree(base.repo, tip).entries.items()})
    changed = [path for path in changed if path in base.tree.entries or not path.startswith("proposals/")]
    kept = [path for path in changed if not harness_only or base.may_touch(loop, path)]
    options = ("-r", "-p", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv")
    patch = base.repo.run("diff-tree", *options, base.commit, tip, "--", *kept) if kept else b""
    return patch, [path for path in changed if path not in kept]
