"""Build commits and patches in a private index, so that the user's own is never touched."""

from collections.abc import Mapping, Sequence

from hillclimb.services.files import Tree
from hillclimb.services.git import Repo
from hillclimb.services.index import Contents, Entry, private_index

# A fixed author: git may have no user configured, and the work is not theirs.
_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "hillclimb"), ("EMAIL", "hillclimb@localhost"))
}


def commit(repo: Repo, parents: Sequence[str], entries: Mapping[str, Entry], contents: Contents, message: str) -> str:
    """A commit that holds `entries` with `contents` written over them. No ref moves."""
    with private_index(repo, keep_objects=True) as index:
        index.add(entries)
        index.write(contents, entries)
        options = [part for parent in parents for part in ("-p", parent)]
        return repo.ask("commit-tree", "--no-gpg-sign", *options, index.tree(), stdin=message.encode(), env=_IDENTITY)


def diff(tree: Tree, contents: Contents) -> bytes:
    """The patch that takes `tree` to these contents, the same under any git configuration."""
    with private_index(tree.repo, keep_objects=False) as index:
        index.add({path: tree.entries[path] for path in contents if path in tree.entries})
        before = index.tree()
        index.write(contents, tree.entries)
        options = ("-r", "-p", "--binary", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv", "-U3")
        return index.git("diff-tree", *options, before, index.tree())
