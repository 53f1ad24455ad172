"""Have `git apply` read a patch as it was meant, whichever `diff.*` settings shaped it."""

import os
import re
from pathlib import Path

from hillclimb.services.git.files import Tree
from hillclimb.services.git.repo import GitError, Repo

# Both names are the same, or the first is that of a renamed file.
_UNPREFIXED = re.compile(
    rb'^diff --git (?:(?!"?\./)(.+) \1$|(.+) .+\n(?:.+\n){1,3}(?:rename|copy) from \2$)', re.MULTILINE
)
_OLD_BLOB = re.compile(rb"^index (?!0+\.)([0-9a-f]+)\.\.", re.MULTILINE)
_LEADING_CONTEXT = re.compile(rb"^@@ .*\n ", re.MULTILINE)
_BARE_INSERTION = re.compile(rb"^@@ -[1-9]\d*,0 ", re.MULTILINE)


def apply_options(tree: Tree, patch: bytes, *, made_here: bool) -> list[str]:
    """Only a patch that a person may have `made_here`, in the current folder, can be relative to it."""
    options = ["-p0"] if _UNPREFIXED.search(patch) else []
    if made_here and (folder := _relative_to(tree.repo)):
        inside = [*options, f"--directory={folder}"]
        options = max(inside, options, key=lambda each: _was_made_from(tree, patch, each))
    if not _LEADING_CONTEXT.search(patch) and _was_made_from(tree, patch, options):
        return [*options, "--unidiff-zero"]
    if _BARE_INSERTION.search(patch):  # git would put the lines at the end of the file, and say nothing
        raise GitError("apply", b"it has no lines of context, and was made from other files")
    return options


def touched(repo: Repo, patch: bytes, options: list[str]) -> set[str]:
    # Reversed, the listing names the sources of renames and copies too.
    listed = b"".join(repo.run("apply", "--numstat", "-z", *options, *way, stdin=patch) for way in ((), ("-R",)))
    return {os.fsdecode(entry.split(b"\t", 2)[-1]) for entry in listed.split(b"\0") if entry}


def _was_made_from(tree: Tree, patch: bytes, options: list[str]) -> bool:
    blobs = [tree.entries[path].oid for path in touched(tree.repo, patch, options) if path in tree.entries]
    return all(any(blob.startswith(old.decode()) for blob in blobs) for old in _OLD_BLOB.findall(patch))


def _relative_to(repo: Repo) -> str:
    """The folder from which `git diff`, run here, starts its paths."""
    here = Path.cwd()
    if repo.root in here.parents and repo.setting("diff.relative"):
        return here.relative_to(repo.root).as_posix()
    return ""
