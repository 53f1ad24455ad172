"""Swap a commit for the forge's signed copy, where a branch takes no unsigned one. No ref moves."""

import os
from collections.abc import Callable

from hillclimb.errors import AbortError
from hillclimb.services.forge import FileChange, Forge
from hillclimb.services.git.remote import Remote
from hillclimb.services.git.repo import Repo


def for_branch(forge: Forge, remote: Remote, commit: str, branch: str, warn: Callable[[str], None]) -> str:
    """The commit to offer to `branch`. It has the same parent, tree and message, and is in this clone."""
    rules = forge.branch_rules(branch)
    is_required = rules.has("required_signatures")
    # The workflow's token cannot read classic protection, and a needless signature does no harm.
    if not is_required and not rules.has_hidden:
        return commit
    try:
        signed = _signed_copy(forge, remote, commit)
    except AbortError as error:
        if is_required:
            raise AbortError(f"{error} {branch} requires signed commits, so the next pass tries again.") from None
        warn(f"{error} The commit is unsigned, which matters only if the protection of {branch} requires signatures.")
        return commit
    if signed is None and is_required:
        warn(
            f"{branch} requires signed commits, and GitHub did not sign this one. It signs for the workflow's token "
            "or an App's, not for a person's. Before you merge, check the branch out, run "
            "`git commit --amend --no-edit --reset-author -S`, and force-push it."
        )
    return signed or commit


def _signed_copy(forge: Forge, remote: Remote, commit: str) -> str | None:
    repo = remote.repo
    parent, parent_tree = repo.ask("rev-parse", f"{commit}^", f"{commit}^^{{tree}}").split()
    message = repo.run("cat-file", "commit", commit).partition(b"\n\n")[2].decode()
    made = forge.create_commit(parent, parent_tree, _changes(repo, parent, commit), message)
    if not made.is_signed:
        return None
    remote.fetch(made.id)
    if _tree_and_parents(repo, made.id) != _tree_and_parents(repo, commit):
        raise AbortError(f"GitHub's signed commit {made.id[:12]} is not the change that was proved, so it is not used.")
    return made.id


def _tree_and_parents(repo: Repo, commit: str) -> str:
    return repo.ask("rev-parse", f"{commit}^{{tree}}", f"{commit}^@")


def _changes(repo: Repo, parent: str, commit: str) -> list[FileChange]:
    fields = os.fsdecode(repo.run("diff-tree", "-r", "-z", "--no-renames", parent, commit)).split("\0")[:-1]
    changes = []
    for summary, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, mode, _, blob, status = summary.removeprefix(":").split()
        is_gone = status == "D"
        changes.append(
            FileChange(path, old_mode, None) if is_gone else FileChange(path, mode, repo.run("cat-file", "blob", blob))
        )
    return changes
