"""Read a person's branch as a change to the commit that it left."""

import os

from hillclimb.base import Base
from hillclimb.config import LoopConfig
from hillclimb.errors import InputError
from hillclimb.services.files import Tree
from hillclimb.services.git import Repo

_USUAL_BASES = ("origin/HEAD", "main", "master", "origin/main", "origin/master")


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
