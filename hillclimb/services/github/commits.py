"""Make a commit through the API, which is the only way to have GitHub sign one."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from hillclimb.services.forge import FileChange, NewCommit
from hillclimb.services.github.client import as_sent

if TYPE_CHECKING:
    from github.Repository import Repository


def create(repo: Repository, parent: str, parent_tree: str, changes: Sequence[FileChange], message: str) -> NewCommit:
    from github import InputGitTreeElement
    from github.GitCommit import GitCommit
    from github.GitTree import GitTree

    entries = [InputGitTreeElement(it.path, it.mode, "blob", sha=_blob(repo, it.content)) for it in changes]
    # PyGithub takes objects, and reads only their ids.
    tree = repo.create_git_tree(entries, GitTree(repo.requester, {}, {"sha": parent_tree}, completed=True))
    parents = [GitCommit(repo.requester, {}, {"sha": parent}, completed=True)]
    # With an author or a committer, GitHub would not sign it.
    made = as_sent(repo.create_git_commit(message, as_sent(tree), parents))
    return NewCommit(msgspec.convert(made.sha, str), (made.raw_data.get("verification") or {}).get("verified") is True)


def _blob(repo: Repository, content: bytes | None) -> str | None:
    if content is None:
        return None
    blob = as_sent(repo.create_git_blob(base64.b64encode(content).decode(), "base64"))
    return msgspec.convert(blob.sha, str)  # a missing id must not pass for a deletion
